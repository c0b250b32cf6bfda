"""Draw frames from Gaussian states, whose means follow the frames drawn before."""

from typing import Any

import numpy as np

from ...packed import offsets_of


def draw_frames(
    pool: Any, states: np.ndarray, lengths: np.ndarray, random: np.random.RandomState
) -> np.ndarray:
    """Draw from `GaussianStates`, along the joined paths of some sequences."""
    roots = (np.linalg.cholesky if pool.is_full else np.sqrt)(pool.covariances)
    frames = np.zeros((len(states) + 1, pool.parents.shape[1]))  # the last stays 0
    if pool.lag_range == (0, 0):
        times = np.zeros_like(states)  # nothing looks back, so draw all at once
        _draw(pool, roots, frames, np.arange(len(states)), times, states, random)
    else:
        starts = offsets_of(lengths)
        for t in range(lengths.max()):
            rows = starts[lengths > t] + t
            times = np.full_like(rows, t)
            _draw(pool, roots, frames, rows, times, states[rows], random)
    return pool.scaler.restore(frames[:-1])


def _draw(
    pool: Any,
    roots: np.ndarray,
    frames: np.ndarray,
    rows: np.ndarray,
    times: np.ndarray,
    states: np.ndarray,
    random: np.random.RandomState,
) -> None:
    """Fill in these rows of `frames`, whose earlier frames are in place."""
    contexts = np.zeros_like(states)
    if pool.gate is not None:
        previous = frames[np.where(times > 0, rows - 1, -1), None]
        means = pool.gate.intercepts[0, :, 0]
        variances = pool.gate.covariances[0, :, 0]
        scores = ((previous - means) ** 2 / variances + np.log(variances)).sum(-1)
        odds = np.exp((scores.min(axis=1, keepdims=True) - scores) / 2)
        contexts = _choose(odds * pool.gate.weights[0, :, 0], random)
    chosen = states, _choose(pool.weights[states, :, contexts], random), contexts
    noise = random.standard_normal((len(rows), frames.shape[1]))
    if pool.is_full:
        noise = np.vecdot(roots[chosen], noise[:, None])
    else:
        noise *= roots[chosen]
    frames[rows] = pool.intercepts[chosen] + noise
    if not pool.parents.size:
        return
    parents, lags = pool.parents[states], pool.lags[states]
    weights = pool.link_weights[chosen]
    sources = np.where(times[:, None, None] + lags >= 0, rows[:, None, None] + lags, -1)
    in_turn = ((parents >= 0) & (lags == 0)).any()  # a parent comes before its child
    for i in range(frames.shape[1]) if in_turn else [slice(None)]:
        context = frames[sources[:, i], parents[:, i]]
        frames[rows, i] += np.vecdot(weights[:, i], context)
    # Links can feed back, and must not run away.
    frames[rows] = frames[rows].clip(pool.scaler.low, pool.scaler.high)


def _choose(odds: np.ndarray, random: np.random.RandomState) -> np.ndarray:
    totals = odds.cumsum(axis=1)
    return (totals <= random.random_sample((len(odds), 1)) * totals[:, -1:]).sum(axis=1)
