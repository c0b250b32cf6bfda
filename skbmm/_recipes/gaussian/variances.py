"""What keeps the variances sane where there is little data: pooling, and a floor."""

from dataclasses import replace

import numpy as np

from ..._hmm.emissions.gaussian.regression import Prior
from ..._hmm.emissions.gaussian.states import GaussianStates
from ..._hmm.model import Model
from ..survey import Survey

# Each Gaussian counts this many more frames at the pooled variance. Frames are far
# from independent, so the pull is strong unless the states are to keep their own.
_POOLED_FRAMES = {"all": 300.0, "word": 300.0, "state": 10.0}
_FLOOR_SHARE = 0.01  # of the feature's variance within the states of its steadiest word
_RIDGE_SHARE = 0.1  # of the usual ridge: links to a feature's own past are large
_FINEST_VARIANCE = 1e-12  # that standardised values in single precision can show


def precision_floor(survey: Survey) -> np.ndarray:
    """Return the variance of a value that flips between two neighbouring ones.

    A Gaussian any narrower would make an ordinary step of a flag, a count or a coarse
    sensor look like a miracle.
    """
    return np.maximum(survey.steps**2 / 4, _FINEST_VARIANCE)


def with_prior(
    model: Model[GaussianStates], statistics: np.ndarray, survey: Survey, pooling: str
) -> GaussianStates:
    """Return single-Gaussian states with the prior that their statistics suggest."""
    states, units = model.states, model.graphs.state_units
    least = precision_floor(survey)
    unpooled = replace(states, prior=replace(states.prior, floor=least, strength=0.0))
    variances = unpooled.updated(statistics).variances[:, 0, 0]
    counts = states.moments(statistics)[:, 0, 0, :, 0, 0].clip(0)

    firsts = np.flatnonzero(np.diff(units, prepend=-1))
    frames = np.add.reduceat(counts, firsts)
    own = np.add.reduceat(variances * counts, firsts) / np.maximum(frames, 1e-300)
    # Every word that has the feature counts alike, however many examples it has.
    seen = np.broadcast_to(frames > 1e-6 * frames.max(), own.shape)
    pooled = np.maximum((own * seen).sum(axis=0) / seen.sum(axis=0).clip(1), least)
    steadiest = own.min(axis=0, where=seen & (own > 2 * least), initial=np.inf)
    floor = np.maximum(_FLOOR_SHARE * np.minimum(steadiest, pooled), least)
    targets = np.where(seen & (pooling != "all"), own, pooled)
    prior = Prior(floor, targets[units], _POOLED_FRAMES[pooling], ridge=0.0)
    return replace(states, prior=prior)


def with_residual_prior(
    model: Model[GaussianStates], statistics: np.ndarray, survey: Survey, is_auto: bool
) -> GaussianStates:
    """Return linked states whose prior fits what is left after their links.

    A smooth signal's own past explains nearly all of it. Variances and a ridge made
    for the signal itself would then drown the rest, which is what tells words apart.
    """
    states, prior, units = model.states, model.states.prior, model.graphs.state_units
    least = precision_floor(survey)
    free = replace(prior, floor=least, strength=0.0, ridge=0.0)
    logs = np.log(replace(states, prior=free).updated(statistics).variances)
    # Geometric means, since what is left differs by orders of magnitude.
    counts = states.counts(statistics)[..., None] + 1e-300
    firsts = np.flatnonzero(np.diff(units, prepend=-1))
    sums, frames = (
        np.add.reduceat(a.sum(axis=(1, 2)), firsts) for a in (counts * logs, counts)
    )
    left = np.exp(sums / frames)
    prior = replace(prior, ridge=prior.ridge * _RIDGE_SHARE * float(left.mean()))
    if is_auto:
        floor = np.maximum(_FLOOR_SHARE * left.min(axis=0), least)
        prior = replace(prior, floor=floor, variances=left[units])
    return replace(states, prior=prior)
