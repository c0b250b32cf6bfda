"""The tree that ties codewords."""

from typing import Any, Self

import numpy as np

from .._data.parameters import check_number
from .._estimators.base import result_of
from .._estimators.tyer import CodewordTyer
from ._common import AS_TEXT, axes, find_step

_MOST_LABELS = 40
_SYMBOLS_A_LABEL = 5


class TyingTreeDisplay:
    """Shows the splits that survived pruning, each at the height of its impurity.

    A leaf is a tied codeword, and its dot grows with its number of symbols. Make
    one with `from_estimator`.

    Parameters
    ----------
    tree : `CodewordTyer.tree_`
    members : list of ndarray
        The symbols of each leaf.

    Attributes
    ----------
    ax_, figure_ : Matplotlib objects

    Examples
    --------
    >>> from skbmm import CodewordTyer
    >>> from skbmm.plot import TyingTreeDisplay
    >>> tyer = CodewordTyer(1).fit(["abab", "baba", "cdcd", "dcdc"], [0, 0, 1, 1])
    >>> display = TyingTreeDisplay.from_estimator(tyer)
    """

    def __init__(self, tree: Any, members: list[np.ndarray]) -> None:
        self.tree = tree
        self.members = members

    @classmethod
    def from_estimator(cls, estimator: Any, *, stream: int = 0, ax: Any = None) -> Self:
        """Plot the tree of one stream.

        Parameters
        ----------
        estimator : CodewordTyer, or a pipeline with one
        stream : int, default=0
        ax : Matplotlib axes, default=None

        Returns
        -------
        TyingTreeDisplay
        """
        _, tyer = find_step(estimator, CodewordTyer, "a CodewordTyer")
        check_number("stream", stream, 0, tyer.n_features_in_ - 1, integer=True)
        tying = result_of(tyer)
        symbols, mapping = tying.alphabet.streams[stream], tying.mappings[stream]
        members = [symbols[mapping == leaf] for leaf in range(mapping.max() + 1)]
        return cls(tying.trees[stream], members).plot(ax)

    def plot(self, ax: Any = None) -> Self:
        """Draw on `ax`, or on a new figure, and return the display."""
        self.ax_ = ax = axes(ax)
        self.figure_ = ax.figure
        children, sizes, heights = self.tree
        is_leaf = children[:, 0] < 0
        places = np.cumsum(is_leaf) - 1.0
        splits = np.flatnonzero(~is_leaf)
        for node in splits[::-1]:
            places[node] = places[children[node]].mean()
        left, right = children[splits].T
        style = {"color": "0.4", "linewidth": 0.8}
        ax.hlines(heights[splits], places[left], places[right], **style)
        for side in (left, right):
            ax.vlines(places[side], heights[side], heights[splits], **style)
        ax.scatter(
            places[is_leaf],
            heights[is_leaf],
            80 * sizes[is_leaf] / sizes[is_leaf].max(),
            zorder=3,
        )
        if len(self.members) <= _MOST_LABELS:
            labels = [
                " ".join(map(str, symbols[:_SYMBOLS_A_LABEL]))
                + (" …" if len(symbols) > _SYMBOLS_A_LABEL else "")
                for symbols in self.members
            ]
            ax.set_xticks(
                places[is_leaf], labels, rotation=90, fontsize="small", **AS_TEXT
            )
        ax.set(xlabel="tied codeword", ylabel="impurity (bits)")
        ax.set_title(f"{sizes[0]} symbols tied into {len(self.members)}")
        return self
