"""Missing values are left out of scores and statistics, by every estimator."""

import numpy as np
import pandas as pd
import pytest
import reference
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import logsumexp
from scipy.stats import multivariate_normal, norm
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from support import GAUSSIAN, LINKED, data_for, each, every_classifier, words

from skbmm import (
    BMMClassifier,
    CodewordTyer,
    DependencySelector,
    DiscreteHMMClassifier,
    GMMHMMClassifier,
)
from skbmm.preprocessing import Deltas, Framewise, VectorQuantizer

PLAIN = dict(topology="left-right", silence=False, var_floor=1e-8, criterion="ml")


def with_gaps(X, share=0.15, seed=0):
    random = np.random.default_rng(seed)
    return [np.where(random.random(x.shape) < share, np.nan, x) for x in X]


def context_across_gaps(word, x):
    """As `reference.context`, but links to a feature's own past span its short gaps."""
    padded = pd.DataFrame(np.vstack([word.feature_means, x]))
    runs = padded.apply(lambda c: c.isna().groupby(c.notna().cumsum()).transform("sum"))
    bridged = padded.interpolate(limit_area="inside").where(
        padded.notna() | (runs <= 4)
    )
    is_own = word.link_parents[0] == np.arange(x.shape[1])[:, None]
    across = reference.context(word, bridged.to_numpy()[1:], 0)
    return np.where(is_own, across, reference.context(word, x, 0))


def smooth_words(n):
    X, y = words(n, length=(60, 400))
    return [np.c_[x[:, :3], np.sin(x[:, 3].cumsum() / 9)] for x in X], y


def marginal_scores(word, x):
    scores = np.zeros((len(x), *word.weights.shape))
    for t, *index in np.ndindex(scores.shape):
        seen = ~np.isnan(x[t])
        cov = (
            word.covariances[*index]
            if "covariances" in word
            else np.diag(word.variances[*index])
        )
        if seen.any():
            scores[t, *index] = multivariate_normal.logpdf(
                x[t, seen], word.means[*index][seen], cov[np.ix_(seen, seen)]
            )
    return logsumexp(scores, axis=2, b=word.weights)


@pytest.mark.parametrize("covariance_type", ["diag", "full"])
def test_the_likelihood_is_the_marginal_density(covariance_type):
    X, y = words()
    X = [x * [1, 10, 0.1, 1] + x[:, :1] for x in X]
    model = GMMHMMClassifier(2, 2, covariance_type=covariance_type).fit(X, y)
    X = with_gaps(X[:4], 0.4)
    expected = [
        [reference.forward(word, marginal_scores(word, x))[1] for word in model.models_]
        for x in X
    ]
    assert_allclose(model.log_likelihood(X), expected, 1e-5)


def test_links_span_a_features_own_short_gaps_and_otherwise_give_way_to_the_hmm():
    X, y = smooth_words(15)
    hmm = GMMHMMClassifier(1, 1, **PLAIN).fit(X, y)
    bmm = BMMClassifier(1, 1, **PLAIN, **LINKED).fit(X, y)
    (x,) = with_gaps([np.vstack(X[:5])], 0.4)
    assert (bmm.links_.feature == bmm.links_.parent).any()
    for k, (word, plain) in enumerate(zip(bmm.models_, hmm.models_, strict=True)):
        z = context_across_gaps(word, x)
        means = word.intercepts[0, 0] + (z * word.link_weights[0, 0]).sum(axis=2)
        assert 0 < np.isnan(means).mean() < 1
        linked = norm.logpdf(x, means, word.variances[0, 0] ** 0.5)
        unlinked = norm.logpdf(x, plain.means[0], plain.variances[0] ** 0.5)
        expected = np.nansum(np.where(np.isnan(means), unlinked, linked))
        assert bmm.log_likelihood([x])[0, k] == pytest.approx(expected, rel=1e-5)


def test_each_regression_takes_the_frames_that_have_its_values():
    X, y = smooth_words(30)
    X = with_gaps(X)
    settings = PLAIN | LINKED | {"link_shrinkage": 0}
    word = BMMClassifier(1, 1, **settings).fit(X, y).models_[0]
    own = [x for x, k in zip(X, y, strict=True) if k == 0]
    frames = np.concatenate(own)
    z = np.concatenate([context_across_gaps(word, x) for x in own])
    assert (word.link_parents >= 0).any()
    for i in range(4):
        rows = ~np.isnan(z[:, i].sum(axis=1) + frames[:, i])
        design = np.c_[np.ones(len(z)), z[:, i]][rows]
        fit = np.linalg.lstsq(design, frames[rows, i])[0]
        assert_allclose(
            np.r_[word.intercepts[0, 0, 0, i], word.link_weights[0, 0, 0, i]],
            fit,
            atol=1e-4,
        )
        variance = np.mean((frames[rows, i] - design @ fit) ** 2)
        assert word.variances[0, 0, 0, i] == pytest.approx(variance, rel=1e-4)


def test_a_full_covariance_is_recovered_from_frames_with_gaps():
    random = np.random.default_rng(0)
    root = random.normal(size=(5, 5))
    (x,) = with_gaps([random.normal(size=(20_000, 5)) @ root + 3], 0.4)
    model = GMMHMMClassifier(1, 1, covariance_type="full", tol=1e-4, **PLAIN)
    word = model.fit([x], [0]).models_[0]
    assert np.diff(model.history_).min() > -1e-6
    assert_allclose(word.means[0, 0], 3, atol=0.06)
    assert_allclose(word.covariances[0, 0], root.T @ root, atol=0.2)


