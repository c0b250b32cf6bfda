"""The recipe for k-means codebooks of standardised frames."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.cluster import KMeans, kmeans_plusplus

from .._hmm.corpus import Corpus
from .._hmm.emissions.gaussian.scaler import Scaler
from .._hmm.packed import Packed, offsets_of
from .._hmm.workers import Workers
from .survey import survey

# More frames than this move the centres little, and cost time in proportion.
_FRAMES_PER_CODEWORD = 128
_LEAST_FRAMES = 20_000
_FRAMES_PER_SEED = 16  # seeding costs more than all the iterations, unless it sees few
_ITERATIONS = 20  # later ones move the centres too little to change a word
_DISTANCES_AT_ONCE = 1 << 16  # they stay in the cache


@dataclass(frozen=True, eq=False)
class Codebooks:
    scaler: Scaler
    centres: list[np.ndarray]  # per stream, (codewords, its features), standardised

    def encode(self, packed: Packed) -> np.ndarray:
        """Return each frame's nearest centre, of shape (frames, streams).

        Missing and wild values are left out, and a stream with no value gets -1.
        """
        codes = np.empty((packed.lengths.sum(), len(self.centres)), dtype=np.int32)
        starts = offsets_of(packed.lengths)
        for part, chunk in packed.chunks():
            frames = chunk.frames()
            blocks = np.hsplit(self.scaler.standardise(frames), len(self.centres))
            rows = slice(starts[part.start], starts[part.start] + len(frames))
            for stream, block in enumerate(blocks):
                codes[rows, stream] = _nearest(block, self.centres[stream])
            if (lost := codes[rows] < 0).any():  # wild values count where no other does
                scaler, at = self.scaler, np.flatnonzero(lost.any(axis=1))
                z = (frames[at] - scaler.center) * scaler.factor
                z = z.clip(scaler.low, scaler.high)
                pairs = zip(np.hsplit(z, len(self.centres)), self.centres, strict=True)
                nearest = np.column_stack([_nearest(*pair) for pair in pairs])
                codes[rows][at] = np.where(lost[at], nearest, codes[rows][at])
        return codes


def fit_codebooks(
    corpus: Corpus, n_codewords: int, n_streams: int, random_state: Any
) -> Codebooks:
    scaler = survey(corpus, Workers()).scaler
    size = max(_FRAMES_PER_CODEWORD * n_codewords, _LEAST_FRAMES)
    frames, owners = corpus.sample_frames(size)
    weights = corpus.weights[owners]
    blocks = np.hsplit(scaler.standardise(frames), n_streams)
    return Codebooks(
        scaler,
        [_cluster(block, weights, n_codewords, random_state) for block in blocks],
    )


def _cluster(
    frames: np.ndarray, weights: np.ndarray, n_codewords: int, random_state: Any
) -> np.ndarray:
    missing = np.isnan(frames)
    if missing.any():  # cluster with the means in their place, then with the centres'
        frames = np.where(missing, 0.0, frames)
        rough = _cluster(frames, weights, n_codewords, random_state)
        nearest = _nearest(np.where(missing, np.nan, frames), rough)
        frames = np.where(missing, rough[nearest], frames)
    mixture = np.cos(np.arange(1, frames.shape[1] + 1))
    _, distinct = np.unique((frames * mixture).sum(axis=1).round(6), return_index=True)
    distinct, size = np.sort(distinct), min(n_codewords, len(distinct))
    few = distinct[:: max(len(distinct) // (_FRAMES_PER_SEED * size), 1)]
    seeds, _ = kmeans_plusplus(frames[few], size, random_state=random_state)
    k_means = KMeans(size, init=seeds, max_iter=_ITERATIONS)
    return k_means.fit(frames, sample_weight=weights).cluster_centers_


def _nearest(frames: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Return each frame's nearest centre by its present values, or -1 for none."""
    missing = np.isnan(frames)
    # |x - c|**2 / 2 is a constant less x c - c**2 / 2, over the present features.
    if missing.any():
        frames = np.c_[np.where(missing, 0.0, frames), ~missing]
        centres = np.c_[centres, -(centres**2) / 2].T
    else:
        frames = np.c_[frames, np.ones(len(frames))]
        centres = np.c_[centres, -(centres**2).sum(axis=1) / 2].T
    # In blocks that stay in the cache: several times as fast as scikit-learn's search.
    step = max(_DISTANCES_AT_ONCE // centres.shape[1], 1)
    blocks = [frames[k : k + step] for k in range(0, len(frames), step)]
    codes = np.concatenate([(block @ centres).argmax(axis=1) for block in blocks])
    return np.where(missing.all(axis=1), -1, codes)
