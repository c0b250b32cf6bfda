"""Work on one long sequence as many stretches, which fill the vector lanes.

A stretch needs the forward scores of the frame before it, and the occupancy of its last
frame. A chain soon forgets where it came from, so a short run across each cut gives a
very good guess at both. Every stretch then runs at once, and tells its neighbours what
they should have been given. Where that differs, the stretches run again, if need be one
after another. So the result is exact whether or not the chain forgets.

Ordered states never forget. If they are few, each stretch is run from each of them
instead, which gives the matrix that takes the scores at one cut to the next.

The values at the cuts are also checkpoints: only some stretches' lattice is ever held.
"""

import math
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
from scipy.special import softmax

from .kernels import vectorised
from .model import ALGORITHMS, Arguments, Model, Purpose
from .packed import Packed

_LEAST_FRAMES = 1 << 13  # below which the guesses cost more than the lanes gain
_LARGEST_LATTICE = 1 << 22  # frames times nodes, that are held at once without cuts
_LANES = 16
# A stretch's frames, and frames times nodes: as many as keep its lattice in the cache.
_LONGEST, _SCORES_PER_STRETCH = 2048, 1 << 15
_MOST_SCORES_PER_STRETCH = 1 << 17  # where the chain is slow to forget
_SCORES_PER_CALL = 1 << 19  # since a call runs again if any of its stretches must
_LEAST_REACH, _REACHES_PER_STRETCH = 16, 8  # the frames that a guess takes
# Differences within these count as none: of forward scores, and of occupancies.
_SCORE_TOLERANCE, _OCCUPANCY_TOLERANCE = 1e-4, 1e-5
_IMPOSSIBLE, _LOG_ZERO = -1e280, -1e300
_STEPS_PER_LONE_STEP = 13  # of a node in full lanes, for the cost of one in a lone lane
_SERIAL_RUNS = 3  # that settle the cuts of ordered states without their matrices
_LEAST_LONE_FRAMES = 1 << 15  # from which on a sequence has its job to itself

# Runs a kernel, given the rows of its results per frame, its arguments and their edges.
Run = Callable[[slice, Arguments, Any], Any]


