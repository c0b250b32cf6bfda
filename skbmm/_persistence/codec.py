"""Estimators as JSON and raw arrays. Only the types listed here are ever built."""

import math
import os
import re
from collections.abc import Callable, Mapping
from dataclasses import fields, is_dataclass
from functools import cache
from pathlib import Path
from typing import Any

import joblib
import numpy as np
from sklearn.base import BaseEstimator

from .._hmm.model import Model
from .._hmm.record import record_array

_DTYPE = re.compile(r"[<|][biufUSMm][1-9]\d{0,6}(\[\w{1,4}\])?")


@cache
def _types() -> dict[str, type]:
    """Return the savable classes, by their names in the file."""
    from sklearn.decomposition import PCA
    from sklearn.pipeline import Pipeline
    from sklearn.preprocessing import StandardScaler

    from .._alphabet import Alphabet
    from .._classifiers.buried import BMMClassifier
    from .._classifiers.discrete import DiscreteHMMClassifier
    from .._classifiers.gaussian import GMMHMMClassifier
    from .._hmm.calibration import Calibration
    from .._hmm.discrete import DiscreteStates
    from .._hmm.gaussian.links import Links
    from .._hmm.gaussian.regression import Prior
    from .._hmm.gaussian.states import GaussianStates
    from .._hmm.graphs import WordGraphs
    from .._hmm.scaler import Scaler
    from .._hmm.tying import TyingTree
    from .._linked import Selection
    from .._selector import DependencySelector
    from .._tyer import CodewordTyer
    from ..audio import SpeechFeatures
    from ..preprocessing import Deltas, Framewise, VectorQuantizer

    estimators: list[type] = [
        BMMClassifier, CodewordTyer, Deltas, DependencySelector, DiscreteHMMClassifier,
        Framewise, GMMHMMClassifier, PCA, Pipeline, SpeechFeatures, StandardScaler,
        VectorQuantizer,
    ]  # fmt: skip
    records: list[type] = [
        Alphabet, Calibration, DiscreteStates, GaussianStates, Links, Model, Prior,
        Scaler, Selection, TyingTree, WordGraphs,
    ]  # fmt: skip
    return {kind.__name__: kind for kind in estimators + records}


def _is_state(estimator: type, name: str) -> bool:
    """Tell whether an attribute is fitted state that the file holds."""
    ours = estimator.__module__.startswith("skbmm.") and name.startswith("_")
    private = name.startswith("_") and not ours
    special = name.startswith(("__", "_sklearn", "_metadata", "_skl_", "_parent"))
    return (ours or name.endswith("_")) and not (
        private or special or hasattr(estimator, name)
    )


