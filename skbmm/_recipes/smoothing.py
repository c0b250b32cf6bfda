"""What to add to the counts of symbols, so that a rare word is not a poor model.

A state leans on its word, and a word on all words. An even count for every symbol would
instead tell against whichever word has the fewest examples.
"""

import numpy as np

from .._hmm.packed import offsets_of

STRENGTHS = 2.0 ** np.arange(-2, 18, 0.5)  # tried, in symbols
_LEAST_COUNT = 0.5  # of every symbol among all words, so that none is impossible


def pseudo_counts(
    counts: np.ndarray, units: np.ndarray, sizes: np.ndarray
) -> np.ndarray:
    """Return what to add to `counts`, (states, symbols), for states of these units."""
    firsts = np.flatnonzero(np.diff(units, prepend=-1))
    added = np.empty_like(counts)
    for start, size in zip(offsets_of(sizes), sizes, strict=True):
        of_states = counts[:, start : start + size]
        of_units = np.add.reduceat(of_states, firsts)
        overall = np.broadcast_to(of_units.sum(axis=0) + _LEAST_COUNT, of_units.shape)
        prior = _leaning(of_units, overall, np.arange(len(of_units)))
        # A word's repeats of a symbol say ever less of the other words. This is how
        # many of them count in a hierarchical Dirichlet process.
        common = (prior * np.log1p(of_units / prior)).sum(axis=0) + _LEAST_COUNT
        prior = prior.sum(axis=1, keepdims=True) * common / common.sum()
        on_unit = _leaning(of_states, (of_units + prior)[units], units)
        is_alone = np.bincount(units)[units, None] == 1  # then the state is the word
        added[:, start : start + size] = np.where(is_alone, prior[units], on_unit)
    return added


def _leaning(counts: np.ndarray, parents: np.ndarray, pools: np.ndarray) -> np.ndarray:
    """Scale each row of `parents` to the strength that predicts its `counts` best.

    A parent includes its row's counts. So each symbol is left out of its row in turn,
    and predicted with the parent less that whole row. A pool of rows shares a strength.
    """
    rows, _ = seen = np.nonzero(counts)
    found, rest = counts[seen], (parents - counts).clip(1e-12)
    one = np.minimum(found, 1)
    expected = rest[seen] / rest.sum(axis=1)[rows]
    others = counts.sum(axis=1)[rows] - one
    fits = [
        np.bincount(
            pools[rows],
            found * np.log((found - one + s * expected) / (others + s)),
            pools.max() + 1,
        )
        for s in STRENGTHS
    ]
    strengths = STRENGTHS[np.argmax(fits, axis=0)[pools]]
    return parents * (strengths / parents.sum(axis=1))[:, None]
