"""Confidence that a sequence is any known word, against a model of anything at all."""

import numpy as np

from .._hmm.corpus import Corpus
from .._hmm.model import Model, Purpose
from .._hmm.packed import Packed
from .._hmm.scoring import backgrounds, log_likelihoods
from .._hmm.workers import Workers
from .fitted import FittedModel

# How much likelier the background finds a wild value or an unknown symbol, in nats.
_WILD_COST = 10.0
_FRAMES_FOR_MARGINS = 1 << 13
_LEAST_DEVIATION = 0.1  # of a margin, in nats a frame
_LEAST_SCORE = -1e6  # a frame


def confidence(
    fitted: FittedModel, packed: Packed, algorithm: str, workers: Workers
) -> np.ndarray:
    """Return the weakest of the best word's three margins, as a standard score."""
    model, usual = fitted.model, fitted.usual_margins
    scores = fitted.scores(packed, algorithm, Purpose.DECIDING, workers)
    if usual is None:
        free = backgrounds(model.states, packed, workers)[:, 0]
        return _as_in_version_1(scores, free, packed.lengths, model.graphs.n_states)
    wild = _WILD_COST * model.states.count_wild(packed).sum(axis=1)
    margins = _margins(model, scores.max(axis=1) - wild, packed, workers)
    return ((margins - usual[0]) / usual[1]).min(axis=1)


def usual_margins(
    pairs: list[tuple[Model, Corpus]],
    algorithm: str,
    is_held_out: bool,
    workers: Workers,
) -> np.ndarray:
    """Return the mean and the deviation of the margins of models on known sequences."""
    margins: list[np.ndarray] = []
    weights: list[float] = []
    for model, corpus in pairs:
        sample = corpus.about(_FRAMES_FOR_MARGINS // len(pairs))
        scores = log_likelihoods(
            model, sample.packed, algorithm, Purpose.DECIDING, workers
        )
        margins.extend(_margins(model, scores.max(axis=1), sample.packed, workers))
        weights.extend(sample.weights)
    means = np.average(margins, axis=0, weights=weights)
    variances = np.average((margins - means) ** 2, axis=0, weights=weights)
    if not is_held_out:
        # Training data flatter all three alike. Only on one scale does that cancel.
        variances[:] = variances.mean()
    return np.array([means, np.sqrt(variances + _LEAST_DEVIATION**2)])


def _margins(
    model: Model, best: np.ndarray, packed: Packed, workers: Workers
) -> np.ndarray:
    """Return how far `best` lies over three backgrounds a frame, as (sequences, 3).

    Each explains one kind of stranger. Every frame may choose its state: known sounds
    in an unknown order. One state may take all frames: steady noise. One broad state:
    what no other state explains.
    """
    free, steady = backgrounds(model.states, packed, workers).T
    broad = backgrounds(model.states.broadest(), packed, workers)[:, 0]
    # Unsmoothed symbols can be impossible, under the word, the background or both.
    scores = np.array([best, free, steady, broad]) / packed.lengths
    best, *others = np.maximum(scores, _LEAST_SCORE)
    return np.transpose(best - others)


def _as_in_version_1(
    scores: np.ndarray, free: np.ndarray, lengths: np.ndarray, n_states: int
) -> np.ndarray:
    """Score a model saved by release 0.1.0 on the scale of its user's threshold."""
    best, n_words = scores.max(axis=1), scores.shape[1]
    misfit = (free - best) / lengths + np.log(n_states)
    if n_words == 1:
        return -misfit
    lead = (best - scores.mean(axis=1)) / lengths * n_words / (n_words - 1)
    return -(misfit + 1e-3) / (lead + 1e-3)
