"""The paper's context classes: clusters that the previous frame may be in."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..._hmm.corpus import Corpus
from ..._hmm.emissions.gaussian.states import GaussianStates
from ..._hmm.graphs import build_graphs
from ..._hmm.topology import make_unit
from ..._hmm.training import refined
from ..._hmm.workers import Workers
from ..gaussian.mixtures import grow_mixtures
from ..gaussian.start import start_gaussian
from ..settings import Mixtures

_FRAMES_A_WORD = 1 << 14  # plenty for a few diagonal Gaussians
_CLUSTERING_PASSES = 10
_LEAST_VARIANCE = 0.1  # of the feature's, so that no cluster is a single point


def with_context_classes(
    states: GaussianStates, n_classes: int, corpus: Corpus, workers: Workers
) -> GaussianStates:
    """Cluster the frames, and copy every component for each class of previous frame."""
    sample = corpus.thinned(_FRAMES_A_WORD)
    sample = replace(sample, words=np.zeros_like(sample.words))
    graphs = build_graphs([make_unit("left-right", 1)], [[0]], silence=False)
    clusters = Mixtures(n_classes, full=False, floor=_LEAST_VARIANCE)
    gate, counts = start_gaussian(
        graphs, sample, workers, states.scaler, clusters, ordered=True
    )
    gate = grow_mixtures(gate, counts, sample, workers, clusters, "forward")
    gate = refined(gate, sample, workers, _CLUSTERING_PASSES)
    copies: dict[str, Any] = {
        name: np.repeat(getattr(states, name), n_classes, axis=2)
        for name in ("weights", "intercepts", "link_weights", "covariances")
    }
    return replace(states, gate=gate.states, **copies)
