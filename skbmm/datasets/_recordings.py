"""Labelled recordings, listed from a folder."""

import os
import re
from pathlib import Path

import numpy as np

# Video is listed too, since phones and browsers put sound alone in the same files.
_AUDIO_SUFFIXES = frozenset(
    {".wav", ".wave", ".flac", ".aif", ".aiff", ".aifc", ".au", ".snd", ".caf", ".bwf"}
    | {".w64", ".rf64", ".sph", ".nist", ".voc", ".wv", ".ape", ".wma", ".ac3", ".eac3"}
    | {".mp3", ".mp2", ".mpga", ".ogg", ".oga", ".opus", ".spx", ".aac", ".amr", ".awb"}
    | {".m4a", ".m4b", ".m4r", ".m4v", ".mp4", ".mov", ".3gp", ".3gpp", ".3ga", ".3g2"}
    | {".webm", ".weba", ".mka", ".mkv"}
)
_PART_OF_A_CORPUS = re.compile(
    r"(?<![a-z])(train|test|val|valid|validation|dev|eval|evaluation|template|enrol+)"
    r"(ing|ment|s)?(set|data)?(?![a-z])",
    re.IGNORECASE,
)
_DIGIT_NAME = r"(?P<word>\d)_(?P<speaker>[^/_]+)_\d+\.\w+$"
# Layouts that are safe to assume, most specific first.
_LAYOUTS = (
    r"(?:.*/)?(?P<word>[^/]+)/(?P<speaker>[^/]+)_nohash_\d+\.\w+$",  # Speech Commands
    r"(?:recordings/|(\d)/(?=\1))?" + _DIGIT_NAME,  # Free Spoken Digit Dataset
    r"(?:.*/)?(?P<speaker>[^/_]+)/(?P<word>\d)_(?P=speaker)_\d+\.\w+$",  # AudioMNIST
    r"(?P<word>[^/]+)/[^/]+$",
)
_FOLDERS_ARE_WORDS = "pattern=r'(?P<word>[^/]+)/'"
_PATTERN_HELP = (
    "Pass a regular expression with a group named word, and optionally one named "
    r"speaker. For 'yes_anna_3.wav': pattern=r'(?P<word>[^/_]+)_(?P<speaker>[^/_]+)_'. "
    "For 'anna/yes/3.wav': pattern=r'(?P<speaker>[^/]+)/(?P<word>[^/]+)/'. "
    r"For 'lamp on 3.m4a': pattern=r'(?P<word>.+?)[ \d]*\.\w+$'."
)


def load_recordings(
    folder: str | os.PathLike[str], pattern: str | re.Pattern[str] | None = None
) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
    r"""List the audio files under a folder, with their words and speakers.

    Audio files are known by their extension, in any case, and none is opened.
    Hidden files and folders are passed over, as are ``__MACOSX`` and Speech
    Commands' ``_background_noise_``.

    Parameters
    ----------
    folder : str or path-like
        The folder to search, with its subfolders.
    pattern : str or re.Pattern, optional
        A regular expression with a group named ``word`` and, optionally, one named
        ``speaker``. It is searched for in each file's name, or, failing that, in
        its path below `folder`, written with ``/``. Every audio file must match.

        Without it, the files must all follow one of these layouts:

        - ``<word>/<speaker>_nohash_<n>.wav``, as in Speech Commands;
        - ``<digit>_<speaker>_<n>.wav``, as in the Free Spoken Digit Dataset;
        - ``<speaker>/<digit>_<speaker>_<n>.wav``, as in AudioMNIST;
        - ``<word>/<anything>.wav``, a folder per word with unknown speakers.
          Folders such as ``train`` and ``test`` are not taken for words.

    Returns
    -------
    paths : ndarray of str, shape (n_recordings,)
        The files, in sorted order.
    labels : ndarray of str, shape (n_recordings,)
        The word in each.
    groups : ndarray of str, shape (n_recordings,), or None
        The speaker of each, or None if the names do not tell.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from skbmm.datasets import load_recordings
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     for name in ["yes-anna.wav", "no-ben.wav", "notes.txt"]:
    ...         pathlib.Path(folder, name).touch()
    ...     paths, words, speakers = load_recordings(
    ...         folder, r"(?P<word>\w+)-(?P<speaker>\w+)"
    ...     )
    >>> words.tolist(), speakers.tolist()
    (['no', 'yes'], ['ben', 'anna'])
    """
    root = Path(folder).expanduser()
    names = sorted(_audio_files(root, frozenset()))
    if not names:
        raise ValueError(f"Found no audio files under '{root}'.")
    matches = _match_layout(root, names) if pattern is None else _match(names, pattern)
    paths = np.array([str(root / name) for name in names])
    labels = np.array([match["word"] for match in matches])
    if "speaker" not in matches[0].re.groupindex:
        return paths, labels, None
    return paths, labels, np.array([match["speaker"] for match in matches])


