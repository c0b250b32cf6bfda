"""The recipe for k-means codebooks of standardised frames."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.cluster import KMeans, kmeans_plusplus

from .._hmm.corpus import Corpus
from .._hmm.emissions.gaussian.scaler import Scaler, fit_scaler
from .._hmm.packed import Packed, offsets_of
from .._hmm.workers import Workers

# More frames than this move the centres little, and cost time in proportion.
_FRAMES_PER_CODEWORD = 128
_LEAST_FRAMES = 20_000
_FRAMES_PER_SEED = 16  # seeding costs more than all the iterations, unless it sees few
_ITERATIONS = 20  # later ones move the centres too little to change a word
_FARTHEST = 1e6  # in deviations; it keeps a distance's products finite
_DISTANCES_AT_ONCE = 1 << 16  # they stay in the cache


@dataclass(frozen=True, eq=False)
class Codebooks:
    scaler: Scaler
    centres: list[np.ndarray]  # per stream, (codewords, its features), standardised

    def encode(self, packed: Packed) -> np.ndarray:
        """Return each frame's nearest centre, of shape (frames, streams)."""
        codes = np.empty((packed.lengths.sum(), len(self.centres)), dtype=np.int32)
        starts = offsets_of(packed.lengths)
        for part, chunk in packed.chunks():
            frames = self.scaler.standardise(chunk.frames(), training=False)
            blocks = np.hsplit(frames.clip(-_FARTHEST, _FARTHEST), len(self.centres))
            rows = slice(starts[part.start], starts[part.start] + len(frames))
            for stream, block in enumerate(blocks):
                codes[rows, stream] = _nearest(block, self.centres[stream])
        return codes


def fit_codebooks(
    corpus: Corpus, n_codewords: int, n_streams: int, random_state: Any
) -> Codebooks:
    scaler = fit_scaler(corpus, Workers())
    size = max(_FRAMES_PER_CODEWORD * n_codewords, _LEAST_FRAMES)
    frames, weights = _sample(corpus, size)
    blocks = np.hsplit(scaler.standardise(frames, training=True), n_streams)
    return Codebooks(
        scaler,
        [_cluster(block, weights, n_codewords, random_state) for block in blocks],
    )


def _cluster(
    frames: np.ndarray, weights: np.ndarray, n_codewords: int, random_state: Any
) -> np.ndarray:
    mixture = np.cos(np.arange(1, frames.shape[1] + 1))
    _, distinct = np.unique((frames * mixture).sum(axis=1).round(6), return_index=True)
    distinct, size = np.sort(distinct), min(n_codewords, len(distinct))
    few = distinct[:: max(len(distinct) // (_FRAMES_PER_SEED * size), 1)]
    seeds, _ = kmeans_plusplus(frames[few], size, random_state=random_state)
    k_means = KMeans(size, init=seeds, max_iter=_ITERATIONS)
    return k_means.fit(frames, sample_weight=weights).cluster_centers_


def _nearest(frames: np.ndarray, centres: np.ndarray) -> np.ndarray:
    # In blocks that stay in the cache: several times as fast as scikit-learn's search.
    halves = (centres**2).sum(axis=1) / 2
    frames, centres = np.c_[frames, np.ones(len(frames))], np.c_[centres, -halves].T
    step = _DISTANCES_AT_ONCE // len(halves)
    return np.concatenate(
        [
            (frames[k : k + step] @ centres).argmax(1)
            for k in range(0, len(frames), step)
        ]
    )


def _sample(corpus: Corpus, size: int) -> tuple[np.ndarray, np.ndarray]:
    """Return at most `size` evenly spaced frames, and their weights."""
    lengths = corpus.packed.lengths
    n_frames = int(lengths.sum())
    picks = np.arange(min(size, n_frames)) * n_frames // min(size, n_frames)
    starts = offsets_of(lengths)
    owners = np.searchsorted(starts, picks, side="right") - 1
    rows = corpus.packed.starts[owners] + picks - starts[owners]
    return corpus.packed.values[rows], corpus.weights[owners]
