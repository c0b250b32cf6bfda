"""Telling one bare sequence from a list of them, where both are allowed."""

from numbers import Number
from typing import Any

import numpy as np

from .containers import as_frames, column_names, is_nested_table
from .reading import InputForm
from .sequences import Sequences

_SAY_WHICH = "If it is one sequence, wrap it in a list: [X]. If it is several, pass"


def as_lone_sequence(
    X: Any, form: InputForm | None, has_words: bool
) -> Sequences | None:
    """Return X as `Sequences` if it is one sequence, without copying an array."""
    if not _is_one(X, form, has_words):
        return None
    frames = as_frames(X, "X")
    sequences = Sequences.from_lengths(frames, [len(frames)])
    sequences.feature_names = column_names(X)
    return sequences


def refuse_lengths(X: Any, y: Any) -> None:
    """Refuse hmmlearn's second argument, which as y would be ignored."""
    if (
        y is None
        or not (hasattr(X, "__len__") and hasattr(y, "__len__"))
        or len(y) == len(X)
    ):
        return
    lengths = np.asarray(y)
    if lengths.dtype.kind in "iu" and lengths.sum() == len(X) and lengths.size > 1:
        raise ValueError(
            "The second argument looks like the lengths of stacked sequences. Pass "
            "Sequences.from_lengths(X, lengths) as the first."
        )


def _is_one(X: Any, form: InputForm | None, has_words: bool) -> bool:
    if isinstance(X, Sequences) or not hasattr(X, "__len__"):
        return False
    if isinstance(X, str) or hasattr(X, "columns"):
        return not is_nested_table(X)
    if not isinstance(X, list | tuple):
        array = np.asarray(X)
        if array.ndim == 1 and len(array) and isinstance(array[0], str):
            return (
                has_words or _are_characters(array) or (form is None and _repeat(array))
            )
        return array.ndim == 2 or (
            array.ndim == 1 and not (len(array) and np.ndim(array[0]))
        )
    if not len(X):
        return False
    if isinstance(X[0], str):
        return has_words or _are_symbols(X, form)
    if isinstance(X[0], list | tuple):
        return _are_frames(X, form)
    return X[0] is None or isinstance(X[0], Number | np.bool_)


def _are_symbols(strings: Any, form: InputForm | None) -> bool:
    """Tell the symbols of one sequence from sequences of characters."""
    if _are_characters(strings):
        return True
    if form is None and _repeat(strings):
        raise ValueError(
            f"X is a list of strings that repeat, such as {strings[0]!r:.40}. "
            f"{_SAY_WHICH} Sequences(X)."
        )
    return False


def _are_characters(strings: Any) -> bool:
    return all(not isinstance(s, str) or len(s) == 1 for s in strings)


def _repeat(strings: Any) -> bool:
    return 2 * len(set(strings)) <= len(strings)


def _are_frames(rows: Any, form: InputForm | None) -> bool:
    """Tell the frames of one sequence from sequences of one feature."""
    width = len(rows[0])
    is_flat = width and not isinstance(rows[0][0], list | tuple | np.ndarray)
    if not is_flat or any(
        not hasattr(row, "__len__") or len(row) != width for row in rows
    ):
        return False
    if form is not None:
        return width == form.n_features
    if 1 < width < len(rows):
        raise ValueError(
            f"X is {len(rows)} lists of {width} values. {_SAY_WHICH} Sequences(X)."
        )
    return width == 1
