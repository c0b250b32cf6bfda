"""Read every form of X as `Sequences`, or refuse it and say what to pass."""

import warnings
from dataclasses import dataclass
from numbers import Number
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import issparse
from sklearn.utils import check_array

from .containers import TRANSPOSE_HINT, column_names, is_nested_table
from .sequences import Sequences
from .values import Content, check_present, with_usable_values

SERIES_HINT = (
    "If each row is a series of one feature, pass X[:, :, None] or a list of 1-D "
    "arrays."
)


@dataclass(frozen=True)
class InputForm:
    """What `fit` saw of X, which later input must match."""

    n_features: int
    feature_names: tuple[str, ...] | None
    has_sequences: bool  # whether any had more than one frame


class Input(NamedTuple):
    """Checked sequences, and whether X was a table of one-frame ones."""

    sequences: Sequences
    is_table: bool

    @property
    def form(self) -> InputForm:
        sequences = self.sequences
        return InputForm(
            sequences.frames.shape[1],
            sequences.feature_names,
            bool(sequences.lengths.max() > 1),
        )

    def with_codes(self, codes: np.ndarray) -> Any:
        """Return a transformer's new symbols, with NaN where a code is negative."""
        if codes.min() < 0:
            codes = np.where(codes < 0, np.nan, codes)
        return self.with_frames(codes)

    def with_frames(self, frames: np.ndarray) -> Any:
        """Return a transformer's new frames as a table or as sequences, as X was."""
        if self.is_table:
            return frames
        return Sequences.from_lengths(frames, self.sequences.lengths)


def read_input(
    X: Any,
    name: str,
    content: Content,
    form: InputForm | None = None,
    *,
    whole: bool = True,
) -> Input:
    """Read X for the estimator of this name, holding it to `form` after `fit`.

    Unless they are `whole`, the sequences are pieces, which may lie within a gap.
    """
    rows_are_table = form is None or not form.has_sequences
    is_table = _is_table(X, rows_are_table)
    if is_table and not rows_are_table:
        raise ValueError(
            f"{name} was fitted on sequences, but X is a table of shape "
            f"{np.shape(X)}. If it is one sequence, wrap it in a list: [X]. "
            + SERIES_HINT
        )
    if is_table:
        sequences = _from_table(X, content, name)
    else:
        sequences = X if isinstance(X, Sequences) else Sequences(X)
    sequences, has_gaps = with_usable_values(sequences, content, is_table)
    if has_gaps and whole and not is_table:
        check_present(sequences)
    if form is not None:
        _check_features(sequences, is_table, form, name)
    return Input(sequences, is_table)


def uncopied(X: Any) -> Any:
    """Wrap a list of one array as it is, for a caller that keeps no frame."""
    if not (isinstance(X, list) and len(X) == 1 and type(X[0]) is np.ndarray):
        return X
    (x,) = X
    is_plain = x.dtype.kind in "fi" and x.dtype.isnative and x.flags.c_contiguous
    return Sequences.from_lengths(x, [len(x)]) if is_plain and x.ndim == 2 else X


def _check_features(
    sequences: Sequences, is_table: bool, form: InputForm, name: str
) -> None:
    names = sequences.feature_names
    if names and form.feature_names and names != form.feature_names:
        raise ValueError(
            f"X has columns {list(names)}, but fit saw {list(form.feature_names)}. The "
            "feature names should match those that were passed during fit."
        )
    found = sequences.frames.shape[1]
    if found == form.n_features:
        return
    hint = ""
    if not is_table and (sequences.lengths == form.n_features).all():
        hint = TRANSPOSE_HINT
        if found == 1:
            hint = " If X is one sequence, wrap it in a list: [X]."
    elif not form.has_sequences:
        hint = f" It was fitted on a table of one-frame sequences. {SERIES_HINT}"
    raise ValueError(
        f"X has {found} features, but {name} is expecting {form.n_features} features "
        f"as input.{hint}"
    )


def _is_table(X: Any, rows_are_table: bool) -> bool:
    if isinstance(X, Sequences | str):
        return False
    if isinstance(X, list | tuple):
        return rows_are_table and _is_rectangle_of_numbers(X)
    if issparse(X) or hasattr(X, "columns") or X is None:
        return not is_nested_table(X)
    if not hasattr(X, "__array__"):
        return False
    array = np.asarray(X)
    if array.ndim == 1 and array.dtype.kind in "biufc":
        raise ValueError(
            f"Expected several sequences, but X is a 1D array of {len(array)} numbers. "
            "Reshape your data: if it is one sequence, wrap it in a list: [X]."
        )
    return array.ndim not in (1, 3)


def _is_rectangle_of_numbers(rows: Any) -> bool:
    return len(rows) > 0 and all(
        isinstance(row, list | tuple)
        and 0 < len(row) == len(rows[0])
        and isinstance(row[0], Number | np.bool_)
        for row in rows
    )


def _from_table(X: Any, content: Content, name: str) -> Sequences:
    dtype = "numeric" if content == "numbers" else None
    table = check_array(X, dtype=dtype, ensure_all_finite=False, estimator=name)
    sequences = Sequences.from_lengths(table, np.ones(len(table), dtype=np.int64))
    sequences.feature_names = column_names(X)
    return sequences


def warn_of_table(is_table: bool, n_states: Any, stacklevel: int = 4) -> None:
    """Warn where several states suggest that a table was meant as series."""
    if is_table and isinstance(n_states, int | np.integer) and n_states > 1:
        warnings.warn(
            f"X is a table, so each row is a sequence of one frame, which cannot use "
            f"n_states={n_states}. {SERIES_HINT}",
            UserWarning,
            stacklevel=stacklevel,
        )
