"""A long sequence's segments, over its signal."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, Self

import numpy as np

from .._data.reading import read_input
from .._estimators.base import form_of, result_of
from .._estimators.classifier import BaseHMMClassifier
from .._estimators.segmenter import HMMSegmenter
from .._estimators.single import HiddenMarkovModel
from .._recipes.segmenting import Segment
from ._common import AS_TEXT, axes, find_step, label_features, through

_MOST_LEGEND_ROWS = 15


class SegmentDisplay:
    """Shows each feature as a line, and each segment as a colour behind them.

    Make one with `from_estimator`.

    Parameters
    ----------
    frames : ndarray of shape (n_frames, n_features)
    segments : list of Segment
        In frames.
    feature_names : sequence of str, default=None

    Attributes
    ----------
    ax_, figure_, lines_ : Matplotlib objects

    Examples
    --------
    >>> import numpy as np
    >>> from skbmm import GMMHMMClassifier
    >>> from skbmm.datasets import load_japanese_vowels
    >>> from skbmm.plot import SegmentDisplay
    >>> X, y = load_japanese_vowels("train")
    >>> joined = np.concatenate([X[0], X[100], X[200]])
    >>> display = SegmentDisplay.from_estimator(GMMHMMClassifier().fit(X, y), joined)
    """

    def __init__(
        self, frames: np.ndarray, segments: Sequence[Segment], feature_names: Any = None
    ) -> None:
        self.frames = frames
        self.segments = segments
        self.feature_names = feature_names

    @classmethod
    def from_estimator(cls, estimator: Any, sequence: Any, *, ax: Any = None) -> Self:
        """Segment one sequence, and plot it.

        Parameters
        ----------
        estimator : HMMSegmenter, classifier or HiddenMarkovModel, or a pipeline
            The segments of a `HiddenMarkovModel` are the runs of its states.
        sequence : one item of X
            Symbols are drawn by their sorted rank.
        ax : Matplotlib axes, default=None

        Returns
        -------
        SegmentDisplay
        """
        before, step = find_step(
            estimator,
            HMMSegmenter | BaseHMMClassifier | HiddenMarkovModel,
            "an HMMSegmenter, a classifier or a HiddenMarkovModel",
        )
        X, result = through(before, sequence), result_of(step)
        fitted = result.fitted if isinstance(step, HMMSegmenter) else result
        data = read_input(X, cls.__name__, fitted.content, form_of(step))
        frames = fitted.encode(data.sequences).frames()
        names = form_of(step).feature_names
        if not isinstance(step, HiddenMarkovModel):
            return cls(frames, step.segment(X)[0], names).plot(ax)
        path = step.predict(data.sequences)[0]
        chances = step.predict_proba(data.sequences)[0]
        edges = np.flatnonzero(np.diff(path, prepend=-1, append=-1)).tolist()
        runs = [
            Segment(int(path[a]), a, b, chances[a:b, path[a]].mean())
            for a, b in pairwise(edges)
        ]
        return cls(frames, runs, names).plot(ax)

    def plot(self, ax: Any = None) -> Self:
        """Draw on `ax`, or on a new figure, and return the display."""
        self.ax_ = ax = axes(ax)
        self.figure_ = ax.figure
        frames = np.ma.masked_invalid(self.frames.astype(float))
        middle, span = (frames.max(axis=0) + frames.min(axis=0)) / 2, frames.ptp(axis=0)
        lines = 0.9 * (frames - middle) / np.ma.where(span > 0, span, 1)
        d = frames.shape[1]
        self.lines_ = ax.plot(lines + np.arange(d), color="black", linewidth=0.6)
        labels = sorted({segment.label for segment in self.segments})
        bars = [
            ax.broken_barh(
                [
                    (s.start - 0.5, s.end - s.start)
                    for s in self.segments
                    if s.label == label
                ],
                (-0.5, d),
                color=f"C{k}",
                alpha=0.4 / (1 + k // 10),  # the colours repeat after ten
                linewidth=0,
            )
            for k, label in enumerate(labels)
        ]
        legend = ax.legend(
            bars,
            [""] * len(bars),  # Matplotlib would hide a label that starts with _
            loc="upper left",
            bbox_to_anchor=(1, 1),
            ncols=1 + len(bars) // _MOST_LEGEND_ROWS,
            frameon=False,
        )
        for text, label in zip(legend.get_texts(), labels, strict=True):
            text.set(text=str(label), **AS_TEXT)
        ax.set(xlabel="frame", xlim=(-0.5, len(frames) - 0.5), ylim=(-0.5, d - 0.5))
        label_features(ax, self.feature_names)
        return self
