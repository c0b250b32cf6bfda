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
from ..first_paths import equal_stretches
from ..gaussian.mixtures import grow_mixtures
from ..gaussian.start import along_paths
from ..settings import Mixtures
from ..survey import Survey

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
    paths = equal_stretches(graphs, sample)
    scale = Survey(states.scaler, steps=np.empty(0), roughness=0.0, has_wild=False)
    gate, counts = along_paths(graphs, sample, paths, scale, clusters, "all", workers)
    gate = grow_mixtures(
        gate, counts, sample, workers, scale, clusters, "all", "forward"
    )
    gate = refined(gate, sample, workers, _CLUSTERING_PASSES)
    copies: dict[str, Any] = {
        name: np.repeat(getattr(states, name), n_classes, axis=2)
        for name in ("weights", "intercepts", "link_weights", "covariances")
    }
    assert states.unlinked is not None
    unlinked = np.repeat(states.unlinked, n_classes, axis=3)
    return replace(states, gate=gate.states, unlinked=unlinked, **copies)
