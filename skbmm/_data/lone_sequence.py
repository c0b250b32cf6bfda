"""Telling one bare sequence from a list of them, where both are allowed."""

from numbers import Number
from typing import Any

import numpy as np

from .containers import as_frames, column_names, is_nested_table
from .reading import InputForm
from .sequences import Sequences

_SAY_WHICH = (
    "If it is one sequence, wrap it in a list: [X]. If it is several, pass "
    "Sequences(X)."
)
_LONGEST_WORD = 12  # in characters, on average; sentences are longer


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
    if not (hasattr(X, "__len__") and hasattr(y, "__len__")) or len(y) == len(X):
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
    is_list = isinstance(X, list | tuple)
    items = X if is_list else np.asarray(X)
    if not is_list and (items.ndim != 1 or not len(items)):
        return items.ndim in (1, 2)
    if not len(items):
        return False
    first = items[0]
    if isinstance(first, str):
        return has_words or _are_symbols(items, form)
    if not is_list:
        return np.ndim(first) == 0
    if isinstance(first, list | tuple) or getattr(first, "ndim", 0) == 1:
        return _are_frames(X, form)
    return first is None or isinstance(first, Number | np.bool_)


def _are_symbols(items: Any, form: InputForm | None) -> bool:
    """Tell the symbols of one sequence from sequences of characters."""
    strings = [item for item in items if isinstance(item, str)]
    if all(len(string) == 1 for string in strings):
        return True
    if form is not None:
        return False
    do_repeat = 2 * len(set(strings)) <= len(strings)
    if do_repeat and isinstance(items, np.ndarray):  # a table's column of categories
        return True
    if do_repeat or _look_like_words(strings):
        raise ValueError(
            f"X holds strings, such as {str(strings[0])!r:.40}, which may be symbols "
            f"or sequences of characters. {_SAY_WHICH}"
        )
    return False


def _look_like_words(strings: list[str]) -> bool:
    """Tell words from the likes of DNA reads, which are longer than their alphabet."""
    length = sum(map(len, strings)) / len(strings)
    return length <= _LONGEST_WORD and length < len(set("".join(strings)))


def _are_frames(rows: Any, form: InputForm | None) -> bool:
    """Tell the frames of one sequence from sequences of one feature."""
    width = len(rows[0])
    if not width or isinstance(next(iter(rows[0])), list | tuple | np.ndarray):
        return False
    if any(not hasattr(row, "__len__") or len(row) != width for row in rows):
        return False
    if form is not None:
        return width == form.n_features
    # Series usually come as arrays, so it takes many short ones to raise a doubt.
    most_series = width if isinstance(rows[0], list | tuple) else width**2
    if width > 1 and len(rows) > most_series:
        raise ValueError(f"X is {len(rows)} rows of {width} values. {_SAY_WHICH}")
    return width == 1
