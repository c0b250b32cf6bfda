"""What a `HiddenMarkovModel` knows."""

from dataclasses import dataclass

import numpy as np

from ..._data.alphabet import Alphabet
from ..._data.values import Content
from ..._hmm import scoring
from ..._hmm.emissions.poisson import PoissonStates
from ..._hmm.model import Model, Purpose
from ..._hmm.packed import Packed
from ..._hmm.workers import Workers
from ..encoding import Encoding
from ..stages import History
from .families import PSEUDO_COUNT

_IMPOSSIBLE = -1e35  # the kernels' least score of a frame is finite, and under this


@dataclass(frozen=True, eq=False)
class SingleModel(Encoding):
    """A model of one word, whose nodes are its states."""

    model: Model
    history: History
    usual_length: int  # in frames
    alphabet: Alphabet | None = None

    @property
    def family(self) -> str:
        if self.alphabet is not None:
            return "categorical"
        return "poisson" if isinstance(self.model.states, PoissonStates) else "gaussian"

    @property
    def n_features(self) -> int:
        states = self.model.states
        if self.family == "gaussian":
            return len(states.scaler.center)
        return len(states.usual if self.alphabet is None else states.sizes)

    @property
    def content(self) -> Content:
        return content_of(self.family)

    def log_likelihoods(
        self, packed: Packed, algorithm: str, workers: Workers, *, exact: bool
    ) -> np.ndarray:
        """Return each sequence's log-density. Wild values count only if `exact`."""
        purpose = Purpose.EXACT if exact else Purpose.TRAINING
        scores = scoring.log_likelihoods(
            self.model, packed, algorithm, purpose, workers
        )
        return corrected(scores[:, 0], self.corrections(packed, exact=exact))

    def corrections(self, packed: Packed, *, exact: bool) -> np.ndarray:
        """Return what takes the kernel's scores to the units of X.

        The kernel passes over an unknown symbol. Here it is as rare as any can be.
        """
        states = self.model.states
        found = states.log_jacobians(packed)
        if self.alphabet is not None and packed.values.max() >= self.alphabet.unknown:
            least = np.log(PSEUDO_COUNT / self.usual_length)
            return found + least * states.count_wild(packed).sum(axis=1)
        if exact or self.family != "gaussian":
            return found
        if np.isinf([states.scaler.low, states.scaler.high]).all():
            return found  # given parameters make no value wild
        return found + states.count_wild(packed) @ np.log(states.scaler.scale)


def corrected(scores: np.ndarray, corrections: np.ndarray) -> np.ndarray:
    return np.where(scores < _IMPOSSIBLE, -np.inf, scores + corrections)


def content_of(family: str) -> Content:
    contents: dict[str, Content] = {"categorical": "symbols", "poisson": "counts"}
    return contents.get(family, "numbers")
