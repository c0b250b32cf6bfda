"""The moves that a unit allows among its states."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import breadth_first_order, connected_components

TOPOLOGIES = ("left-right", "bakis", "ergodic")


class Unit(NamedTuple):
    """A piece of a word, or a whole one: its moves, and its ways in and out."""

    n_states: int
    sources: np.ndarray
    targets: np.ndarray
    entries: np.ndarray
    exits: np.ndarray


def make_unit(topology: str | np.ndarray, n_states: int) -> Unit:
    """Build a unit from a topology's name, or from a matrix of allowed moves."""
    states = np.arange(n_states)
    if not isinstance(topology, str):
        sources, targets = np.nonzero(topology)
    elif topology == "ergodic":
        sources, targets = np.divmod(np.arange(n_states**2), n_states)
        return Unit(n_states, sources, targets, states, states)
    else:
        reach = 2 if topology == "bakis" else 1
        sources, steps = np.nonzero(states[:, None] + np.arange(reach + 1) < n_states)
        targets = sources + steps
    return Unit(n_states, sources, targets, states[:1], states[-1:])


def check_moves(moves: np.ndarray) -> None:
    """Refuse a matrix of allowed moves that some sequence could not follow."""
    graph = csr_array(moves)
    reached = breadth_first_order(graph, 0, return_predecessors=False)
    if len(moves) - 1 not in reached:
        raise ValueError(
            "topology has no way through: it must allow a path from the first state "
            "to the last."
        )
    n_groups, _ = connected_components(graph[reached][:, reached], connection="strong")
    if n_groups == len(reached) and not moves[reached, reached].any():
        raise ValueError(
            "topology has no loop, so long sequences have no way through. Allow a "
            "state to follow itself."
        )
