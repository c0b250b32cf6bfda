# The interface of every vectorised build.
from enum import IntEnum

from numpy import ndarray

LONGEST_BRIDGE: int

class Algorithm(IntEnum):
    FORWARD = 0
    VITERBI = 1
    ANY_PATH = 2

class Purpose(IntEnum):
    EXACT = 0
    TRAINING = 1
    DECIDING = 2

class Gathering(IntEnum):
    NOTHING = 0
    STATISTICS = 1
    SLOPES = 2

class Emitter:
    n_states: int
    n_components: int
    n_statistics: int
    n_slopes: int
    cost_of_frame: float

class Gaussians(Emitter):
    def __init__(
        self,
        center: ndarray,
        inverse_scale: ndarray,
        low: ndarray,
        high: ndarray,
        parents: ndarray,
        lags: ndarray,
        coefficients: ndarray,
        safeguards: ndarray,
        constants: ndarray,
        n_gates: int,
        is_full: bool,
    ) -> None: ...

class Symbols(Emitter):
    def __init__(self, log_emissions: ndarray, n_streams: int) -> None: ...

class Counts(Emitter):
    def __init__(self, rates: ndarray) -> None: ...

class Precomputed(Emitter):
    def __init__(self, n_states: int) -> None: ...

class Graphs:
    n_words: int
    n_nodes: int
    n_states: int
    largest: int
    def __init__(
        self,
        node_offsets: ndarray,
        states: ndarray,
        start: ndarray,
        end: ndarray,
        arc_offsets: ndarray,
        sources: ndarray,
        probabilities: ndarray,
    ) -> None: ...

class Edges:
    leaving: ndarray
    starting: ndarray
    def __init__(
        self, context: ndarray, entering: ndarray, ending: ndarray
    ) -> None: ...

def extremes(values: ndarray, starts: ndarray, lengths: ndarray) -> ndarray: ...
def raw_moments(
    values: ndarray,
    starts: ndarray,
    lengths: ndarray,
    weights: ndarray,
    origin: ndarray,
    factor: ndarray,
) -> ndarray: ...
def count_outside(
    values: ndarray, starts: ndarray, lengths: ndarray, low: ndarray, high: ndarray
) -> ndarray: ...
def score(
    emitter: Emitter,
    graphs: Graphs,
    values: ndarray,
    starts: ndarray,
    lengths: ndarray,
    algorithm: Algorithm,
    purpose: Purpose,
    edges: Edges | None = None,
    words: int | ndarray | None = None,
) -> ndarray: ...
def collect(
    emitter: Emitter,
    graphs: Graphs,
    values: ndarray,
    starts: ndarray,
    lengths: ndarray,
    algorithm: Algorithm,
    words: int | ndarray,
    weights: ndarray,
    paths: ndarray | None = None,
    edges: Edges | None = None,
    gathering: Gathering = ...,
) -> tuple[
    ndarray, tuple[ndarray, ndarray], tuple[int, ndarray], tuple[int, ndarray]
]: ...
def align(
    emitter: Emitter,
    graphs: Graphs,
    values: ndarray,
    starts: ndarray,
    lengths: ndarray,
    word: int,
    purpose: Purpose,
    edges: Edges | None = None,
) -> ndarray: ...
def posteriors(
    emitter: Emitter,
    graphs: Graphs,
    values: ndarray,
    starts: ndarray,
    lengths: ndarray,
    word: int,
    purpose: Purpose,
    out: ndarray,
    edges: Edges | None = None,
) -> None: ...
def trace(
    emitter: Emitter,
    graphs: Graphs,
    values: ndarray,
    starts: ndarray,
    lengths: ndarray,
    algorithm: Algorithm,
    word: int,
    purpose: Purpose,
    edges: Edges,
) -> None: ...
def score_states(
    emitter: Emitter,
    values: ndarray,
    starts: ndarray,
    lengths: ndarray,
    purpose: Purpose,
) -> ndarray: ...
def score_backgrounds(
    emitter: Emitter,
    values: ndarray,
    starts: ndarray,
    lengths: ndarray,
    purpose: Purpose,
) -> ndarray: ...
def sum_table(
    table: ndarray, codes: ndarray, starts: ndarray, lengths: ndarray
) -> ndarray: ...
def round_rows(rows: ndarray) -> tuple[ndarray, ndarray]: ...

class Dense:
    def __init__(self, weights: ndarray, factors: ndarray, biases: ndarray) -> None: ...
    def apply(
        self, x: ndarray, *, standardise: bool = False, activate: bool = False
    ) -> ndarray: ...

def attend(
    rows: ndarray,
    starts: ndarray,
    lengths: ndarray,
    n_heads: int,
    shared: ndarray,
    bonus: float,
) -> ndarray: ...
