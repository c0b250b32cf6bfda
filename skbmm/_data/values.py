"""The values in the frames: numbers or symbols, any of which may be missing.

A missing number is NaN. Symbols that are text are held as Python strings, with None
where missing, so that one long symbol does not widen all the others.
"""

import warnings
from collections.abc import Callable
from numbers import Number, Real
from typing import Any, Literal

import numpy as np

from .._hmm.packed import offsets_of
from .sequences import Sequences

Content = Literal["numbers", "counts", "symbols", "anything"]

_QUANTISE = (
    " Symbols are integers or strings: quantise real-valued features first, with "
    "skbmm.preprocessing.VectorQuantizer."
)
_ENCODE = (
    " To use a text column beside real values, encode it as numbers, as with "
    "Framewise(make_column_transformer((OneHotEncoder(), ['its name']), "
    "remainder='passthrough'))."
)


def with_usable_values(
    sequences: Sequences, content: Content, is_table: bool
) -> tuple[Sequences, bool]:
    """Check the frames, convert Python objects, and tell if any may be missing."""
    if content == "counts":
        sequences, has_gaps = with_usable_values(sequences, "numbers", is_table)
        _check_each(sequences, _are_counts, "a negative or fractional count")
        return sequences, has_gaps
    if not len(sequences):
        raise ValueError("X has no sequences; at least one is required.")
    if not sequences.lengths.all():
        raise ValueError(f"Sequence {sequences.lengths.argmin()} is empty.")
    if not sequences.frames.shape[1]:
        raise ValueError("The sequences have 0 features; at least one is required.")
    if sequences.frames.dtype.kind in "OST":
        sequences = _from_objects(sequences, content)
    kind = sequences.frames.dtype.kind
    if kind == "c":
        raise ValueError("Complex data not supported.")
    if kind not in ("biuf" if content == "numbers" else "biufUO"):
        raise _not_numbers(sequences.frames.dtype)
    has_gaps = kind == "O"
    if kind == "f" and _first_failure(sequences, np.isfinite):
        _check_each(sequences, lambda x: ~np.isinf(x), "infinity")
        has_gaps = True
    if kind == "f" and content == "symbols":
        _check_whole(sequences, is_table)
    return sequences, has_gaps


def _are_counts(values: np.ndarray) -> np.ndarray:
    return ~(values < 0) & (values.dtype.kind != "f" or is_whole(values))


def _not_numbers(kind: Any) -> ValueError:
    return ValueError(
        f"The frames must be numbers, but they have type {kind}. Leave out columns "
        "such as labels and times. For symbols use DiscreteHMMClassifier, and for "
        f"audio files skbmm.audio.SpeechFeatures.{_ENCODE}"
    )


def _from_objects(sequences: Sequences, content: Content) -> Sequences:
    frames = sequences._packed.frames().astype(object, copy=False)
    converted = sequences[:]
    converted.frames, converted.starts = frames, offsets_of(sequences.lengths)
    kinds = set(map(type, frames.flat))
    is_text = any(issubclass(kind, str | bytes) for kind in kinds)
    if kinds <= {str} and content != "numbers":
        return converted
    if is_text and content == "symbols":
        _check_each(
            converted, _each(_is_symbol), "a fractional symbol", _QUANTISE + _ENCODE
        )
        converted.frames = _map_distinct(as_text, frames)
    elif content == "symbols" and all(issubclass(k, int | np.integer) for k in kinds):
        converted.frames = frames.astype(np.int64)
    else:
        if not all(issubclass(kind, Number | np.bool_) for kind in kinds):
            frames = np.where(is_present(frames), frames, np.nan)
        odd = {
            k for k in map(type, frames.flat) if not issubclass(k, Number | np.bool_)
        }
        if odd and content == "numbers":
            kind = min(kind.__name__ for kind in odd)
            raise _not_numbers(kind + _first_stray(frames, sequences.feature_names))
        stays_mixed = odd and content == "anything"
        converted.frames = frames if stays_mixed else frames.astype(float)
    return converted


def _first_stray(frames: np.ndarray, names: tuple[str, ...] | None) -> str:
    """Name a cell that is no number even as text, which spoils its whole column."""
    for k, value in enumerate(frames.flat):
        try:
            float(value)
        except (TypeError, ValueError):
            column = k % frames.shape[1]
            name = names[column] if names else column
            return f", such as {value!r:.40} in column {name!r}"
    return ""


def _map_distinct(function: Callable[[Any], Any], objects: np.ndarray) -> np.ndarray:
    results = {value: function(value) for value in set(objects.flat)}
    mapped = np.fromiter(map(results.get, objects.flat), object, objects.size)
    return mapped.reshape(objects.shape)


def _each(test: Callable[[Any], bool]) -> Callable[[np.ndarray], np.ndarray]:
    return lambda objects: _map_distinct(test, objects).astype(bool)


def _is_there(value: Any) -> bool:
    # NaN does not equal itself, and pandas.NA will not say.
    return value is not None and str(value == value) == "True"


def _is_symbol(value: Any) -> bool:
    return not (isinstance(value, Real) and _is_there(value)) or value % 1 == 0


def as_text(value: Any) -> str | None:
    """Return a symbol's text, in which 404.0 is 404, or None if it is missing."""
    if not _is_there(value):
        return None
    if isinstance(value, Real) and not isinstance(value, bool) and value % 1 == 0:
        return str(int(value))  # type: ignore[call-overload]
    return value.decode() if isinstance(value, bytes) else str(value)


def is_present(values: np.ndarray) -> np.ndarray:
    """Tell, for numbers or Python objects, which are not missing."""
    if values.dtype.kind == "f":
        return ~np.isnan(values)
    return np.reshape([*map(_is_there, values.flat)], values.shape).astype(bool)


def is_whole(values: np.ndarray) -> np.ndarray:
    """Tell which floats are missing, or are exactly integers."""
    exact = (values == np.rint(values)) & (abs(values) <= np.float64(2**53))
    return exact | np.isnan(values)


def _check_whole(sequences: Sequences, is_table: bool) -> None:
    if not is_table:
        _check_each(sequences, is_whole, "a fractional symbol", _QUANTISE)
    elif not is_whole(sequences.frames).all():
        # scikit-learn requires every classifier to take any table of numbers.
        message = "Each distinct fractional value in the table is taken as a symbol."
        warnings.warn(message + _QUANTISE, UserWarning, stacklevel=6)


def check_present(sequences: Sequences) -> None:
    """Refuse a sequence in which every value is missing."""
    starts_blank = ~is_present(sequences.frames[sequences.starts]).any(axis=1)
    for k in np.flatnonzero(starts_blank).tolist():
        if not is_present(sequences._packed.take([k]).frames()).any():
            raise ValueError(
                f"Sequence {k} has no value at all: from frame 0 on, every one is "
                "missing (NaN or None)."
            )


def _first_failure(
    sequences: Sequences, test: Callable[[np.ndarray], np.ndarray]
) -> str | None:
    """Name the first frame with a value that fails `test`, if there is one."""
    for part, chunk in sequences._packed.chunks():
        passed = test(chunk.frames())
        if not passed.all():
            row, starts = passed.all(axis=1).argmin(), offsets_of(chunk.lengths)
            k = np.searchsorted(starts, row, side="right") - 1
            return f"sequence {part.start + k}, frame {row - starts[k]}"
    return None


def _check_each(
    sequences: Sequences,
    test: Callable[[np.ndarray], np.ndarray],
    what: str,
    hint: str = "",
) -> None:
    if place := _first_failure(sequences, test):
        raise ValueError(f"X contains {what} in {place}.{hint}")
