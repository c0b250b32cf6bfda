"""Classify a sequence while it arrives."""

import copy
from typing import TYPE_CHECKING, Any

import numpy as np

from .._hmm.calibration import normalise
from .._hmm.scoring import RunningScore

if TYPE_CHECKING:
    from .base import BaseHMMClassifier


class Stream:
    """One sequence, classified at a constant cost in time and memory per frame.

    Get one from a fitted classifier's ``stream()``. It keeps the model that it
    started with, even if the classifier is fitted again.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    n_frames : int
        The number of frames so far.

    Examples
    --------
    >>> from skbmm import GMMHMMClassifier
    >>> from skbmm.datasets import make_buried_sequences
    >>> X, y = make_buried_sequences(random_state=0)
    >>> stream = GMMHMMClassifier().fit(X, y).stream()
    >>> for frame in X[0]:
    ...     log_probabilities = stream.update(frame)
    >>> log_probabilities.shape
    (3,)
    """

    def __init__(self, classifier: "BaseHMMClassifier") -> None:
        self._classifier = copy.copy(classifier)
        self._score = RunningScore(classifier._model, classifier._checked_algorithm())
        self.classes_ = classifier.classes_
        with np.errstate(divide="ignore"):
            self._latest = np.log(classifier.class_prior_)

    @property
    def n_frames(self) -> int:
        return self._score.n_frames

    def update(self, frames: Any) -> np.ndarray:
        """Take in the next frames.

        Parameters
        ----------
        frames : array-like of shape (n_frames, n_features)
            Any number of frames, or a single one of shape (n_features,). With one
            feature, a 1-D array is several frames, and so is a string of characters.

        Returns
        -------
        ndarray of shape (n_classes,)
            What `predict_log_proba` gives for all the frames so far.
        """
        classifier = self._classifier
        if classifier.n_features_in_ > 1 and hasattr(frames, "to_frame"):
            frames = frames.to_frame().T  # a row of a table, with its names
        is_text = isinstance(frames, str) and not (
            classifier._reads_symbols and classifier._alphabet.has_words
        )
        if not is_text and not hasattr(frames, "columns"):
            frames = np.asanyarray(frames)
            if frames.ndim < 2 and frames.size:
                one_feature = classifier.n_features_in_ == 1
                frames = frames.reshape((-1, 1) if one_feature else (1, -1))
        if len(frames):
            scores = self._score.extend(classifier._read_fitted([frames]))
            logits = classifier._calibration.logits(scores, np.array([self.n_frames]))
            self._latest = normalise(logits)[0]
        return self._latest.copy()
