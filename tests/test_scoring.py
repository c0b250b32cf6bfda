"""The kernels' scores against enumeration, a float64 reference and hmmlearn."""

import numpy as np
import pytest
import reference
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import logsumexp
from sklearn.base import clone
from support import LINKED, data_for, engine_view, every_classifier, to_symbols, words

from skbmm import BMMClassifier, DiscreteHMMClassifier, GMMHMMClassifier
from skbmm._hmm import scoring
from skbmm._hmm.emissions.precomputed import PrecomputedStates
from skbmm._hmm.model import Model, Purpose
from skbmm._hmm.workers import Workers


@every_classifier
def test_scores_match_the_reference(template):
    classifier = clone(template).fit(*data_for(template))
    X, _ = data_for(template, 21, length=(1, 90), seed=1)
    assert_allclose(
        classifier.log_likelihood(X), reference.log_likelihood(classifier, X), rtol=1e-5
    )


@every_classifier
def test_scores_and_alignments_match_path_enumeration(template):
    classifier = clone(template).fit(*data_for(template))
    X, y = data_for(template, 12, length=(1, 5), seed=1)
    forward = classifier.set_params(algorithm="forward").log_likelihood(X)
    best = classifier.set_params(algorithm="viterbi").log_likelihood(X)
    for k, alignment in enumerate(classifier.align(X, y)):
        model = classifier.models_[y[k]]
        emissions = reference.emission_scores(classifier, model, X[k])
        paths, scores = reference.enumerate_paths(model, emissions)
        assert forward[k, y[k]] == pytest.approx(logsumexp(scores), rel=1e-5)
        assert best[k, y[k]] == pytest.approx(scores.max(), rel=1e-5)
        found = scores[(paths == alignment).all(axis=1)]
        assert found == pytest.approx([scores.max()], rel=1e-5)


@every_classifier
def test_state_posteriors_match_the_reference(template):
    classifier = clone(template).fit(*data_for(template))
    X, y = data_for(template, 24, length=(1, 150), seed=1)
    for x, label, found in zip(X, y, classifier.align_proba(X, y), strict=True):
        model = classifier.models_[label]
        emissions = reference.emission_scores(classifier, model, x)
        assert_allclose(found, reference.posteriors(model, emissions)[0], atol=2e-4)
    by_default = classifier.align_proba(X[:1])[0]
    assert_array_equal(by_default, classifier.align_proba(X, classifier.predict(X))[0])


@every_classifier
def test_the_recursions_take_the_scores_of_every_state(template):
    classifier = clone(template).fit(*data_for(template))
    X, y = data_for(template, 24, length=(1, 150), seed=1)
    model, corpus = engine_view(classifier, X, y)
    scores = scoring.state_scores(model.states, corpus.packed, Workers())
    assert scores.values.shape == (corpus.n_frames, model.graphs.n_states)
    again = Model(model.graphs, PrecomputedStates(model.graphs.n_states))
    for function, arguments in [
        (scoring.log_likelihoods, ["forward", Purpose.DECIDING]),
        (scoring.best_paths, [corpus.words]),
        (scoring.posteriors, [corpus.words]),
    ]:
        direct = function(model, corpus.packed, *arguments, Workers())
        indirect = function(again, scores, *arguments, Workers())
        for a, b in zip(indirect, direct, strict=True):
            assert_array_equal(a, b)


@every_classifier
def test_a_score_does_not_depend_on_the_other_sequences(template):
    classifier = clone(template).fit(*data_for(template))
    X, y = data_for(template, 40, length=(1, 300), seed=1)
    assert_array_equal(
        classifier.log_likelihood(X), [classifier.log_likelihood([x])[0] for x in X]
    )
    for x, label, path in zip(X, y, classifier.align(X, y), strict=True):
        assert_array_equal(path, classifier.align([x], [label])[0])


