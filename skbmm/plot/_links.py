"""A word's links, by feature and lag."""

from typing import Any, Self

import numpy as np

from .._estimators.base import result_of
from .._estimators.buried import BMMClassifier
from .._estimators.selector import DependencySelector
from ._common import AS_TEXT, axes, find_step, label_features


class LinkDisplay:
    """Shows how far back each feature of one word looks, and what it gains there.

    A cell sums the utility of that feature's links at that lag, over the word's
    states. Make one with `from_estimator`.

    Parameters
    ----------
    utility : ndarray of shape (n_features, n_lags)
    lags : ndarray of shape (n_lags,)
    label : class label
    feature_names : sequence of str, default=None

    Attributes
    ----------
    ax_, figure_, image_ : Matplotlib objects

    Examples
    --------
    >>> from skbmm import BMMClassifier
    >>> from skbmm.datasets import make_buried_sequences
    >>> from skbmm.plot import LinkDisplay
    >>> model = BMMClassifier().fit(*make_buried_sequences(random_state=0))
    >>> display = LinkDisplay.from_estimator(model, label=0)
    """

    def __init__(
        self,
        utility: np.ndarray,
        lags: np.ndarray,
        label: Any,
        feature_names: Any = None,
    ) -> None:
        self.utility = utility
        self.lags = lags
        self.label = label
        self.feature_names = feature_names

    @classmethod
    def from_estimator(
        cls, estimator: Any, label: Any = None, *, ax: Any = None
    ) -> Self:
        """Plot the links of one class.

        Parameters
        ----------
        estimator : BMMClassifier, DependencySelector or a pipeline with one
        label : class label, default=None
            With a lexicon, a unit. By default, the first.
        ax : Matplotlib axes, default=None

        Returns
        -------
        LinkDisplay
        """
        _, step = find_step(
            estimator,
            (BMMClassifier, DependencySelector),
            "a BMMClassifier or a DependencySelector",
        )
        units = result_of(getattr(step, "estimator_", step)).units.tolist()
        label = units[0] if label is None else label
        if label not in units:
            raise ValueError(f"label must be one of {units}, got {label!r}.")
        every = step.links_
        lags = np.arange(every.lag.min(initial=-1), every.lag.max(initial=-1) + 1)
        links = every[every.label == label]
        utility = np.zeros((step.n_features_in_, len(lags)))
        np.add.at(utility, (links.feature, links.lag - lags[0]), links.utility)
        names = getattr(step, "feature_names_in_", None)
        return cls(utility, lags, label, names).plot(ax)

    def plot(self, ax: Any = None) -> Self:
        """Draw on `ax`, or on a new figure, and return the display."""
        self.ax_ = ax = axes(ax)
        self.figure_ = ax.figure
        self.image_ = ax.imshow(
            self.utility,
            cmap="Blues",
            vmin=0,
            vmax=self.utility.max() or 1,
            aspect="auto",
            origin="lower",
            interpolation="nearest",
            extent=(
                self.lags[0] - 0.5,
                self.lags[-1] + 0.5,
                -0.5,
                len(self.utility) - 0.5,
            ),
        )
        ax.figure.colorbar(self.image_, ax=ax, label="utility (bits)")
        ax.set_xlabel("lag (frames)")
        ax.locator_params(axis="x", integer=True, min_n_ticks=1)
        label_features(ax, self.feature_names)
        title = "Links" if self.utility.any() else "No links"
        ax.set_title(f"{title} of {self.label}", **AS_TEXT)
        return self
