"""States whose scores are already known, so that the recursions can reuse them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..immutable import Immutable
from ..kernels import vectorised
from ..packed import Packed


@dataclass(frozen=True, eq=False)
class PrecomputedStates(Immutable):
    """A frame is a row of log-likelihoods, one for each state.

    They score and align under any graphs. There is nothing in them to train.
    """

    n_states: int

    log_jacobian = 0.0
    lag_range = (0, 0)

    @cached_property
    def compiled(self) -> Any:
        return vectorised.Precomputed(self.n_states)

    def arrays(self, packed: Packed) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return packed.arrays(np.float32)
