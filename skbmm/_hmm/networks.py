"""What a decoder searches: copies of the words' graphs, between junctions."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .graphs import WordGraphs

BACKGROUND = -1  # as a word, and as a state


@dataclass(frozen=True, eq=False)
class Network:
    """A path starts at junction 0, and takes a link into a graph, which leaves to its
    target junction. Only nodes take frames. All weights are logarithms.
    """

    words: np.ndarray  # (graphs,)
    targets: np.ndarray  # (graphs,)
    node_offsets: np.ndarray  # (graphs + 1,)
    link_offsets: np.ndarray  # (graphs + 1,)
    link_sources: np.ndarray  # (links,), junctions
    links: np.ndarray  # (links,)
    finals: np.ndarray  # (junctions,), of ending there
    states: np.ndarray  # (nodes,)
    starts: np.ndarray  # (nodes,)
    exits: np.ndarray  # (nodes,)
    arc_offsets: np.ndarray  # (nodes + 1,)
    arc_sources: np.ndarray  # (arcs,)
    arcs: np.ndarray  # (arcs,)
    is_cut: bool  # whether a path may also start and end in the middle of a graph


class Piece(NamedTuple):
    """A word without its silence. Its arcs are sorted by the node that they enter."""

    states: np.ndarray
    starts: np.ndarray
    exits: np.ndarray
    degrees: np.ndarray
    sources: np.ndarray
    arcs: np.ndarray


class Place(NamedTuple):
    """Where a copy of a word lies in a network."""

    word: int
    sources: Sequence[int] | np.ndarray
    links: Sequence[float] | np.ndarray
    target: int


_BACKGROUND_PIECE = Piece(  # one node, which costs nothing to enter, stay in or leave
    states=np.array([BACKGROUND]),
    starts=np.zeros(1),
    exits=np.zeros(1),
    degrees=np.array([1]),
    sources=np.array([0]),
    arcs=np.zeros(1),
)


def pieces_of(
    graphs: WordGraphs, leaving: np.ndarray, biases: np.ndarray
) -> list[Piece]:
    """Give the words ways out, by each state's chance of `leaving` its word.

    Every frame in a word also earns the word's bias.
    """
    pieces, is_last = [], graphs.is_last
    for word, bias in enumerate(biases):
        start, _, sources, targets, chances = graphs.arrays(word)
        states, own = graphs.states[graphs.nodes(word)], graphs.own_nodes(word)
        if graphs.silence:
            is_inner = np.minimum(sources, targets) >= own.start
            is_inner &= np.maximum(sources, targets) < own.stop
            sources, targets = sources[is_inner] - 1, targets[is_inner] - 1
            chances = chances[is_inner]
        exits = (leaving[states] * is_last[graphs.nodes(word)])[own]
        totals = np.bincount(sources, chances, len(exits))
        with np.errstate(divide="ignore"):
            pieces.append(
                Piece(
                    states[own],
                    np.log(start[own] / start[own].sum()) + bias,
                    np.log(exits),
                    np.bincount(targets, minlength=len(exits)),
                    sources,
                    np.log(chances * (1 - exits[sources]) / totals[sources]) + bias,
                )
            )
    return pieces


def words_in_background(
    pieces: list[Piece], entries: np.ndarray, slots: Sequence[np.ndarray] | None
) -> Network:
    """One word of each slot in turn, or without slots any words in any order."""
    n_slots = len(slots or ())
    places = [Place(BACKGROUND, [k], [0.0], k) for k in range(n_slots + 1)]
    for k, words in enumerate(slots or [np.arange(len(pieces))]):
        places += [Place(w, [k], [entries[w]], min(k + 1, n_slots)) for w in words]
    return _joined(pieces, places, np.r_[np.full(n_slots, -np.inf), 0.0])


def word_chain(pieces: list[Piece], entries: np.ndarray) -> Network:
    """Words without gaps. `entries` has a row for the start and after each word."""
    sources = np.arange(len(entries))
    places = [Place(word, sources, row, word + 1) for word, row in enumerate(entries.T)]
    return _joined(pieces, places, np.zeros(len(entries)), is_cut=True)


def _joined(
    pieces: list[Piece], places: list[Place], finals: np.ndarray, is_cut: bool = False
) -> Network:
    chosen = [_BACKGROUND_PIECE if p.word < 0 else pieces[p.word] for p in places]
    node_offsets = np.cumsum([0, *(len(piece.states) for piece in chosen)])
    whole = Piece(*map(np.concatenate, zip(*chosen, strict=True)))
    firsts = node_offsets[:-1].repeat([len(piece.arcs) for piece in chosen])
    return Network(
        words=np.array([place.word for place in places]),
        targets=np.array([place.target for place in places]),
        node_offsets=node_offsets,
        link_offsets=np.cumsum([0, *(len(place.links) for place in places)]),
        link_sources=np.concatenate([place.sources for place in places]),
        links=np.concatenate([place.links for place in places]),
        finals=finals,
        states=whole.states,
        starts=whole.starts,
        exits=whole.exits,
        arc_offsets=np.r_[0, whole.degrees.cumsum()],
        arc_sources=firsts + whole.sources,
        arcs=whole.arcs,
        is_cut=is_cut,
    )
