"""Which channels and parts of a signal decided an ensemble's prediction."""

from typing import Any, Self

import numpy as np

from .._data.reading import read_input
from .._estimators.base import form_of
from .._estimators.ensemble import HMMEnsembleClassifier
from ._common import AS_TEXT, axes, find_step, label_features, through

_TRACE_HEIGHT = 0.85  # of a channel's row


class EvidenceDisplay:
    """Shows each channel of a signal, over the evidence in each of its parts.

    Red speaks for the class and blue against it. Each channel is drawn to fill its row.
    Make one with `from_estimator`.

    Parameters
    ----------
    frames : ndarray of shape (n_frames, n_features)
    evidence : ndarray of shape (n_parts, n_features)
        As from :meth:`~skbmm.HMMEnsembleClassifier.explain`.
    label : class label
    feature_names : sequence of str, default=None

    Attributes
    ----------
    ax_, figure_, image_ : Matplotlib objects

    Examples
    --------
    >>> from skbmm import HMMEnsembleClassifier
    >>> from skbmm.datasets import make_buried_sequences
    >>> from skbmm.plot import EvidenceDisplay
    >>> X, y = make_buried_sequences(random_state=0)
    >>> model = HMMEnsembleClassifier().fit(X, y)
    >>> display = EvidenceDisplay.from_estimator(model, X[0])
    """

    def __init__(
        self,
        frames: np.ndarray,
        evidence: np.ndarray,
        label: Any,
        feature_names: Any = None,
    ) -> None:
        self.frames = frames
        self.evidence = evidence
        self.label = label
        self.feature_names = feature_names

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        sequence: Any,
        label: Any = None,
        *,
        n_parts: int = 8,
        ax: Any = None,
    ) -> Self:
        """Explain one sequence, and plot it.

        Parameters
        ----------
        estimator : HMMEnsembleClassifier, or a pipeline that ends in one
        sequence : one item of X
        label : class label, default=None
            The class to explain it by. By default, the predicted one.
        n_parts : int, default=8
        ax : Matplotlib axes, default=None

        Returns
        -------
        EvidenceDisplay
        """
        before, ensemble = find_step(
            estimator, HMMEnsembleClassifier, "an HMMEnsembleClassifier"
        )
        X = through(before, sequence)
        label = ensemble.predict(X)[0] if label is None else label
        evidence = ensemble.explain(X, [label], n_parts=n_parts)[0]
        frames = read_input(X, cls.__name__, "numbers", form_of(ensemble)).sequences[0]
        names = getattr(ensemble, "feature_names_in_", None)
        return cls(frames, evidence, label, names).plot(ax)

    def plot(self, ax: Any = None) -> Self:
        """Draw on `ax`, or on a new figure, and return the display."""
        self.ax_ = ax = axes(ax)
        self.figure_ = ax.figure
        (n_frames, d), most = self.frames.shape, np.abs(self.evidence).max() or 1
        self.image_ = ax.imshow(
            self.evidence.T,
            cmap="RdBu_r",
            vmin=-1.3 * most,  # the darkest colours would hide the trace
            vmax=1.3 * most,
            aspect="auto",
            origin="lower",
            interpolation="nearest",
            extent=(-0.5, n_frames - 0.5, -0.5, d - 0.5),
        )
        ax.figure.colorbar(self.image_, ax=ax, label="log-odds lost if missing")
        frames = np.ma.masked_invalid(self.frames.astype(float))
        low, span = frames.min(axis=0), np.ma.ptp(frames, axis=0).filled(0)
        heights = (frames - low - span / 2) / np.where(span > 0, span, 1)
        ax.plot(np.arange(d) + _TRACE_HEIGHT * heights, color="black", linewidth=0.8)
        ax.set_xlabel("frame")
        label_features(ax, self.feature_names)
        ax.set_title(f"Evidence for {self.label}", **AS_TEXT)
        return self
