"""The transformer from sampled signals to frames that describe them."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import Tags

from .._data.parameters import check_n_jobs
from .._data.sequences import Sequences
from .._estimators.base import SequenceEstimator, SequenceTransformerMixin, result_of
from .._hmm.corpus import make_corpus
from .._parallel import Pool
from .._recipes.signals.features import FeatureView, fit_features
from .._recipes.signals.pyramid import fit_gauge


# scikit-learn must not wrap the output in a data frame, whatever its settings.
class SignalFeatures(  # type: ignore[call-arg]
    SequenceTransformerMixin, SequenceEstimator[FeatureView], auto_wrap_output_keys=None
):
    """Describe any sampled signal at several scales, for an HMM to read.

    Each channel gives its value and, at scales of 1, 2, 4, ... frames, its slope, its
    bend, and the local size of each. The coarsest scale is at most an eighth of the
    training sequences' mean length, and 32 frames. Long signals are then averaged down
    to 80 to 160 frames on average. Each column is last mapped to its rank among the
    training frames, as a normal deviate, so units and outliers do not matter.

    A wild value counts as missing. Short gaps are bridged.
    Where too few values are known, the output is NaN.

    Parameters
    ----------
    n_jobs : int, default=None
        The number of threads. It changes no result.

    Attributes
    ----------
    pooling_ : int
        How many frames of the signal make one frame of the output.
    n_features_in_ : int
    feature_names_in_ : ndarray of str
        Only if the sequences were data frames.

    Examples
    --------
    >>> import numpy as np
    >>> from skbmm.preprocessing import SignalFeatures
    >>> features = SignalFeatures()
    >>> features.fit_transform([np.sin(np.arange(400) / 9), np.sin(np.arange(300) / 5)])
    <Sequences: 2 sequences, 175 frames, 25 features>
    >>> features.get_feature_names_out()[:4].tolist()
    ['x0', 'x0_slope_1', 'x0_bend_1', 'x0_slope_size_1']
    """

    def __init__(self, *, n_jobs: int | None = None) -> None:
        self.n_jobs = n_jobs

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags

    def fit(self, X: Any, y: Any = None) -> Self:
        """Choose the scales, and learn each column's distribution.

        Parameters
        ----------
        X : sequences
        y : ignored

        Returns
        -------
        self
        """
        check_n_jobs(self.n_jobs)
        data = self._read(X)
        n = len(data.sequences)
        words = np.zeros(n, dtype=int)
        with Pool(self.n_jobs) as workers:
            corpus = make_corpus(data.sequences._packed, words, np.ones(n), workers)
            view = fit_features(corpus, fit_gauge(corpus, workers))
        return self._keep(data.form, view)

    @property
    def pooling_(self) -> int:
        return result_of(self).pooling

    def transform(self, X: Any) -> Any:
        """Describe each sequence.

        Parameters
        ----------
        X : sequences

        Returns
        -------
        Sequences, or a table for a table
            In float32, with the names of `get_feature_names_out`.
        """
        view, data = result_of(self), self._read(X, self._form)
        check_n_jobs(self.n_jobs)
        with Pool(self.n_jobs) as workers:
            described = view.apply(data.sequences._packed, workers)
        if data.is_table:
            return described.values
        sequences = Sequences.from_lengths(described.values, described.lengths)
        sequences.feature_names = tuple(self.get_feature_names_out())
        return sequences

    def get_feature_names_out(
        self, input_features: ArrayLike | None = None
    ) -> np.ndarray:
        """Return the output's column names, such as ``"ax_slope_4"``.

        Parameters
        ----------
        input_features : array-like of str, default=None
            The channels' names. By default those that `fit` saw, or x0, x1, ...

        Returns
        -------
        ndarray of str
        """
        view, form = result_of(self), self._form
        channels = list(form.feature_names or (f"x{k}" for k in range(form.n_features)))
        if input_features is not None:
            given = np.asarray(input_features).tolist()
            if form.feature_names and given != channels:
                raise ValueError("input_features is not equal to feature_names_in_.")
            if len(given) != len(channels):
                raise ValueError(
                    "input_features should have length equal to number of features "
                    f"({len(channels)}), got {len(given)}."
                )
            channels = given
        return np.array(view.names(channels), dtype=object)
