"""Several guesses at the states, so that the user needs no restarts.

Regimes may differ frame by frame, or only on average over a while. So each view of the
frames is clustered as it is, and smoothed over a few spans. Nothing is random.
"""

from collections.abc import Iterator

import numpy as np
from scipy import ndimage
from scipy.cluster.hierarchy import fcluster, ward
from scipy.cluster.vq import vq

from ..._hmm.corpus import Corpus
from ..._hmm.packed import spread_evenly
from ..._hmm.training import Paths
from .families import Family

_SPANS = 1, 7, 31  # frames
# Points clustered, at a cost that is their square.
_POINTS_PER_STATE, _LEAST_POINTS, _MOST_POINTS = 40, 600, 3000


class Guesses:
    """The trees of clusters of a corpus, which serve any number of states."""

    def __init__(self, corpus: Corpus, family: Family, most_states: int) -> None:
        self._edges = np.cumsum(
            [chunk.packed.lengths.sum() for _, chunk in corpus.chunks]
        )
        size = np.clip(_POINTS_PER_STATE * most_states, _LEAST_POINTS, _MOST_POINTS)
        self._picks, self._trees = spread_evenly(self._edges[-1], size), []
        for view in family.describe(corpus.packed.frames()):
            for span in _SPANS:
                if span <= corpus.packed.lengths.max() and len(self._picks) > 1:
                    # Rounded, so that the features' units break no tie.
                    points = ndimage.uniform_filter1d(view, span, axis=0).round(4)
                    self._trees.append((points, ward(points[self._picks])))

    def paths(self, n_states: int) -> Iterator[Paths]:
        if n_states == 1 or not self._trees:
            yield self._cut(np.zeros(self._edges[-1], dtype=np.intc))
            return
        for points, tree in self._trees:
            labels, sample = fcluster(tree, n_states, "maxclust"), points[self._picks]
            centres = [sample[labels == k].mean(axis=0) for k in np.unique(labels)]
            yield self._cut(vq(points, np.array(centres), check_finite=False)[0])

    def _cut(self, path: np.ndarray) -> Paths:
        return np.split(path, self._edges[:-1])
