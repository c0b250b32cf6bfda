"""Estimate emissions that depend on earlier symbols, leaning on shorter contexts.

This is interpolated Kneser-Ney smoothing with a prior, for counts that are fractions.
For context h with n(h) symbols after it, of which c(h, x) are x:

    P(x | h) = (c(h, x) - cut(h, x) + (s + sum of cuts) * P(x | h')) / (n(h) + s)
"""

from dataclasses import replace

import numpy as np

from .._data.parameters import check_size
from .._hmm.corpus import Corpus
from .._hmm.emissions.context import ContextStates, without_evidence
from .._hmm.emissions.discrete import DiscreteStates
from .._hmm.emissions.ngrams import find_ngrams
from .._hmm.model import Model
from .._hmm.packed import Packed, join, ranks_within
from .._hmm.training import gather
from .._hmm.workers import Workers
from .smoothing import STRENGTHS

_DISCOUNT = 0.85  # of an n-gram's first occurrence, handed to the shorter context
_LEAST_SEEN = 1e-3  # of an occurrence; smaller counts are not worth leaving out


def with_contexts(
    model: Model[DiscreteStates],
    corpus: Corpus,
    order: int,
    e_step: str,
    workers: Workers,
    earlier: tuple[Packed, np.ndarray] | None = None,
) -> Model[ContextStates]:
    """Count n-grams along the model's alignment, and smooth them level by level.

    `earlier` holds more n-grams, as `NGrams.spelled` gives them, and their counts.
    """
    packed = corpus.packed if earlier is None else join([corpus.packed, earlier[0]])
    ngrams = find_ngrams(packed, model.states.sizes, order)
    check_size(
        8 * model.graphs.n_states * len(ngrams.keys),
        "The tables of n-grams",
        "Lower order or n_states, or use fewer distinct symbols.",
    )
    states = without_evidence(model.states, ngrams)
    statistics = gather(Model(model.graphs, states), corpus, workers, e_step)
    counts = statistics.states[:, 0, : len(ngrams.keys)]
    if earlier is not None:
        lengths = earlier[0].lengths
        found, _ = ngrams.find(earlier[0].frames(), ranks_within(lengths))
        counts[:, found[lengths.cumsum() - 1].max(axis=1)] += earlier[1]
    states = replace(states, counts=counts.astype(np.float32))
    # Only the longest were counted. Repeats of one say ever less of the shorter ones.
    for _, grams in reversed(ngrams.levels):
        own = counts[:, grams]
        passed = np.minimum(own, 1) + np.log(np.maximum(own, 1))
        np.add.at(counts.T, ngrams.shorter[grams], passed.T)

    table, backoffs = np.hstack([states.probabilities, states.longer]), states.backoffs
    for contexts, grams in ngrams.levels:
        owners = ngrams.contexts[grams] - contexts.start
        table[:, grams], backoffs[:, contexts] = _smooth(
            counts[:, grams], owners, table[:, ngrams.shorter[grams]]
        )
    longer = table[:, ngrams.n_symbols :]
    return Model(model.graphs, replace(states, longer=longer, backoffs=backoffs))


def _smooth(
    counts: np.ndarray, owners: np.ndarray, shorter: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return one level's probabilities, and the back-off weights of its contexts.

    `counts` and the `shorter` n-grams' probabilities have shape (states, n-grams), and
    `owners` gives each n-gram's context. s is what best predicts each symbol left out.
    """
    firsts, cuts = np.flatnonzero(np.diff(owners, prepend=-1)), _cut(counts)
    totals, freed = (np.add.reduceat(a, firsts, axis=1) for a in (counts, cuts))

    seen = np.nonzero(counts > _LEAST_SEEN)
    found, expected = counts[seen], shorter[seen]
    of_context = seen[0], owners[seen[1]]
    rest = np.maximum(found - 1, 0)
    others = totals[of_context] - found + rest
    freed_without = (freed[of_context] - cuts[seen] + _cut(rest)).clip(0)
    kept = rest - _cut(rest) + freed_without * expected
    fits = [
        (found * np.log((kept + s * expected) / (others + s))).sum() for s in STRENGTHS
    ]
    strength = STRENGTHS[np.argmax(fits)]

    backoffs = np.minimum((strength + freed) / (totals + strength), 1.0)
    own = (counts - cuts) / (totals + strength)[:, owners]
    return own + backoffs[:, owners] * shorter, backoffs


def _cut(counts: np.ndarray) -> np.ndarray:
    return _DISCOUNT * np.minimum(counts, 1)
