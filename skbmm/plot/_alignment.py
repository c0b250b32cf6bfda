"""A sequence's states, over its features."""

from itertools import pairwise
from typing import Any, Self

import numpy as np

from .._data.reading import read_input
from .._data.sequences import Sequences
from .._estimators.base import form_of, result_of
from .._estimators.classifier import BaseHMMClassifier
from .._estimators.single import HiddenMarkovModel
from ._common import AS_TEXT, axes, find_step, label_features, through


class AlignmentDisplay:
    """Shows a sequence's features, cut where its best path changes state.

    Each feature is standardised over the sequence. Make one with `from_estimator`.

    Parameters
    ----------
    frames : ndarray of shape (n_frames, n_features)
    states : ndarray of shape (n_frames,)
    label : class label
    feature_names : sequence of str, default=None

    Attributes
    ----------
    ax_, figure_, image_ : Matplotlib objects

    Examples
    --------
    >>> from skbmm import GMMHMMClassifier
    >>> from skbmm.datasets import load_japanese_vowels
    >>> from skbmm.plot import AlignmentDisplay
    >>> X, y = load_japanese_vowels("train")
    >>> display = AlignmentDisplay.from_estimator(GMMHMMClassifier().fit(X, y), X[0])
    """

    def __init__(
        self,
        frames: np.ndarray,
        states: np.ndarray,
        label: Any,
        feature_names: Any = None,
    ) -> None:
        self.frames = frames
        self.states = states
        self.label = label
        self.feature_names = feature_names

    @classmethod
    def from_estimator(
        cls, estimator: Any, sequence: Any, label: Any = None, *, ax: Any = None
    ) -> Self:
        """Align one sequence, and plot it.

        Parameters
        ----------
        estimator : classifier or HiddenMarkovModel, or a pipeline that ends in one
        sequence : one item of X
            For an audio pipeline, a path. Symbols are drawn by their sorted rank.
        label : class label, default=None
            The class to align with. By default, the predicted one.
        ax : Matplotlib axes, default=None

        Returns
        -------
        AlignmentDisplay
        """
        before, classifier = find_step(
            estimator,
            BaseHMMClassifier | HiddenMarkovModel,
            "an skbmm classifier or a HiddenMarkovModel",
        )
        X = through(before, sequence)
        if isinstance(classifier, HiddenMarkovModel):
            label, states = "the model", classifier.predict(Sequences(X))[0]
        else:
            label = classifier.predict(X)[0] if label is None else label
            states = classifier.align(X, [label])[0]
        fitted = result_of(classifier)
        data = read_input(X, cls.__name__, fitted.content, form_of(classifier))
        frames = fitted.encode(data.sequences).frames()
        names = getattr(classifier, "feature_names_in_", None)
        return cls(frames, states, label, names).plot(ax)

    def plot(self, ax: Any = None) -> Self:
        """Draw on `ax`, or on a new figure, and return the display."""
        self.ax_ = ax = axes(ax)
        self.figure_ = ax.figure
        frames = np.ma.masked_invalid(self.frames.astype(float))  # gaps stay blank
        centred = frames - frames.mean(axis=0)
        spread = centred.std(axis=0).filled(0)
        self.image_ = ax.imshow(
            (centred / np.where(spread > 0, spread, 1)).T,
            cmap="RdBu_r",
            vmin=-3,
            vmax=3,
            aspect="auto",
            origin="lower",
            interpolation="nearest",
        )
        ax.figure.colorbar(self.image_, ax=ax, label="standard deviations")
        edges = np.flatnonzero(np.diff(self.states, prepend=-1, append=-1))
        ax.vlines(edges[1:-1] - 0.5, *ax.get_ylim(), color="black", linewidth=1)
        roomy = [(a, b) for a, b in pairwise(edges) if b - a >= len(self.states) / 45]
        top = ax.secondary_xaxis("top")
        top.set_xticks(
            [(a + b - 1) / 2 for a, b in roomy], [self.states[a] for a, _ in roomy]
        )
        top.tick_params(length=0, labelsize="small")
        top.set_xlabel(f"states of {self.label}", **AS_TEXT)
        ax.set_xlabel("frame")
        ax.locator_params(axis="x", integer=True, min_n_ticks=1)
        label_features(ax, self.feature_names)
        return self
