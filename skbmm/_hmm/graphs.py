"""Words as small graphs whose nodes point into one pool of states.

A word is a chain of units, with optional silence on either side. Each start and
arc probability is a product of two entries in one pool of choices, such as "leave
this state's unit" and "enter the next unit here". Units therefore carry their
transitions into every word that uses them.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from .immutable import Immutable
from .kernels import chains, vectorised
from .packed import offsets_of
from .topology import Unit, make_unit

# Keeps every allowed move possible, in frames.
PSEUDO_COUNT = 0.01

_MOST_STOPPING_CHANCES = 1 << 22  # tabulated; longer sequences take the last

# Factors that are not choices. They index past the end of the pool.
_NEVER, _ALWAYS = -2, -1
_ENTER_SILENCE, _SKIP_SILENCE = 0, 1


@dataclass(frozen=True, eq=False)
class WordGraphs(Immutable):
    """The graphs of all words. Arcs are sorted by the node that they enter."""

    node_offsets: np.ndarray  # (words + 1,)
    states: np.ndarray  # (nodes,)
    start_factors: np.ndarray  # (nodes, 2)
    end: np.ndarray  # (nodes,), 1 where a path may stop
    arc_offsets: np.ndarray  # (nodes + 1,)
    sources: np.ndarray  # (arcs,), counted from the word's first node
    arc_factors: np.ndarray  # (arcs, 2)
    choices: np.ndarray  # probabilities, which sum to 1 within each group
    groups: np.ndarray
    unit_sizes: np.ndarray  # the pool of states holds the units in turn
    silence: bool  # if so, the pool's last state is silence
    # (states,), the chance a frame of leaving a word that ends in the state. Only a
    # search for several words needs it. Models of release 0.1.0 have none.
    leaving: np.ndarray | None = None

    @property
    def n_words(self) -> int:
        return len(self.node_offsets) - 1

    @property
    def n_states(self) -> int:
        return int(self.unit_sizes.sum()) + self.silence

    @cached_property
    def largest(self) -> int:
        """The most nodes in a word."""
        return int(np.diff(self.node_offsets).max())

    @cached_property
    def is_ergodic(self) -> bool:
        """Whether paths may end in several of a word's own states."""
        return bool(self.end.sum() > self.n_words * (1 + self.silence))

    @property
    def state_units(self) -> np.ndarray:
        """Each state's unit. Silence, if there is one, is a unit after the others."""
        ends = np.cumsum(self.unit_sizes)
        return np.searchsorted(ends, np.arange(self.n_states), side="right")

    @cached_property
    def compiled(self) -> Any:
        return vectorised.Graphs(
            self.node_offsets,
            self.states,
            self._products(self.start_factors),
            self.end,
            self.arc_offsets,
            self.sources,
            self._products(self.arc_factors),
        )

    def _products(self, factors: np.ndarray) -> np.ndarray:
        return self._factors[factors].prod(axis=1)

    @cached_property
    def _factors(self) -> np.ndarray:
        return np.append(self.choices, [0.0, 1.0])

    def nodes(self, word: int) -> slice:
        return slice(self.node_offsets[word], self.node_offsets[word + 1])

    def own_nodes(self, word: int) -> slice:
        """Return which of a word's nodes are not silence."""
        size = self.node_offsets[word + 1] - self.node_offsets[word]
        return slice(int(self.silence), size - self.silence)

    @property
    def _is_silent(self) -> np.ndarray:
        return self.silence & (self.states == self.n_states - 1)

    @property
    def is_last(self) -> np.ndarray:
        """Whether each node may be its word's last, silence aside."""
        return (self.end > 0) & ~self._is_silent

    @property
    def _arc_ends(self) -> tuple[np.ndarray, np.ndarray]:
        """Each arc's source and target, among all nodes."""
        targets = np.arange(len(self.states)).repeat(np.diff(self.arc_offsets))
        firsts = self.node_offsets[:-1].repeat(np.diff(self.node_offsets))
        return firsts[targets] + self.sources, targets

    def arcs(self, word: int) -> slice:
        nodes = self.nodes(word)
        return slice(self.arc_offsets[nodes.start], self.arc_offsets[nodes.stop])

    def arrays(
        self, word: int
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """Return a word's start and end, and its arcs' sources, targets and chances."""
        nodes, arcs = self.nodes(word), self.arcs(word)
        degrees = np.diff(self.arc_offsets[nodes.start : nodes.stop + 1])
        return (
            self._products(self.start_factors[nodes]),
            self.end[nodes].astype(float),
            self.sources[arcs].astype(np.int64),
            np.repeat(np.arange(len(degrees)), degrees),
            self._products(self.arc_factors[arcs]),
        )

    def copies(self, word: int, count: int) -> Any:
        """Return compiled graphs of so many words, all like this one."""
        start, end, sources, targets, probabilities = self.arrays(word)
        degrees = np.tile(np.bincount(targets, minlength=len(start)), count)
        return vectorised.Graphs(
            len(start) * np.arange(count + 1),
            np.tile(self.states[self.nodes(word)], count),
            np.tile(start, count),
            np.tile(end, count),
            np.r_[0, degrees.cumsum()],
            np.tile(sources, count),
            np.tile(probabilities, count),
        )

    def matrices(self, word: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return a word's start, transition (from, to) and end probabilities."""
        start, end, sources, targets, probabilities = self.arrays(word)
        transitions = np.zeros((len(start), len(start)))
        transitions[sources, targets] = probabilities
        return start, transitions, end

    def log_length_chances(self, lengths: np.ndarray) -> np.ndarray:
        """Return log P(a word can end after so many frames), as (lengths, words).

        A word's likelihood includes it. Without it, what is left is the density of
        the frames given their number.
        """
        most = max(_MOST_STOPPING_CHANCES // self.n_words, 1)
        needed = min(int(lengths.max()), most)
        reach, table = vars(self).get("_stopping", (0, None))
        if reach < needed:  # by doubling, for a stream
            reach = min(max(needed, 2 * reach), most)
            table = self._stopping_table(reach)
            vars(self)["_stopping"] = reach, table
        return table[np.minimum(lengths, len(table)) - 1]

    def _stopping_table(self, max_frames: int) -> np.ndarray:
        columns = [
            chains.stopping_chances(*self.arrays(word), max_frames)
            for word in range(self.n_words)
        ]
        table = np.empty((max(map(len, columns)), self.n_words))
        for word, column in enumerate(columns):
            table[: len(column), word], table[len(column) :, word] = column, column[-1]
        return np.log(table, out=table)

    def updated(
        self, start_counts: np.ndarray, arc_counts: np.ndarray, blend: float = 0.0
    ) -> "WordGraphs":
        """Re-estimate the choices, spreading a share `blend` of each evenly."""
        counts = np.full(len(self.choices) + 2, PSEUDO_COUNT)
        np.add.at(counts, self.start_factors.ravel(), np.repeat(start_counts, 2))
        np.add.at(counts, self.arc_factors.ravel(), np.repeat(arc_counts, 2))
        choices = _normalise(counts[:-2], self.groups)
        left, frames = self.leaving_counts(start_counts, arc_counts)
        return replace(
            self,
            choices=_normalise(choices + blend, self.groups),
            leaving=left / frames,
        )

    def leaving_counts(
        self, start_counts: np.ndarray, arc_counts: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return how often a word ended in each state, and how often it could have."""
        (sources, targets), n_nodes = self._arc_ends, len(self.states)
        frames = start_counts + np.bincount(targets, arc_counts, n_nodes)
        onward = np.bincount(sources, arc_counts * ~self._is_silent[targets], n_nodes)
        left, stayed = (
            PSEUDO_COUNT + np.bincount(self.states, n * self.is_last, self.n_states)
            for n in (np.maximum(frames - onward, 0), onward)
        )
        return left, left + stayed

    def expected_counts(
        self, examples: np.ndarray, frames: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the start and arc counts that would have given these choices.

        Each word has so many `examples`, and each node so many `frames`.
        """
        sizes, (sources, _) = np.diff(self.node_offsets), self._arc_ends
        return (
            np.repeat(examples, sizes) * self._products(self.start_factors),
            frames[sources] * self._products(self.arc_factors),
        )

    def log_prior(self) -> float:
        return PSEUDO_COUNT * float(np.log(self.choices).sum())

    def n_parameters(self) -> int:
        used = np.union1d(self.start_factors, self.arc_factors)
        used = used[used >= 0]
        return len(used) - len(np.unique(self.groups[used]))


def _normalise(counts: np.ndarray, groups: np.ndarray) -> np.ndarray:
    return counts / np.bincount(groups, counts)[groups]


class _PlacedUnit(NamedTuple):
    """A unit, with where its states and its choices start in their pools."""

    unit: Unit
    first_state: int
    moves: np.ndarray
    stay: np.ndarray  # per state
    leave: np.ndarray  # per exit
    enter: np.ndarray  # per entry


def build_graphs(
    units: Sequence[Unit], spellings: Sequence[Sequence[int]], silence: bool
) -> WordGraphs:
    """Spell each word in `units`, with all choices equally likely."""
    placed, groups = _place([*units, make_unit("left-right", 1)] if silence else units)
    words = [
        _chain([placed[unit] for unit in spelling], placed[-1] if silence else None)
        for spelling in spellings
    ]
    states, start_factors, end, degrees, sources, arc_factors = (
        np.concatenate(part) for part in zip(*words, strict=True)
    )
    return WordGraphs(
        node_offsets=np.cumsum([0] + [len(word[0]) for word in words]),
        states=states,
        start_factors=start_factors,
        end=end,
        arc_offsets=np.append(0, np.cumsum(degrees)),
        sources=sources,
        arc_factors=arc_factors,
        choices=_normalise(np.ones(len(groups)), groups),
        groups=groups,
        unit_sizes=np.array([unit.n_states for unit in units]),
        silence=silence,
    )


def graph_of(start: np.ndarray, transitions: np.ndarray, end: np.ndarray) -> WordGraphs:
    """Return the one word with these `matrices`. Their zeros stay so in training."""
    moves, entries = np.nonzero(transitions), np.flatnonzero(start)
    unit = Unit(len(start), moves[0], moves[1], entries, np.flatnonzero(end))
    graphs = build_graphs([unit], [[0]], silence=False)
    (placed,), _ = _place([unit])
    choices = graphs.choices.copy()
    choices[placed.moves], choices[placed.enter] = transitions[moves], start[entries]
    return replace(graphs, choices=choices)


def choice_units(units: Sequence[Unit], silence: bool) -> np.ndarray:
    """Return the unit that each choice of `build_graphs` belongs to, or -1."""
    placed, groups = _place([*units, make_unit("left-right", 1)] if silence else units)
    ends = [_SKIP_SILENCE, *(piece.enter[-1] for piece in placed)]
    return np.searchsorted(ends, np.arange(len(groups))) - 1


def _place(units: Sequence[Unit]) -> tuple[list[_PlacedUnit], np.ndarray]:
    """Give each unit its states and choices, and return every choice's group."""
    placed = []
    groups = [np.zeros(2, dtype=np.intp)]  # to enter silence, or to skip it
    first_state, n_choices, n_groups = 0, 2, 1
    for unit in units:
        at_exit = unit.n_states + np.arange(len(unit.exits))
        at_entry = np.full(len(unit.entries), at_exit[-1] + 1)
        parts = [unit.sources, at_exit, at_exit, at_entry]
        indices = []
        for part in parts:
            groups.append(n_groups + part)
            indices.append(n_choices + np.arange(len(part)))
            n_choices += len(part)
        moves, stay_at_exit, leave, enter = indices
        stay = np.full(unit.n_states, _ALWAYS)
        stay[unit.exits] = stay_at_exit
        placed.append(_PlacedUnit(unit, first_state, moves, stay, leave, enter))
        first_state += unit.n_states
        n_groups += at_entry[0] + 1
    return placed, np.concatenate(groups)


def _chain(
    spelling: list[_PlacedUnit], silence: _PlacedUnit | None
) -> tuple[np.ndarray, ...]:
    """Return a word's states, start factors, ends, in-degrees, sources and factors."""
    chain = [silence, *spelling, silence] if silence else spelling
    sizes = np.array([piece.unit.n_states for piece in chain])
    firsts = offsets_of(sizes)
    arcs = []  # rows of source, target and two factors
    for k, (piece, first) in enumerate(zip(chain, firsts, strict=True)):
        unit, is_last = piece.unit, k == len(chain) - 1
        stay = (
            np.full_like(piece.moves, _ALWAYS) if is_last else piece.stay[unit.sources]
        )
        arcs.append([first + unit.sources, first + unit.targets, piece.moves, stay])
        if not is_last:
            following = chain[k + 1]
            out, into = np.indices((len(unit.exits), len(following.enter)))
            out, into = out.ravel(), into.ravel()
            arcs.append(
                [
                    first + unit.exits[out],
                    firsts[k + 1] + following.unit.entries[into],
                    piece.leave[out],
                    following.enter[into],
                ]
            )
    table = np.concatenate(arcs, axis=1)
    table = table[:, np.lexsort(table[:2])]

    start_factors = np.full((sizes.sum(), 2), _NEVER)
    end = np.zeros(sizes.sum())
    head, tail = (1, -2) if silence else (0, -1)
    entries = firsts[head] + chain[head].unit.entries
    start_factors[entries, 0] = chain[head].enter
    start_factors[entries, 1] = _SKIP_SILENCE if silence else _ALWAYS
    end[firsts[tail] + chain[tail].unit.exits] = 1.0
    if silence:
        start_factors[0], end[-1] = (_ENTER_SILENCE, _ALWAYS), 1.0
    states = np.concatenate(
        [piece.first_state + np.arange(piece.unit.n_states) for piece in chain]
    )
    degrees = np.bincount(table[1], minlength=len(states))
    return states, start_factors, end, degrees, table[0], table[2:].T
