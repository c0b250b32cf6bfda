"""Number the symbols of each stream, so that memory follows the distinct ones."""

import re
import warnings
from dataclasses import dataclass
from functools import cached_property
from itertools import repeat
from typing import Any

import numpy as np

from .._hmm.immutable import Immutable
from .._hmm.kernels import frames as kernels
from .._hmm.packed import Packed, offsets_of
from .sequences import Sequences
from .values import as_text, is_whole

# Symbols spread over no more than this are found by index, and others by search.
_MAX_LOOKUP = 1 << 17
# A narrow type of code saves memory, and costs a copy.
_FRAMES_WORTH_NARROWING = 1 << 22
_SYMBOLS_SHOWN = 5


@dataclass(frozen=True, eq=False)
class Alphabet(Immutable):
    """The sorted symbols of each stream. Codes count on from stream to stream.

    After the last symbol come the codes `unknown` and `missing`.
    """

    streams: list[np.ndarray]

    @cached_property
    def sizes(self) -> np.ndarray:
        return np.array([len(symbols) for symbols in self.streams])

    @property
    def is_text(self) -> bool:
        return self.streams[0].dtype.kind in "UO"

    @property
    def unknown(self) -> int:
        return int(self.sizes.sum())

    @property
    def missing(self) -> int:
        return self.unknown + 1

    @cached_property
    def has_words(self) -> bool:
        """Whether some symbol is longer than one character."""
        return self.is_text and any(len(symbol) > 1 for symbol in self.streams[0])

    def refuse_bare_words(self, X: Any) -> None:
        """Refuse one sequence of words, which would be misread as characters."""
        items = X if isinstance(X, list | tuple) or hasattr(X, "dtype") else ()
        first = next(iter(items), None) if self.has_words else None
        if isinstance(first, str) and not set(first) <= self._tables[0].keys():
            raise ValueError(
                "X is a list of symbols, and not of sequences. If it is one sequence, "
                "wrap it in a list: [X]."
            )

    def encode(self, packed: Packed) -> Packed:
        """Return the symbols' codes."""
        if packed.values.dtype.kind in "UO" and not self.is_text:
            raise ValueError("The symbols are strings, but fit saw integers.")
        starts = offsets_of(packed.lengths)
        shape = packed.lengths.sum(), len(self.streams)
        is_large = shape[0] > _FRAMES_WORTH_NARROWING
        if shape[1] == 1 and packed.values.dtype.kind == "i" and not is_large:
            found = self._find(0, _plain(packed.frames()[:, 0]))  # which needs no copy
            codes = found.astype(np.intc, copy=False)[:, None]
            return Packed(codes, starts, packed.lengths)
        dtype = np.min_scalar_type(self.missing) if is_large else np.dtype(np.intc)
        codes = np.empty(shape, dtype)
        for part, chunk in packed.chunks():
            frames = chunk.frames()
            rows = slice(starts[part.start], starts[part.start] + len(frames))
            for stream, values in enumerate(frames.T):
                column, present = codes[rows, stream], _present(values)
                if not isinstance(present, slice):
                    column[:] = self.missing
                column[present] = self._find(stream, _plain(values[present]))
        return Packed(codes, starts, packed.lengths)

    def first_unknown(self, sequences: Sequences, codes: Packed) -> str | None:
        """Describe the first symbol that is not in the alphabet, if there is one."""
        if codes.values.max() < self.unknown:
            return None
        for row, stream in np.argwhere(codes.values == self.unknown)[:1]:
            k = np.searchsorted(codes.starts, row, side="right") - 1
            symbol = sequences[k][row - codes.starts[k]].tolist()[stream]
            known = self.streams[stream][:_SYMBOLS_SHOWN].tolist()
            return (
                f"Sequence {k} has {symbol!r:.80}, but the symbols begin {known!r:.200}"
            )
        return None

    def find_blank(self, sequences: Sequences, codes: Packed) -> np.ndarray:
        """Return the sequences that have no known symbol, and warn of any."""
        firsts = codes.values[codes.starts].min(axis=1)
        suspects = np.flatnonzero(firsts >= self.unknown).tolist()
        blank = [k for k in suspects if codes.take([k]).frames().min() >= self.unknown]
        if blank:
            found = [*dict.fromkeys(sequences[blank[0]].ravel().tolist())]
            warnings.warn(
                f"Sequence {blank[0]} has no symbol that fit saw ({len(blank)} of "
                f"{len(codes)} have none), so it tells nothing of its class. It has "
                f"{found[:_SYMBOLS_SHOWN]!r:.200}, and fit saw "
                f"{self.streams[0][:_SYMBOLS_SHOWN].tolist()!r:.200}, among others.",
                stacklevel=4,
            )
        return np.array(blank, dtype=int)

    @cached_property
    def _tables(self) -> list[dict[Any, int]]:
        """Per stream, the code of each text."""
        tables = []
        for symbols, first in zip(self.streams, offsets_of(self.sizes), strict=True):
            table = {text: first + k for k, text in enumerate(symbols.tolist())}
            # Files of release 0.1.0 spell a whole float beside text as "404.0".
            floats = [text for text in table if re.fullmatch(r"-?\d+\.0", text)]
            tables.append({text[:-2]: table[text] for text in floats} | table)
        return tables

    def _find(self, stream: int, values: np.ndarray) -> np.ndarray:
        symbols, unknown = self.streams[stream], self.unknown
        if self.is_text and not values.dtype == symbols.dtype == "U1":
            are_text, table = values.dtype.kind in "UO", self._tables[stream]
            texts = values if are_text else map(as_text, values.tolist())
            return np.fromiter(map(table.get, texts, repeat(unknown)), int)
        numbers = _as_numbers(values)
        if numbers is not None and self._lookups[stream] is not None:
            return kernels.look_up(
                self._lookups[stream], numbers.astype(np.int64, copy=False)
            )
        places = np.searchsorted(symbols, values).clip(max=len(symbols) - 1)
        first = self.sizes[:stream].sum()
        return np.where(symbols[places] == values, first + places, unknown)

    @cached_property
    def _lookups(self) -> list[Any]:
        """Per stream, the code of each small number, between two unknown ends."""
        lookups = []
        for symbols, first in zip(self.streams, offsets_of(self.sizes), strict=True):
            numbers, lookup = _as_numbers(symbols), None
            if numbers is not None and _are_small(numbers):
                lookup = np.full(numbers[-1] + 3, self.sizes.sum(), dtype=np.intc)
                lookup[numbers + 1] = first + np.arange(len(symbols))
            lookups.append(lookup)
        return lookups

    def extended(self, packed: Packed) -> "Alphabet":
        """Return the alphabet that also has the symbols of these sequences."""
        codes, streams = self.encode(packed).values, []
        for stream, values in enumerate(packed.frames().T):
            new = _plain(values[codes[:, stream] == self.unknown])
            if self.is_text:
                new = np.array([*map(as_text, _distinct(new).tolist())], dtype=object)
            old = self.streams[stream]
            streams.append(_distinct(np.concatenate([old, new])) if len(new) else old)
        return Alphabet(streams)

    def codes_of(self, part: "Alphabet") -> np.ndarray:
        """Return our code for each symbol of an alphabet that ours extends."""
        streams = zip(offsets_of(self.sizes), self.streams, part.streams, strict=True)
        return np.concatenate(
            [first + np.searchsorted(ours, theirs) for first, ours, theirs in streams]
        )

    def decode(self, codes: np.ndarray) -> np.ndarray:
        return np.concatenate(self.streams)[codes]


