"""Discriminative training of Gaussian states, links included."""

from collections import deque
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import log_softmax

from ..corpus import Corpus
from ..model import Model
from ..scoring import log_likelihoods
from ..training import Training, gather
from ..workers import Workers
from .neighbourhood import Neighbourhood
from .states import GaussianStates

K = dict(kappa=1.0, boost=0.0, pull=0.0, tau=20.0, iters=10, cut=.03, hook=None, pw=1.0, dtol=0.0, rel=0)
_MEMORY = 5
_MAX_TRIALS = 5


class _Point(NamedTuple):
    position: np.ndarray
    model: Model
    objective: float
    slopes: np.ndarray  # of the objective, by each sequence's score under each word


def train_discriminatively(
    model: Model,
    corpus: Corpus,
    workers: Workers,
    *,
    criterion: str,
    algorithm: str,
    log_priors: np.ndarray,
    max_iter: int,
) -> Training:
    assert isinstance(model.states, GaussianStates)
    statistics = gather(model, corpus, workers, algorithm).states
    counts = statistics[..., 0].reshape(model.states.weights.shape)
    space = Neighbourhood(model.states, statistics, K["tau"] + K["pull"] * counts)
    truth = np.arange(len(corpus)), corpus.words
    lengths = corpus.packed.lengths[:, None]
    mean_length = corpus.n_frames / corpus.weights.sum()
    kappa = K["kappa"]
    first = log_likelihoods(model, corpus.packed, algorithm, workers)
    if K["rel"]:
        s = first / lengths
        own = s[truth].copy(); s[truth] = -np.inf
        kappa /= np.median(own - s.max(1))
    scale = kappa / mean_length * (mean_length / lengths) ** K["pw"]

    def evaluate(position: np.ndarray, scores=None) -> _Point:
        trial = Model(model.graphs, space.states_at(position))
        if scores is None:
            scores = log_likelihoods(trial, corpus.packed, algorithm, workers)
        logits = scores * scale + log_priors
        logits[truth] -= K["boost"]
        log_posteriors = log_softmax(logits, axis=1)
        slopes = -np.exp(log_posteriors)
        right = -slopes[truth]
        slopes[truth] += 1
        gains = log_posteriors[truth]
        if criterion == "mce":
            gains, slopes = right - 1, slopes * right[:, None]
        total = (corpus.weights * gains).sum() * mean_length / kappa
        return _Point(position, trial, total - _dot(position, position) / 2, slopes * scale * mean_length / kappa)

    def gradient(point: _Point) -> np.ndarray:
        pulls = np.sort(-point.slopes[point.slopes < 0])
        totals = np.cumsum(pulls)
        least = pulls[np.searchsorted(totals, K["cut"] * totals[-1])] if len(pulls) else 1.0
        slopes = np.where(point.slopes <= -least, point.slopes, 0.0)
        slopes[truth] = -slopes.sum(axis=1)
        words, rows = np.nonzero(slopes.T)
        order = np.lexsort((lengths[rows, 0], words))
        words, rows = words[order], rows[order]
        pairs = replace(corpus.take(rows), words=words, weights=corpus.weights[rows] * slopes[rows, words])
        K["n"] = len(rows)
        statistics = gather(point.model, pairs, workers, algorithm).states
        return space.gradient(point.model.states, statistics) - point.position

    point = evaluate(np.zeros(space.size), first)
    history = [point.objective]
    memory: deque = deque(maxlen=_MEMORY)
    slope = gradient(point)
    n_eval = 0
    for it in range(K["iters"]):
        direction = _direction(slope, memory)
        promise = _dot(slope, direction)
        if not promise > 0:
            break
        step = min(1.0, -0.5 * point.objective / promise)
        for _ in range(_MAX_TRIALS):
            trial = evaluate(point.position + step * direction)
            n_eval += 1
            gain = trial.objective - point.objective
            if gain > 0:
                break
            step *= max(0.1, 0.5 * step * promise / (step * promise - gain))
        else:
            break
        history.append(trial.objective)
        if K["hook"]:
            K["hook"](it, trial.model, n_eval, trial.objective / history[0], K["n"])
        if it == K["iters"] - 1 or gain < -K["dtol"] * trial.objective:
            point = trial
            break
        new_slope = gradient(trial)
        moved, change = trial.position - point.position, slope - new_slope
        if _dot(moved, change) > 0:
            memory.append((moved, change))
        point, slope = trial, new_slope
    return Training(point.model, np.array(history) / corpus.n_frames, False)


def _dot(a: np.ndarray, b: np.ndarray) -> float:
    """Not BLAS, whose sum depends on its number of threads."""
    return float(np.einsum("i,i", a, b))


def _direction(slope: np.ndarray, memory) -> np.ndarray:
    """Apply the L-BFGS estimate of the inverse curvature."""
    direction, shares = slope.copy(), []
    for moved, change in reversed(memory):
        shares.append(_dot(moved, direction) / _dot(moved, change))
        direction -= shares[-1] * change
    if memory:
        moved, change = memory[-1]
        direction *= _dot(moved, change) / _dot(change, change)
    for moved, change in memory:
        direction += (shares.pop() - _dot(change, direction) / _dot(moved, change)) * moved
    return direction
