"""EM against a plain version of it, and the properties that training must keep."""

import numpy as np
import pytest
import reference
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import logsumexp
from sklearn.base import clone
from support import (
    LINKED,
    data_for,
    engine_view,
    every_classifier,
    to_symbols,
    with_model,
    words,
)

from skbmm import BMMClassifier, DiscreteHMMClassifier, GMMHMMClassifier
from skbmm._hmm.training import refined
from skbmm._hmm.workers import Workers

PLAIN = dict(var_floor=1e-8, silence=False, criterion="ml", tol=0)


def one_more_step(classifier, X, y, weights):
    """Return the first word's model before and after a further EM step."""
    model, corpus = engine_view(classifier, X, y, weights)
    after = with_model(classifier, refined(model, corpus, Workers(), 1))
    return classifier.models_[0], after.models_[0]


@pytest.mark.parametrize(
    "classifier",
    [
        BMMClassifier(3, 2, **PLAIN, **LINKED | {"link_shrinkage": 0}),
        BMMClassifier(
            2,
            1,
            topology="ergodic",
            context="all",
            n_context_classes=2,
            **PLAIN,
            **LINKED | {"link_shrinkage": 0},
        ),
    ],
)
def test_a_step_is_a_weighted_regression_on_each_features_own_links(classifier):
    X, y = words(60, length=(2, 150))
    weights = np.random.default_rng(0).uniform(0.5, 2, len(X))
    classifier = clone(classifier).set_params(max_iter=2).fit(X, y, weights)
    old, new = one_more_step(classifier, X, y, weights)
    own = [X[k] for k in np.flatnonzero(y == 0)]
    shares, moves = [], 0
    for x, weight in zip(own, weights[y == 0], strict=True):
        parts = reference.component_scores(old, x)
        emissions = logsumexp(parts, axis=(2, 3))
        occupancy, counts = reference.posteriors(old, emissions)
        scale = (weight * occupancy)[..., None, None]
        shares.append(scale * np.exp(parts - emissions[..., None, None]))
        moves += weight * counts
    shares, frames = np.concatenate(shares), np.concatenate(own)

    assert_allclose(new.transitions, moves / moves.sum(1, keepdims=True), atol=1e-3)
    counts = shares.sum(axis=0)
    assert_allclose(new.weights, counts / counts.sum(1, keepdims=True), atol=1e-4)
    assert (old.link_parents >= 0).any()
    for *index, i in np.ndindex(new.intercepts.shape):
        z = np.concatenate([reference.context(old, x, index[0])[:, i] for x in own])
        design = np.column_stack([np.ones(len(z)), z])
        root = np.sqrt(shares[:, *index])
        fit = np.linalg.lstsq(design * root[:, None], frames[:, i] * root)[0]
        variance = np.average((frames[:, i] - design @ fit) ** 2, weights=root**2)
        assert_allclose(new.intercepts[*index, i], fit[0], atol=1e-4)
        assert_allclose(new.link_weights[*index, i], fit[1:], atol=1e-4)
        assert_allclose(new.variances[*index, i], variance, rtol=1e-4)


def test_a_full_covariance_is_the_frames_covariance():
    X, y = words()
    classifier = GMMHMMClassifier(1, 1, covariance_type="full", **PLAIN).fit(X, y)
    frames = np.concatenate([X[k] for k in np.flatnonzero(y == 1)])
    model = classifier.models_[1]
    assert_allclose(model.means[0, 0], frames.mean(axis=0), atol=1e-6)
    assert_allclose(model.covariances[0, 0], np.cov(frames.T, bias=True), atol=1e-6)


def test_a_discrete_step_counts_symbols_by_occupancy():
    X, y = words()
    X = to_symbols(X, n_streams=2)
    classifier = DiscreteHMMClassifier(3, alpha=0.5, max_iter=2).fit(X, y)
    old, new = one_more_step(classifier, X, y, np.ones(len(X)))
    counts = np.full((2, 8, 3), 0.5)
    for k in np.flatnonzero(y == 0):
        emissions = reference.emission_scores(classifier, old, X[k])
        for stream in range(2):
            occupancy, _ = reference.posteriors(old, emissions)
            np.add.at(counts[stream], X[k][:, stream], occupancy)
    assert_allclose(
        new.emissions, (counts / counts.sum(1, keepdims=True)).mT, atol=1e-5
    )


@every_classifier
def test_training_never_lowers_its_objective(template):
    classifier = clone(template).set_params(tol=0, max_iter=15)
    classifier.fit(*data_for(template, length=(1, 40)))
    assert classifier.n_iter_ == len(classifier.history_) == 15
    assert not classifier.converged_
    assert np.diff(classifier.history_).min() > -1e-6
    assert classifier.history_[-1] > classifier.history_[0]
    if getattr(classifier, "criterion", "ml") != "ml":
        assert len(classifier.discriminative_history_) > 1
        assert np.diff(classifier.discriminative_history_).min() > 0


def test_the_objective_is_the_log_likelihood_per_frame():
    X, y = words()
    classifier = GMMHMMClassifier(3, 1, **PLAIN).set_params(max_iter=200, tol=1e-7)
    own = classifier.fit(X, y).log_likelihood(X)[np.arange(len(y)), y]
    assert classifier.converged_
    assert classifier.history_[-1] == pytest.approx(own.sum() / sum(map(len, X)), 1e-4)


@pytest.mark.parametrize("criterion", ["ml", "mmi"])
def test_a_bmm_without_links_is_the_gmm_hmm(criterion):
    X, y = words()
    settings = dict(n_states=3, n_mix=2, criterion=criterion)
    assert_array_equal(
        BMMClassifier(n_links=0, **settings).fit(X, y).log_likelihood(X),
        GMMHMMClassifier(**settings).fit(X, y).log_likelihood(X),
    )


def test_an_ergodic_model_finds_states_that_are_not_ordered_in_time():
    random = np.random.default_rng(0)
    centres = np.array([[0, 0], [4, 1], [8, -3]])
    X = [centres[random.integers(3, size=30).repeat(6)] for _ in range(10)]
    X = [x + 0.5 * random.normal(size=x.shape) for x in X]
    model = GMMHMMClassifier(3, 1, topology="ergodic").fit(X, [0] * 10).models_[0]
    means = model.means[:, 0]
    assert_allclose(means[means[:, 0].argsort()], centres, atol=0.1)


def test_the_floor_is_relative_to_the_global_variance():
    X, y = words()
    X = [x * [1, 10, 100, 1000] for x in X]
    classifier = GMMHMMClassifier(3, 2, var_floor=0.9).fit(X, y)
    least = np.min(
        [model.variances.min(axis=(0, 1)) for model in classifier.models_], 0
    )
    assert_allclose(least, 0.9 * np.concatenate(X).var(axis=0), rtol=1e-6)


def test_verbose_shows_progress(capsys):
    BMMClassifier(3, 2, verbose=1, **LINKED).fit(*words())
    out = capsys.readouterr().out
    assert "iteration 1" in out
    assert "links chosen" in out
