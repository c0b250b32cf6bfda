"""`HMMEnsembleClassifier`, and its head's parts against plain versions."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax
from scipy.stats import norm
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import Ridge
from sklearn.metrics import recall_score

import skbmm
from skbmm import HMMEnsembleClassifier, Sequences
from skbmm._recipes.ensemble import head, ridge, statistics
from skbmm.plot import EvidenceDisplay


def cycles(n, seed=0, length=(50, 90)):
    """Class 1 rattles late in channel 1, and class 2 has an early bump in channel 0."""
    random, y = np.random.default_rng(seed), np.arange(n) % 3
    X = []
    for k in y:
        t = np.linspace(0, 1, random.integers(*length))
        x = np.c_[np.sin(3 * t), 0 * t, t] + 0.1 * random.normal(size=(len(t), 3))
        x[:, 1] += (k == 1) * 0.5 * np.sin(100 * t) * (abs(t - 0.65) < 0.1)
        x[:, 0] += (k == 2) * 0.8 * np.exp(-(((t - 0.15) / 0.05) ** 2))
        X.append(x)
    return X, y


@pytest.fixture(scope="module")
def model():
    return HMMEnsembleClassifier().fit(*cycles(45))


def test_it_is_right_and_shows_its_members(model):
    assert model.score(*cycles(90, seed=1)) > 0.97
    assert model.members_.name[0] == "linear head"
    assert model.members_.weight.min() >= 0
    assert model.members_.error[0] < 0.05


def test_it_finds_the_channel_and_the_part_that_decide(model):
    X, y = cycles(12, seed=1)
    evidence = model.explain(X, y, n_parts=4)
    assert evidence.shape == (12, 4, 3)
    for label, place in (1, (2, 1)), (2, (0, 0)):
        mean = evidence[y == label].mean(axis=0)
        assert np.unravel_index(mean.argmax(), mean.shape) == place


def test_the_picture_keeps_text_as_text():
    pytest.importorskip("matplotlib")
    X, y = cycles(12)
    X = [pd.DataFrame(x, columns=["$a", "b$", "$c^$"]) for x in X]
    X[1].iloc[:, 2] = np.nan
    model = HMMEnsembleClassifier().fit(X, np.array(["ok", r"$\bad$", "x"])[y])
    display = EvidenceDisplay.from_estimator(model, X[1], r"$\bad$")
    display.figure_.canvas.draw()
    assert_array_equal(
        display.image_.get_array().T, model.explain(X[1:2], [r"$\bad$"])[0]
    )
    assert display.ax_.get_yticklabels()[2].get_text() == "$c^$"


def test_alignments_cover_the_original_frames():
    X, y = cycles(9, length=(300, 500))
    model = HMMEnsembleClassifier().fit(X, y)
    for x, path, shares in zip(X, model.align(X), model.align_proba(X), strict=True):
        assert len(path) == len(shares) == len(x)
        assert (path[0], path[-1]) == (0, shares.shape[1] - 1)
        assert (shares.argmax(axis=1) == path).mean() > 0.8


@pytest.mark.parametrize(("value", "share"), [(np.nan, 0.1), (-999, 0.002)])
def test_gaps_and_sentinels_cost_little(model, value, share):
    random = np.random.default_rng(0)
    (X, y), (X_test, y_test) = cycles(45), cycles(90, seed=1)
    X, X_test = (
        [np.where(random.random(x.shape) < share, value, x) for x in Z]
        for Z in (X, X_test)
    )
    assert model.score(X_test, y_test) > 0.95
    assert HMMEnsembleClassifier().fit(X, y).score(X_test, y_test) > 0.95


def test_a_spike_that_only_one_class_has_counts():
    random, y = np.random.default_rng(0), np.arange(100) % 2
    X = random.normal(size=(100, 100, 2))
    X[1::2][np.arange(50), random.integers(100, size=50), 0] = 500
    assert HMMEnsembleClassifier().fit(X[:40], y[:40]).score(X[40:], y[40:]) > 0.9


def test_impacts_that_every_class_has_are_seen():
    random, y = np.random.default_rng(0), np.arange(100) % 2
    X = random.normal(size=(100, 100, 1))
    for x, k, start in zip(X, y, random.integers(90, size=100), strict=True):
        x[start : start + 3] = (500, -500)[k]
    assert HMMEnsembleClassifier().fit(X[:40], y[:40]).score(X[40:], y[40:]) > 0.9


def test_units_order_repeats_and_threads_do_not_matter(model):
    (X, y), (X_test, _) = cycles(45), cycles(20, seed=1, length=(1, 200))
    expected = model.predict_proba(X_test)
    assert_allclose(model.predict_proba(X_test[3:4])[0], expected[3], atol=1e-4)
    again = HMMEnsembleClassifier(n_jobs=2).fit(X[::-1], y[::-1])
    assert_allclose(again.predict_proba(X_test), expected, atol=1e-4)
    X, X_test = ([x * [1e-8, 1, 1e8] + [0, 1e4, 0] for x in Z] for Z in (X, X_test))
    assert_allclose(
        HMMEnsembleClassifier().fit(X, y).predict_proba(X_test), expected, atol=0.02
    )


def test_it_comes_back_from_a_file_bit_for_bit(model, tmp_path):
    skbmm.save(model, tmp_path / "model")
    loaded, (X, _) = skbmm.load(tmp_path / "model"), cycles(9, seed=1)
    assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))
    assert_array_equal(loaded.members_, model.members_)


def test_labels_that_say_nothing_give_the_priors_and_a_warning():
    X, y = np.random.default_rng(0).normal(size=(260, 30, 2)), np.arange(60) % 4 == 0
    with pytest.warns(ConvergenceWarning, match="guessing"):
        model = HMMEnsembleClassifier().fit(X[:60], y)
    assert np.abs(model.predict_proba(X[60:])[:, 1] - 0.25).mean() < 0.1


def test_a_uniform_prior_gives_a_rare_class_its_due():
    random, y = np.random.default_rng(0), np.repeat([0, 1, 0, 1], [15, 200, 150, 150])
    X = random.normal(size=(len(y), 30, 2)) + 0.4 * y[:, None, None]
    model = HMMEnsembleClassifier(class_prior="uniform").fit(X[:215], y[:215])
    assert recall_score(y[215:], model.predict(X[215:]), average=None).min() > 0.75


def test_copies_in_a_group_do_not_flatter_the_held_out_errors():
    random, groups = np.random.default_rng(0), np.arange(120) // 4
    X = random.normal(size=(30, 20, 2))[groups] + 0.05 * random.normal(
        size=(120, 20, 2)
    )
    assert HMMEnsembleClassifier().fit(X, groups % 2).members_.error[0] < 0.05
    with pytest.warns(ConvergenceWarning):
        grouped = HMMEnsembleClassifier().fit(X, groups % 2, groups=groups)
    assert grouped.members_.error[0] > 0.3


@pytest.mark.parametrize("n_coordinates", [3, 30])
def test_held_out_outputs_are_those_of_refitting(n_coordinates, monkeypatch):
    monkeypatch.setattr(ridge, "_PENALTIES", [0.3])
    random, words = np.random.default_rng(0), np.arange(24) % 3
    points, weights = random.normal(size=(24, n_coordinates)), random.uniform(1, 3, 24)
    groups, targets = (
        np.minimum(np.arange(24), 12 + np.arange(24) % 2),
        np.eye(3)[words],
    )
    slopes, intercepts, held_out = ridge.fit_ridge(points, words, weights, groups, 3)

    shares = np.average(targets, axis=0, weights=weights)

    def plain(rows):
        return Ridge(0.3).fit(
            points[rows], targets[rows], (weights / weights.mean())[rows]
        )

    assert_allclose(
        points @ slopes + intercepts, plain(slice(None)).predict(points) - shares
    )
    for group in np.unique(groups):
        expected = plain(groups != group).predict(points[groups == group])
        assert_allclose(held_out[groups == group], expected - shares, atol=1e-8)


def test_the_statistics_are_a_fisher_vector_without_the_missing_values():
    X = Sequences(
        sorted((x.astype("f") for x in cycles(6, length=(8, 11))[0]), key=len)
    )
    dictionary = statistics.fit_dictionary(X._packed)
    X.frames[::7, 1] = np.nan
    states = dictionary.states
    means, deviations = states.intercepts[:, 0, 0], states.covariances[:, 0, 0] ** 0.5
    for x, found in zip(X, dictionary.statistics(X._packed)[0], strict=True):
        z = (x[:, None] - means) / deviations
        scores = norm.logpdf(z) - np.log(deviations)
        shares = softmax(np.nansum(scores.clip(-19), axis=2), axis=1)[..., None]
        whole = (
            np.c_[
                shares.mean(axis=0) - dictionary.shares[:, None],
                np.nansum(shares * z, axis=0) / len(x),
                np.nansum(shares * (z**2 - 1), axis=0) / len(x) / 2**0.5,
            ]
            / dictionary.shares[:, None] ** 0.5
        )
        assert_allclose((found * abs(found))[-whole.size :], whole.ravel(), 1e-3, 1e-3)


def test_a_few_landmarks_stand_in_for_many_sequences(monkeypatch):
    monkeypatch.setattr(head, "_MOST_LANDMARKS", 30)
    model = HMMEnsembleClassifier().fit(*cycles(120))
    assert model.members_.error[0] < 0.05
    assert model.score(*cycles(60, seed=1)) > 0.95


@pytest.mark.filterwarnings("error::RuntimeWarning", "ignore:.*guessing")
@pytest.mark.parametrize("seed", range(30))
def test_random_shapes_give_probabilities(seed):
    random = np.random.default_rng(seed)

    def pick(*options):
        return options[random.integers(len(options))]

    d, n, longest = pick(1, 2, 12), pick(1, 2, 3, 10, 25), pick(1, 2, 5, 400)
    shape = pick(lambda x: x, np.rint, np.exp, np.zeros_like, lambda x: x.cumsum(0))
    X = [shape(random.normal(size=(random.integers(longest) + 1, d))) for _ in range(n)]
    if pick(False, True):
        for x in X:
            x[1:][random.random(x[1:].shape) < 0.4] = np.nan
    y, groups = random.integers(pick(1, 2, 4), size=(2, n))
    model = HMMEnsembleClassifier().fit(X, y, groups=pick(None, groups, y))
    X = [*X, np.tile(X[0], (50, 1)), 1000 * X[0][:1]]
    assert_allclose(model.predict_proba(X).sum(axis=1), 1)
    assert np.isfinite(model.explain(X[:1], n_parts=2)).all()


def test_one_example_of_each_class_is_enough():
    X, y = cycles(3)
    assert HMMEnsembleClassifier().fit(X, y).score(X, y) == 1


def test_a_long_gap_is_no_evidence():
    random, y = np.random.default_rng(0), np.arange(60) % 2
    X = 0.1 * random.normal(size=(60, 160, 3)) + np.linspace(0, 1, 160)[:, None]
    X[:, 100:130, 1] += 0.3 * np.sin(np.arange(30)) * y[:, None]
    model = HMMEnsembleClassifier().fit(X[:40], y[:40])
    evidence = model.explain(X[41::2], n_parts=4).mean(axis=0)
    assert abs(evidence[:, [0, 2]]).max() < evidence[2, 1] / 3


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_length_settles_what_the_signal_does_not():
    y = np.arange(60) % 2
    X = [np.ones((40 + 20 * k + i % 7, 1)) for i, k in enumerate(y)]
    model = HMMEnsembleClassifier().fit(X, y)
    assert model.predict_proba(X)[np.arange(60), y].min() > 0.7
