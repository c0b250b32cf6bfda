"""Turn real-valued frames into symbols."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.cluster import KMeans, kmeans_plusplus
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .._hmm.corpus import Corpus, make_corpus
from .._hmm.packed import offsets_of
from .._hmm.scaler import fit_scaler
from .._hmm.workers import Workers
from .._input import SequenceInputMixin, like_input, read_weights
from .._parameters import all_or_nothing, check_number

# More frames than this move the centres little, and cost time in proportion.
_FRAMES_PER_CODEWORD = 128
_LEAST_FRAMES = 20_000
_FARTHEST = 1e6
_DISTANCES_AT_ONCE = 1 << 16


class VectorQuantizer(SequenceInputMixin, TransformerMixin, BaseEstimator):
    """Replace each frame by the nearest of a k-means codebook's centres.

    Features are standardised first, so their units do not matter.

    Parameters
    ----------
    n_codewords : int, default=256
        The size of each codebook. It is smaller if there are fewer distinct frames.
    n_streams : int, default=1
        Cut the features into this many equal blocks, each with its own codebook
        and its own output column. After `Deltas`, 2 gives a codebook for the
        features and another for their deltas.
    random_state : int, RandomState instance or None, default=0
        Seeds k-means.

    Attributes
    ----------
    codebooks_ : list of ndarray of shape (n_codewords, n_features // n_streams)
        Each stream's centres, in the units of X.
    n_features_in_ : int

    Examples
    --------
    >>> from skbmm.datasets import load_japanese_vowels
    >>> from skbmm.preprocessing import VectorQuantizer
    >>> X, y = load_japanese_vowels("train")
    >>> VectorQuantizer(16).fit_transform(X)
    <Sequences: 270 sequences, 4274 frames, 1 features>
    """

    def __init__(
        self, n_codewords: int = 256, *, n_streams: int = 1, random_state: Any = 0
    ) -> None:
        self.n_codewords = n_codewords
        self.n_streams = n_streams
        self.random_state = random_state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = []
        return tags

    @all_or_nothing
    def fit(
        self, X: Any, y: Any = None, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Find the codebooks.

        Parameters
        ----------
        X : sequences
        y : ignored
        sample_weight : array-like of shape (n_sequences,), default=None
            How many times each sequence counts.

        Returns
        -------
        self
        """
        check_number("n_codewords", self.n_codewords, 1, 1 << 16, integer=True)
        check_number("n_streams", self.n_streams, 1, integer=True)
        sequences, _ = self._read(X, reset=True)
        if self.n_features_in_ % self.n_streams:
            raise ValueError(
                f"n_streams={self.n_streams} does not divide X's "
                f"{self.n_features_in_} feature(s) into equal blocks."
            )
        weights = read_weights(sample_weight, len(sequences))
        corpus = make_corpus(
            sequences._packed, np.zeros(len(weights), int), weights, Workers()
        )
        self._scaler = fit_scaler(corpus, Workers())
        frames, weights = _sample(
            corpus, max(_FRAMES_PER_CODEWORD * self.n_codewords, _LEAST_FRAMES)
        )
        blocks = np.hsplit(self._scaler.standardise(frames), self.n_streams)
        self._centres = [self._cluster(block, weights) for block in blocks]
        return self

    def _cluster(self, frames: np.ndarray, weights: np.ndarray) -> np.ndarray:
        mixture = np.cos(np.arange(1, frames.shape[1] + 1))
        _, distinct = np.unique(
            (frames * mixture).sum(axis=1).round(6), return_index=True
        )
        distinct, n_distinct = np.sort(distinct), len(distinct)
        size = min(self.n_codewords, n_distinct)
        # Seeding costs more than all the iterations, unless it sees fewer frames.
        few = distinct[:: max(n_distinct // (16 * size), 1)]
        seeds, _ = kmeans_plusplus(frames[few], size, random_state=self.random_state)
        k_means = KMeans(size, init=seeds, max_iter=20)
        return k_means.fit(frames, sample_weight=weights).cluster_centers_

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_centres")

    @property
    def codebooks_(self) -> list[np.ndarray]:
        check_is_fitted(self)
        scales, centers = (
            np.split(values, len(self._centres))
            for values in (self._scaler.scale, self._scaler.center)
        )
        parts = zip(self._centres, scales, centers, strict=True)
        return [centres * scale + center for centres, scale, center in parts]

    def transform(self, X: Any) -> Any:
        """Replace each frame by its codeword in each stream.

        Parameters
        ----------
        X : sequences

        Returns
        -------
        Sequences, or a table for a table
        """
        check_is_fitted(self)
        sequences, is_table = self._read(X, reset=False)
        codes = np.empty((sequences.lengths.sum(), len(self._centres)), dtype=np.int32)
        starts = offsets_of(sequences.lengths)
        for part, chunk in sequences._packed.chunks():
            frames = (chunk.frames() - self._scaler.center) * self._scaler.factor
            blocks = np.hsplit(frames.clip(-_FARTHEST, _FARTHEST), len(self._centres))
            rows = slice(starts[part.start], starts[part.start] + len(frames))
            for stream, block in enumerate(blocks):
                codes[rows, stream] = _nearest(block, self._centres[stream])
        return like_input(codes, sequences, is_table)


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