def _audio_files(folder: Path, parents: frozenset[Path]) -> list[str]:
    """List relative paths, following links to folders unless they form a loop."""
    real = folder.resolve()
    if real in parents:
        return []
    names = []
    for path in folder.iterdir():
        if path.name.startswith(".") or path.name in ("__MACOSX", "_background_noise_"):
            continue
        if path.is_dir():
            below = _audio_files(path, parents | {real})
            names += [f"{path.name}/{name}" for name in below]
        elif path.suffix.lower() in _AUDIO_SUFFIXES:
            names.append(path.name)
    return names


def _match_layout(root: Path, names: list[str]) -> list[re.Match[str]]:
    for layout in _LAYOUTS:
        matches = [match for name in names if (match := re.match(layout, name))]
        # One folder of any files is more likely to be "recordings" than a wake word.
        n_words = len({match["word"] for match in matches})
        if len(matches) == len(names) and (n_words > 1 or layout == _LAYOUTS[0]):
            _refuse_parts({match["word"] for match in matches})
            _refuse_two_readings(names, [match["word"] for match in matches])
            return matches
    if all(name.count("/") == 1 for name in names):
        raise ValueError(
            f"All the files in '{root}' are in one folder, '{names[0].split('/')[0]}'. "
            f"If that is the only word, pass {_FOLDERS_ARE_WORDS}. {_PATTERN_HELP}"
        )
    odd = next((name for name in names if name.count("/") != 1), names[0])
    raise ValueError(
        f"Cannot tell the words from names such as '{odd}' in '{root}': expected two "
        f"or more folders, one per word, that hold all the files. {_PATTERN_HELP}"
    )


def _refuse_parts(words: set[str]) -> None:
    """Refuse folders that mostly name the parts of a corpus. "Train" may be a word."""
    parts = sorted(filter(_PART_OF_A_CORPUS.search, words))
    if 2 * len(parts) > len(words):
        raise ValueError(
            f"The folders {parts} look like parts of a corpus, and not like words. If "
            f"they are words, pass {_FOLDERS_ARE_WORDS}. Otherwise load one of them. "
            + _PATTERN_HELP
        )


def _refuse_two_readings(names: list[str], words: list[str]) -> None:
    """Refuse names like 'anna/7_anna_0.wav', where the folder may not be the word."""
    digits: dict[str, str] = {}
    matches = [re.match(_DIGIT_NAME, name.rpartition("/")[2]) for name in names]
    if not all(matches):
        return
    for name, word, match in zip(names, words, filter(None, matches), strict=True):
        if digits.setdefault(word, match["word"]) != match["word"]:
            raise ValueError(
                f"The word in '{name}' could be its folder or its first digit. "
                + _PATTERN_HELP
            )


def _match(names: list[str], pattern: str | re.Pattern[str]) -> list[re.Match[str]]:
    try:
        regex = re.compile(pattern)
    except (re.error, TypeError) as error:
        raise ValueError(
            f"Bad pattern {pattern!r}: {error}. {_PATTERN_HELP}"
        ) from error
    groups = {"word", "speaker"} & set(regex.groupindex)
    if "word" not in groups or groups != set(regex.groupindex):
        raise ValueError(
            f"The pattern's named groups are {list(regex.groupindex)}. {_PATTERN_HELP}"
        )
    matches = []
    for name in names:
        match = regex.search(name.rpartition("/")[2]) or regex.search(name)
        if not match or not all(match[group] for group in groups):
            raise ValueError(f"'{name}' does not match the pattern '{regex.pattern}'.")
        matches.append(match)
    return matches
