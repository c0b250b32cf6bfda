"""Read every form of X as `Sequences`, or refuse it and say what to pass."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Number
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import issparse
from sklearn.utils import check_array

from .._hmm.packed import offsets_of
from .sequences import TRANSPOSE_HINT, Sequences, column_names

_SERIES_HINT = (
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

    def with_frames(self, frames: np.ndarray) -> Any:
        """Return a transformer's new frames as a table or as sequences, as X was."""
        if self.is_table:
            return frames
        return Sequences.from_lengths(frames, self.sequences.lengths)


def read_input(
    X: Any, name: str, *, symbols: bool, form: InputForm | None = None
) -> Input:
    """Read X for the estimator of this name, holding it to `form` after `fit`."""
    rows_are_table = form is None or not form.has_sequences
    is_table = _is_table(X, rows_are_table)
    if is_table and not rows_are_table:
        raise ValueError(
            f"{name} was fitted on sequences, but X is a table of shape "
            f"{np.shape(X)}. If it is one sequence, wrap it in a list: [X]. "
            + _SERIES_HINT
        )
    if is_table:
        sequences = _from_table(X, symbols, name)
    else:
        sequences = X if isinstance(X, Sequences) else Sequences(X)
    sequences = _with_usable_frames(sequences, symbols)
    if symbols:
        _check_symbols(sequences, is_table)
    if form is not None:
        _check_features(sequences, is_table, form, name)
    return Input(sequences, is_table)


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
        hint = f" It was fitted on a table of one-frame sequences. {_SERIES_HINT}"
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
        return True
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


def _from_table(X: Any, symbols: bool, name: str) -> Sequences:
    table = check_array(
        X, dtype=None if symbols else "numeric", ensure_all_finite=False, estimator=name
    )
    if symbols and table.dtype.kind in "if" and (table[np.isfinite(table)] < 0).any():
        raise ValueError(f"Negative values in data passed to {name} as a table.")
    sequences = Sequences.from_lengths(table, np.ones(len(table), dtype=np.int64))
    sequences.feature_names = column_names(X)
    return sequences


def _with_usable_frames(sequences: Sequences, symbols: bool) -> Sequences:
    """Check the frames, converting Python objects to numbers or strings."""
    if not len(sequences):
        raise ValueError("X has no sequences; at least one is required.")
    if not sequences.lengths.all():
        raise ValueError(f"Sequence {sequences.lengths.argmin()} is empty.")
    if not sequences.frames.shape[1]:
        raise ValueError("The sequences have 0 features; at least one is required.")
    if sequences.frames.dtype.kind in "OST":
        sequences = _from_objects(sequences, symbols)
    kind = sequences.frames.dtype.kind
    if kind == "c":
        raise ValueError("Complex data not supported.")
    if kind not in ("biufU" if symbols else "biuf"):
        raise ValueError(
            f"The frames must be numbers, but they have type {sequences.frames.dtype}. "
            "Leave out columns such as labels and times. For symbols use "
            "DiscreteHMMClassifier, and for audio files skbmm.audio.SpeechFeatures."
        )
    if kind == "f":
        _check_each(sequences, np.isfinite, "NaN or infinity")
    return sequences


def _from_objects(sequences: Sequences, symbols: bool) -> Sequences:
    frames = sequences._packed.frames()
    kinds = set(map(type, frames.flat))
    if not all(issubclass(kind, str | bytes | int | np.integer) for kind in kinds):
        _check_each(sequences, is_present, "a missing value, such as NaN or None,")
    if any(issubclass(kind, str | bytes) for kind in kinds):
        frames = np.array(frames.tolist(), dtype=str)
    elif symbols and all(issubclass(kind, int | np.integer) for kind in kinds):
        frames = frames.astype(np.int64)
    elif symbols or all(issubclass(kind, Number | np.bool_) for kind in kinds):
        frames = frames.astype(float)
    converted = sequences[:]
    converted.frames, converted.starts = frames, offsets_of(sequences.lengths)
    return converted


def is_present(objects: np.ndarray) -> np.ndarray:
    # NaN does not equal itself, and pandas.NA will not say.
    present = [x is not None and str(x == x) == "True" for x in objects.flat]
    return np.reshape(present, objects.shape)


def is_whole(values: np.ndarray) -> np.ndarray:
    return (values == np.rint(values)) & (np.abs(values) <= np.float64(2**53))


def _check_symbols(sequences: Sequences, is_table: bool) -> None:
    hint = (
        " Symbols are integers or strings: quantise real-valued features first, with "
        "skbmm.preprocessing.VectorQuantizer."
    )
    if sequences.frames.dtype.kind != "f":
        return
    if not is_table:
        _check_each(sequences, is_whole, "a fractional symbol", hint)
    elif not is_whole(sequences.frames).all():
        # scikit-learn requires every classifier to take any table of numbers.
        message = "Each distinct fractional value in the table is taken as a symbol."
        warnings.warn(message + hint, UserWarning, stacklevel=5)


def _check_each(
    sequences: Sequences,
    test: Callable[[np.ndarray], np.ndarray],
    what: str,
    hint: str = "",
) -> None:
    """Name the first frame with a value that fails `test`, if there is one."""
    for part, chunk in sequences._packed.chunks():
        passed = test(chunk.frames())
        if not passed.all():
            row, starts = passed.all(axis=1).argmin(), offsets_of(chunk.lengths)
            k = np.searchsorted(starts, row, side="right") - 1
            raise ValueError(
                f"X contains {what} in sequence {part.start + k}, frame "
                f"{row - starts[k]}.{hint}"
            )


def warn_of_table(is_table: bool, n_states: Any) -> None:
    """Warn where several states suggest that a table was meant as series."""
    if is_table and isinstance(n_states, int | np.integer) and n_states > 1:
        warnings.warn(
            f"X is a table, so each row is a sequence of one frame, which cannot use "
            f"n_states={n_states}. {_SERIES_HINT}",
            UserWarning,
            stacklevel=4,
        )
