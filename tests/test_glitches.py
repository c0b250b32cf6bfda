"""Wild values, flags, rounding and far classes: no value or column may dominate."""

import numpy as np
import pytest
import reference
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import norm
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from support import GAUSSIAN, each, engine_view, words

import skbmm
from skbmm import BMMClassifier, GMMHMMClassifier
from skbmm._hmm.emissions.gaussian.states import LEAST_LOG_DENSITY
from skbmm._hmm.scoring import state_scores
from skbmm._hmm.workers import Workers
from skbmm.preprocessing import Framewise, VectorQuantizer

both = pytest.mark.parametrize("kind", [GMMHMMClassifier, BMMClassifier])


def levels(n=360, shape=(30, 3), gap=0.6):
    """Two classes of noise. The first 60 sequences are for training."""
    random, y = np.random.default_rng(0), np.arange(n) % 2
    return random.normal(size=(n, *shape)) + gap * y[:, None, None], y, random


def accuracy(estimator, X, y, X_test=None):
    return estimator.fit(X[:60], y[:60]).score(
        (X if X_test is None else X_test)[60:], y[60:]
    )


def test_decisions_floor_each_features_density_and_log_likelihood_does_not():
    X, y = words()
    classifier = GMMHMMClassifier(1, 1, topology="left-right", silence=False).fit(X, y)
    x = X[0][:9].copy()
    x[3, 1] += 11
    model, corpus = engine_view(classifier, [x], np.array([0]))
    deviations = np.concatenate(X).std(axis=0)
    found = state_scores(model.states, corpus.packed, Workers()).values
    for k, word in enumerate(classifier.models_):
        each_feature = norm.logpdf(x, word.means[0], word.variances[0] ** 0.5) + np.log(
            deviations
        )
        assert each_feature.min() < LEAST_LOG_DENSITY
        assert_allclose(
            found[:, k], each_feature.clip(LEAST_LOG_DENSITY).sum(axis=1), 1e-5
        )
    for value in (x[3, 1], -999):
        x[3, 1] = value
        expected = reference.log_likelihood(classifier, [x])
        assert_allclose(classifier.log_likelihood([x]), expected, 1e-5)


@each(GAUSSIAN)
def test_a_wild_value_decides_no_more_than_a_missing_one(template):
    X, y = words()
    model = clone(template).fit(X, y)
    wild, missing = ([np.where(x == x[5, 0], v, x) for x in X] for v in (-999, np.nan))
    assert_array_equal(model.predict_proba(wild), model.predict_proba(missing))
    assert_array_equal(np.hstack(model.align(wild)), np.hstack(model.align(missing)))


@both
@pytest.mark.parametrize("value", [-999, 9])
@pytest.mark.parametrize("part", [slice(60), slice(60, None)], ids=["fit", "predict"])
def test_sentinels_cost_next_to_nothing(kind, value, part):
    X, y, random = levels()
    X[part][random.random(X[part].shape) < 0.01] = value
    assert accuracy(kind(), X, y) > 0.96


@both
def test_rare_flags_and_counts_cost_next_to_nothing(kind):
    X, y, random = levels()
    extras = random.poisson([0.001, 0.003, 0.01, 0.03, 0.1, 0.3], (len(X), 30, 6))
    assert accuracy(kind(), np.dstack([X, extras > 0, extras]), y) > 0.96


@both
@pytest.mark.parametrize("n_frames", [40, 2000])
def test_a_spike_that_only_one_class_has_counts(kind, n_frames, tmp_path):
    X, y, random = levels(100, (n_frames, 4), gap=0)
    for x in X[1::2]:
        x[random.integers(n_frames), random.integers(4)] = 500
    model = kind(n_mix=1).fit(X[:20], y[:20])
    assert model.score(X[20:], y[20:]) > 0.9
    stream = model.stream()
    stream.update(X[21][:20])
    assert_allclose(
        stream.update(X[21][20:]), model.predict_log_proba(X[21:22])[0], 1e-5
    )
    skbmm.save(model, tmp_path / "model")
    assert_array_equal(skbmm.load(tmp_path / "model").predict(X), model.predict(X))


@both
def test_a_rare_flag_that_only_one_class_raises_counts(kind):
    X, y, random = levels(gap=0)
    flags = random.random((len(X), 30, 3)) < 0.01
    flags[:, :, 0] = (np.arange(30) == random.integers(30, size=(len(X), 1))) * y[
        :, None
    ]
    assert accuracy(kind(), np.dstack([X, flags]), y) > 0.95


@both
def test_impacts_that_every_class_has_are_modelled(kind):
    X, y, random = levels(shape=(60, 1), gap=0)
    for x, k in zip(X, y, strict=True):
        x[random.integers(10, 50)] = (300, 600)[k] + 20 * random.normal()
    assert accuracy(kind(), X, y) > 0.9


@both
def test_a_feature_that_is_constant_but_for_rounding_is_ignored(kind):
    X, y, random = levels()
    summed = np.dstack([X, X.sum(axis=2)])
    pipeline = make_pipeline(Framewise(PCA()), kind())
    assert accuracy(pipeline, summed, y, summed.astype(np.float32)) > 0.96
    X = np.dstack([X, np.where(random.random(X.shape[:2]) < 0.5, 0.3, 0.1 + 0.2)])
    model = kind().fit(X, y)
    for change in (X.astype(np.float32), X + np.array([0, 0, 0, 5])):
        assert_allclose(model.predict_proba(change), model.predict_proba(X), atol=1e-4)


@both
@pytest.mark.parametrize("noise", [1, 500])
def test_a_far_class_leaves_the_near_ones_apart(kind, noise):
    X, _, _ = levels(gap=0)
    y = np.arange(len(X)) % 3
    X[:, :, 0] *= np.array([1, 1, noise])[y, None]
    X[:, :, 0] += np.array([0, 3, 10_000])[y, None]
    assert accuracy(kind(), X, y) == 1


@both
@pytest.mark.parametrize("differs", ["background", "timing"])
def test_silence_does_not_hide_what_tells_the_classes_apart(kind, differs):
    X, y, random = levels(160, (80, 2), gap=differs == "background")
    starts = random.integers(15, 25, len(X)) + 25 * y * (differs == "timing")
    for x, start in zip(X, starts, strict=True):
        x[start : start + 15] = random.normal(8, 1, (15, 2))
    assert accuracy(kind(), X, y) > 0.97


def test_the_quantiser_goes_by_the_other_values():
    X, _ = words()
    quantizer = VectorQuantizer(8).fit(X)
    wild, missing = (X[0] + np.array([0, value, 0, 0]) for value in (-999, np.nan))
    assert_array_equal(*quantizer.transform([wild, missing]))
    assert quantizer.transform([X[0] + 999]).frames.dtype.kind == "i"
