"""Discrete emissions that depend on earlier symbols."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import logsumexp
from sklearn.pipeline import make_pipeline
from support import to_symbols, words

import skbmm
from skbmm import CodewordTyer, DiscreteHMMClassifier


def chains(n, order=2, n_symbols=4, seed=0):
    """Most symbols are the sum of the last ones, plus their class's number."""
    random, y = np.random.default_rng(seed), np.arange(n) % 2
    X = random.integers(n_symbols, size=(n, 40))
    for t in range(order, 40):
        follows = random.random(n) < 0.6
        X[follows, t] = (X[:, t - order : t].sum(axis=1) + y)[follows] % n_symbols
    return list(X), y


def test_the_order_is_found_where_only_context_tells_the_classes():
    (X, y), test = chains(100), chains(100, seed=1)
    assert (
        DiscreteHMMClassifier(order=0, topology="left-right").fit(X, y).score(*test)
        < 0.7
    )
    model = DiscreteHMMClassifier().fit(X, y)
    assert model.order_ >= 2
    assert model.score(*test) > 0.97
    assert DiscreteHMMClassifier().fit(to_symbols(words()[0]), words()[1]).order_ == 0


@pytest.mark.parametrize("order", [1, 3, 9])
@pytest.mark.parametrize("algorithm", ["forward", "any-path"])
@pytest.mark.parametrize("n_streams", [1, 2])
def test_the_probabilities_of_all_sequences_add_up_to_one(order, algorithm, n_streams):
    X, y = chains(6, n_symbols=3)
    X = [np.c_[x[:9], x[20:29] % 2][:, :n_streams] for x in X]
    model = DiscreteHMMClassifier(
        2, order=order, topology="ergodic", algorithm=algorithm
    )
    frames = list(itertools.product(*map(range, (3, 2)[:n_streams])))
    every = np.array(list(itertools.product(frames, repeat=4)))
    assert_allclose(
        logsumexp(model.fit(X, y).log_likelihood(every), axis=0), 0, atol=1e-5
    )


def test_ample_counts_give_the_conditional_frequencies():
    X, y = chains(2000, order=1)
    model = DiscreteHMMClassifier(1, order=1).fit(X, y)
    pairs, firsts = (model.log_likelihood([np.array(x)])[0] for x in ([2, 3], [2]))
    assert_allclose(np.exp(pairs - firsts), [0.1, 0.7], atol=0.02)


def test_samples_follow_the_models_own_probabilities():
    X, y = chains(10, n_symbols=3)
    model = DiscreteHMMClassifier(2, order=2, topology="ergodic").fit(X, y)
    drawn, _ = model.sample(40_000, label=1, n_frames=3, random_state=0)
    every, counts = np.unique(drawn.frames.reshape(-1, 3), axis=0, return_counts=True)
    expected = np.exp(model.log_likelihood(every[:, :, None])[:, 1])
    assert_allclose(counts / 40_000, expected, atol=0.006)


def test_an_unknown_or_missing_symbol_cuts_the_context():
    model = DiscreteHMMClassifier(1, order=3).fit(["abcabd" * 5, "dcba" * 5], [0, 1])
    head, both, other = model.log_likelihood(["ab", "ab?ca", "dd?ca"])
    assert_allclose(both - head, other - model.log_likelihood(["dd"])[0], atol=1e-4)
    assert_allclose(model.log_likelihood([["a", "b", None, "c", "a"]])[0], both)


def test_streams_tying_and_saving_keep_the_context(tmp_path):
    X, y = chains(60)
    X = [np.c_[x, x[::-1]] for x in X]
    pipeline = make_pipeline(
        CodewordTyer(pruning="impurity"), DiscreteHMMClassifier(2, order=2)
    )
    assert pipeline.fit(X, y).score(X, y) == 1
    skbmm.save(pipeline, tmp_path / "model")
    loaded = skbmm.load(tmp_path / "model")
    assert_array_equal(loaded.predict_proba(X), pipeline.predict_proba(X))
    model, x = loaded[-1], loaded[0].transform(X)[0]
    stream = model.stream()
    for begin, end in itertools.pairwise([0, 1, 2, 3, 4, 9, 10, 40]):
        expected = model.predict_log_proba([x[:end]])[0]
        assert_allclose(stream.update(x[begin:end]), expected, atol=1e-5)