def are_long(model: Model, lengths: np.ndarray, *, scoring: bool = False) -> np.ndarray:
    """Tell which sequences to cut, for speed or to bound their lattice."""
    longest, n_nodes = lengths.max(), model.graphs.largest
    if longest >= _LEAST_FRAMES and model.graphs.is_ergodic:
        return lengths >= _LEAST_FRAMES
    if longest >= _LEAST_LONE_FRAMES and n_nodes <= _STEPS_PER_LONE_STEP:
        return lengths >= _LEAST_LONE_FRAMES
    return lengths > (np.inf if scoring else max(_LARGEST_LATTICE // n_nodes, _LONGEST))


def run_kernel(
    model: Model,
    packed: Packed,
    word: int,
    algorithm: str,
    purpose: Purpose,
    kernel: Run,
) -> None:
    """Call a kernel with results per frame on all frames, and on some perhaps twice."""
    is_long = are_long(model, packed.lengths)
    if not is_long.any():  # the usual case, in which microseconds count
        kernel(slice(None), model.kernel_arguments(packed), None)
        return
    offsets = np.r_[0, packed.lengths.cumsum()]
    bounds = np.flatnonzero(np.r_[True, is_long[1:] | is_long[:-1], True])
    for first, stop in pairwise(bounds):
        part, start = packed.take(slice(first, stop)), offsets[first]
        if is_long[first]:
            Stretches(model, part, word, algorithm, purpose).run(kernel, start)
        else:
            kernel(slice(start, offsets[stop]), model.kernel_arguments(part), None)


class Stretches:
    """One sequence under one word, and what is known at its cuts."""

    def __init__(
        self, model: Model, packed: Packed, word: int, algorithm: str, purpose: Purpose
    ) -> None:
        arguments = model.kernel_arguments(packed)
        self._fixed, (self._first,), (self._length,) = arguments[:3], *arguments[3:]
        self._word, self._purpose = word, purpose
        self._algorithm = ALGORITHMS[algorithm]
        n = len(model.graphs.states[model.graphs.nodes(word)])
        # With many nodes, the square root balances a lattice against the checkpoints.
        size = min(_LONGEST, _SCORES_PER_STRETCH // n)
        size = max(size, math.isqrt(self._length) // 4, 64)
        most = max(min(_MOST_SCORES_PER_STRETCH // n, 4 * _LONGEST), size)
        forgets = model.graphs.is_ergodic
        reach = self._memory(n, most // _REACHES_PER_STRETCH) if forgets else 1
        self._is_chained = not forgets and n <= _SERIAL_RUNS * _STEPS_PER_LONE_STEP
        size = most if self._is_chained else max(size, _REACHES_PER_STRETCH * reach)
        count = -(-self._length // (_LANES * size)) * _LANES
        self._cuts = np.arange(count + 1) * self._length // count
        self._reach = min(reach, self._cuts[1])
        self._per_call = _LANES * max(_SCORES_PER_CALL // (_LANES * size * n), 1)
        # Row k is for cut k. Stretch k lies between cuts k and k + 1.
        self._scores = np.full((count + 1, n), np.nan)
        self._occupancy = np.full((count + 1, n), np.nan, dtype=np.float32)
        self._leaving = np.empty((count, n))
        self._starting = np.empty((count, n), dtype=np.float32)
        self._all = np.arange(count)
        if self._is_chained:
            self._end = model.graphs.end[model.graphs.nodes(word)]
            self._paths = self._chain_scores(model.graphs.copies(word, n), n)
        else:
            self._scores[1:-1] = self._guess(self._cuts[1:-1], self._reach, n)

    def _chain_scores(self, copies: Any, n: int) -> np.ndarray:
        """Fill in the scores at the cuts, from each stretch's matrix.

        A copy of the word is entered at each node, and all share their states' scores.
        Return the scores of the paths from node to node, shaped (stretches, n, n).
        """
        entering = np.tile(
            np.where(np.eye(n), 0, _LOG_ZERO).ravel(), (len(self._all), 1)
        )
        entering[0] = np.nan
        arguments, edges = self._arguments(
            self._cuts[:-1], self._cuts[1:], entering, np.nan
        )
        arguments = arguments[0], copies, *arguments[2:]
        vectorised.score(*arguments, self._algorithm, self._purpose, edges)
        add = np.maximum if self._algorithm == ALGORITHMS["viterbi"] else np.logaddexp
        paths = np.maximum(edges.leaving, _LOG_ZERO).reshape(-1, n, n)
        scores = np.r_[0, np.full(n - 1, _LOG_ZERO)]  # the first's rows are all alike
        for k, own in enumerate(paths):
            own += scores[:, None]
            self._leaving[k] = scores = add.reduce(own)
            self._scores[k + 1] = scores = np.maximum(scores - scores.max(), _LOG_ZERO)
        return paths

    def _chain_occupancy(self) -> None:
        def shares(scores: np.ndarray) -> np.ndarray:
            """Share each column's occupancy among its rows."""
            if self._algorithm == ALGORITHMS["viterbi"]:
                rows = np.arange(len(self._end))[:, None]
                return rows == scores.argmax(axis=-2, keepdims=True)
            return softmax(scores, axis=-2)

        last = np.where(self._end > 0, self._scores[-1], _LOG_ZERO)
        occupancy = shares(last[:, None])[:, 0] * 1.0
        for k, own in zip(self._all[:0:-1], shares(self._paths)[:0:-1], strict=True):
            self._occupancy[k] = occupancy = own @ occupancy

    def _guess(self, cuts: np.ndarray, reach: int, n_nodes: int) -> np.ndarray:
        """Return the scores at the cuts, from all nodes alike so many frames before."""
        anything = np.zeros((len(cuts), n_nodes))
        arguments, edges = self._arguments(cuts - reach, cuts, anything, np.nan)
        self._score(arguments, edges)
        return _normalised(edges.leaving)

    def _memory(self, n_nodes: int, most: int) -> int:
        """Return how many frames the chain takes to forget, by trial at some places."""
        places = np.arange(1, _LANES + 1) * self._length // _LANES
        most, reach = min(most, places[0]), _LEAST_REACH
        while reach < most:
            guesses = [self._guess(places, k, n_nodes) for k in (reach // 2, reach)]
            # If half the reach does here, all of it should do at the worst cut.
            if abs(guesses[0] - guesses[1]).max() < _SCORE_TOLERANCE:
                break
            reach *= 2
        return min(reach, most)

    def log_likelihood(self) -> float:
        if not self._is_chained:
            self._forward(self._all)
            self._settle_scores()
        return self._total()

    def run(self, kernel: Run, offset: int = 0) -> tuple[float, list[Any]]:
        """Return the log-likelihood, and the last result for each run of frames."""
        inner, results = self._cuts[1:-1], {}
        if self._is_chained:
            self._chain_occupancy()
        else:
            arguments, edges = self._arguments(
                inner, inner + self._reach, self._scores[1:-1], np.nan
            )
            self._trace(arguments, edges)
            self._occupancy[1:-1] = edges.starting

        def run_calls(rows: np.ndarray) -> None:
            for call in np.unique(rows // self._per_call).tolist():
                own = self._all[call * self._per_call :][: self._per_call]
                frames = slice(*offset + self._cuts[[own[0], own[-1] + 1]])
                results[call] = self._on(own, partial(kernel, frames))

        run_calls(self._all)
        changed = self._settle_scores()
        changed = np.union1d(changed, self._settle_occupancy(changed))
        run_calls(changed)
        return self._total(), list(results.values())

    def _total(self) -> float:
        """Each stretch but the last adds what was taken off the next one's scores."""
        last = self._on(self._all[-1:], self._score)
        return float(self._leaving[:-1].max(axis=1).sum() + last[0, 0])

    def _settle_scores(self) -> np.ndarray:
        """Put right the stretches that were entered wrongly, and return them."""
        changed = np.zeros(len(self._all), dtype=bool)
        is_wrong = np.r_[False, self._scores_differ(self._all[1:])]
        is_first_try = True
        while len(rows := np.flatnonzero(is_wrong)):
            if not is_first_try:  # it does not forget here, so each waits its turn
                rows = rows[~is_wrong[rows - 1]]
            self._scores[rows] = _normalised(self._leaving[rows - 1])
            self._forward(rows)
            changed[rows], is_wrong[rows], is_first_try = True, False, False
            rows = rows[rows + 1 < len(is_wrong)] + 1
            is_wrong[rows] = self._scores_differ(rows)
        return np.flatnonzero(changed)

    def _scores_differ(self, rows: np.ndarray) -> np.ndarray:
        given, due = self._scores[rows], _normalised(self._leaving[rows - 1])
        given, due = np.maximum(given, _IMPOSSIBLE), np.maximum(due, _IMPOSSIBLE)
        return (abs(given - due) > _SCORE_TOLERANCE * (1 + 0.01 * abs(due))).any(axis=1)

    def _settle_occupancy(self, stale: np.ndarray) -> np.ndarray:
        """Do the same backwards. The `stale` stretches have new scores."""
        changed = np.zeros(len(self._all), dtype=bool)
        is_wrong = np.r_[self._occupancy_differs(self._all[:-1]), False, False]
        is_wrong[stale], is_first_try = True, True
        while len(rows := np.flatnonzero(is_wrong)):
            if not is_first_try:
                rows = rows[~is_wrong[rows + 1]]
            inner = rows[rows + 1 < len(changed)]
            self._occupancy[inner + 1] = self._starting[inner + 1]
            self._on(rows, self._trace)
            changed[rows], is_wrong[rows], is_first_try = True, False, False
            rows = rows[rows > 0] - 1
            is_wrong[rows] |= self._occupancy_differs(rows)
        return np.flatnonzero(changed)

    def _occupancy_differs(self, rows: np.ndarray) -> np.ndarray:
        gaps = abs(self._occupancy[rows + 1] - self._starting[rows + 1])
        return (gaps > _OCCUPANCY_TOLERANCE).any(axis=1)

    def _forward(self, rows: np.ndarray) -> None:
        self._on(rows, self._score)

    def _on(self, rows: np.ndarray, kernel: Callable[[Arguments, Any], Any]) -> Any:
        """Run a kernel on these stretches, and note what they tell their neighbours."""
        cuts = self._cuts[rows], self._cuts[rows + 1]
        arguments, edges = self._arguments(
            *cuts, self._scores[rows], self._occupancy[rows + 1]
        )
        result = kernel(arguments, edges)
        self._leaving[rows], self._starting[rows] = edges.leaving, edges.starting
        return result

    def _arguments(
        self, starts: np.ndarray, ends: np.ndarray, entering: np.ndarray, ending: Any
    ) -> tuple[Arguments, Any]:
        context = np.column_stack([starts, self._length - ends])
        edges = vectorised.Edges(
            context, entering, np.broadcast_to(ending, entering.shape)
        )
        return (*self._fixed, self._first + starts, ends - starts), edges

    def _score(self, arguments: Arguments, edges: Any) -> np.ndarray:
        return vectorised.score(
            *arguments, self._algorithm, self._purpose, edges, self._word
        )

    def _trace(self, arguments: Arguments, edges: Any) -> None:
        vectorised.trace(*arguments, self._algorithm, self._word, self._purpose, edges)


def _normalised(scores: np.ndarray) -> np.ndarray:
    return scores - scores.max(axis=1, keepdims=True)
