"""Recognise tasks that dynamics alone decide, such as telling rhythms apart.

There, every class has informative links at the same lags, and only their weights
differ. The paper's discriminative test would veto them all.
"""

from dataclasses import replace

import numpy as np

from ..._hmm.corpus import Corpus
from ..._hmm.graphs import build_graphs
from ..._hmm.model import Model
from ..._hmm.topology import make_unit
from ..._hmm.workers import Workers
from ..gaussian.start import start_simple
from ..trials import clearly_fewer, count_errors, trial_sample
from .evidence import gather_evidence
from .links import Thresholds, choose_links

USUAL_CONFUSION = 0.03


def needs_shared_links(
    hmm: Model, corpus: Corpus, workers: Workers, max_lag: int
) -> bool:
    """Tell whether the vetoed links let one state a word do the whole job.

    It must clearly beat the same model without them, and be no worse than `hmm`.
    """
    sample = trial_sample(corpus)
    seen, words = np.unique(sample.words, return_inverse=True)
    if len(seen) < 2 or not max_lag:
        return False
    hmm_errors = count_errors(hmm, sample, workers)
    sample = replace(sample, words=words)
    spellings = [[word] for word in range(len(seen))]
    graphs = build_graphs([make_unit("left-right", 1)] * len(seen), spellings, False)
    plain = start_simple(graphs, sample, workers, hmm.states.scaler)
    evidence = gather_evidence(plain, sample, workers, max_lag, 0)

    def errors(confusion: float) -> int:
        links = choose_links(
            evidence,
            graphs,
            n_links=4,
            same_frame=False,
            thresholds=Thresholds(0.0, 0.0, 0.75, confusion),
            rivals="all",
            debias=True,
        )
        states = plain.states.with_links(links.parents, links.lags, ridge=1.0)
        return count_errors(Model(graphs, states), sample, workers, n_passes=1)

    loose = errors(np.inf)
    return loose <= hmm_errors + 1 and clearly_fewer(loose, errors(USUAL_CONFUSION))
