"""A model is word graphs over a pool of states, of any emission family."""

from dataclasses import dataclass
from typing import Any, Generic, Protocol, Self, TypeVar

import numpy as np

from .graphs import WordGraphs
from .immutable import Immutable
from .kernels import chains, vectorised
from .packed import Packed

ALGORITHMS = {
    "forward": vectorised.Algorithm.FORWARD,
    "viterbi": vectorised.Algorithm.VITERBI,
    "any-path": vectorised.Algorithm.ANY_PATH,
}

_CYCLES_PER_JOB = 1e6  # a few times what it takes to wake a thread
_CYCLES_PER_STEP = 2.0  # of a node's recursion, a frame

Purpose = vectorised.Purpose
# What every recursion takes first: the states, the graphs, and the sequences' arrays.
Arguments = tuple[Any, Any, np.ndarray, np.ndarray, np.ndarray]


class ScoringStates(Protocol):
    """All that scoring and alignment need of an emission family."""

    @property
    def compiled(self) -> Any:
        """The kernel that scores frames and gathers statistics."""

    @property
    def log_jacobian(self) -> float:
        """What takes a frame's log-density from the kernel's units to the user's."""

    @property
    def lag_range(self) -> tuple[int, int]:
        """How many frames before and after a frame its score depends on."""

    def arrays(self, packed: Packed) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the sequences as the kernel reads them."""


class States(ScoringStates, Protocol):
    """An emission family that can also be trained and sampled."""

    def count_wild(self, packed: Packed) -> np.ndarray:
        """Count the values unlike any in training, as (sequences, features)."""

    def log_jacobians(self, packed: Packed) -> np.ndarray:
        """Sum `log_jacobian` over each sequence, less the share of missing values."""

    def broadest(self) -> Self:
        """Return one state that knows nothing but the range of the frames."""

    def updated(self, statistics: np.ndarray) -> Self:
        """Return the states that best explain the statistics."""

    def log_prior(self) -> float:
        """Return the penalty that `updated` maximises along with the likelihood."""

    def n_parameters(self) -> int: ...

    def sample(
        self, states: np.ndarray, lengths: np.ndarray, random: np.random.RandomState
    ) -> np.ndarray:
        """Draw a frame for each of `states`, the joined paths of some sequences."""


Family = TypeVar("Family", bound=ScoringStates, covariant=True)
Trainable = TypeVar("Trainable", bound=States)


@dataclass(frozen=True, eq=False)
class Model(Immutable, Generic[Family]):
    graphs: WordGraphs
    states: Family

    def kernel_arguments(self, packed: Packed) -> Arguments:
        return self.states.compiled, self.graphs.compiled, *self.states.arrays(packed)

    @property
    def frames_worth_a_job(self) -> int:
        """How many frames, each under one word, take long enough to hand out."""
        cost = self.states.compiled.cost_of_frame + _CYCLES_PER_STEP
        return int(_CYCLES_PER_JOB / (cost * self.graphs.largest))

    def check(self) -> None:
        """Raise unless the parts fit together. Compiling them checks each."""
        if self.states.compiled.n_states != self.graphs.n_states:
            raise ValueError("the graphs and the states do not match")
        if self.graphs.compiled.n_states > self.graphs.n_states:
            raise ValueError("a node has no state")

    def log_prior(self: "Model[States]") -> float:
        return self.graphs.log_prior() + self.states.log_prior()

    def n_parameters(self: "Model[States]") -> int:
        return self.graphs.n_parameters() + self.states.n_parameters()

    def sample(
        self: "Model[States]",
        word: int,
        lengths: np.ndarray,
        random: np.random.RandomState,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Draw the joined frames and nodes of one word's sequences of these lengths."""
        uniforms = random.random_sample(lengths.sum())
        nodes = chains.draw_paths(*self.graphs.matrices(word), lengths, uniforms)
        states = self.graphs.states[self.graphs.nodes(word)][nodes]
        return self.states.sample(states, lengths, random), nodes
