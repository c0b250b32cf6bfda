"""Whether `HiddenMarkovModel()` finds generated regimes, beside hmmlearn's restarts."""

import logging

import numpy as np
from hmmlearn import hmm
from sklearn.metrics import adjusted_rand_score

from skbmm import HiddenMarkovModel

from .measure import show

logging.getLogger("hmmlearn").setLevel(logging.ERROR)
N_SETS, N_RESTARTS = 20, 10
PEERS = {
    "gaussian": hmm.GaussianHMM,
    "poisson": hmm.PoissonHMM,
    "categorical": hmm.CategoricalHMM,
}


def sticky(n_states, random):
    stays = random.uniform(0.85, 0.97, n_states)
    moves = random.uniform(0.2, 1, (n_states, n_states)) * (1 - np.eye(n_states))
    return np.diag(stays) + (1 - stays)[:, None] * moves / moves.sum(
        axis=1, keepdims=True
    )


def gaussians(n_states):
    def draw(random):
        """Means at least six deviations apart, in two dimensions."""
        means = []
        while len(means) < n_states:
            mean = random.uniform(0, 11 * n_states**0.5, 2)
            if all(np.hypot(*mean - other) >= 6 for other in means):
                means.append(mean)
        variances = random.uniform(0.3, 1, (n_states, 2))
        truth = dict(
            transitions=sticky(n_states, random), means=means, variances=variances
        )
        return truth, max(200 * n_states, 1000)

    return draw


def counts(random):
    rates = (1 + random.uniform(1.3, 2.5, 3).cumsum()) ** 2
    return dict(transitions=sticky(3, random), rates=rates), 2000


def casino(_):
    """Of R. Durbin and others, "Biological sequence analysis"."""
    dice = [[1 / 6] * 6, [0.1] * 5 + [0.5]]
    return dict(transitions=[[0.95, 0.05], [0.1, 0.9]], emissions=dice), 5000


def is_recovered(model, truth, x, states):
    if truth.emissions != "categorical":
        return adjusted_rand_score(states, model.predict(x)) >= 0.95
    return abs(model.model_.emissions - truth.model_.emissions).max() < 0.1


def best_of_restarts(truth, x):
    scores = []
    for seed in range(N_RESTARTS):
        peer = PEERS[truth.emissions](
            truth.n_states, n_iter=100, random_state=seed, implementation="scaling"
        )
        try:
            scores.append(peer.fit(x).score(x))
        except ValueError:  # it left a state with no moves, or underflowed
            continue
    return max(scores, default=-np.inf)


def trial(draw, seed, with_peer=True):
    parameters, n_frames = draw(np.random.default_rng(seed))
    truth = HiddenMarkovModel.from_parameters(**parameters)
    (x,), (states,) = truth.sample(n_frames=n_frames, random_state=seed)
    model, auto = (
        HiddenMarkovModel(n, emissions=truth.emissions).fit(x)
        for n in (truth.n_states, "auto")
    )
    best = best_of_restarts(truth, x) if with_peer else -np.inf
    is_as_likely = model.log_likelihood(x)[0] >= best - 0.001 * abs(best)
    return (
        is_recovered(model, truth, x, states),
        is_as_likely,
        auto.n_states_ == truth.n_states,
    )


KINDS = {f"{n} Gaussians": gaussians(n) for n in (3, 6, 12, 24)} | {
    "Poisson": counts,
    "casino": casino,
}

if __name__ == "__main__":
    show(f"Of {N_SETS} sets", "recovered", "as likely", '"auto" right')
    for name, draw in KINDS.items():
        show(
            name,
            *np.sum([trial(draw, seed) for seed in range(100, 100 + N_SETS)], axis=0),
        )
