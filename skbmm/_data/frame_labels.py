"""Reading a label for every frame, as runs of one label."""

from typing import Any, NamedTuple

import numpy as np

from .sequences import Sequences
from .values import is_present

_EXPECTED = "y must hold an array for each sequence, with a label for each frame"


class Runs(NamedTuple):
    """The labelled stretches of some sequences, in order."""

    sequences: Sequences
    labels: np.ndarray
    owners: np.ndarray  # the sequence that each lies in
    starts: np.ndarray  # its first frame there


def read_runs(y: Any, sequences: Sequences, name: str) -> Runs:
    """Cut the sequences where their label changes, and leave out missing labels."""
    if y is None:
        raise ValueError(f"{name} requires y to be passed, but the target y is None.")
    if not np.iterable(y) or len(y := list(y)) != len(sequences):
        raise ValueError(f"X has {len(sequences)} sequences. {_EXPECTED}.")
    labels, places = [], []
    for k, (item, length) in enumerate(zip(y, sequences.lengths, strict=True)):
        row = _read_row(item, k, length)
        may_have_gaps = row.dtype.kind in "Of"
        rows = np.flatnonzero(is_present(row)) if may_have_gaps else np.arange(length)
        # A run starts after a gap, or where the label changes.
        row, is_first = row[rows], np.diff(rows, prepend=-2) > 1
        is_first[1:] |= row[1:] != row[:-1]
        labels += row[is_first].tolist()
        sizes = np.diff(np.flatnonzero(is_first), append=len(rows))
        places.append([np.full(len(sizes), k), rows[is_first], sizes])
    if len({isinstance(label, str) for label in labels}) != 1:
        raise ValueError("y must have some labels, and all strings or all numbers.")
    owners, starts, lengths = np.concatenate(places, axis=1)
    runs = sequences[owners]
    runs.starts, runs.lengths = runs.starts + starts, lengths
    return Runs(runs, np.array(labels), owners, starts)


def _read_row(item: Any, index: int, length: int) -> np.ndarray:
    # A list may mix strings with NaN, and nullable integers would become floats.
    is_plain = isinstance(getattr(item, "dtype", None), np.dtype)
    row = np.asarray(item, dtype=None if is_plain else object)
    if isinstance(item, np.ma.MaskedArray):
        row = np.where(np.ma.getmaskarray(item), np.array(None), row.astype(object))
    if isinstance(item, str) and len(item) == length:
        row = np.array([*item])
    if row.ndim == 0:
        raise ValueError(
            f"{_EXPECTED}, but sequence {index} has the one label {item!r}. For one "
            "label a sequence, use a classifier, and its segment method."
        )
    if row.shape not in [(length,), (length, 1)]:
        raise ValueError(
            f"{_EXPECTED}. Sequence {index} has {length} frames, but its labels have "
            f"shape {row.shape}."
        )
    return row.ravel()
