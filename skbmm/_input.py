"""Read every form of X as `Sequences`, or refuse it and say what to pass."""

import warnings
from collections.abc import Callable
from numbers import Number
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.utils import Tags, check_array, column_or_1d
from sklearn.utils.multiclass import type_of_target

from ._hmm.packed import offsets_of
from ._sequences import TRANSPOSE_HINT, Sequences, column_names

_SERIES_HINT = (
    "If each row is a series of one feature, pass X[:, :, None] or a list of 1-D "
    "arrays."
)


class SequenceInputMixin:
    """Reads X for an estimator, and holds later input to what `fit` saw."""

    _reads_symbols = False
    _alphabet: Any  # if it does

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()  # type: ignore[misc]
        tags.input_tags.three_d_array = True
        tags.input_tags.categorical = self._reads_symbols
        tags.input_tags.positive_only = self._reads_symbols
        return tags

    def _read(self, X: Any, *, reset: bool) -> tuple[Sequences, bool]:
        """Return checked sequences, and whether X was a table of one-frame ones."""
        name = type(self).__name__
        rows_are_table = reset or not self._saw_sequences
        is_table = _is_table(X, rows_are_table)
        if is_table and not rows_are_table:
            raise ValueError(
                f"{name} was fitted on sequences, but X is a table of shape "
                f"{np.shape(X)}. If it is one sequence, wrap it in a list: [X]. "
                + _SERIES_HINT
            )
        if self._reads_symbols and not reset and self._alphabet.holds_words(X):
            raise ValueError(
                "X is a list of symbols, and not of sequences. If it is one sequence, "
                "wrap it in a list: [X]."
            )
        if is_table:
            sequences = _from_table(X, self._reads_symbols, name)
        else:
            sequences = X if isinstance(X, Sequences) else Sequences(X)
        self._check_kind(sequences)
        sequences = _with_usable_frames(sequences, self._reads_symbols)
        if self._reads_symbols:
            _check_symbols(sequences, is_table)

        if reset:
            self._saw_sequences: bool = bool(sequences.lengths.max() > 1)
            self.n_features_in_: int = sequences.frames.shape[1]
            vars(self).pop("feature_names_in_", None)
            if sequences.feature_names:
                self.feature_names_in_ = np.array(sequences.feature_names, dtype=object)
        else:
            self._check_features(sequences, is_table)
        return sequences, is_table

    def _check_kind(self, sequences: Sequences) -> None:
        if hasattr(sequences, "selection"):
            raise ValueError(
                f"{type(self).__name__} cannot take the output of DependencySelector, "
                "which belongs last before a BMMClassifier."
            )

    def _check_features(self, sequences: Sequences, is_table: bool) -> None:
        expected = getattr(self, "feature_names_in_", None)
        names = sequences.feature_names
        if names and expected is not None and names != tuple(expected):
            raise ValueError(
                f"X has columns {list(names)}, but fit saw {list(expected)}. The "
                "feature names should match those that were passed during fit."
            )
        found = sequences.frames.shape[1]
        if found == self.n_features_in_:
            return
        hint = ""
        if not is_table and (sequences.lengths == self.n_features_in_).all():
            hint = TRANSPOSE_HINT
            if found == 1:
                hint = " If X is one sequence, wrap it in a list: [X]."
        elif not self._saw_sequences:
            hint = f" It was fitted on a table of one-frame sequences. {_SERIES_HINT}"
        raise ValueError(
            f"X has {found} features, but {type(self).__name__} is expecting "
            f"{self.n_features_in_} features as input.{hint}"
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
        _check_each(sequences, _is_present, "a missing value, such as NaN or None,")
    if any(issubclass(kind, str | bytes) for kind in kinds):
        frames = np.array(frames.tolist(), dtype=str)
    elif symbols and all(issubclass(kind, int | np.integer) for kind in kinds):
        frames = frames.astype(np.int64)
    elif symbols or all(issubclass(kind, Number | np.bool_) for kind in kinds):
        frames = frames.astype(float)
    converted = sequences[:]
    converted.frames, converted.starts = frames, offsets_of(sequences.lengths)
    return converted


def _is_present(objects: np.ndarray) -> np.ndarray:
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


def read_labels(y: Any, sequences: Sequences, name: str) -> np.ndarray:
    """Return one class label per sequence."""
    if y is None:
        raise ValueError(f"{name} requires y to be passed, but the target y is None.")
    given = np.asarray(y, dtype=object if isinstance(y, list | tuple) else None)
    if given.dtype.kind in "Of" and not (present := _is_present(given)).all():
        raise ValueError(f"Input y contains NaN: label {present.argmin()} is missing.")
    # pandas' nullable integers and booleans would otherwise become floats.
    nullable = getattr(getattr(y, "dtype", None), "numpy_dtype", None)
    labels = column_or_1d(y if nullable is None else np.asarray(y, nullable), warn=True)
    if len(labels) != len(sequences):
        hint = ""
        if sequences.lengths.max() == 1:
            hint = (
                " If X holds the stacked frames of several sequences, pass "
                "Sequences.from_lengths(X, lengths)."
            )
        raise ValueError(
            f"Found inconsistent numbers of samples: X has {len(sequences)} "
            f"sequences, but y has {len(labels)} labels.{hint}"
        )
    if labels.dtype.kind == "f" and np.isinf(labels).any():
        raise ValueError("Input y contains infinity.")
    kind = type_of_target(labels, input_name="y")
    if kind not in ("binary", "multiclass"):
        raise ValueError(f"Unknown label type: {kind}. y must hold class labels.")
    return labels


def read_weights(sample_weight: Any, n_sequences: int) -> np.ndarray:
    """Return how many times each sequence counts."""
    if sample_weight is None:
        return np.ones(n_sequences)
    weights = np.array(np.asarray(sample_weight), dtype=float)
    if weights.ndim == 0:
        weights = np.full(n_sequences, weights)
    if weights.shape != (n_sequences,):
        raise ValueError(
            f"sample_weight must have shape ({n_sequences},), got {weights.shape}."
        )
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise ValueError("sample_weight must be finite and not negative.")
    if not weights.any():
        raise ValueError("sample_weight must have at least one non-zero weight.")
    return weights


def read_examples(
    sequences: Sequences, y: Any, sample_weight: Any, name: str
) -> tuple[Sequences, np.ndarray, np.ndarray]:
    """Return the sequences, labels and weights, less those of weight zero."""
    labels = read_labels(y, sequences, name)
    weights = read_weights(sample_weight, len(sequences))
    kept = slice(None) if weights.all() else weights > 0
    return sequences[kept], labels[kept], weights[kept]


def like_input(frames: np.ndarray, sequences: Sequences, is_table: bool) -> Any:
    """Return a transformer's new frames as a table or as sequences, as X was."""
    return frames if is_table else Sequences.from_lengths(frames, sequences.lengths)
