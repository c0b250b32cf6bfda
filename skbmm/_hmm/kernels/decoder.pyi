from typing import Any

from numpy import ndarray

_Settled = list[tuple[int, int, int, int, int]]

class Decoder:
    n_frames: int
    score: float
    capacity: int
    def __init__(self, network: Any, beam: float, patience: int) -> None: ...
    def advance(self, scores: ndarray, background: ndarray) -> _Settled: ...
    def finish(self) -> _Settled: ...
