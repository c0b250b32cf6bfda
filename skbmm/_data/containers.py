"""Take frames out of whatever holds them: lists, arrays, strings and data frames."""

from typing import Any

import numpy as np


def column_names(table: Any) -> tuple[str, ...] | None:
    """Return a data frame's column names, if they are all strings."""
    # An Arrow table's `columns` are the values themselves.
    names = tuple(getattr(table, "column_names", getattr(table, "columns", ())))
    return names if names and all(isinstance(name, str) for name in names) else None


def is_nested_table(X: Any) -> bool:
    """Tell whether X is a data frame with a series in each cell, as sktime has it."""
    if not hasattr(X, "columns") or not len(X):
        return False
    first = np.asarray(X[:1])
    return first.dtype == object and first.size > 0 and np.ndim(first.flat[0]) > 0


def nested_rows(table: Any) -> list[np.ndarray]:
    """Return each row of a nested table as a sequence, with its cells side by side."""
    rows = []
    for k, row in enumerate(np.asarray(table)):
        cells = [as_frames(cell, f"a cell of row {k}") for cell in row]
        if len(set(map(len, cells))) > 1:
            raise ValueError(
                f"The cells of row {k} have lengths {[*map(len, cells)]}. They are the "
                "features of one sequence, so fill the shorter ones out with NaN."
            )
        rows.append(np.hstack(cells))
    return rows


def _characters(text: str) -> np.ndarray:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), dtype="<U1")


def _as_array(item: Any) -> np.ndarray:
    """Return an array, in which text of any length takes only its own room."""
    if isinstance(item, list | tuple) and _starts_with_text(item):
        objects = np.array(item, dtype=object)
        if objects.ndim == 1 and not isinstance(item[0], str):
            raise ValueError("ragged rows")
        return objects
    array = np.asarray(item)
    if array.dtype == object and array.ndim == 1 and len(array) and np.ndim(array[0]):
        return _as_array([*map(np.asarray, array)])  # as Parquet and polars nest lists
    if array.dtype.kind == "U" and (array.itemsize > 4 or isinstance(item, list)):
        return np.array(item, dtype=object)
    return array


def _starts_with_text(items: Any) -> bool:
    first = items[0] if len(items) else None
    return isinstance(first, str) or (
        isinstance(first, list | tuple) and any(isinstance(x, str) for x in first)
    )


def as_frames(item: Any, name: str) -> np.ndarray:
    if isinstance(item, str):
        item = _characters(item)
    elif isinstance(item, np.ma.MaskedArray):
        item = np.ma.filled(item.astype(float), np.nan)
    try:
        frames = item if isinstance(item, np.memmap) else _as_array(item)
    except ValueError as error:
        raise ValueError(f"The frames of {name} differ in size.") from error
    if frames.ndim == 0:
        raise ValueError(
            f"Expected several sequences, but {name} is a single value, {item!r}. "
            "If X is one sequence, wrap it in a list."
        )
    if frames.ndim > 2:
        raise ValueError(
            f"Expected {name} to have shape (n_frames, n_features), got {frames.shape}."
        )
    return frames[:, None] if frames.ndim == 1 else frames


def join(items: list[Any]) -> tuple[np.ndarray, np.ndarray, tuple[str, ...] | None]:
    """Return the stacked frames, lengths and column names of the items."""
    if not items:
        return np.empty((0, 1)), np.empty(0, dtype=np.int64), None
    kinds = set(map(type, items))
    if kinds <= {str, np.str_}:
        return _characters("".join(items))[:, None], _lengths(items), None
    if kinds == {np.ndarray} and items[0].dtype.kind not in "UO":
        try:
            return as_frames(np.concatenate(items), "X"), _lengths(items), None
        except (ValueError, TypeError):
            pass  # the loop below finds the sequence at fault

    arrays = [as_frames(item, f"sequence {k}") for k, item in enumerate(items)]
    filled = [(k, array) for k, array in enumerate(arrays) if len(array)]
    if not filled:
        return np.empty((0, 1)), _lengths(arrays), None
    first, width = filled[0][0], filled[0][1].shape[1]
    columns = None
    for k, array in filled:
        names = column_names(items[k])
        columns = columns or names
        if names and names != columns:
            raise ValueError(
                f"Sequence {k} has columns {list(names)}, but earlier sequences "
                f"have {list(columns or ())}."
            )
        if array.shape[1] != width:
            transposed = len(array) == len(arrays[first])
            raise ValueError(
                f"Sequence {k} has {array.shape[1]} features, but sequence {first} "
                f"has {width}.{TRANSPOSE_HINT if transposed else ''}"
            )
    return np.concatenate([array for _, array in filled]), _lengths(arrays), columns


TRANSPOSE_HINT = (
    " Time must be the first axis, as in (n_frames, n_features): try transposing "
    "each sequence."
)


def _lengths(items: list[Any]) -> np.ndarray:
    return np.fromiter(map(len, items), dtype=np.int64, count=len(items))


def unpad(block: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return a 3-D array's frames, starts, and lengths less any trailing NaN frames."""
    if isinstance(block, np.ma.MaskedArray):
        block = np.ma.filled(block.astype(float), np.nan)
    n_sequences, n_frames, n_features = block.shape
    lengths = np.full(n_sequences, n_frames, dtype=np.int64)
    if block.dtype.kind == "f" and block.size:
        for k in np.flatnonzero(np.isnan(block[:, -1]).all(axis=1)):
            real = np.flatnonzero(~np.isnan(block[k]).all(axis=1))
            lengths[k] = real[-1] + 1 if len(real) else 0
    frames = block.reshape(n_sequences * n_frames, n_features)
    return frames, np.arange(n_sequences, dtype=np.int64) * n_frames, lengths
