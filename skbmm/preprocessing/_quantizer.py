"""Turn real-valued frames into symbols."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import Tags

from .._data.labels import read_weights
from .._data.parameters import check_number
from .._estimators.base import SequenceEstimator, SequenceTransformerMixin, result_of
from .._hmm.corpus import make_corpus
from .._hmm.workers import Workers
from .._recipes.codebooks import Codebooks, fit_codebooks


class VectorQuantizer(SequenceTransformerMixin, SequenceEstimator[Codebooks]):
    """Replace each frame by the nearest of a k-means codebook's centres.

    Features are standardised first, so their units do not matter. Missing and wild
    values are left out of the distances. A frame with no value at all has no codeword,
    and becomes NaN.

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
        data = self._read(X)
        sequences, form = data.sequences, data.form
        if form.n_features % self.n_streams:
            raise ValueError(
                f"n_streams={self.n_streams} does not divide X's {form.n_features} "
                "feature(s) into equal blocks."
            )
        weights = read_weights(sample_weight, len(sequences))
        words = np.zeros(len(sequences), dtype=int)
        corpus = make_corpus(sequences._packed, words, weights, Workers())
        sizes = self.n_codewords, self.n_streams
        return self._keep(form, fit_codebooks(corpus, *sizes, self.random_state))

    @property
    def codebooks_(self) -> list[np.ndarray]:
        scaler, centres = result_of(self).scaler, self._result.centres
        scaling = np.hsplit(np.array([scaler.scale, scaler.center]), len(centres))
        pairs = zip(centres, scaling, strict=True)
        return [z * scale + center for z, (scale, center) in pairs]

    def transform(self, X: Any) -> Any:
        """Replace each frame by its codeword in each stream.

        Parameters
        ----------
        X : sequences

        Returns
        -------
        Sequences, or a table for a table
        """
        codebooks, data = result_of(self), self._read(X, self._form)
        return data.with_codes(codebooks.encode(data.sequences._packed))
