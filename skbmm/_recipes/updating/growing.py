"""Rebuild a model's graphs for a larger vocabulary, keeping what they have learned."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ..._data.vocabulary import Vocabulary
from ..._hmm.graphs import WordGraphs, build_graphs, choice_units
from ..._hmm.topology import TOPOLOGIES, make_unit
from ..fitted import FittedModel
from ..settings import Choices
from ..sizing import STATES_PER_LENGTH, make_graphs, unit_lengths
from ..task import Task


class Grown(NamedTuple):
    """New graphs, and where their parts were in the old ones, or -1."""

    graphs: WordGraphs
    old_words: np.ndarray
    old_states: np.ndarray


def old_vocabulary(fitted: FittedModel) -> Vocabulary:
    """Read the words' spellings back from their graphs."""
    graphs = fitted.model.graphs
    units = graphs.state_units
    is_first = np.diff(units, prepend=-1) > 0
    is_first &= units < len(graphs.unit_sizes)
    words = [graphs.states[graphs.nodes(word)] for word in range(graphs.n_words)]
    spellings = [units[states[is_first[states]]].tolist() for states in words]
    is_plain = spellings == [[k] for k in range(len(words))]
    is_plain = is_plain and fitted.units.tolist() == fitted.classes.tolist()
    return Vocabulary(fitted.classes, fitted.units, spellings, not is_plain)


def grow(fitted: FittedModel, task: Task) -> Grown:
    """Give the task's vocabulary graphs. A new unit's choices are all alike."""
    old, known = fitted.model.graphs, old_vocabulary(fitted)
    old_units = places(task.vocabulary.units, known.units)
    typical = np.exp(fitted.calibration.log_lengths[0].mean())
    typical /= np.mean([*map(len, known.spellings)])
    growth = (unit_lengths(task) / typical) ** STATES_PER_LENGTH
    sizes = np.rint(np.median(old.unit_sizes) * growth).clip(1).astype(int)
    n_states = tuple(
        given if unit < 0 else int(old.unit_sizes[unit])
        for given, unit in zip(task.layout.n_states, old_units, strict=True)
    )
    topology = _topology_of(old, known.spellings, task.layout.topology)
    task = replace(task, layout=replace(task.layout, n_states=n_states))
    graphs = make_graphs(task, Choices(topology, old.silence), sizes)

    def owners(sizes: np.ndarray) -> np.ndarray:
        units = [make_unit(topology, size) for size in sizes]
        return choice_units(units, old.silence)

    old_units = np.r_[old_units, len(known.units)]  # silence comes last
    choices = _old_places(owners(graphs.unit_sizes), owners(old.unit_sizes), old_units)
    return Grown(
        replace(
            graphs, choices=np.where(choices < 0, graphs.choices, old.choices[choices])
        ),
        places(task.vocabulary.classes, known.classes),
        _old_places(graphs.state_units, old.state_units, old_units),
    )


def places(labels: np.ndarray, among: np.ndarray) -> np.ndarray:
    """Return where each label is among the others, or -1."""
    index = {label: k for k, label in enumerate(among.tolist())}
    return np.array([index.get(label, -1) for label in labels.tolist()])


def _old_places(
    owners: np.ndarray, old_owners: np.ndarray, old_units: np.ndarray
) -> np.ndarray:
    """Find the items of a pool in the old pool, or give -1 for those of a new unit.

    Each pool is sorted by its `owners`: the items' units, or -1 for an item of none.
    """
    ranks = np.arange(len(owners)) - np.searchsorted(owners, owners)
    was = np.where(owners < 0, -1, old_units[owners])
    is_new = (owners >= 0) & (was < 0)
    return np.where(is_new, -1, np.searchsorted(old_owners, was) + ranks)


def _topology_of(
    graphs: WordGraphs,
    spellings: Sequence[Sequence[int]],
    given: str | np.ndarray | None,
) -> str | np.ndarray:
    """Return the topology that `fit` was given or chose, as the one that fits."""
    candidates: list[Any] = [*TOPOLOGIES] if given is None else [given, *TOPOLOGIES]
    for topology in candidates:
        if isinstance(topology, str) or (graphs.unit_sizes == len(topology)).all():
            units = [make_unit(topology, size) for size in graphs.unit_sizes]
            rebuilt = build_graphs(units, spellings, graphs.silence)
            if np.array_equal(rebuilt.sources, graphs.sources):
                return topology
    raise ValueError("topology has changed since fit. Set it back, or fit anew.")
