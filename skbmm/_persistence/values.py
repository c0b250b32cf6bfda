"""Plain values, such as parameters and arrays, as JSON and raw bytes."""

import math
import os
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import joblib
import numpy as np

from .._data.tables import record_array

_DTYPE = re.compile(r"[<|][biufUSMm][1-9]\d{0,6}(\[\w{1,4}\])?")
_LONGEST_AXIS = 1 << 31  # an empty array could claim any length for its other axes
_TWISTER_WORDS = 624  # in a RandomState, whose position NumPy does not check


class Encoder:
    """Turns values into JSON, setting arrays aside in `buffers`.

    `write_estimator(value, encoder, where)` is given whatever is not a plain value.
    """

    def __init__(self, write_estimator: Callable[[Any, "Encoder", str], Any]) -> None:
        self.buffers: dict[str, bytes] = {}
        self._write_estimator = write_estimator

    def encode(self, value: Any, where: str) -> Any:
        """Return `value` as JSON. `where` names it in an error."""
        kind = type(value)
        if value is None or kind in (bool, int, str):
            return value
        if kind is float:
            return value if math.isfinite(value) else {"float": str(value)}
        if isinstance(value, np.generic):
            return {"scalar": self.encode(np.asarray(value), where)}
        if isinstance(value, np.ndarray):
            return self._encode_array(value, where)
        if kind in (list, tuple):
            items = [self.encode(item, where) for item in value]
            return items if kind is list else {"tuple": items}
        if isinstance(value, Mapping):
            return {"dict": [self.encode([*pair], where) for pair in value.items()]}
        if isinstance(value, os.PathLike):
            return {"path": os.fspath(value)}
        if kind is joblib.Memory:  # building one would create its folder
            return value.location and os.fspath(value.location)
        if kind is np.random.RandomState:
            return {"random": self.encode(value.get_state(), where)}
        if hasattr(value, "to_frame") and hasattr(value, "items"):  # a pandas Series
            return self.encode(dict(value.items()), where)
        if kind in (set, range):
            items = sorted(value, key=repr) if kind is set else list(value)
            return self.encode(items, where)
        if hasattr(value, "to_numpy"):  # a data frame, or its index
            return self.encode(value.to_numpy(), where)
        return self._write_estimator(value, self, where)

    def _encode_array(self, array: np.ndarray, where: str) -> Any:
        if array.dtype.names:
            columns = {name: np.asarray(array[name]) for name in array.dtype.names}
            return {"table": {k: self.encode(v, where) for k, v in columns.items()}}
        if array.dtype.kind in "OT":
            items = self.encode(array.ravel().tolist(), where)
            return {"objects": items, "shape": array.shape}
        array = array.astype(array.dtype.newbyteorder("<"), copy=False)
        if not _DTYPE.fullmatch(array.dtype.str):
            raise ValueError(
                f"Cannot save {where}: it holds values of type {array.dtype}."
            )
        # The layout is kept, since BLAS rounds differently for each.
        is_by_column = array.ndim == 2 and array.strides[0] < array.strides[1]
        order: Any = "F" if is_by_column else "C"
        name = f"arrays/{len(self.buffers)}"
        self.buffers[name] = array.tobytes(order)
        return {
            "array": name,
            "dtype": array.dtype.str,
            "shape": array.shape,
            "order": order,
        }


class Decoder:
    """Rebuilds values from JSON, and a function that reads the arrays' bytes."""

    def __init__(
        self,
        read: Callable[[str], bytes],
        read_estimator: Callable[[Any, "Decoder"], Any],
    ) -> None:
        self._read, self._read_estimator = read, read_estimator
        self._used: set[str] = set()

    def decode(self, value: Any) -> Any:
        match value:
            case None | bool() | int() | float() | str():
                return value
            case list():
                return [self.decode(item) for item in value]
            case {"float": str(text)}:
                return float(text)
            case {"scalar": {"array": _} as array}:
                return self.decode(array)[()]
            case {"tuple": list(items)}:
                return tuple(self.decode(items))
            case {"dict": list(pairs)}:
                return dict(self.decode(pairs))
            case {"path": str(text)}:
                return Path(text)
            case {"random": state}:
                random = np.random.RandomState()
                random.set_state(self.decode(state))
                position = random.get_state(legacy=False)["state"]["pos"]
                if not 0 <= position <= _TWISTER_WORDS:
                    raise ValueError("a random state is out of range")
                return random
            case {
                "array": str() | None as name,
                "dtype": str(dtype),
                "shape": shape,
                "order": order,
            }:
                if name in self._used or not _DTYPE.fullmatch(dtype):
                    raise ValueError(f"{name} is repeated, or of an unknown type")
                if name is not None:  # an empty array needs no entry
                    self._used.add(name)
                raw = b"" if name is None else self._read(name)
                array = np.frombuffer(raw, dtype).reshape(shape, order=order)
                if max(array.shape, default=0) > _LONGEST_AXIS:
                    raise ValueError(f"{name} has an absurd shape")
                return array.copy("K")
            case {"objects": list(items), "shape": shape}:
                objects = np.fromiter(self.decode(items), object, len(items))
                return objects.reshape(shape)
            case {"table": dict(columns)}:
                return record_array(**self.decode_all(columns))
            case {"estimator": str()}:
                return self._read_estimator(value, self)
        raise ValueError("a value is of an unknown kind")

    def decode_all(self, values: dict[str, Any]) -> dict[str, Any]:
        return {name: self.decode(value) for name, value in values.items()}