def find_alphabet(packed: Packed) -> Alphabet:
    found: list[list[np.ndarray]] = [[] for _ in range(packed.values.shape[1])]
    for _, chunk in packed.chunks():
        for symbols, values in zip(found, chunk.frames().T, strict=True):
            symbols.append(_distinct(_plain(values[_present(values)])))
    streams = [_distinct(np.concatenate(symbols)) for symbols in found]
    for stream, size in enumerate(map(len, streams)):
        if not size:
            raise ValueError(
                f"Every symbol in column {stream} is missing. Leave it out."
            )
    return Alphabet(streams)


def _present(values: np.ndarray) -> Any:
    """Return an index of the symbols that are not missing."""
    if values.dtype.kind not in "fO":
        return slice(None)
    if values.dtype.kind == "f":
        return ~np.isnan(values)
    return np.not_equal(values, np.array(None))


def _distinct(values: np.ndarray) -> np.ndarray:
    if values.dtype == object:
        return np.array(sorted(set(values)), dtype=object)
    numbers = _as_numbers(values)
    if numbers is None or not _are_small(numbers):
        return np.unique(values)
    return np.flatnonzero(np.bincount(numbers)).astype(numbers.dtype).view(values.dtype)


def _are_small(numbers: np.ndarray) -> bool:
    return len(numbers) > 0 and numbers.min() >= 0 and numbers.max() < _MAX_LOOKUP


def _plain(values: np.ndarray) -> np.ndarray:
    """Return whole numbers of any type as int64, and other symbols as they are."""
    kind = values.dtype.kind
    if kind in "UO" or (kind == "f" and not is_whole(values).all()):
        return values
    return values.astype(np.int64, copy=False)


def _as_numbers(symbols: np.ndarray) -> np.ndarray | None:
    """Return integers as they are, and single characters as their code points."""
    if symbols.dtype.kind == "i":
        return symbols
    return symbols.view(np.int32) if symbols.dtype == np.dtype("U1") else None
