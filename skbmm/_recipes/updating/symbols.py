"""Add new counts to tables of symbols, whose alphabet and n-grams may grow."""

from dataclasses import replace

import numpy as np

from ..._data.alphabet import Alphabet
from ..._hmm.corpus import Corpus
from ..._hmm.emissions.context import ContextStates
from ..._hmm.emissions.discrete import DiscreteStates
from ..._hmm.model import Model
from ..._hmm.training import Paths, gather
from ..._hmm.workers import Workers
from ..backing_off import with_contexts
from ..fitted import FittedModel
from ..smoothing import pseudo_counts
from .growing import Grown

_UNSEEN_COUNT = 0.1  # of a new symbol, in a state that never emitted it


class SymbolLearner:
    """Holds the states to start from, each of which counts as so many `past` frames."""

    def __init__(
        self,
        fitted: FittedModel,
        grown: Grown,
        past: np.ndarray,
        alphabet: Alphabet,
        alpha: float | None,
    ) -> None:
        assert fitted.alphabet is not None
        self._old, self._alpha = fitted.model.states, alpha
        self.sources = grown.old_states
        self._codes = alphabet.codes_of(fitted.alphabet)
        counts = np.full((len(past), alphabet.unknown), _UNSEEN_COUNT)
        chances = self._old.probabilities[self.sources]
        counts[:, self._codes] = chances * (past[:, None] + 1)
        self.states = DiscreteStates(counts, alphabet.sizes, counts)
        self.states = self.updated(np.zeros_like(counts)[:, None])

    @property
    def scaler(self) -> None:
        return None

    def started(
        self, model: Model, corpus: Corpus, paths: Paths, workers: Workers
    ) -> DiscreteStates:
        graphs, states, is_new = model.graphs, self.states, self.sources[:, None] < 0
        statistics = gather(model, corpus, workers, paths=paths).states
        statistics *= is_new[:, None]
        added = self._alpha or pseudo_counts(
            np.where(is_new, statistics[:, 0], states.alpha),
            graphs.state_units,
            states.sizes,
        )
        self.states = replace(states, alpha=np.where(is_new, added, states.alpha))
        return self.updated(statistics)

    def updated(self, statistics: np.ndarray) -> DiscreteStates:
        return self.states.updated(statistics)

    def finished(self, model: Model, corpus: Corpus, workers: Workers) -> Model:
        old = self._old
        if not isinstance(old, ContextStates):
            return model
        spelled = old.ngrams.spelled(self._codes, int(model.states.sizes.sum()))
        counts = old.counts[self.sources] * (self.sources[:, None] >= 0)
        order = old.ngrams.order
        return with_contexts(
            model, corpus, order, "forward", workers, (spelled, counts)
        )
