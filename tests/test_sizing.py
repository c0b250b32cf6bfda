"""The sizes that "auto" gives before any trial."""

import numpy as np

from skbmm._hmm.graphs import build_graphs
from skbmm._hmm.topology import make_unit
from skbmm._recipes.settings import Mixtures
from skbmm._recipes.sizing import auto_n_mix


def test_silence_has_at_most_twice_the_gaussians_of_other_states_unless_rich():
    graphs = build_graphs([make_unit("left-right", 2)] * 2, [[0], [1]], True)
    counts = np.array([600.0, 600, 600, 600, 60_000])
    for is_rich, expected in [(False, 4), (True, 12)]:
        mixtures = Mixtures(None, False, None, rich_silence=is_rich)
        assert auto_n_mix(counts, graphs, 13, mixtures).tolist() == [2] * 4 + [expected]