@pytest.mark.parametrize("covariance_type", ["diag", "full"])
def test_gaussian_scores_match_hmmlearn(covariance_type):
    hmm = pytest.importorskip("hmmlearn.hmm")
    X, y = words()
    ours = GMMHMMClassifier(3, 2, topology="ergodic", covariance_type=covariance_type)
    ours.set_params(silence=False).fit(X, y)
    model = ours.models_[0]
    peer = hmm.GMMHMM(3, 2, covariance_type=covariance_type)
    peer.weights_, peer.means_ = model.weights, model.means
    peer.covars_ = model.get("variances", model.get("covariances"))
    assert_same_as_hmmlearn(ours, peer, X)


def test_discrete_scores_match_hmmlearn():
    hmm = pytest.importorskip("hmmlearn.hmm")
    X, y = words()
    X = to_symbols(X)
    ours = DiscreteHMMClassifier(4, topology="ergodic").fit(X, y)
    peer = hmm.CategoricalHMM(4)
    peer.emissionprob_ = ours.models_[0].emissions
    assert_same_as_hmmlearn(ours, peer, X)


def assert_same_as_hmmlearn(ours, peer, X):
    peer.startprob_, peer.transmat_ = ours.models_[0].start, ours.models_[0].transitions
    assert_allclose(ours.log_likelihood(X)[:, 0], [peer.score(x) for x in X], rtol=1e-5)
    ours.set_params(algorithm="viterbi")
    best = [peer.decode(x)[0] for x in X]
    assert_allclose(ours.log_likelihood(X)[:, 0], best, rtol=1e-5)


def test_the_wrong_word_far_from_the_end_state_does_not_underflow():
    random = np.random.default_rng(0)
    ramp = np.repeat([0.0, 50, 100], 10)[:, None]
    X = [sign * ramp + random.normal(size=(30, 1)) for sign in (1, -1) * 5]
    classifier = GMMHMMClassifier(3, 1, var_floor=1e-6).fit(X, [0, 1] * 5)
    stuck = [np.zeros((200, 1)), ramp[::-1]]
    expected = reference.log_likelihood(classifier, stuck)
    assert expected.max() < -2000
    assert_allclose(classifier.log_likelihood(stuck), expected, rtol=1e-5)


def test_a_million_frames_match_the_reference():
    X, y = words()
    classifier = BMMClassifier(2, 1, silence=False, **LINKED).fit(X, y)
    x = np.random.default_rng(0).normal(size=(1_000_000, 4))
    for model, score in zip(
        classifier.models_, classifier.log_likelihood([x])[0], strict=True
    ):
        # With two states in a row, a path is just the time of its one move.
        first, second = reference.emission_scores(classifier, model, x).T
        stay, move = np.log(model.transitions[0])
        paths = (
            (first + stay).cumsum()[:-1] - stay + move + second[::-1].cumsum()[-2::-1]
        )
        assert score == pytest.approx(logsumexp(paths), rel=1e-6)


@pytest.mark.parametrize("seed", range(12))
def test_random_shapes_match_the_reference(seed):
    random = np.random.default_rng(seed)
    d = int(random.choice([1, 2, 7, 16, 17, 35]))
    X = [
        random.normal(size=(random.integers(1, 150), d)).cumsum(axis=0).astype("f")
        for _ in range(20)
    ]
    classifier = BMMClassifier(
        int(random.integers(1, 7)),
        int(random.integers(1, 4)),
        topology=random.choice(["left-right", "bakis", "ergodic"]),
        context=random.choice(["past", "causal", "all"]),
        n_links=int(random.integers(0, 5)),
        max_lag=int(random.integers(0, 20)),
        tau_c=np.inf,
        criterion="ml",
        max_iter=2,
    ).fit(X, np.arange(20) % 2)
    assert_allclose(
        classifier.log_likelihood(X[:4]),
        reference.log_likelihood(classifier, X[:4]),
        rtol=1e-5,
    )
