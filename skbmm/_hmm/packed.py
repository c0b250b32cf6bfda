"""The engine's view of sequences: rows of one array."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

_VALUES_PER_CHUNK = 1 << 20  # a few megabytes, however large the input
_GOLDEN_RATIO = 1.618033988749895


def offsets_of(lengths: np.ndarray) -> np.ndarray:
    """Return where each run starts when runs of these lengths follow each other."""
    return np.cumsum(lengths) - lengths


def ranks_within(lengths: np.ndarray) -> np.ndarray:
    """Return 0, 1, ... for each run, joined: the time of every frame."""
    return np.arange(lengths.sum()) - np.repeat(offsets_of(lengths), lengths)


def unevenly(steps: np.ndarray, stride: float) -> np.ndarray:
    """Return a whole number within each of these strides.

    At even steps, a periodic signal could show only one of its phases.
    """
    return ((steps + steps * _GOLDEN_RATIO % 1) * stride).astype(np.int64)


def spread_evenly(total: int, size: int) -> np.ndarray:
    """Return at most `size` of the numbers under `total`, from all over."""
    if total <= size:
        return np.arange(total)
    return unevenly(np.arange(size), total / size)


def scrambled(size: int) -> np.ndarray:
    """Return the numbers under `size` in a fixed order that parts all neighbours."""
    return np.argsort(np.arange(size) * _GOLDEN_RATIO % 1)


def split_by_size(sizes: np.ndarray, budget: int) -> list[slice]:
    """Cut items into runs of about equal total size, near or under `budget`."""
    total = int(sizes.sum())
    if total <= budget:
        return [slice(0, len(sizes))]
    n_runs = -(-total // budget)
    part = offsets_of(sizes) // -(-total // n_runs)
    edges = [0, *(np.flatnonzero(np.diff(part)) + 1).tolist(), len(sizes)]
    return [slice(begin, end) for begin, end in pairwise(edges)]


@dataclass(frozen=True)
class Packed:
    """Sequence ``k`` is ``values[starts[k] : starts[k] + lengths[k]]``."""

    values: np.ndarray
    starts: np.ndarray
    lengths: np.ndarray

    def __len__(self) -> int:
        return len(self.lengths)

    def take(self, index: Any) -> "Packed":
        """Select sequences without copying a frame."""
        return Packed(self.values, self.starts[index], self.lengths[index])

    def frames(self) -> np.ndarray:
        """Return the frames in sequence order, as a view where they already are."""
        ends = self.starts + self.lengths
        if len(self) and np.array_equal(self.starts[1:], ends[:-1]):
            return self.values[self.starts[0] : ends[-1]]
        rows = np.repeat(self.starts, self.lengths) + ranks_within(self.lengths)
        return self.values[rows]

    def chunks(
        self, n_values: int = _VALUES_PER_CHUNK
    ) -> Iterator[tuple[slice, "Packed"]]:
        """Yield runs of whole sequences of a bounded size, with their positions."""
        budget = max(1, n_values // self.values.shape[1])
        for part in split_by_size(self.lengths, budget):
            yield part, self.take(part)

    def arrays(self, *dtypes: DTypeLike) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return kernel arguments, converting to the last of `dtypes` if need be.

        Only the selected sequences are converted, so a memory map of any type is
        read one chunk at a time.
        """
        flags = self.values.flags
        if self.values.dtype in dtypes and flags.c_contiguous and flags.aligned:
            return self.values, self.starts, self.lengths
        values = np.array(self.frames(), dtype=dtypes[-1], order="C")
        return values, offsets_of(self.lengths), self.lengths

    def floats(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return arguments for a kernel that reads either float type."""
        return self.arrays(np.float32, np.float64)


def one_sequence(frames: np.ndarray) -> Packed:
    return Packed(frames, np.array([0]), np.array([len(frames)]))


def join(parts: Sequence[Packed]) -> Packed:
    """Return the sequences of several parts, in one new array."""
    lengths = np.concatenate([part.lengths for part in parts])
    values = np.concatenate([part.frames() for part in parts])
    return Packed(values, offsets_of(lengths), lengths)
