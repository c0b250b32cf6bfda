"""One sequence of a million frames, against the better of hmmlearn and dynamax.

The peers' times grow in proportion, so with many states they get a part of it, but not
for the posteriors, whose memory takes much of the time. Ours is a whole iteration of
EM, and dynamax's only its E step.
"""

import sys
import warnings
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from dynamax import hidden_markov_model as dynamax

from skbmm import HiddenMarkovModel

from .measure import seconds, show, use_one_core
from .peers import to_hmmlearn
from .regimes import sticky

N_FRAMES = 1_000_000
RUNS = 2  # at least, since the first touch of a large result's memory can be slow


def random_model(kind, n, random):
    if kind == "gaussian":
        own = dict(
            means=random.normal(0, n**0.5, (n, 2)),
            variances=random.uniform(0.5, 2, (n, 2)),
        )
    else:
        own = dict(emissions=random.dirichlet(np.ones(20), n))
    return HiddenMarkovModel.from_parameters(transitions=sticky(n, random), **own)


def iteration(fit):
    """Return the time of one iteration, without what any `fit` does once."""
    return (seconds(lambda: fit(4), 0.5) - seconds(lambda: fit(1), 0.5)) / 3


def ours(model, x):
    def fit(n):
        HiddenMarkovModel(init=model.model_, max_iter=n, tol=0).fit(x)

    methods = model.log_likelihood, model.predict, model.predict_proba
    return [iteration(fit), *(seconds(lambda m=m: m(x), 0.5, RUNS) for m in methods)]


def by_hmmlearn(word, part, x):
    peer = to_hmmlearn(word, implementation="scaling")
    fit = iteration(lambda n: to_hmmlearn(word, n, "scaling").fit(part))
    calls = (peer.score, part), (peer.predict, part), (peer.predict_proba, x)
    return [fit, *(seconds(partial(*call), 0.3, RUNS) for call in calls)]


def by_dynamax(word, part, x):
    common = dict(
        initial_probs=jnp.array(word.start),
        transition_matrix=jnp.array(word.transitions),
    )
    if "emissions" in word:
        peer = dynamax.CategoricalHMM(len(word.start), 1, word.emissions.shape[1])
        own = dict(emission_probs=jnp.array(word.emissions[:, None]))
    else:
        peer = dynamax.DiagonalGaussianHMM(len(word.start), x.shape[1])
        own = dict(
            emission_means=jnp.array(word.means[:, 0]),
            emission_scale_diags=jnp.sqrt(word.variances[:, 0]),
        )
    (parameters, _), times = peer.initialize(**common, **own), []
    for method, frames in [
        (peer.e_step, part),
        (peer.marginal_log_prob, part),
        (peer.most_likely_states, part),
        (lambda *given: peer.smoother(*given).smoothed_probs, x),
    ]:
        given = parameters, jnp.array(frames)
        call = partial(jax.jit(method).lower(*given).compile(), *given)
        times.append(seconds(lambda f=call: jax.block_until_ready(f()), 0.3, RUNS))
    return times


if __name__ == "__main__":
    use_one_core()
    warnings.simplefilter("ignore")
    show("Times as fast (our ms)", "EM", "score", "Viterbi", "posteriors")
    for kind in ("gaussian", "categorical"):
        for n in map(int, sys.argv[1:] or (2, 4, 10, 32, 100)):
            model = random_model(kind, n, np.random.default_rng(n))
            x = model.sample(n_frames=N_FRAMES, random_state=0)[0][0]
            part = x[: min(N_FRAMES, 2 * N_FRAMES // n)]
            peers = [by(model.model_, part, x) for by in (by_hmmlearn, by_dynamax)]
            theirs = np.min(peers, axis=0) * [*[len(x) / len(part)] * 3, 1]
            pairs = zip(ours(model, x), theirs, strict=True)
            show(
                f"{kind}, {n} states",
                *(f"{b / a:.1f} ({1e3 * a:.1f})" for a, b in pairs),
            )
