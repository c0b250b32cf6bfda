"""Find how far held-out scores can be believed.

Frames are far from independent, so raw posteriors are almost always 0 or 1. A class's
logit is its score times ``scale / sqrt(T)`` for T frames, and at most the score itself.
"""

from typing import NamedTuple

import numpy as np

_N_SCALES = 48  # tried, evenly spaced in their logarithm
FLAT_LOGIT = 1e-3  # at the least scale, no sequence's logits differ by more
# New data differ from the training data more than its folds do from each other. So the
# scale is the lowest whose log-loss is within this of the best: in all, and a sequence.
_SLACK, _SLACK_EACH = 0.5, 0.001


class Scored(NamedTuple):
    """Labelled sequences, and their scores under the words of one model."""

    scores: np.ndarray  # (n, words)
    lengths: np.ndarray  # (n,)
    truth: np.ndarray  # (n,), each one's column
    weights: np.ndarray  # (n,)
    words: np.ndarray  # (words,), the whole task's number for each column
    evidence: np.ndarray  # (n, words), logits from wild values, which no scale changes


def normalise(logits: np.ndarray) -> np.ndarray:
    """Return log-probabilities along the last axis, in place."""
    logits -= logits.max(axis=-1, keepdims=True)
    logits -= np.log(np.exp(logits).sum(axis=-1, keepdims=True))
    return logits


def factors(scale: float | np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Return what multiplies each sequence's scores, with a last axis of one."""
    return np.minimum(scale / np.sqrt(lengths), 1.0)[..., None]


def joined(folds: list[Scored]) -> Scored:
    """Put folds together. A word that a fold's model lacks cannot win there."""
    words = np.unique(np.concatenate([fold.words for fold in folds]))
    parts = []
    for fold in folds:
        columns = np.searchsorted(words, fold.words)
        scores = np.full((len(fold.truth), len(words)), -np.inf)
        scores[:, columns] = fold.scores - fold.scores.max(axis=1, keepdims=True)
        evidence = np.zeros_like(scores)
        evidence[:, columns] = fold.evidence
        parts.append(
            (scores, fold.lengths, columns[fold.truth], fold.weights, evidence)
        )
    scores, lengths, truth, weights, evidence = map(
        np.concatenate, zip(*parts, strict=True)
    )
    return Scored(scores, lengths, truth, weights / weights.mean(), words, evidence)


def log_shares(scored: Scored) -> np.ndarray:
    """Return the logarithm of each word's share of the sequences, less a constant."""
    totals = np.bincount(scored.truth, scored.weights, len(scored.words))
    return np.log(np.where(totals > 0, totals, totals[totals > 0].min()))


def logits(scored: Scored, scale: float | np.ndarray) -> np.ndarray:
    """Return the logits without priors, for a scale or for a column of scales."""
    scales = factors(scale, scored.lengths)
    # With the sequences adjacent in memory, NumPy's sums over words are long loops.
    result = np.empty((*scales.shape[:-2], *scored.scores.shape[::-1])).mT
    np.multiply(scales, np.asfortranarray(scored.scores), out=result)
    result += np.asfortranarray(scored.evidence)
    return result


def log_losses(scored: Scored, offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return rising scales, and the summed log-loss at each, with `offsets` added."""
    gaps = -scored.scores / np.sqrt(scored.lengths)[:, None]
    highest = np.sqrt(scored.lengths.max())
    lowest = FLAT_LOGIT / max(gaps.max(where=np.isfinite(gaps), initial=0), 1.0)
    scales = np.geomspace(lowest, highest, _N_SCALES)
    logs = logits(scored, scales[:, None])
    logs += offsets
    normalise(logs)
    own = logs[:, np.arange(len(scored.truth)), scored.truth]
    return scales, -(own * scored.weights).sum(axis=1)


def cautious_scale(scored: Scored) -> tuple[float, float]:
    """Return the lowest scale that does nearly as well as the best, and its doubt.

    The doubt, from 0 to 1, is how much the priors count. Lowering the scale must not
    hand them a decision that the frames had settled, so they are lowered with it,
    unless the frames leave half the priors' own log-loss.
    """
    shares = log_shares(scored)
    scales, losses = log_losses(scored, shares)
    best = int(losses.argmin())
    allowed = losses[best] + _SLACK + _SLACK_EACH * len(scored.truth)
    least_doubt = min(2 * losses[best] / max(losses[0], 1e-300), 1.0)
    doubts = np.clip(scales / scales[best], least_doubt, 1.0)
    _, losses = log_losses(scored, doubts[:, None, None] * shares)
    falling = np.maximum.accumulate(losses[best::-1])
    scale = np.exp(np.interp(allowed, falling, np.log(scales[best::-1])))
    return float(scale), float(np.clip(scale / scales[best], least_doubt, 1.0))


def sequence_losses(scored: Scored) -> np.ndarray:
    """Return each sequence's weighted loss, from 0 to 2, at the best scale.

    It is half the Brier score, plus 1 for an error by the unscaled scores. The first
    is steadier, but a few huge wrong scores flatten all the probabilities.
    """
    offsets = log_shares(scored)
    scales, totals = log_losses(scored, offsets)
    is_wrong = (logits(scored, scales[-1]) + offsets).argmax(axis=1) != scored.truth
    misses = np.exp(normalise(logits(scored, scales[totals.argmin()]) + offsets))
    misses[np.arange(len(misses)), scored.truth] -= 1
    return (np.vecdot(misses, misses) / 2 + is_wrong) * scored.weights
