"""Number the symbols of each stream, so that memory follows the distinct ones."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from .._hmm.immutable import Immutable
from .._hmm.packed import Packed, offsets_of
from .reading import is_whole

# Symbols spread over no more than this are found by index, and others by search.
_MAX_LOOKUP = 1 << 17


@dataclass(frozen=True, eq=False)
class Alphabet(Immutable):
    """The sorted symbols of each stream. Codes count on from stream to stream."""

    streams: list[np.ndarray]

    @cached_property
    def sizes(self) -> np.ndarray:
        return np.array([len(symbols) for symbols in self.streams])

    @property
    def is_text(self) -> bool:
        return self.streams[0].dtype.kind == "U"

    @cached_property
    def has_words(self) -> bool:
        """Whether some symbol is longer than one character."""
        return self.is_text and bool((np.strings.str_len(self.streams[0]) > 1).any())

    def refuse_bare_words(self, X: Any) -> None:
        """Refuse one sequence of words, which would be misread as characters."""
        items = X if isinstance(X, list | tuple) or hasattr(X, "dtype") else ()
        first = next(iter(items), None) if self.has_words else None
        if isinstance(first, str) and not np.isin(list(first), self.streams[0]).all():
            raise ValueError(
                "X is a list of symbols, and not of sequences. If it is one sequence, "
                "wrap it in a list: [X]."
            )

    def encode(self, packed: Packed) -> Packed:
        """Return the symbols' codes. An unknown symbol gets one past the last."""
        if packed.values.dtype.kind == "U" and not self.is_text:
            raise ValueError("The symbols are strings, but fit saw integers.")
        unknown = int(self.sizes.sum())
        starts = offsets_of(packed.lengths)
        shape = packed.lengths.sum(), len(self.streams)
        small = shape[0] > 1 << 22  # a narrow type saves memory, and costs a copy
        codes = np.empty(shape, np.min_scalar_type(unknown) if small else np.intc)
        for part, chunk in packed.chunks():
            frames = _plain(chunk.frames())
            if self.is_text and frames.dtype.kind != "U":
                frames = frames.astype(str)
            rows = slice(starts[part.start], starts[part.start] + len(frames))
            for stream in range(len(self.streams)):
                codes[rows, stream] = self._find(stream, frames[:, stream], unknown)
        return Packed(codes, starts, packed.lengths)

    def _find(self, stream: int, values: np.ndarray, unknown: int) -> np.ndarray:
        symbols, numbers = self.streams[stream], _as_numbers(values)
        if numbers is not None and self._lookups[stream] is not None:
            return self._lookups[stream].take(numbers + 1, mode="clip")
        places = np.searchsorted(symbols, values).clip(max=len(symbols) - 1)
        first = self.sizes[:stream].sum()
        return np.where(symbols[places] == values, first + places, unknown)

    @cached_property
    def _lookups(self) -> list[Any]:
        """Per stream, the code of each small number, between two unknown ends."""
        lookups = []
        for symbols, first in zip(self.streams, offsets_of(self.sizes), strict=True):
            numbers, lookup = _as_numbers(symbols), None
            if numbers is not None and numbers[0] >= 0 and numbers[-1] < _MAX_LOOKUP:
                lookup = np.full(numbers[-1] + 3, self.sizes.sum(), dtype=np.intc)
                lookup[numbers + 1] = first + np.arange(len(symbols))
            lookups.append(lookup)
        return lookups

    def decode(self, codes: np.ndarray) -> np.ndarray:
        return np.concatenate(self.streams)[codes]


def find_alphabet(packed: Packed) -> Alphabet:
    found: list[list[np.ndarray]] = [[] for _ in range(packed.values.shape[1])]
    for _, chunk in packed.chunks():
        for symbols, values in zip(found, _plain(chunk.frames()).T, strict=True):
            symbols.append(_distinct(values))
    return Alphabet([np.unique(np.concatenate(symbols)) for symbols in found])


def _distinct(values: np.ndarray) -> np.ndarray:
    numbers = _as_numbers(values)
    if numbers is None or numbers.min() < 0 or numbers.max() >= _MAX_LOOKUP:
        return np.unique(values)
    return np.flatnonzero(np.bincount(numbers)).astype(numbers.dtype).view(values.dtype)


def _plain(frames: np.ndarray) -> np.ndarray:
    kind = frames.dtype.kind
    if kind == "U" or (kind == "f" and not is_whole(frames).all()):
        return frames
    return frames.astype(np.int64, copy=False)


def _as_numbers(symbols: np.ndarray) -> np.ndarray | None:
    """Return integers as they are, and single characters as their code points."""
    if symbols.dtype.kind == "i":
        return symbols
    return symbols.view(np.int32) if symbols.dtype == np.dtype("U1") else None
