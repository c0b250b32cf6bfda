"""What the transformers of recordings share."""

from abc import ABCMeta, abstractmethod
from typing import Any

from sklearn.base import BaseEstimator
from sklearn.utils import Tags

from .._data.parameters import check_n_jobs, check_number
from .._data.sequences import Sequences
from .._estimators.base import SequenceTransformerMixin
from ._input.recordings import MAX_RATE, Recording, as_recordings


def check_common(estimator: Any) -> None:
    """Check the parameters that every estimator of recordings has."""
    check_number("sample_rate", estimator.sample_rate, 1000, MAX_RATE, also=[None])
    check_number("verbose", estimator.verbose, 0, integer=True, also=[True, False])
    check_n_jobs(estimator.n_jobs)


class FrontEnd(SequenceTransformerMixin, BaseEstimator, metaclass=ABCMeta):
    sample_rate: float | None
    max_duration: float

    @abstractmethod
    def transform(self, X: Any) -> Sequences: ...

    @abstractmethod
    def _check_parameters(self) -> None: ...

    def _recordings(self, X: Any) -> list[Recording]:
        check_common(self)
        check_number("max_duration", self.max_duration, 0, exclusive=True, finite=False)
        self._check_parameters()
        return as_recordings(X, self.sample_rate, self.max_duration)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        tags.input_tags.string = True
        tags.transformer_tags.preserves_dtype = []
        return tags
