"""What `DependencySelector` hands to a following `BMMClassifier`."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from ._hmm.gaussian.links import Links
from ._hmm.record import record_array
from ._sequences import Sequences

if TYPE_CHECKING:
    from ._classifiers.gaussian import GMMHMMClassifier


@dataclass(frozen=True, eq=False)
class Selection:
    """Links, the HMM whose states they belong to, and the settings that chose them."""

    bootstrap: "GMMHMMClassifier"
    links: Links
    settings: dict[str, Any]

    @cached_property
    def context_columns(self) -> np.ndarray:
        """The distinct (lag, parent) pairs among the links, sorted."""
        used = self.links.parents >= 0
        pairs = np.column_stack([self.links.lags[used], self.links.parents[used]])
        return np.unique(pairs, axis=0)

    def table(self, units: np.ndarray) -> np.recarray:
        """Return a row per link, naming the units as given."""
        graphs = self.bootstrap._model.graphs
        where = state, feature, _ = np.nonzero(self.links.parents >= 0)
        unit = graphs.state_units[state]
        state = state - (np.cumsum(graphs.unit_sizes) - graphs.unit_sizes)[unit]
        if self.bootstrap.lexicon is None:
            state += graphs.silence  # as models_ and align count them
        return record_array(
            label=units[unit],
            state=state,
            feature=feature,
            parent=self.links.parents[where],
            lag=self.links.lags[where],
            utility=self.links.utility[where],
            information=self.links.information[where],
        )


class LinkedSequences(Sequences):
    """Sequences whose items have the chosen context appended as more columns.

    The columns are made on access, and `frames` stays as it was.
    """

    selection: Selection

    def _item(self, index: int) -> np.ndarray:
        frames = super()._item(index)
        lags, parents = self.selection.context_columns.T
        times = np.arange(len(frames))[:, None] + lags
        inside = (times >= 0) & (times < len(frames))
        means = self.selection.bootstrap._states.scaler.center[parents]
        context = np.where(inside, frames[times * inside, parents], means)
        return np.hstack([frames, context])


def link(sequences: Sequences, selection: Selection) -> LinkedSequences:
    linked = object.__new__(LinkedSequences)
    vars(linked).update(vars(sequences), selection=selection)
    return linked
