"""Streams, samples, priors, information criteria and `models_`."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from support import DISCRETE, GAUSSIAN, LINKED, data_for, each, words

from skbmm import (
    BMMClassifier,
    DiscreteHMMClassifier,
    GMMHMMClassifier,
    HMMEnsembleClassifier,
)

every_causal = each(
    {k: v for k, v in (GAUSSIAN | DISCRETE).items() if k != "bmm-paper"}
)


@every_causal
def test_a_stream_agrees_with_predict_log_proba_however_it_is_cut(template):
    model = clone(template).fit(*data_for(template))
    x = data_for(template, 1, length=(1500, 1500))[0][0]
    stream, start = model.stream(), 0
    assert_allclose(np.exp(stream.update(x[:0])), model.class_prior_)
    for end in [1, 2, 3, 5, 40, 41, 1300, 1500]:
        result = stream.update(x[start] if end == start + 1 else x[start:end])
        assert_allclose(
            result, model.predict_log_proba([x[:end]])[0], rtol=1e-6, atol=1e-5
        )
        start = end
    assert stream.n_frames == 1500


def test_a_stream_keeps_constant_memory_and_survives_bad_frames():
    X, y = words()
    model = BMMClassifier(3, 1, **LINKED).fit(X, y)
    stream, sizes = model.stream(), []
    for _ in range(3):
        for frame in np.tile(X[0], (30, 1)):
            stream.update(frame)
        with pytest.raises(ValueError, match="infinity"):
            stream.update(np.full(4, np.inf))
        sizes.append(len(pickle.dumps(stream)))
    assert len(set(sizes)) == 1
    expected = model.predict_log_proba([np.tile(X[0], (90, 1))])[0]
    assert_allclose(stream.update([]), expected)


def test_future_links_neither_stream_nor_sample():
    model = clone(GAUSSIAN["bmm-paper"]).fit(*words())
    for method in (model.stream, model.sample):
        with pytest.raises(ValueError, match="future links"):
            method()


@every_causal
def test_samples_are_reproducible_and_look_like_their_class(template):
    model = clone(template).fit(*data_for(template))
    X, y = model.sample(60, random_state=0)
    assert_array_equal(X.frames, model.sample(60, random_state=0)[0].frames)
    assert model.score(X, y) > 0.8
    assert 17 < X.lengths.mean() < 25
    X, y = model.sample(2, label=1, n_frames=1)
    assert (X.lengths.tolist(), y.tolist()) == ([1, 1], [1, 1])


@pytest.mark.parametrize(
    "options", [{}, dict(covariance_type="full"), dict(context="causal")], ids=str
)
def test_refitting_on_samples_recovers_the_model(options):
    settings = dict(var_floor=1e-3, criterion="ml", **LINKED | options)
    X, y = words()
    X = [x * [1, 2, 3, 4] + 0.5 * x[:, :1] + 10 for x in X]
    model = BMMClassifier(1, 1, **settings).fit(X, y)
    X, y = model.sample(600, n_frames=200, random_state=0)
    again = BMMClassifier(1, 1, **settings).fit(X, y)
    own = np.arange(600), y
    gap = (again.log_likelihood(X)[own] - model.log_likelihood(X)[own]).mean() / 200
    assert abs(gap) < 0.01


def test_a_sampled_path_ends_in_the_last_state():
    model = DiscreteHMMClassifier(3, alpha=0).fit(["a" * 20 + "b" * 20 + "c" * 20], [0])
    X, _ = model.sample(50, n_frames=4, random_state=0)
    assert {"".join(x[:, 0]) for x in X} == {"aabc", "abbc", "abcc"}


def test_information_criteria_count_the_parameters():
    X, y = words()
    model = GMMHMMClassifier(3, 2).fit(X, y)
    # Per class: 6 Gaussians of 8 numbers, 3 weights and 2 transitions.
    assert model.n_parameters_ == 3 * (6 * 8 + 3 + 2)
    deviance = -2 * model.log_likelihood(X)[np.arange(len(y)), y].sum()
    assert model.aic(X, y) == pytest.approx(deviance + 2 * 159)
    assert model.bic(X, y) == pytest.approx(deviance + np.log(sum(map(len, X))) * 159)
    assert model.aic(X) == model.aic(X, model.predict(X))
    buried = BMMClassifier(3, 2, **LINKED).fit(X, y)
    assert buried.n_parameters_ == 159 + 2 * len(buried.links_)


def test_priors_follow_the_data_or_the_user():
    X, y = words()
    y = np.where(y == 0, "a", "b")
    assert_allclose(GMMHMMClassifier().fit(X, y).class_prior_, [1 / 3, 2 / 3])
    assert_allclose(GMMHMMClassifier(class_prior="uniform").fit(X, y).class_prior_, 0.5)
    certain = BMMClassifier(class_prior={"b": 0, "a": 2}).fit(X, y)
    assert_array_equal(certain.predict_proba(X), [[1, 0]] * len(X))


def test_a_series_of_values_is_read_by_label():
    X, y = words()
    y = pd.Series(np.where(y == 0, "a", "b"))
    sizes = pd.Series({"b": 4, "a": 2})
    model = GMMHMMClassifier(sizes, class_prior=y.value_counts(), silence=False)
    assert_allclose(model.fit(X, y).class_prior_, [1 / 3, 2 / 3])
    assert [len(word.start) for word in model.models_] == [2, 4]
    with pytest.raises(ValueError, match="no entry for class 'a'"):
        GMMHMMClassifier(class_prior=pd.Series([0.5, 0.5])).fit(X, y)


def test_states_may_differ_by_class():
    model = GMMHMMClassifier({2: 4, 0: 1, 1: "auto"}, silence=False).fit(*words())
    assert [len(word.start) for word in model.models_[::2]] == [1, 4]


def test_models_cannot_be_changed_by_mistake():
    word = GMMHMMClassifier().fit(*words()).models_[0]
    with pytest.raises(AttributeError, match="only describes"):
        word.means = 0
    with pytest.raises(ValueError, match="read-only"):
        word.means[:] = 0
    assert_array_equal(pickle.loads(pickle.dumps(word)).means, word.means)


def test_an_ensemble_refuses_results_of_a_size_out_of_range(monkeypatch):
    X, y = words(9)
    model = HMMEnsembleClassifier().fit(X, y)
    with pytest.raises(ValueError, match="n_parts must be"):
        model.explain(X, n_parts=0)
    monkeypatch.setattr("skbmm._data.parameters._MAX_VALUES", 10)
    with pytest.raises(ValueError, match="limit on memory"):
        model.align_proba(X)


def test_a_streams_result_is_the_callers_to_change():
    X, y = words()
    stream = GMMHMMClassifier(2, 1).fit(X, y).stream()
    expected = (found := stream.update(X[0])).copy()
    np.exp(found, out=found)
    assert_array_equal(stream.update([]), expected)


def test_a_grammars_slots_have_an_order_but_its_words_need_none():
    X, y = words()
    model = GMMHMMClassifier(2, 1).fit(X, y)
    assert model.segment(X[:2], [{0, 1}]) == model.segment(X[:2], [[1, 0]])
    with pytest.raises(ValueError, match="list of slots"):
        model.segment(X, {(0, 1), (2,)})
