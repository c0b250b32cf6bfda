"""The file: an uncompressed zip of one JSON document and raw arrays."""

import errno
import json
import os
import shutil
import stat
import uuid
import zipfile
from pathlib import Path
from typing import Any, BinaryIO

from sklearn.base import BaseEstimator

from .._version import __version__
from . import version_1
from .estimators import read_estimator, write_estimator
from .values import Decoder, Encoder

FORMAT_VERSION = 2
MAX_FILE_BYTES = 4 << 30
_MAX_JSON_BYTES = 64 << 20
_DOCUMENT = "model.json"


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Save an estimator, or a pipeline of them, to one file.

    The file appears whole or not at all: if saving fails, an earlier file at `path`
    stays as it was.

    Parameters
    ----------
    model : estimator or Pipeline
        Any of this package's estimators, fitted or not. `Framewise` may hold a
        ``StandardScaler`` or a ``PCA``.
    path : str or path-like

    Raises
    ------
    ValueError
        If a step or a parameter cannot be saved.
    OSError
        If `path` is write-protected, or is not a regular file.

    Examples
    --------
    >>> import tempfile
    >>> import skbmm
    >>> from skbmm.datasets import load_japanese_vowels
    >>> X, y = load_japanese_vowels("train")
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     skbmm.save(skbmm.GMMHMMClassifier().fit(X, y), f"{folder}/vowels.skbmm")
    ...     skbmm.load(f"{folder}/vowels.skbmm").predict(X[:2])
    array([1, 1])
    """
    if not isinstance(model, BaseEstimator):
        raise ValueError(
            f"save takes an estimator and then a path, but got {model!r:.80} first."
        )
    encoder = Encoder(write_estimator)
    document = {
        "format": "skbmm",
        "version": FORMAT_VERSION,
        "written_by": __version__,
        "model": write_estimator(model, encoder, "the model"),
    }
    text = json.dumps(document, allow_nan=False, separators=(",", ":")).encode()
    target = Path(path).resolve()
    draft = target.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        _check_replaceable(path)
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            with zipfile.ZipFile(file, "w") as archive:
                for name, data in {_DOCUMENT: text, **encoder.buffers}.items():
                    archive.writestr(zipfile.ZipInfo(name), data)
            _check_sizes(file.tell(), len(text))
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        error.filename, error.filename2 = os.fspath(path), None
        raise
    finally:
        draft.unlink(missing_ok=True)


def _check_replaceable(path: str | os.PathLike[str]) -> None:
    """Refuse what writing in place would not replace, since a rename would."""
    if not os.path.exists(path):
        return
    mode = os.stat(path).st_mode
    if not stat.S_ISREG(mode):
        code = errno.EISDIR if stat.S_ISDIR(mode) else errno.EINVAL
        raise OSError(code, "A model can be saved only to a regular file")
    if not mode & (stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH):
        raise PermissionError(errno.EACCES, "The file is write-protected")
    os.close(os.open(path, os.O_WRONLY))


def load(path: str | os.PathLike[str]) -> Any:
    """Load what `save` wrote, with this or any earlier version. No code is run.

    Parameters
    ----------
    path : str or path-like

    Returns
    -------
    estimator or Pipeline

    Raises
    ------
    ValueError
        If the file is damaged, over 4 GiB, or in a newer format.
    """
    with open(path, "rb") as file:
        try:
            return _read(file)
        except (MemoryError, ImportError):
            raise
        except Exception as error:  # damage can surface as almost any kind
            reason = str(error)
            if not isinstance(error, _Refusal):
                reason = (
                    f"it is damaged, or skbmm.save did not write it ({error!r:.200})."
                )
            raise ValueError(f"Cannot load {os.fspath(path)!r}: {reason}") from error


def is_saved_model(path: str | os.PathLike[str]) -> bool:
    """Tell whether a file looks like the work of `save`, without checking it."""
    if not zipfile.is_zipfile(path):
        return False
    with zipfile.ZipFile(path) as archive:
        return _DOCUMENT in archive.namelist()


class _Refusal(ValueError):
    """A file that may be sound, but is beyond this version."""


def _check_sizes(file_size: int, json_size: int = 0) -> None:
    if file_size > MAX_FILE_BYTES or json_size > _MAX_JSON_BYTES:
        raise _Refusal(
            "the model is too large: the limit is 4 GiB, with 64 MiB of JSON."
        )


def _read(file: BinaryIO) -> Any:
    size = os.fstat(file.fileno()).st_size
    _check_sizes(size)
    with zipfile.ZipFile(file) as archive:
        # So that reading never takes more memory than the file's size.
        entries = archive.infolist()
        if any(entry.compress_type != zipfile.ZIP_STORED for entry in entries):
            raise ValueError("an entry is compressed")
        if sum(max(entry.file_size, entry.compress_size) for entry in entries) > size:
            raise ValueError("the entries are larger than the file")
        _check_sizes(size, archive.getinfo(_DOCUMENT).file_size)
        document = json.loads(archive.read(_DOCUMENT))
        if document["format"] != "skbmm" or document["version"] < 1:
            raise ValueError("unknown format")
        if document["version"] > FORMAT_VERSION:
            raise _Refusal(
                f"it has format version {document['version']}, and this skbmm reads "
                f"up to {FORMAT_VERSION}. Upgrade skbmm to a newer release."
            )
        model = document["model"]
        if document["version"] == 1:
            model = version_1.migrate(model)
        return read_estimator(model, Decoder(archive.read, read_estimator))