class Encoder:
    """Turns a model into JSON values, setting its arrays aside in `buffers`."""

    def __init__(self) -> None:
        self.buffers: dict[str, bytes] = {}

    def encode_model(self, model: Any) -> Any:
        if not isinstance(model, BaseEstimator):
            raise ValueError(
                f"save takes an estimator and then a path, but got {model!r:.80} first."
            )
        return self._encode(model, "the model")

    def _encode(self, value: Any, where: str) -> Any:
        kind = type(value)
        if value is None or kind in (bool, int, str):
            return value
        if kind is float:
            return value if math.isfinite(value) else {"float": str(value)}
        if isinstance(value, np.generic):
            return {"scalar": self._encode(np.asarray(value), where)}
        if isinstance(value, np.ndarray):
            return self._encode_array(value, where)
        if kind in (list, tuple):
            items = [self._encode(item, where) for item in value]
            return items if kind is list else {"tuple": items}
        if isinstance(value, Mapping):
            return {"dict": [self._encode([*pair], where) for pair in value.items()]}
        if isinstance(value, os.PathLike):
            return {"path": os.fspath(value)}
        if kind is joblib.Memory:  # building one would create its folder
            return value.location and os.fspath(value.location)
        if kind is np.random.RandomState:
            return {"random": self._encode(value.get_state(), where)}
        if _types().get(kind.__name__) is not kind:
            hint = (
                " Save its best_estimator_."
                if hasattr(value, "best_estimator_")
                else ""
            )
            raise ValueError(
                f"Cannot save {where}: it holds a {kind.__name__}, and skbmm.save "
                "takes only this package's estimators, Pipeline, StandardScaler, PCA "
                f"and plain values. joblib.dump takes anything.{hint}"
            )
        if isinstance(value, BaseEstimator):
            state = {k: v for k, v in vars(value).items() if _is_state(kind, k)}
            return {
                "estimator": kind.__name__,
                "parameters": self._encode_all(value.get_params(deep=False), kind),
                "state": self._encode_all(state, kind),
            }
        names = (
            [field.name for field in fields(value)]
            if is_dataclass(value)
            else value._fields
        )
        parts = {name: getattr(value, name) for name in names}
        return {"record": kind.__name__, "fields": self._encode_all(parts, kind)}

    def _encode_all(self, values: dict[str, Any], owner: type) -> dict[str, Any]:
        return {
            name: self._encode(value, f"{owner.__name__}.{name}")
            for name, value in values.items()
        }

    def _encode_array(self, array: np.ndarray, where: str) -> Any:
        if array.dtype.names:
            columns = {name: np.asarray(array[name]) for name in array.dtype.names}
            return {"table": self._encode_all(columns, np.recarray)}
        if array.dtype.kind in "OT":
            items = self._encode(array.ravel().tolist(), where)
            return {"objects": items, "shape": array.shape}
        array = array.astype(array.dtype.newbyteorder("<"), copy=False)
        if not _DTYPE.fullmatch(array.dtype.str):
            raise ValueError(
                f"Cannot save {where}: it holds values of type {array.dtype}."
            )
        # The layout is kept, since BLAS rounds differently for each.
        order: Any = (
            "F" if array.ndim == 2 and array.strides[0] < array.strides[1] else "C"
        )
        name = f"arrays/{len(self.buffers)}"
        self.buffers[name] = array.tobytes(order)
        return {
            "array": name,
            "dtype": array.dtype.str,
            "shape": array.shape,
            "order": order,
        }


class Decoder:
    """Rebuilds a model from JSON values, and a function that reads its buffers."""

    def __init__(self, read: Callable[[str], bytes]) -> None:
        self._read = read
        self._used: set[str] = set()

    def decode_model(self, value: Any) -> Any:
        model = self._decode(value)
        if not isinstance(model, BaseEstimator):
            raise ValueError("there is no estimator")
        return model

    def _decode(self, value: Any) -> Any:
        match value:
            case None | bool() | int() | float() | str():
                return value
            case list():
                return [self._decode(item) for item in value]
            case {"float": str(text)}:
                return float(text)
            case {"scalar": {"array": _} as array}:
                return self._decode(array)[()]
            case {"tuple": list(items)}:
                return tuple(self._decode(items))
            case {"dict": list(pairs)}:
                return dict(self._decode(pairs))
            case {"path": str(text)}:
                return Path(text)
            case {"random": state}:
                random = np.random.RandomState()
                random.set_state(self._decode(state))
                if not 0 <= random.get_state(legacy=False)["state"]["pos"] <= 624:
                    raise ValueError("a random state is out of range")
                return random
            case {
                "array": str(name),
                "dtype": str(dtype),
                "shape": shape,
                "order": order,
            }:
                if name in self._used or not _DTYPE.fullmatch(dtype):
                    raise ValueError(f"{name} is repeated, or of an unknown type")
                self._used.add(name)
                array = np.frombuffer(self._read(name), dtype).reshape(
                    shape, order=order
                )
                if max(array.shape, default=0) > 1 << 31:
                    raise ValueError(f"{name} has an absurd shape")
                return array.copy("K")
            case {"objects": list(items), "shape": shape}:
                return np.fromiter(self._decode(items), object, len(items)).reshape(
                    shape
                )
            case {"table": dict(columns)}:
                return record_array(**self._decode_all(columns))
            case {"record": str(name), "fields": dict(parts)}:
                record = _types()[name](**self._decode_all(parts))
                if isinstance(record, Model):
                    record.check()
                return record
            case {
                "estimator": str(name),
                "parameters": dict(given),
                "state": dict(state),
            }:
                estimator = _types()[name](**self._decode_all(given))
                if not all(_is_state(type(estimator), key) for key in state):
                    raise ValueError(f"{name} has an unknown attribute")
                vars(estimator).update(self._decode_all(state))
                return estimator
        raise ValueError("a value is of an unknown kind")

    def _decode_all(self, values: dict[str, Any]) -> dict[str, Any]:
        return {name: self._decode(value) for name, value in values.items()}
