"""What every classifier makes of its logits."""

from abc import abstractmethod
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin

from .._data.labels import class_indices, read_labels
from .._data.sequences import Sequences
from .._recipes.scaling import normalise


class PredictingMixin(ClassifierMixin):
    classes_: np.ndarray

    @abstractmethod
    def _read_fitted(self, X: Any) -> Sequences: ...

    @abstractmethod
    def _logits(self, sequences: Sequences) -> np.ndarray: ...

    def predict_log_proba(self, X: Any) -> np.ndarray:
        """Return the logarithm of `predict_proba`.

        Parameters
        ----------
        X : sequences

        Returns
        -------
        ndarray of shape (n_sequences, n_classes)
        """
        return normalise(self._logits(self._read_fitted(X)))

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return the calibrated probability of each class.

        Parameters
        ----------
        X : sequences

        Returns
        -------
        ndarray of shape (n_sequences, n_classes)
        """
        log_probabilities = self.predict_log_proba(X)
        return np.exp(log_probabilities, out=log_probabilities)

    def predict(self, X: Any) -> np.ndarray:
        """Return the most probable class of each sequence.

        Parameters
        ----------
        X : sequences

        Returns
        -------
        ndarray of shape (n_sequences,)
        """
        words = self._logits(self._read_fitted(X)).argmax(axis=1)
        return self.classes_[words]

    def _words(self, sequences: Sequences, y: Any) -> np.ndarray:
        if y is None:
            return self._logits(sequences).argmax(axis=1)
        is_plain = isinstance(y, np.ndarray) and y.dtype.kind in "biuU"
        if is_plain and y.shape == (len(sequences),):  # scikit-learn's checks are slow
            return class_indices(self.classes_, y)
        return class_indices(
            self.classes_, read_labels(y, sequences, type(self).__name__)
        )
