"""The estimators' parameters, checked and grouped for the recipes. None is "auto"."""

from dataclasses import dataclass, replace

import numpy as np

# In nats a frame: the least gain for which EM goes on by default, and in any trial.
GAUSSIAN_TOL, DISCRETE_TOL = 0.02, 1e-3


@dataclass(frozen=True, eq=False)
class Layout:
    """The shape of the words' graphs."""

    n_states: tuple[int | None, ...]  # for each unit
    topology: str | np.ndarray | None  # a name, or a matrix of allowed moves
    silence: bool | None

    @property
    def plain_choices(self) -> "Choices":
        topology = "left-right" if self.topology is None else self.topology
        return Choices(topology, bool(self.silence))


@dataclass(frozen=True, eq=False)
class Choices:
    """What "auto" stands for. These plain defaults hold until the data object."""

    topology: str | np.ndarray = "left-right"
    silence: bool = False
    detail: float = 1.0  # times the usual states; 0 is one, and infinity one a frame
    pooling: str = "all"  # toward whose variances: "all", the "word" or the "state"
    trust_all: bool = False  # whether to model even the wild values
    # Each feature links to its own past, and not as the paper's tests would have it.
    autoregressive: bool = False
    order: int = 0  # the earlier symbols that an emission depends on

    @property
    def is_ergodic(self) -> bool:
        return isinstance(self.topology, str) and self.topology == "ergodic"


@dataclass(frozen=True)
class Mixtures:
    """The shape of each state's Gaussians."""

    n_mix: int | None
    full: bool  # covariances, or only their diagonals
    floor: float | None  # the least variance, as a share of the feature's
    is_shared: bool = False  # a full one by a unit's states, a diagonal one by features
    # Whether silence gets all the Gaussians that its frames earn. That helps to find
    # words, and not to tell them apart.
    rich_silence: bool = False


@dataclass(frozen=True)
class Procedure:
    """How a model is trained and scored, whatever its shape."""

    algorithm: str
    training: str
    criterion: str
    max_iter: int
    tol: float
    # Whether to stop EM sooner with links, where its last creeping gains are dear.
    is_hasty: bool = False

    def no_finer_than(self, tol: float) -> "Procedure":
        return replace(self, tol=max(self.tol, tol))

    @property
    def e_step(self) -> str:
        """The recursion that shares the frames among the states in training."""
        return "viterbi" if self.training == "viterbi" else "forward"


@dataclass(frozen=True)
class LinkRules:
    """Which links may be chosen. `DependencySelector` describes each."""

    n_links: int
    max_lag: int
    context: str
    tau_u: float
    tau_q: float
    tau_g: float
    tau_c: float | None
    confusable: str
    debias: bool


@dataclass(frozen=True)
class Regression:
    """How a state's means follow their links."""

    ridge: float  # in frames
    n_context_classes: int
