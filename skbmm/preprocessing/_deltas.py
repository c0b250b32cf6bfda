"""Time derivatives of the features."""

from typing import Any, Self

import numpy as np
from sklearn.utils import Tags

from .._data.parameters import check_number
from .._data.sequences import Sequences
from .._estimators.base import SequenceEstimator, SequenceTransformerMixin
from .._hmm.kernels import frames as kernels
from .._hmm.packed import offsets_of


def append_deltas(sequences: Sequences, order: int, width: int) -> Sequences:
    """Append `order` derivatives, each a slope over `width` frames either side."""
    lengths, d = sequences.lengths, sequences.frames.shape[1]
    dtype = np.float32 if sequences.frames.dtype == np.float32 else np.float64
    frames = np.empty((lengths.sum(), d * (order + 1)), dtype=dtype)
    starts = offsets_of(lengths)
    for part, chunk in sequences._packed.chunks():
        values = chunk.frames()
        frames[starts[part.start] :][: len(values), :d] = values
        kernels.fill_deltas(frames, starts[part], lengths[part], d, width)
    return Sequences.from_lengths(frames, lengths)


class Deltas(SequenceTransformerMixin, SequenceEstimator[None]):
    """Append each feature's slope over time, and optionally the slope's slope.

    A slope is that of the least-squares line through the nearby frames. The first
    and last frames are repeated past the ends. Missing values are left out of the
    lines, and a slope is missing where fewer than two values remain.

    Parameters
    ----------
    order : int, default=1
        How many derivatives to append. The result has ``order + 1`` times the
        features.
    width : int, default=2
        How many frames on either side a slope is fitted to.

    Attributes
    ----------
    n_features_in_ : int

    Examples
    --------
    >>> import numpy as np
    >>> from skbmm.preprocessing import Deltas
    >>> Deltas(width=1).fit_transform([np.array([0.0, 1.0, 4.0])])[0]
    array([[0. , 0.5],
           [1. , 2. ],
           [4. , 1.5]])
    """

    def __init__(self, order: int = 1, width: int = 2) -> None:
        self.order = order
        self.width = width

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def fit(self, X: Any, y: Any = None) -> Self:
        """Note the number of features. There is nothing to learn.

        Parameters
        ----------
        X : sequences
        y : ignored

        Returns
        -------
        self
        """
        self._check_parameters()
        return self._keep(self._read(X).form, None)

    def transform(self, X: Any) -> Any:
        """Append the derivatives.

        Parameters
        ----------
        X : sequences

        Returns
        -------
        Sequences, or a table for a table
        """
        self._check_parameters()
        data = self._read(X, vars(self).get("_form"))
        extended = append_deltas(data.sequences, self.order, self.width)
        return data.with_frames(extended.frames)

    def _check_parameters(self) -> None:
        check_number("order", self.order, 0, 10, integer=True)
        check_number("width", self.width, 1, 1000, integer=True)
