"""Classify a sequence while it arrives."""

from typing import Any

import numpy as np

from .._data.alphabet import Alphabet
from .._data.reading import InputForm, read_input
from .._hmm.packed import Packed
from .._hmm.scoring import RunningScore
from .._recipes.fitted import FittedModel
from .._recipes.scaling import normalise
from .._recipes.single.model import SingleModel, corrected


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
        fitted = self._fitted
        if packed := _read_piece(frames, fitted, self._form):
            scores, wild = self._score.extend(packed), fitted.count_wild(packed)
            self._wild += 0 if wild is None else wild
            lengths, algorithm = np.array([self.n_frames]), self._score.algorithm
            logits = fitted.logits_of(scores, lengths, algorithm, self._wild)
            self._latest = normalise(logits)[0]
        return self._latest.copy()


class StateStream:
    """One sequence's present state, at a constant cost in time and memory per frame.

    Get one from `HiddenMarkovModel.stream`.

    Attributes
    ----------
    n_frames : int
        The number of frames so far.
    log_likelihood : float
        That of the frames so far. Wild values are left out.
    """

    def __init__(self, single: SingleModel, form: InputForm) -> None:
        self._single, self._form = single, form
        self._score = RunningScore(single.model, "forward")
        self._corrections = np.zeros(1)
        self.log_likelihood = 0.0
        with np.errstate(divide="ignore"):
            self._latest = np.log(single.model.graphs.matrices(0)[0])

    @property
    def n_frames(self) -> int:
        return self._score.n_frames

    def update(self, frames: Any) -> np.ndarray:
        """Take in the next frames.

        Parameters
        ----------
        frames : array-like of shape (n_frames, n_features)
            As in `Stream.update`.

        Returns
        -------
        ndarray of shape (n_states,)
            The log-probability of each state at the last frame, given those so far.
        """
        single = self._single
        if packed := _read_piece(frames, single, self._form):
            score = self._score.extend(packed)[0]
            self._corrections += single.corrections(packed, exact=False)
            self.log_likelihood = corrected(score, self._corrections).item()
            self._latest = normalise(self._score.forward_scores.copy())[0]
        return self._latest.copy()


def _read_piece(
    frames: Any, fitted: FittedModel | SingleModel, form: InputForm
) -> Packed | None:
    frames = _as_sequence(frames, fitted.alphabet, form.n_features == 1)
    if not len(frames):
        return None
    data = read_input([frames], "Stream", fitted.content, form, whole=False)
    return fitted.encode(data.sequences)


def _as_sequence(frames: Any, alphabet: Alphabet | None, one_feature: bool) -> Any:
    """Make a single frame a sequence of one."""
    if not one_feature and hasattr(frames, "to_frame"):
        return frames.to_frame().T  # a row of a table, with its names
    is_word = alphabet is not None and alphabet.has_words
    if hasattr(frames, "columns") or (isinstance(frames, str) and not is_word):
        return frames
    array = np.asanyarray(frames)
    if array.dtype.kind == "U" and isinstance(frames, list | tuple):
        array = np.array(frames, dtype=object)  # or a NaN among words becomes "nan"
    if array.ndim < 2 and array.size:
        return array.reshape((-1, 1) if one_feature else (1, -1))
    return array
