"""Labelled, weighted sequences, in an order that depends only on their contents."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Any, TypeVar

import numpy as np

from .immutable import Immutable
from .kernels import frames, vectorised
from .packed import Packed, offsets_of, ranks_within, split_by_size, spread_evenly
from .workers import Workers

# Jobs are cut from the data alone, so their sums do not depend on the workers.
FRAMES_PER_JOB = 1 << 14

Result = TypeVar("Result")


@dataclass(frozen=True, eq=False)
class Corpus(Immutable):
    """Sequences sorted by word and then by length."""

    packed: Packed
    words: np.ndarray  # (sequences,), the index of each one's class
    weights: np.ndarray  # (sequences,), how many times each counts
    groups: np.ndarray | None = None  # (sequences,), numbers for speakers or the like

    def __len__(self) -> int:
        return len(self.words)

    @property
    def n_frames(self) -> float:
        """The weighted number of frames."""
        return float((self.weights * self.packed.lengths).sum())

    @property
    def n_features(self) -> int:
        return self.packed.values.shape[1]

    def once(self, key: Hashable, measure: Callable[[], Result]) -> Result:
        """Return a result that depends on these sequences alone, and keep it."""
        known = vars(self).setdefault("_known", {})
        if key not in known:
            known[key] = measure()
        return known[key]

    def take(self, index: Any) -> "Corpus":
        groups = None if self.groups is None else self.groups[index]
        packed = self.packed.take(index)
        return Corpus(packed, self.words[index], self.weights[index], groups)

    def by_word(self) -> list[tuple[int, slice]]:
        """Return each word that has sequences, and where they are."""
        edges = np.flatnonzero(np.diff(self.words, prepend=-1, append=-1)).tolist()
        return [(int(self.words[a]), slice(a, b)) for a, b in pairwise(edges)]

    @cached_property
    def chunks(self) -> list[tuple[int, "Corpus"]]:
        """The corpus cut into jobs of one word each."""
        return [
            (word, self.take(slice(span.start + part.start, span.start + part.stop)))
            for word, span in self.by_word()
            for part in split_by_size(self.packed.lengths[span], FRAMES_PER_JOB)
        ]

    def runs(self, max_frames: int) -> list[tuple[slice, "Corpus"]]:
        """Join small `chunks` into jobs of at most about so many frames.

        Each comes with its slice of `chunks`.
        """
        # Rounded down to a power of two, so that similar models share the runs.
        size = min(2 ** (max(max_frames, 1).bit_length() - 1), FRAMES_PER_JOB)
        return self.once(("runs", size), lambda: self._runs(size))

    def _runs(self, max_frames: int) -> list[tuple[slice, "Corpus"]]:
        ends = [0, *accumulate(len(chunk) for _, chunk in self.chunks)]
        sizes = np.add.reduceat(self.packed.lengths, ends[:-1])
        return [
            (part, self.take(slice(ends[part.start], ends[part.stop])))
            for part in split_by_size(sizes, max_frames)
        ]

    def sample_frames(self, size: int) -> tuple[np.ndarray, np.ndarray]:
        """Return at most `size` frames from all over, and their sequences' indices."""
        picks = spread_evenly(int(self.packed.lengths.sum()), size)
        starts = offsets_of(self.packed.lengths)
        owners = np.searchsorted(starts, picks, side="right") - 1
        rows = self.packed.starts[owners] + picks - starts[owners]
        return self.packed.values[rows], owners

    def cut(self, size: float) -> "Corpus":
        """Cut each sequence into equal parts, of about `size` frames."""
        counts = np.rint(self.packed.lengths / size).clip(1).astype(int)
        parts = self.take(np.arange(len(self)).repeat(counts))
        whole = parts.packed
        ranks, n_parts = ranks_within(counts), counts.repeat(counts)
        starts = ranks * whole.lengths // n_parts
        ends = (ranks + 1) * whole.lengths // n_parts
        packed = Packed(whole.values, whole.starts + starts, ends - starts)
        return replace(parts, packed=packed)

    def about(self, n_frames: int) -> "Corpus":
        """Keep sequences from all over, with about so many frames in all."""
        size = int(np.ceil(n_frames / self.packed.lengths.mean()))
        return self.take(np.unique(spread_evenly(len(self), size)))

    def thinned(self, max_frames: int) -> "Corpus":
        """Keep evenly spaced sequences, up to about `max_frames` for each word."""
        kept = []
        for _, span in self.by_word():
            amount = int(self.packed.lengths[span].sum())
            step = min(-(-amount // max_frames), span.stop - span.start)
            kept.append(np.arange(span.start + step // 2, span.stop, step))
        return self.take(np.concatenate(kept))


def make_corpus(
    packed: Packed,
    words: np.ndarray,
    weights: np.ndarray,
    workers: Workers,
    groups: np.ndarray | None = None,
) -> Corpus:
    """Sort the sequences, merge repeats and drop those of no weight.

    Everything after this is then the same, bit for bit, whatever the order of the
    rows, and whether a sequence was repeated or weighted.
    """
    corpus = Corpus(packed, words, weights, groups)
    if not weights.all():
        corpus = corpus.take(weights > 0)
    if len(corpus) == 1:
        return corpus.take([0])
    signatures = _signatures(corpus.packed, workers)
    order = np.lexsort((signatures, corpus.packed.lengths, corpus.words))
    corpus, signatures = corpus.take(order), signatures[order]

    is_repeat = np.zeros(len(corpus), dtype=bool)
    is_repeat[1:] = (
        (np.diff(signatures) == 0)
        & (np.diff(corpus.packed.lengths) == 0)
        & (np.diff(corpus.words) == 0)
    )
    if not is_repeat.any():
        return corpus
    suspects = np.flatnonzero(is_repeat)
    for part, chunk in corpus.packed.take(suspects).chunks():
        both = np.concatenate([suspects[part], suspects[part] - 1])
        values, starts, _ = corpus.packed.take(both).floats()
        is_repeat[suspects[part]] = frames.equal_pairs(
            values, starts[: len(chunk)], starts[len(chunk) :], chunk.lengths
        )
    firsts = np.flatnonzero(~is_repeat)
    merged = corpus.take(firsts)
    merged.weights[:] = np.add.reduceat(corpus.weights, firsts)
    if merged.groups is not None and corpus.groups is not None:
        merged.groups[:] = np.minimum.reduceat(corpus.groups, firsts)
    return merged


def feature_range(packed: Packed, workers: Workers) -> tuple[np.ndarray, np.ndarray]:
    """Return each feature's least and greatest value."""
    jobs = [(chunk,) for _, chunk in packed.chunks()]
    lows, highs = zip(*workers.map(_chunk_range, None, jobs), strict=True)
    return np.min(lows, axis=0), np.max(highs, axis=0)


def _chunk_range(_: None, packed: Packed) -> np.ndarray:
    return vectorised.extremes(*packed.floats())


def _signatures(packed: Packed, workers: Workers) -> np.ndarray:
    low, high = feature_range(packed, workers)
    varies = high > low  # not so where every value is missing
    span = np.subtract(high / 2, low / 2, out=np.ones(len(low)), where=varies)
    low = np.nan_to_num(low, posinf=0.0)
    # Unrelated factors, so that swapping two features' values changes the sum.
    factor = np.cos(np.arange(1.0, len(low) + 1)) / np.maximum(span, 1e-300)
    jobs = [(chunk,) for _, chunk in packed.chunks()]
    return np.concatenate(list(workers.map(_chunk_signatures, (low, factor), jobs)))


def _chunk_signatures(
    scaling: tuple[np.ndarray, np.ndarray], packed: Packed
) -> np.ndarray:
    return frames.signatures(*packed.floats(), *scaling)
