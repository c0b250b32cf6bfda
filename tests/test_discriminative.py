"""Discriminative training: its gradient, its safeguards and its gain."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from support import LEXICON, LINKED, engine_view, words

from skbmm import BMMClassifier, GMMHMMClassifier
from skbmm._hmm.training import gather
from skbmm._hmm.workers import Workers
from skbmm._recipes.gaussian import discriminative

SETTLED = dict(topology="left-right", silence=False, var_floor=0.01)


@pytest.mark.parametrize("criterion", ["mmi", "mce"])
@pytest.mark.parametrize(
    "options", [{}, dict(covariance_type="full"), dict(n_context_classes=2)], ids=str
)
def test_the_gradient_matches_finite_differences(options, criterion, monkeypatch):
    monkeypatch.setattr(discriminative, "_IGNORED_PULL", 0.0)  # every rival counts
    X, y = words()
    weights = np.random.default_rng(0).uniform(0.5, 2, len(y))
    classifier = BMMClassifier(2, 2, criterion="ml", **LINKED, **options).fit(X, y)
    model, corpus = engine_view(classifier, X, y, weights)
    objective = discriminative._Objective(
        model,
        gather(model, corpus, Workers()).states,
        corpus,
        Workers(),
        criterion,
        "forward",
    )
    noise = np.random.default_rng(0).normal(size=(2, objective.space.size))
    position = 0.05 * noise[0]
    slope = objective.slope(objective.at(position))
    for direction in (slope / np.linalg.norm(slope), 0.1 * noise[1]):
        ahead, behind = (
            objective.at(position + step * direction).value for step in (0.02, -0.02)
        )
        assert slope @ direction == pytest.approx((ahead - behind) / 0.04, rel=0.02)


@pytest.mark.parametrize("n_features", [4, 19])
@pytest.mark.parametrize("missing", [0.0, 0.1])
def test_the_slopes_are_what_the_moments_give(n_features, missing):
    X, y = words(150, length=(30, 90))
    random = np.random.default_rng(0)
    mixing = random.normal(size=(4, n_features))
    X = [x @ mixing + random.normal(size=(len(x), n_features)) for x in X]
    classifier = BMMClassifier(3, 5, criterion="ml", **LINKED, **SETTLED).fit(X, y)
    X = [np.where(random.random(x.shape) < missing, np.nan, x) for x in X]
    model, corpus = engine_view(
        classifier, X, (y + 1) % 3, random.uniform(1, 2, len(y))
    )
    states, sums = model.states, gather(model, corpus, Workers(), slopes=True).states
    moments = states.moments(gather(model, corpus, Workers()).states)
    expected = np.delete(np.vecdot(moments, states.residual_rows[..., None, :]), 1, -1)
    expected /= np.sqrt(2 * states.covariances)[..., None]
    found = sums[..., 1:].reshape(*states.weights.shape, -1, n_features).mT
    assert np.linalg.norm(found - expected) < 0.02 * np.linalg.norm(expected)


def test_huge_weights_do_not_overflow_the_slopes():
    X, y = words()
    model = GMMHMMClassifier(2, 1, criterion="ml", **SETTLED).fit(X, y)
    model, corpus = engine_view(model, X, y, np.full(len(y), 1e40))
    statistics = gather(model, corpus, Workers()).states
    objective = discriminative._Objective(
        model, statistics, corpus, Workers(), "mmi", "forward"
    )
    assert np.isfinite(objective.slope(objective.origin)).all()


def test_far_classes_keep_most_of_their_likelihood():
    random, y = np.random.default_rng(0), np.arange(400) < 3
    X = random.normal(size=(400, 20, 2)) + 30 * y[:, None, None]
    plain, trained = (
        GMMHMMClassifier(2, 1, criterion=name, **SETTLED).fit(X, y).log_likelihood(X)
        for name in ("ml", "mmi")
    )
    assert (plain - trained)[~y, 0].mean() / X[0].size < 2


def test_auto_tol_ends_em_with_links_sooner_and_a_number_is_kept():
    X, y = words(90)
    random = np.random.default_rng(0)
    X = [np.tile(x, 8) + random.normal(size=(len(x), 32)) for x in X]
    auto, given = (
        np.diff(BMMClassifier(3, 4, tol=tol, **LINKED, **SETTLED).fit(X, y).history_)
        for tol in ("auto", 0.02)
    )
    assert given[-1] < 0.02 < auto[-1] < 0.006 * 32 < auto[-2]


def test_silence_stays_where_likelihood_put_it():
    X, y = words()
    plain, trained = (
        GMMHMMClassifier(2, 2, silence=True, criterion=name).fit(X, y).models_[0]
        for name in ("ml", "mmi")
    )
    assert_array_equal(trained.means[0], plain.means[0])
    assert np.abs(trained.means[1] - plain.means[1]).max() > 0.01


def test_a_word_with_no_example_is_no_rival():
    X, y = words()
    without, with_it = (
        GMMHMMClassifier(2, 1, lexicon=lexicon, criterion="mmi").fit(X, y)
        for lexicon in (LEXICON, LEXICON | {3: ["a", "s"]})
    )
    assert len(without.discriminative_history_) > 1
    assert with_it.discriminative_history_ == pytest.approx(
        without.discriminative_history_
    )


def test_steps_that_add_training_errors_are_undone(monkeypatch):
    X, y = words()
    plain, trained = (
        GMMHMMClassifier(2, 1, criterion=name, **SETTLED) for name in ("ml", "mmi")
    )
    expected = plain.fit(X, y).log_likelihood(X)
    assert (trained.fit(X, y).log_likelihood(X) != expected).any()
    # Every sequence is right at the start, and wrong after any step.
    point = discriminative._Objective._point

    def with_more_errors(self, position, *rest):
        return point(self, position, *rest)._replace(errors=100 * position.any())

    monkeypatch.setattr(discriminative._Objective, "_point", with_more_errors)
    assert_array_equal(trained.fit(X, y).log_likelihood(X), expected)
    assert len(trained.discriminative_history_) == 1


@pytest.mark.parametrize("criterion", ["mmi", "mce"])
def test_a_criterion_mends_a_wrong_model(criterion):
    # Diagonal Gaussians cannot see that the features share their noise.
    random, y = np.random.default_rng(0), np.arange(600) % 2
    X = 2 * random.normal(size=(600, 1, 1)) + 0.5 * random.normal(size=(600, 10, 2))
    X[:, :, 0] += y[:, None]
    plain, trained = (
        GMMHMMClassifier(1, 1, criterion=name).fit(X[:300], y[:300])
        for name in ("ml", criterion)
    )
    assert (np.diff(trained.discriminative_history_) > 0).all()
    assert trained.score(X[300:], y[300:]) > plain.score(X[300:], y[300:]) + 0.2


def test_a_large_vocabulary_scores_only_the_closest_rivals(monkeypatch):
    random = np.random.default_rng(0)
    y, shapes = np.arange(240) % 40, random.normal(size=(40, 3, 4))
    X = shapes[y].repeat(5, axis=1) + random.normal(0, 2, (240, 15, 4))
    model = GMMHMMClassifier(
        3, 1, topology="left-right", silence=False, var_floor=0.1, criterion="mmi"
    )
    quick = clone(model).fit(X, y)
    monkeypatch.setattr(discriminative, "_LARGE_VOCABULARY", 99)
    whole = clone(model).fit(X, y)
    assert len(quick.discriminative_history_) > 2
    assert quick.discriminative_history_[0] > whole.discriminative_history_[0]
    assert np.mean(quick.predict(X) == whole.predict(X)) > 0.97
    assert_allclose(quick.log_likelihood(X), whole.log_likelihood(X), rtol=0.02)
