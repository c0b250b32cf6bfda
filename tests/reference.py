"""Plain float64 versions of what the kernels compute, from `models_` alone."""

import itertools

import numpy as np
from scipy.special import logsumexp
from scipy.stats import multivariate_normal, norm


def log(p):
    with np.errstate(divide="ignore"):
        return np.log(p)


def shifted(x, lag, fill):
    times = np.arange(len(x)) + lag
    inside = (times >= 0) & (times < len(x))
    return np.where(inside[:, None], x[times * inside], fill)


def context(model, x, state):
    """The value of each link of each feature, shaped (frames, features, links)."""
    z = np.zeros((len(x), *model.link_parents.shape[1:]))
    for (i, k), parent in np.ndenumerate(model.link_parents[state]):
        if parent >= 0:
            lag = model.link_lags[state, i, k]
            z[:, i, k] = shifted(x, lag, model.feature_means)[:, parent]
    return z


def gaussian(model, index, residuals):
    if "covariances" in model:
        return multivariate_normal.logpdf(residuals, cov=model.covariances[index])
    return norm.logpdf(residuals, scale=np.sqrt(model.variances[index])).sum(axis=1)


def component_scores(model, x):
    """Weighted log-densities, shaped (frames, states, mixtures[, contexts])."""
    x = np.asarray(x, dtype=float)
    scores = np.empty((len(x), *model.weights.shape))
    for index in np.ndindex(model.weights.shape):
        if "means" in model:
            mean = model.means[index]
        else:
            z = context(model, x, index[0])
            mean = model.intercepts[index] + (z * model.link_weights[index]).sum(axis=2)
        scores[:, *index] = log(model.weights[index]) + gaussian(model, index, x - mean)
    if "context_means" in model:
        previous = shifted(x, -1, model.feature_means)[:, None]
        gate = norm.logpdf(previous, model.context_means, model.context_variances**0.5)
        gate = gate.sum(axis=2) + log(model.context_weights)
        scores += (gate - logsumexp(gate, axis=1, keepdims=True))[:, None, None]
    return scores


def emission_scores(classifier, model, x):
    if "emissions" not in model:
        scores = component_scores(model, x)
        return logsumexp(scores.reshape(*scores.shape[:2], -1), axis=2)
    tables, alphabets = model.emissions, classifier.symbols_
    if not isinstance(tables, list):
        tables, alphabets = [tables], [alphabets]
    return sum(
        log(table[:, np.searchsorted(symbols, column)].T)
        for table, symbols, column in zip(tables, alphabets, x.T, strict=True)
    )


def log_end(model, n_frames):
    """Where a path may stop: an end state, or else the furthest that it can reach."""
    reached = model.start > 0
    for _ in range(min(n_frames - 1, 1000)):
        reached = reached @ model.transitions > 0
    if (reached * model.end).any():
        return log(model.end)
    return log(np.arange(len(reached)) == np.flatnonzero(reached)[-1])


def enumerate_paths(model, emissions):
    """Every path, and its log-probability together with the frames."""
    n_frames, n_states = emissions.shape
    paths = np.array(list(itertools.product(range(n_states), repeat=n_frames)))
    scores = log(model.start)[paths[:, 0]] + log_end(model, n_frames)[paths[:, -1]]
    scores += log(model.transitions)[paths[:, :-1], paths[:, 1:]].sum(axis=1)
    return paths, scores + emissions[np.arange(n_frames), paths].sum(axis=1)


def forward(model, emissions, combine=np.logaddexp):
    moves = log(model.transitions)
    alpha = [log(model.start) + emissions[0]]
    for emission in emissions[1:]:
        alpha.append(combine.reduce(alpha[-1][:, None] + moves, axis=0) + emission)
    return np.array(alpha), combine.reduce(alpha[-1] + log_end(model, len(emissions)))


def posteriors(model, emissions):
    """State occupancies per frame, and expected transition counts."""
    alpha, total = forward(model, emissions)
    moves, beta = log(model.transitions), log_end(model, len(emissions))
    occupancy, counts = np.empty_like(alpha), np.zeros_like(moves)
    for t in reversed(range(len(emissions))):
        occupancy[t] = np.exp(alpha[t] + beta - total)
        onward = moves + emissions[t] + beta
        if t:
            counts += np.exp(alpha[t - 1][:, None] + onward - total)
        beta = np.logaddexp.reduce(onward, axis=1)
    return occupancy, counts


def any_path(model, emissions):
    distribution, total = model.start, 0.0
    for emission in emissions:
        total += np.log(distribution @ np.exp(emission))
        distribution = distribution @ model.transitions
    return total


def log_likelihood(classifier, X):
    def score(model, x):
        emissions = emission_scores(classifier, model, x)
        if classifier.algorithm == "any-path":
            return any_path(model, emissions)
        combine = np.maximum if classifier.algorithm == "viterbi" else np.logaddexp
        return forward(model, emissions, combine)[1]

    models = list(classifier.models_)
    return np.array([[score(model, x) for model in models] for x in X])
