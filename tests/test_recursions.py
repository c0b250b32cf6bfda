"""The recursions' short cuts, at the edges of where they hold."""

import numpy as np
import pytest
import reference
from numpy.testing import assert_allclose
from support import words

from skbmm import GMMHMMClassifier, HiddenMarkovModel


def assert_matches_the_reference(model, X):
    word = model.model_
    totals = model.log_likelihood(X)
    results = zip(X, totals, model.predict(X), model.predict_proba(X), strict=True)
    for x, total, path, shares in results:
        if "emissions" in word:
            emissions = reference.log(word.emissions[:, x].T)
        else:
            emissions = reference.component_scores(word, x)[..., 0]
        last = reference.forward(word, emissions)[-1]
        assert total == pytest.approx(np.logaddexp.reduce(last), rel=1e-6, abs=1e-3)
        assert_allclose(shares, reference.posteriors(word, emissions)[0], atol=2e-3)
        assert_allclose(shares.sum(axis=1), 1, rtol=1e-12)
        moves = reference.log(
            np.r_[word.start[path[0]], word.transitions[path[:-1], path[1:]]]
        )
        best = reference.forward(word, emissions, np.maximum)[-1].max()
        found = moves.sum() + emissions[np.arange(len(x)), path].sum()
        assert found == pytest.approx(best, rel=1e-6, abs=1e-3)


@pytest.mark.parametrize("n_states", [2, 3, 4, 5, 17, 40])
@pytest.mark.parametrize(
    "change", [2e-9, 1e-12]
)  # either side of a dense graph's least
def test_rare_moves_between_far_states(n_states, change):
    random, means = np.random.default_rng(n_states), 14.0 * np.arange(n_states)[:, None]
    moves = np.where(np.eye(n_states), 1 - change * (n_states - 1), change)
    model = HiddenMarkovModel.from_parameters(
        np.eye(n_states)[0], moves, means=means, variances=np.ones_like(means)
    )
    # Each frame jumps, so the state that explains it has had next to no inflow.
    X = [
        random.normal(means[random.integers(min(n_states, 4), size=length)])
        for length in random.integers(1, 40, 21)
    ]
    assert_matches_the_reference(model, X)


@pytest.mark.parametrize("n_symbols", [2, 3, 7, 8, 15, 16, 31, 32, 127, 128, 300])
def test_alphabets_within_and_beyond_a_few_vectors(n_symbols):
    random = np.random.default_rng(n_symbols)
    model = HiddenMarkovModel.from_parameters(
        None,
        random.dirichlet(np.ones(3), 3),
        emissions=random.dirichlet(np.ones(n_symbols), 3),
    )
    assert_matches_the_reference(
        model, [random.integers(n_symbols, size=n) for n in random.integers(40, 50, 19)]
    )


@pytest.mark.parametrize(
    "topology",
    [
        "left-right",
        "bakis",
        np.eye(14, k=1) + np.diag(np.arange(14) == 0),  # only the first state stays
        np.eye(14, k=1) + np.eye(14, k=-13),  # a ring, where no state does
    ],
    ids=["left-right", "bakis", "one loop", "ring"],
)
@pytest.mark.parametrize("length", [(8, 13), (12, 17), (30, 40)], ids=str)
def test_skipping_the_states_that_no_path_is_in_changes_no_score(topology, length):
    model = GMMHMMClassifier(14, 2, topology=topology, silence=False, max_iter=1)
    model.fit(*words(length=(28, 29)))
    X, _ = words(48, length=length, seed=1)
    assert_allclose(model.log_likelihood(X), reference.log_likelihood(model, X), 1e-5)
