"""Recordings, as files or as waveforms, checked and brought to one form."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

MAX_RATE = 1_000_000
_MAX_CHANNELS = 64
# Beyond this, a power spectrum would overflow float32.
_MAX_AMPLITUDE = 1e12
# Recorders that write to a pipe cannot go back to fill in the size, and leave a
# placeholder near 2**31 or 2**32.
_UNKNOWN_SIZE = 0x7F000000
_CLAIMED_SIZE = re.compile(
    r"^\s*(?:data|SSND|Data Size|Riff size|riff)\s*: (\d+) \(should be (\d+)\)", re.M
)


@dataclass(frozen=True)
class AudioFile:
    """A recording in any format that soundfile reads."""

    path: str
    max_duration: float

    @property
    def name(self) -> str:
        return f"'{self.path}'"

    def sample_rate(self) -> int:
        """Read the rate from the header alone."""
        with self._open() as file:
            return file.samplerate

    def read(self) -> tuple[np.ndarray, float]:
        """Return the samples, as mono float32, and their rate."""
        with self._open() as file:
            samples = file.read(file.frames, dtype="float32")
            if _is_truncated(file, len(samples)):
                raise ValueError(f"{self.name} is truncated: part of it is missing.")
            return _to_mono(samples, self.name), file.samplerate

    @contextmanager
    def _open(self) -> Iterator[Any]:
        soundfile = _import_soundfile()
        try:
            with soundfile.SoundFile(os.fsencode(self.path)) as file:
                _check_size(self.name, file.frames, file.samplerate, self.max_duration)
                yield file
        # soundfile raises TypeError for a ".raw" file, which has no header.
        except (soundfile.LibsndfileError, TypeError) as error:
            # Python's error says more than libsndfile's "System error", if it has one.
            with open(self.path, "rb") as raw:
                if not raw.read(1):
                    raise ValueError(f"{self.name} is an empty file.") from None
            raise ValueError(
                f"{self.name} is damaged, truncated or not in an audio format that "
                "soundfile reads, such as WAV, FLAC, MP3 or Ogg. "
                f"({getattr(error, 'error_string', error)})"
            ) from error


@dataclass(frozen=True)
class Waveform:
    """A recording already in memory."""

    samples: np.ndarray
    rate: float
    name: str

    def sample_rate(self) -> float:
        return self.rate

    def read(self) -> tuple[np.ndarray, float]:
        """Return the samples, as mono float32, and their rate."""
        samples = self.samples
        # int64 is no PCM format: it comes from lists of Python integers.
        if samples.dtype.kind in "iu" and samples.itemsize <= 4:
            full_scale = 2.0 ** (8 * samples.itemsize - 1)
            samples = samples / full_scale - (samples.dtype.kind == "u")
        return _to_mono(samples, self.name), self.rate


Recording = AudioFile | Waveform


def as_recordings(
    X: Any, sample_rate: float | None, max_duration: float
) -> list[Recording]:
    """Check the user's collection of paths or waveforms, and open no file yet."""
    if _is_path(X):
        raise ValueError(
            f"Expected several recordings, but got the one path {X!r}. Wrap a file in "
            "a list, or list a folder with skbmm.datasets.load_recordings."
        )
    if getattr(X, "ndim", None) == 2:
        X = _table_rows(np.asarray(X))
    if not np.iterable(X) or isinstance(X, dict | set):
        raise ValueError(
            f"Expected a list of paths or waveforms, got {type(X).__name__}."
        )
    recordings: list[Recording] = [
        AudioFile(os.fsdecode(item), max_duration)
        if _is_path(item)
        else _as_waveform(item, f"recording {k}", sample_rate, max_duration)
        for k, item in enumerate(X)
    ]
    if not recordings:
        raise ValueError("X holds no recordings.")
    return recordings


def _is_path(item: Any) -> bool:
    return isinstance(item, str | bytes | os.PathLike)


def _table_rows(table: np.ndarray) -> np.ndarray:
    """Read a table as one column of paths, or as a waveform in each row."""
    if table.dtype.kind in "OUS" and table.shape[1] == 1:
        return table[:, 0]
    if table.dtype.kind in "iuf" and table.shape[1] <= 2:
        raise ValueError(
            f"Expected several recordings, but X has shape {table.shape}. If it is "
            "one waveform, wrap it in a list."
        )
    return table


def _as_waveform(
    item: Any, name: str, rate: float | None, max_duration: float
) -> Waveform:
    try:
        samples = np.asarray(item)
    except ValueError as error:
        raise ValueError(
            f"Expected {name} to be a path or an array of samples. Pass a waveform "
            "alone, and its rate as SpeechFeatures(sample_rate=...)."
        ) from error
    if samples.ndim == 0:
        raise ValueError(
            f"Expected a path or a waveform, but {name} is {item!r}. If X is one "
            "waveform, wrap it in a list."
        )
    if samples.dtype.kind not in "iuf":
        raise ValueError(f"Expected real samples in {name}, got {samples.dtype}.")
    if samples.ndim > 2 or (samples.ndim == 2 and samples.shape[1] > _MAX_CHANNELS):
        raise ValueError(
            f"Expected {name} to have shape (n_samples,) or (n_samples, n_channels), "
            f"got {samples.shape}. If its channels come first, transpose it."
        )
    if rate is None:
        raise ValueError(
            f"A waveform such as {name} does not carry its rate. Give it in Hz, as in "
            "SpeechFeatures(sample_rate=16000)."
        )
    _check_size(name, len(samples) if samples.size else 0, rate, max_duration)
    return Waveform(samples, rate, name)


def _check_size(name: str, n_samples: int, rate: float, max_duration: float) -> None:
    if n_samples == 0:
        raise ValueError(f"There are no samples in {name}: it is empty or truncated.")
    if rate > MAX_RATE:
        raise ValueError(f"The rate of {name} is {rate} Hz; the limit is {MAX_RATE}.")
    if n_samples > max_duration * rate:
        raise ValueError(
            f"The length of {name} is {n_samples / rate:.6g} s, over the limit of "
            f"{max_duration:g} s. Cut it into words, or raise max_duration."
        )


def _to_mono(samples: np.ndarray, name: str) -> np.ndarray:
    if not np.abs(samples).max() <= np.float64(_MAX_AMPLITUDE):
        raise ValueError(
            f"Some samples of {name} are NaN, infinite or beyond {_MAX_AMPLITUDE:g}."
        )
    samples = samples.astype(np.float32, copy=False)
    if samples.ndim == 1:
        return samples
    # Much faster than a mean along the short axis.
    return samples @ np.full(samples.shape[1], 1 / samples.shape[1], dtype=np.float32)


def _is_truncated(file: Any, n_read: int) -> bool:
    """Tell whether the file promised more audio than it held."""
    if n_read < file.frames:
        # Without one of these tags, an MP3 file's length is only an estimate.
        if file.format == "MP3" and n_read:
            content = Path(os.fsdecode(file.name)).read_bytes()
            return b"Xing" in content or b"Info" in content
        return True
    # libsndfile reads what is left of a cut file, and says so only in its log.
    log = file.extra_info
    if file.format == "OGG":
        return "Junk after the last page" in log
    return any(
        int(found) + 1 < int(claimed) < _UNKNOWN_SIZE  # a pad byte is often left out
        for claimed, found in _CLAIMED_SIZE.findall(log)
    )


def _import_soundfile() -> Any:
    try:
        import soundfile
    except ImportError as error:
        raise ImportError(
            "Reading audio files needs soundfile: pip install 'skbmm[audio]'. "
            "Waveforms with sample_rate= work without it."
        ) from error
    return soundfile