@every_classifier
def test_gaps_in_training_and_in_testing(template):
    (X, y), (X_test, y_test) = data_for(template, 90), data_for(template, seed=1)
    model, holed = clone(template).fit(with_gaps(X), y), with_gaps(X_test)
    expected = clone(template).fit(X, y).score(X_test, y_test)
    assert model.score(holed, y_test) > expected - 0.1
    assert np.isfinite(model.score_samples(holed)).all()
    # Gaps in other sequences change no bit, although they change the kernel's loop.
    mixed = model.log_likelihood([*X_test, *holed])
    assert_array_equal(mixed[: len(X_test)], model.log_likelihood(X_test))
    if getattr(template, "context", None) != "all":
        stream, x = model.stream(), holed[0].copy()
        x[4] = np.nan
        for frame in x:
            latest = stream.update(frame)
        assert_allclose(latest, model.predict_log_proba([x])[0], atol=1e-4)


@each(GAUSSIAN)
def test_a_dead_channel_leaves_the_others_to_decide(template):
    X, y = words(90)
    dead = [x + np.array([0, 0, 0, np.nan]) for x in X]
    without = (
        clone(template).fit([x[:, :3] for x in X], y).score([x[:, :3] for x in X], y)
    )
    in_one_class = [a if k else b for a, b, k in zip(X, dead, y, strict=True)]
    for X_train in (X, dead, in_one_class):
        assert clone(template).fit(X_train, y).score(dead, y) > without - 0.08


def test_a_stream_bridges_gaps_as_the_whole_sequence_does():
    X, y = smooth_words(15)
    model, holed = BMMClassifier(2, 1, **LINKED).fit(X, y), with_gaps(X, 0.5)
    stream = model.stream()
    for frame in holed[0]:
        latest = stream.update(frame)
    assert (model.links_.feature == model.links_.parent).any()
    assert_allclose(latest, model.predict_log_proba(holed[:1])[0], atol=1e-4)


def test_a_repeat_with_gaps_is_a_weight():
    X, y = words()
    X, rows = with_gaps(X), np.r_[np.arange(45), np.arange(9)][::-1]
    assert_array_equal(
        BMMClassifier().fit(X, y, np.bincount(rows)).predict_proba(X),
        BMMClassifier().fit([X[k] for k in rows], y[rows]).predict_proba(X),
    )


@pytest.mark.parametrize("gap", [None, np.nan, pd.NA])
def test_a_missing_symbol_is_no_symbol(gap):
    X = [["up", gap, "up", "left"], [gap, "down", "down"], ["down", "left"]]
    model = DiscreteHMMClassifier(1).fit(X, [0, 1, 1])
    assert model.symbols_.tolist() == ["down", "left", "up"]
    scores = model.log_likelihood([["up", gap, "left"], ["up", "left"]])
    assert_allclose(*scores)
    tied = CodewordTyer(1).fit_transform(X, [0, 1, 1])
    assert np.isnan(tied.frames[:, 0]).nonzero()[0].tolist() == [1, 4]


def test_slopes_go_through_the_values_that_are_there():
    x = np.array([0, 2, np.nan, 6, 8, 10, np.nan, np.nan, np.nan, np.nan, 20])
    slopes = Deltas(width=1).fit_transform([x])[0][:, 1]
    assert_allclose(slopes, [1, 2, 2, 2, 2, 2, np.nan, np.nan, np.nan, np.nan, 0])


def test_the_quantiser_takes_the_nearest_centre_by_the_values_that_are_there():
    X = with_gaps(words()[0], 0.3)
    quantizer, frames = VectorQuantizer(6).fit(X), np.concatenate(X)
    gaps = (frames[:, None] - quantizer.codebooks_[0]) / np.nanstd(frames, axis=0)
    expected = np.nansum(gaps**2, axis=2).argmin(axis=1).astype(float)
    expected[np.isnan(frames).all(axis=1)] = np.nan
    assert np.isnan(expected).any()
    assert_array_equal(quantizer.transform(X).frames[:, 0], expected)


@pytest.mark.parametrize(
    "steps",
    [
        [Framewise(SimpleImputer()), GMMHMMClassifier()],
        [Framewise(make_pipeline(SimpleImputer(), PCA())), GMMHMMClassifier()],
        [Framewise(PCA()), Deltas(), DependencySelector(), BMMClassifier()],
        [VectorQuantizer(16), CodewordTyer(), DiscreteHMMClassifier()],
    ],
    ids=["imputer", "imputer and PCA", "PCA", "symbols"],
)
def test_pipelines_take_gaps(steps):
    X, y = words(90)
    X = with_gaps(X, 0.1)
    pipeline = make_pipeline(*steps).fit(X, y)
    assert pipeline.score(X, y) > 0.9
    if "SimpleImputer" in repr(steps[0]):
        assert not np.isnan(pipeline[0].transform(X).frames).any()


def test_a_gap_in_the_next_row_changes_no_bit():
    random, y = np.random.default_rng(0), np.arange(40) % 2
    X = np.array([random.normal(size=(20, 2)) + k for k in y])
    X[1::2, 0, 0] = np.nan
    mixed, apart = (
        GMMHMMClassifier(3, 1).fit(X[rows], y[rows]).models_[0].means
        for rows in (np.arange(40), np.argsort(y))
    )
    assert_array_equal(mixed, apart)
