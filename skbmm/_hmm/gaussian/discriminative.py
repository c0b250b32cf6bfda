"""Discriminative training of Gaussian states, links included."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import log_softmax

from ..corpus import Corpus
from ..model import Model
from ..scoring import log_likelihoods
from ..training import Training, gather
from ..workers import Workers
from .states import GaussianStates

K = dict(kappa=1.0, boost=0.0, E=2.0, pull=0.05, tau=0.0, iters=10, cut=1e-2, grow=1.0, hook=None, var=1, pw=1.0, tol=0.0)


class _Point(NamedTuple):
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
    anchor = model.states.moments(gather(model, corpus, workers, algorithm).states)
    truth = np.arange(len(corpus)), corpus.words
    lengths = corpus.packed.lengths[:, None]
    mean_length = corpus.n_frames / corpus.weights.sum()
    scale = K["kappa"] / mean_length * (mean_length / lengths) ** K["pw"]
    start = model.states
    counts = anchor[..., :1, :1, :1]
    anchor = start.expected_moments(anchor)
    free = replace(start.prior, strength=0.0, ridge=0.0)
    pull = (K["pull"] * counts + K["tau"]) * (start.weights > 0)[..., None, None, None]

    def evaluate(model: Model) -> _Point:
        logits = log_likelihoods(model, corpus.packed, algorithm, workers) * scale
        logits += log_priors
        logits[truth] -= K["boost"]
        log_posteriors = log_softmax(logits, axis=1)
        slopes = -np.exp(log_posteriors)
        right = -slopes[truth]
        slopes[truth] += 1
        gains = log_posteriors[truth]
        if criterion == "mce":
            gains, slopes = right - 1, slopes * right[:, None]
        total = (corpus.weights * gains).sum() * mean_length / K["kappa"]
        total += _closeness(model.states, anchor, pull) - base
        return _Point(model, total / corpus.n_frames, slopes * scale * mean_length / K["kappa"])

    base = 0.0
    base = _closeness(start, anchor, pull)
    point = evaluate(model)
    history = [point.objective]
    damping = K["E"]
    for it in range(K["iters"]):
        states = point.model.states
        parts = []
        for sign in (1, -1):
            words, rows = np.nonzero(sign * point.slopes.T > K["cut"])
            if not len(rows):
                return Training(point.model, np.array(history), True)
            pairs = replace(corpus.take(rows), words=words, weights=corpus.weights[rows] * sign * point.slopes[rows, words])
            order = np.lexsort((pairs.packed.lengths, words))
            parts.append(gather(point.model, pairs.take(order), workers, algorithm).states)
        push = states.moments(parts[0] - parts[1]) + pull * anchor
        against = parts[1][..., 0].reshape(counts.shape)
        expected = states.expected_moments(anchor)
        for attempt in range(4):
            inertia = damping * against + 1e-3
            new = replace(states, prior=free).fitted(push + inertia * expected)
            bad = (new.variances < 0.5 * states.variances).any(-1)[..., None, None, None]
            if bad.any():
                inertia = inertia * (1 + 3 * bad)
                new = replace(states, prior=free).fitted(push + inertia * expected)
            c = push[..., 0, 0, 0] + (damping * against.sum(1, keepdims=True))[..., 0, 0, 0] * states.weights + 1e-9 * states.weights
            c = np.maximum(c, 0.5 * states.weights * np.abs(c).sum(1, keepdims=True)) + 1e-30 * states.weights
            new = replace(new, prior=states.prior, weights=c / c.sum(1, keepdims=True))
            if not K["var"]:
                new = replace(new, covariances=states.covariances)
            trial = evaluate(Model(model.graphs, new))
            if trial.objective > point.objective:
                damping *= K["grow"]
                break
            damping *= 2
        else:
            break
        point = trial
        history.append(point.objective)
        if K["hook"]:
            K["hook"](it, point.model, damping, point.objective, len(rows))
    return Training(point.model, np.array(history), False)


def _closeness(states, anchor, pull):
    row = np.concatenate([-states.intercepts[..., None], np.ones_like(states.intercepts)[..., None], -states.link_weights], -1)
    squares = np.vecdot(row, (anchor @ row[..., None])[..., 0])
    each = -(squares / states.covariances + np.log(states.covariances)).sum(-1) / 2 + np.log(np.maximum(states.weights, 1e-300))
    return (each * pull[..., 0, 0, 0]).sum()
