"""What `DependencySelector` hands to a following `BMMClassifier`."""

import numpy as np

from .._data.sequences import Sequences
from .._recipes.buried.bmm import Selection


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
        means = self.selection.bootstrap.model.states.scaler.center[parents]
        context = np.where(inside, frames[times * inside, parents], means)
        return np.hstack([frames, context])


def link(sequences: Sequences, selection: Selection) -> LinkedSequences:
    linked = object.__new__(LinkedSequences)
    vars(linked).update(vars(sequences), selection=selection)
    return linked
