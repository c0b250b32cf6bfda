"""Classify a sequence while it arrives."""

from typing import Any

import numpy as np

from .._data.reading import InputForm, read_input
from .._hmm.scoring import RunningScore
from .._recipes.fitted import FittedModel
from .._recipes.scaling import normalise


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

    def __init__(self, fitted: FittedModel, form: InputForm, algorithm: str) -> None:
        self._fitted, self._form = fitted, form
        self._score = RunningScore(fitted.model, algorithm)
        self.classes_ = fitted.classes
        self._latest = fitted.calibration.log_priors
        self._wild = np.zeros((1, form.n_features), dtype=np.int64)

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
        fitted, frames = self._fitted, self._as_sequence(frames)
        if len(frames):
            data = read_input(
                [frames], "Stream", fitted.content, self._form, whole=False
            )
            packed = fitted.encode(data.sequences)
            scores, wild = self._score.extend(packed), fitted.count_wild(packed)
            self._wild += 0 if wild is None else wild
            lengths, algorithm = np.array([self.n_frames]), self._score.algorithm
            logits = fitted.logits_of(scores, lengths, algorithm, self._wild)
            self._latest = normalise(logits)[0]
        return self._latest.copy()

    def _as_sequence(self, frames: Any) -> Any:
        """Make a single frame a sequence of one."""
        alphabet, one_feature = self._fitted.alphabet, self._form.n_features == 1
        if not one_feature and hasattr(frames, "to_frame"):
            return frames.to_frame().T  # a row of a table, with its names
        is_word = alphabet is not None and alphabet.has_words
        if hasattr(frames, "columns") or (isinstance(frames, str) and not is_word):
            return frames
        frames = np.asanyarray(frames)
        if frames.ndim < 2 and frames.size:
            return frames.reshape((-1, 1) if one_feature else (1, -1))
        return frames
