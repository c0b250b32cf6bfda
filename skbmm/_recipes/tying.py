"""The recipe for codeword tying: align the data, then grow a tree for each stream."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._data.alphabet import Alphabet
from .._hmm.corpus import Corpus
from .._hmm.model import Model
from .._hmm.packed import offsets_of
from .._hmm.training import gather
from .._hmm.tying_tree import TyingTree, grow_tree
from .._hmm.workers import Workers
from .caching import Cache
from .discrete import fit_discrete
from .fitted import FittedModel
from .settings import Procedure
from .task import Task


@dataclass(frozen=True, eq=False)
class Tying:
    """Each stream's tree and table, and the model that takes their codewords."""

    alphabet: Alphabet
    trees: list[TyingTree]
    mappings: list[np.ndarray]  # the tied codeword of each symbol
    tied: FittedModel
    parameters: dict[str, Any]  # of the classifier that `tied` belongs to


def tie_codewords(
    task: Task,
    alpha: float | None,
    procedure: Procedure,
    workers: Workers,
    *,
    symmetric: bool,
    held_out: bool,
    tau: float,
    parameters: dict[str, Any],
    cache: Cache,
) -> Tying:
    assert task.alphabet is not None
    untied, counts = cache(_count, (task, alpha, procedure), workers)
    streams = np.split(counts, np.cumsum(task.alphabet.sizes)[:-1], axis=1)
    grown = [grow_tree(stream, symmetric, held_out, tau) for stream in streams]
    trees, mappings = map(list, zip(*grown, strict=True))
    return Tying(task.alphabet, trees, mappings, _tied(untied, mappings), parameters)


def _count(
    task: Task, alpha: float | None, procedure: Procedure, workers: Workers
) -> tuple[FittedModel, np.ndarray]:
    """Do all the work that the tree's settings do not change."""
    untied = fit_discrete(task, alpha, 0, procedure, workers)
    return untied, _count_halves(untied.model, task.corpus, workers)


def _count_halves(model: Model, corpus: Corpus, workers: Workers) -> np.ndarray:
    """Return Viterbi counts of shape (2 halves, codewords, states).

    The corpus's order depends only on its contents and has merged its repeats, so
    alternate sequences make a fair and stable split.
    """
    halves = (corpus.take(slice(first, None, 2)) for first in (0, 1))
    counts = np.array(
        [gather(model, half, workers, "viterbi").states[:, 0].T for half in halves]
    )
    # What one example alone shows cannot be checked, so it is taken on trust.
    lopsided = ~counts.any(axis=1).all(axis=0)
    counts[:, :, lopsided] = counts[:, :, lopsided].mean(axis=0)
    return counts


def _tied(untied: FittedModel, mappings: list[np.ndarray]) -> FittedModel:
    """Return the model in which a codeword is as likely as all its members."""
    sizes = np.array([mapping.max() + 1 for mapping in mappings])
    columns = np.concatenate(
        [m + k for m, k in zip(mappings, offsets_of(sizes), strict=True)]
    )
    states = untied.model.states
    probabilities, alpha = np.zeros((2, len(states.probabilities), sizes.sum()))
    np.add.at(probabilities.T, columns, states.probabilities.T)
    np.add.at(alpha.T, columns, states.alpha.T)
    states = replace(states, probabilities=probabilities, sizes=sizes, alpha=alpha)
    return replace(
        untied,
        model=Model(untied.model.graphs, states),
        alphabet=Alphabet([np.arange(size) for size in sizes]),
    )
