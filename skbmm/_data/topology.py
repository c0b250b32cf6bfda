"""The parameters that shape a word's graph: its topology and its numbers of states."""

from typing import Any

import numpy as np

from .._hmm.topology import TOPOLOGIES, check_moves
from .parameters import check_number, is_option, is_per_key, per_key
from .vocabulary import Vocabulary

MAX_STATES = 10_000


def read_topology(topology: Any) -> str | np.ndarray | None:
    """Return a topology's name or matrix of allowed moves, or None for "auto"."""
    if is_option(topology, "auto"):
        return None
    if is_option(topology, *TOPOLOGIES):
        return topology
    moves = np.asarray(topology)
    square = moves.ndim == 2 and 0 < len(moves) == moves.shape[1]
    if not (square and moves.dtype.kind in "biuf" and (moves >= 0).all()):
        raise ValueError(
            f"topology must be one of {['auto', *TOPOLOGIES]}, or a square matrix that "
            "is positive where a move is allowed and zero elsewhere, got "
            f"{topology!r}."
        )
    check_moves(moves > 0)
    return moves > 0


def read_n_states(
    n_states: Any, vocabulary: Vocabulary, topology: str | np.ndarray | None
) -> tuple[int | None, ...]:
    """Return the states of each unit, with None for "auto"."""
    keys = vocabulary.units.tolist()
    if is_per_key(n_states):
        kind = "unit" if vocabulary.is_shared else "class"
        sizes = per_key("n_states", n_states, keys, kind)
    else:
        sizes = [n_states] * len(keys)
    for size in sizes:
        check_number("n_states", size, 1, MAX_STATES, integer=True, also=["auto"])
    if not isinstance(topology, np.ndarray):
        return tuple(None if size == "auto" else int(size) for size in sizes)
    if any(size not in ("auto", len(topology)) for size in sizes):
        raise ValueError(
            f"topology is a matrix for {len(topology)} states, but n_states is "
            f"{n_states!r}."
        )
    return (len(topology),) * len(keys)
