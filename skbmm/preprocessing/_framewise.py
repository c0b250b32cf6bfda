"""Apply a transformer of tables to the frames of sequences."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import issparse
from sklearn.base import clone
from sklearn.utils import Tags, get_tags

from .._data.labels import read_labels
from .._data.reading import InputForm
from .._data.sequences import Sequences
from .._estimators.base import SequenceEstimator, SequenceTransformerMixin, result_of


class Framewise(SequenceTransformerMixin, SequenceEstimator[Any]):
    """Fit a scikit-learn transformer on all frames, and apply it to each.

    The classifiers need no scaling. This is for steps such as PCA.

    Parameters
    ----------
    transformer : scikit-learn transformer
        If it needs labels, each frame has that of its sequence.

    Attributes
    ----------
    transformer_ : scikit-learn transformer
        The fitted copy.
    n_features_in_ : int

    Examples
    --------
    >>> from sklearn.decomposition import PCA
    >>> from skbmm.datasets import load_japanese_vowels
    >>> from skbmm.preprocessing import Framewise
    >>> X, y = load_japanese_vowels("train")
    >>> Framewise(PCA(4)).fit_transform(X)
    <Sequences: 270 sequences, 4274 frames, 4 features>
    """

    def __init__(self, transformer: Any) -> None:
        self.transformer = transformer

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = get_tags(self.transformer).target_tags.required
        return tags

    def fit(self, X: Any, y: ArrayLike | None = None) -> Self:
        """Fit a copy of `transformer` on the frames of all sequences.

        Parameters
        ----------
        X : sequences
        y : array-like of shape (n_sequences,), default=None

        Returns
        -------
        self
        """
        if not hasattr(self.transformer, "transform"):
            raise ValueError(
                f"transformer must have a transform method, got {self.transformer!r}."
            )
        data = self._read(X)
        sequences = data.sequences
        if y is not None:
            y = read_labels(y, sequences, "Framewise").repeat(sequences.lengths)
        return self._keep(data.form, clone(self.transformer).fit(_table(sequences), y))

    def _keep(self, form: InputForm, result: Any) -> Self:
        self.transformer_ = result
        return super()._keep(form, result)

    def transform(self, X: Any) -> Any:
        """Transform every frame.

        Parameters
        ----------
        X : sequences

        Returns
        -------
        Sequences, or a table for a table
        """
        transformer, data = result_of(self), self._read(X, self._form)
        frames = transformer.transform(_table(data.sequences))
        frames = frames.toarray() if issparse(frames) else np.asarray(frames)
        return data.with_frames(frames)


def _table(sequences: Sequences) -> np.ndarray:
    """Return the frames read-only, so that even ``copy=False`` leaves them alone."""
    frames = np.asarray(sequences._packed.frames()).view()
    frames.flags.writeable = False
    return frames
