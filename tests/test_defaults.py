"""What "auto" does, calibration and rejection."""

import numpy as np
import pytest
from sklearn.metrics import log_loss, roc_auc_score
from support import words

from skbmm import (
    BMMClassifier,
    DependencySelector,
    DiscreteHMMClassifier,
    GMMHMMClassifier,
)
from skbmm.datasets import load_japanese_vowels


def curves(n, length, noise=0.1, seed=0):
    y = np.arange(n) % 2
    shapes = np.sin(np.linspace(0, 4, length)[:, None] + y[:, None, None] + [0, 1])
    return shapes + noise * np.random.default_rng(seed).normal(size=shapes.shape), y


def size(X, y):
    weights = GMMHMMClassifier().fit(X, y).models_[0].weights
    return len(weights), (weights > 0).sum(axis=1).mean()


def test_sizes_follow_length_amount_and_smoothness():
    states, gaussians = size(*curves(20, 40))
    assert size(*curves(20, 120))[0] > states > size(*curves(20, 40, noise=5))[0]
    assert size(*curves(2000, 40))[1] > 2 * gaussians


def test_classes_that_differ_only_in_variance_survive_the_shrinkage():
    y = np.arange(120) % 4
    X = np.random.default_rng(0).normal(size=(120, 60, 3))
    X *= np.array([0.01, 0.03, 1, 3])[y, None, None]
    for kind in (GMMHMMClassifier, BMMClassifier):
        assert kind().fit(X[:40], y[:40]).score(X[40:], y[40:]) == 1


def test_silence_is_used_where_there_is_background_and_only_there():
    X, y = curves(40, 30)
    random = np.random.default_rng(0)
    padded = [
        np.vstack([random.normal(-3, 0.1, (a, 2)), x, random.normal(-3, 0.1, (b, 2))])
        for x, (a, b) in zip(X, random.integers(0, 30, (40, 2)), strict=True)
    ]
    assert len(GMMHMMClassifier(4).fit(X, y).models_[0].start) == 4
    model = GMMHMMClassifier(4).fit(padded, y)
    for x, path in zip(padded, model.align(padded, y), strict=True):
        assert (np.isin(path, [0, 5]) == (x[:, 0] < -2)).all()
    first, second = model.models_
    assert (first.means[0] == second.means[-1]).all()
    assert model.score(X, y) == 1


def test_few_errors_on_real_speech_are_confident():
    X, y = load_japanese_vowels("test")
    model = BMMClassifier().fit(*load_japanese_vowels("train"))
    wrong, confidence = model.predict(X) != y, model.predict_proba(X).max(axis=1)
    assert wrong.mean() < 0.03
    assert (confidence[wrong] > 0.99).sum() <= 1
    assert abs(confidence.mean() - (1 - wrong.mean())) < 0.04


@pytest.mark.parametrize("kind", [GMMHMMClassifier, BMMClassifier])
def test_classes_that_overlap_get_modest_probabilities(kind):
    random, y = np.random.default_rng(0), np.arange(2000) % 2
    level = random.normal(size=2000) + y
    X = level[:, None, None] + 0.3 * random.normal(size=(2000, 30, 2))
    model = kind().fit(X[:1000], y[:1000])
    ideal = log_loss(y[1000:], 1 / (1 + np.exp(0.5 - level[1000:])))
    assert log_loss(y[1000:], model.predict_proba(X[1000:])) < ideal + 0.06


@pytest.mark.parametrize("kind", [GMMHMMClassifier, BMMClassifier])
def test_distant_classes_do_not_flatten_a_close_and_uneven_pair(kind):
    y = np.tile([0, 0, 0, 0, 1, *range(2, 10)], 30)
    levels = np.array([0, 1.5, *range(10, 90, 10)])
    X = levels[y, None, None] + np.random.default_rng(0).normal(size=(len(y), 20, 2))
    assert kind().fit(X[:195], y[:195]).score(X[195:], y[195:]) == 1


def test_length_counts_only_where_it_differs_between_classes():
    random, y = np.random.default_rng(0), np.arange(200) % 2
    X = [random.normal(size=(random.integers(20, 25) + 15 * k, 2)) for k in y]
    model = GMMHMMClassifier(1, 1).fit(X[:100], y[:100])
    assert model.score(X[100:], y[100:]) > 0.95
    X, y = words()
    model = GMMHMMClassifier().fit(X, y)
    assert (model.predict(X) == model.log_likelihood(X).argmax(axis=1)).all()


def test_confidence_is_low_for_unknown_words_and_for_noise():
    model = BMMClassifier().fit(*curves(60, 40))
    known = curves(60, 40, seed=1)[0]
    noise = np.random.default_rng(0).normal(size=known.shape)
    for unknown in (known[:, ::-1], noise):
        scores = model.score_samples(np.concatenate([known, unknown]))
        assert roc_auc_score(np.arange(120) < 60, scores) > 0.99
    slow = model.score_samples(known.repeat(3, axis=1)).mean()
    assert slow == pytest.approx(model.score_samples(known).mean(), rel=0.3)


@pytest.mark.parametrize("kind", [GMMHMMClassifier, BMMClassifier])
def test_neither_rarity_nor_length_overrides_clear_evidence(kind):
    random = np.random.default_rng(0)
    X = [*random.normal(size=(3000, 20, 2)), *random.normal(10, size=(5, 100, 2))]
    model = kind().fit(X, [0] * 3000 + [1] * 5)
    X_test = [X[-1], X[-1][:20], np.tile(X[0], (5, 1))]
    assert model.predict(X_test).tolist() == [1, 1, 0]


def test_priors_count_in_full_where_classes_overlap():
    random, y = np.random.default_rng(0), (np.arange(2000) % 10 == 0).astype(int)
    X = (random.normal(size=2000) + y)[:, None, None] + random.normal(
        size=(2000, 30, 1)
    )
    probabilities = GMMHMMClassifier().fit(X, y).predict_proba(X)
    assert probabilities[:, 1].mean() == pytest.approx(0.1, abs=0.03)


def test_rhythms_of_different_speeds_get_the_links_that_they_share():
    random, y = np.random.default_rng(0), np.arange(90) % 3
    phases = (1 + y[:, None, None]) * np.arange(150)[:, None] / 8
    X = np.sin(phases + random.uniform(0, 7, (90, 1, 3)))
    X += 0.2 * random.normal(size=X.shape)
    model = BMMClassifier().fit(X[:45], y[:45])
    assert model.score(X[45:], y[45:]) > 0.95
    assert np.abs(model.sample(3, n_frames=1000, random_state=0)[0].frames).max() < 6
    assert DependencySelector().fit(X, y).tau_c_ == np.inf
    assert DependencySelector().fit(*words()).tau_c_ == 0.03


def test_symbols_that_differ_only_in_their_order_get_an_ergodic_model():
    random, y = np.random.default_rng(0), np.arange(200) % 2
    steps = [random.choice([2 * k - 1, 0, 2], 80, p=[0.6, 0.2, 0.2]) for k in y]
    X = ["".join("ACGT"[k % 4] for k in random.integers(4) + s.cumsum()) for s in steps]
    assert DiscreteHMMClassifier().fit(X[:100], y[:100]).score(X[100:], y[100:]) > 0.95
