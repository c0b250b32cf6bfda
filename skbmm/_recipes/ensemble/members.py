"""The ensemble's models of each class: what they read, and how they are trained."""

from dataclasses import dataclass, replace

import numpy as np

from ..._hmm.model import Model, Purpose
from ..._hmm.packed import Packed, join
from ..._hmm.scoring import condition_on_lengths, log_likelihoods
from ..._hmm.workers import Workers
from ..buried.bmm import BuriedSettings, linked_trial
from ..gaussian.hmm import hmm_trial
from ..held_out import Trial
from ..settings import Choices, LinkRules, Mixtures, Procedure, Regression
from ..signals.features import FeatureView

# Small, briefly trained models: each only has to see what the head does not.
_ONE_GAUSSIAN = Mixtures(1, full=False, floor=None)
_BRIEF = Procedure("forward", "baum-welch", "mmi", max_iter=10, tol=0.02)
_OWN_PAST = BuriedSettings(
    _ONE_GAUSSIAN,
    replace(_BRIEF, criterion="ml"),
    LinkRules(4, 4, "past", 0.0, 0.0, 0.0, None, "other-words", debias=False),
    Regression(ridge=50.0, n_context_classes=1),
    _BRIEF,
)

# By name: what it reads, its trial, and its choices.
KINDS: dict[str, tuple[str, Trial, Choices]] = {
    "left-right HMM": (
        "features",
        hmm_trial(_ONE_GAUSSIAN, _BRIEF),
        Choices(detail=0.5),
    ),
    "autoregressive BMM": (
        "signal",
        linked_trial(_OWN_PAST),
        Choices(detail=0.5, pooling="state", trust_all=True, autoregressive=True),
    ),
}


@dataclass(frozen=True, eq=False)
class Member:
    name: str
    model: Model
    typical_gap: float  # between its best two words' scores, a frame

    def votes(self, inputs: dict[str, Packed], workers: Workers) -> np.ndarray:
        packed = inputs[KINDS[self.name][0]]
        scores = log_likelihoods(
            self.model, packed, "forward", Purpose.DECIDING, workers
        )
        condition_on_lengths(scores, self.model, packed.lengths, "forward")
        return compressed(gaps_of(scores, packed.lengths), self.typical_gap)


def gaps_of(scores: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Return how far each word's score lies behind the best, a frame."""
    return (scores.max(axis=1, keepdims=True) - scores) / lengths[:, None]


def compressed(gaps: np.ndarray, typical_gap: float) -> np.ndarray:
    """Return votes that grow slowly, so that no member can outshout the others."""
    return -np.log1p(gaps / typical_gap)


def member_inputs(
    view: FeatureView, packed: Packed, workers: Workers
) -> dict[str, Packed]:
    """Return the features, and the signal averaged down to the same frames."""
    jobs = [(chunk,) for _, chunk in packed.chunks()]
    signal = join(list(workers.map(_averaged, view, jobs)))
    return {"features": view.apply(packed, workers), "signal": signal}


def _averaged(view: FeatureView, packed: Packed) -> Packed:
    pyramid = view.gauge.read(packed)
    return pyramid.averaged(pyramid.values, view.pooling)
