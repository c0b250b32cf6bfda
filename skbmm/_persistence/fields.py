"""The words that the schema is written in. Each writes a value, and reads it checked.

A shape names its axes. An axis named in capitals has one size throughout an
estimator, and one in lower case throughout the `Part` that holds it.
"""

import copy
from collections import ChainMap
from collections.abc import Callable
from operator import attrgetter
from typing import Any, Self

import numpy as np

from .values import Decoder, Encoder

Sizes = ChainMap[str, int]


def require(condition: Any, what: str) -> None:
    if not condition:
        raise ValueError(what)


class Field:
    """Any plain value."""

    source: str | None = None

    def at(self, source: str) -> Self:
        """Take the value from this dotted attribute, and not from the field's name."""
        moved = copy.copy(self)
        moved.source = source
        return moved

    def write(self, value: Any, encoder: Encoder, where: str) -> Any:
        return encoder.encode(value, where)

    def read(self, document: Any, decoder: Decoder, sizes: Sizes) -> Any:
        return decoder.decode(document)


class Value(Field):
    """A plain value that passes a test."""

    def __init__(self, test: Callable[[Any], Any]) -> None:
        self._test = test

    def read(self, document: Any, decoder: Decoder, sizes: Sizes) -> Any:
        value = decoder.decode(document)
        require(self._test(value), f"{value!r:.40} is not allowed")
        return value


class Scalar(Field):
    """A bool, an int or a float within a range. An int may set an `axis`."""

    def __init__(
        self, kind: type, low: float = -1e308, high: float = 1e308, axis: str = ""
    ) -> None:
        self._kind, self._low, self._high, self._axis = kind, low, high, axis

    def write(self, value: Any, encoder: Encoder, where: str) -> Any:
        return encoder.encode(self._kind(value), where)

    def read(self, document: Any, decoder: Decoder, sizes: Sizes) -> Any:
        value = np.asarray(decoder.decode(document)).item()
        is_kind = type(value) is self._kind or (self._kind, type(value)) == (float, int)
        require(is_kind and self._low <= value <= self._high, f"{value!r:.40} is wrong")
        if self._axis:
            _bind(self._axis, value, sizes)
        return self._kind(value)


class Array(Field):
    """An array of one of some NumPy kinds and shapes, with values within a range."""

    def __init__(
        self, kinds: str, *shapes: str, low: float = -1e308, high: float = 1e308
    ) -> None:
        self._kinds, self._low, self._high = kinds, low, high
        self._shapes = {len(shape.split()): shape.split() for shape in shapes}

    def read(self, document: Any, decoder: Decoder, sizes: Sizes) -> Any:
        array = decoder.decode(document)
        array = np.array(array) if isinstance(array, float) else array
        require(isinstance(array, np.ndarray), "it is not an array")
        require(array.dtype.kind in self._kinds, f"it has type {array.dtype}")
        require(array.ndim in self._shapes, f"it has shape {array.shape}")
        for axis, size in zip(self._shapes[array.ndim], array.shape, strict=True):
            _bind(axis, size, sizes)
        if self._kinds == "i":  # indices, which the kernels hold in 32 bits
            require((array == array.astype(np.intc)).all(), "an index is too large")
        if array.dtype.kind in "iuf" and array.size:
            inside = self._low <= float(array.min()) <= float(array.max()) <= self._high
            require(inside, "a value is out of range")
        return array


def _bind(axis: str, size: int, sizes: Sizes) -> None:
    scope = sizes.maps[-1 if axis.isupper() else 0]
    require(scope.setdefault(axis, size) == size, "its size does not match the rest")


class Maybe(Field):
    """A field, or None."""

    def __init__(self, field: Field) -> None:
        self._field = field

    def write(self, value: Any, encoder: Encoder, where: str) -> Any:
        return None if value is None else self._field.write(value, encoder, where)

    def read(self, document: Any, decoder: Decoder, sizes: Sizes) -> Any:
        return None if document is None else self._field.read(document, decoder, sizes)


class Apart(Field):
    """A field whose axes, even those in capitals, are its own."""

    def __init__(self, field: Field) -> None:
        self._field = field

    def write(self, value: Any, encoder: Encoder, where: str) -> Any:
        return self._field.write(value, encoder, where)

    def read(self, document: Any, decoder: Decoder, sizes: Sizes) -> Any:
        return self._field.read(document, decoder, ChainMap())


class Many(Field):
    """A list of a field, as long as `axis`. Each item has its own lower-case axes."""

    def __init__(self, field: Field, axis: str) -> None:
        self._field, self._axis = field, axis

    def write(self, value: Any, encoder: Encoder, where: str) -> Any:
        return [self._field.write(item, encoder, where) for item in value]

    def read(self, document: Any, decoder: Decoder, sizes: Sizes) -> Any:
        require(isinstance(document, list) and document, "it is empty, or no list")
        _bind(self._axis, len(document), sizes)
        return [self._field.read(x, decoder, sizes.new_child()) for x in document]


class OneOf(Field):
    """One of several fields, under the name that `choose` gives for the value."""

    def __init__(self, choose: Callable[[Any], str], /, **fields: Field) -> None:
        self._choose, self._fields = choose, fields

    def write(self, value: Any, encoder: Encoder, where: str) -> Any:
        name = self._choose(value)
        return {name: self._fields[name].write(value, encoder, where)}

    def read(self, document: Any, decoder: Decoder, sizes: Sizes) -> Any:
        ((name, inner),) = document.items()
        return self._fields[name].read(inner, decoder, sizes)


class Part(Field):
    """Named fields, which `build` takes by the names of their sources."""

    def __init__(self, build: Callable[..., Any], /, **fields: Field) -> None:
        self.build, self.fields = build, fields

    def write(self, value: Any, encoder: Encoder, where: str) -> Any:
        return {
            name: field.write(
                attrgetter(field.source or name)(value), encoder, f"{where}.{name}"
            )
            for name, field in self.fields.items()
        }

    def read(self, document: Any, decoder: Decoder, sizes: Sizes) -> Any:
        odd = sorted(document.keys() ^ self.fields.keys())
        require(not odd, f"the fields {odd} are unknown or missing")
        values, sizes = {}, sizes.new_child()
        for name, field in self.fields.items():
            argument = (field.source or name).rpartition(".")[2]
            try:
                values[argument] = field.read(document[name], decoder, sizes)
            except ValueError as error:
                raise ValueError(f"{name}: {error}") from error
        return self.build(**values)
