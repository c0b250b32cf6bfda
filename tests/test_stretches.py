"""A long sequence in stretches gives what it gives whole, whether or not it forgets."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone
from support import DISCRETE, GAUSSIAN, LINKED, data_for, each, engine_view

from skbmm import (
    BMMClassifier,
    DiscreteHMMClassifier,
    GMMHMMClassifier,
    HiddenMarkovModel,
    Sequences,
)
from skbmm._estimators.base import result_of
from skbmm._hmm import scoring, stretches, training
from skbmm._hmm.corpus import Corpus
from skbmm._hmm.kernels import vectorised
from skbmm._hmm.model import Purpose
from skbmm._hmm.workers import Workers


def everything(model, corpus):
    packed, words, workers, found = corpus.packed, corpus.words, Workers(), []
    for algorithm in ("forward", "viterbi"):
        found.append(
            scoring.log_likelihoods(model, packed, algorithm, Purpose.EXACT, workers)
        )
        found += training.gather(model, corpus, workers, algorithm)
    for function in (scoring.best_paths, scoring.posteriors):
        found += function(model, packed, words, workers)
    return found


def assert_the_same_in_stretches(model, corpus, monkeypatch):
    def cut_from(n_frames):
        for module in (stretches, scoring, training):
            monkeypatch.setattr(
                module, "are_long", lambda _, lengths, **__: lengths >= n_frames
            )

    cut_from(np.inf)
    whole = everything(model, corpus)
    cut_from(500)
    monkeypatch.setattr(stretches, "_LONGEST", 64)
    monkeypatch.setattr(stretches, "_SCORES_PER_CALL", 1)
    for found, expected in zip(everything(model, corpus), whole, strict=True):
        assert_allclose(
            found, expected, rtol=1e-4, atol=2e-4 if np.ndim(found) < 3 else 0.3
        )


@each(
    {
        k: (GAUSSIAN | DISCRETE)[k]
        for k in (
            "gmm-ergodic",
            "gmm-shared",
            "bmm-contexts",
            "bmm-paper",
            "discrete-viterbi",
        )
    }
    | {
        "linked": BMMClassifier(3, 2, topology="ergodic", **LINKED),
        "ngrams": DiscreteHMMClassifier(3, topology="ergodic", order=2),
    }
)
def test_every_family_and_topology(template, monkeypatch):
    X, y = data_for(template, 90)
    classifier = clone(template).fit(X, y)
    joined = [np.concatenate(X[:40]), X[0], np.concatenate(X * 2)[:2999], X[1]]
    model, corpus = engine_view(
        classifier, joined, np.array([0, 0, 1, 1]), np.arange(1.0, 5)
    )
    assert_the_same_in_stretches(model, corpus, monkeypatch)


@pytest.mark.parametrize("n_states", [1, 2, 3, 9, 19])
@pytest.mark.parametrize("change", [0.2, 1e-3, 0.0])
def test_chains_that_forget_quickly_slowly_or_never(n_states, change, monkeypatch):
    random = np.random.default_rng(n_states)
    moves = (1 - change) * np.eye(n_states) + change * random.dirichlet(
        np.ones(n_states), n_states
    )
    model = HiddenMarkovModel.from_parameters(
        None, moves, rates=random.uniform(4, 5, n_states)
    )
    X, _ = model.sample(n_frames=3001, random_state=0)
    corpus = Corpus(Sequences([X[0] + 0.0])._packed, np.array([0]), np.ones(1))
    assert_the_same_in_stretches(result_of(model).model, corpus, monkeypatch)


@pytest.mark.parametrize("algorithm", ["forward", "viterbi"])
def test_the_matrices_of_ordered_states_leave_nothing_to_put_right(
    algorithm, monkeypatch
):
    random = np.random.default_rng(0)
    x = random.integers(4, size=40_000) + np.arange(40_000) // 10_000
    classifier = DiscreteHMMClassifier(4, topology="left-right", order=0).fit([x], [0])
    model, corpus = engine_view(classifier, [x], np.array([0]))
    for repair in ("_trace", "_forward"):
        monkeypatch.delattr(stretches.Stretches, repair)
    assert stretches.are_long(model, corpus.packed.lengths).all()
    assert training.gather(model, corpus, Workers(), algorithm).starts[
        0
    ] == pytest.approx(1)


def test_far_apart_states_leave_no_scores_to_put_right(monkeypatch):
    means = 30.0 * np.arange(5)[:, None]
    model = HiddenMarkovModel.from_parameters(
        None, 0.9 * np.eye(5) + 0.02, means=means, variances=np.ones_like(means)
    )
    (x,), (states,) = model.sample(n_frames=40_000, random_state=0)
    monkeypatch.delattr(stretches.Stretches, "_forward")
    assert np.mean(model.predict_proba(x).argmax(axis=1) == states) > 0.999


@pytest.mark.slow
def test_training_and_alignment_never_hold_frames_times_states():
    n_frames, n_states = 40_000, 250
    x = np.arange(n_frames) // (n_frames // n_states) + np.random.default_rng(0).normal(
        0, 0.1, n_frames
    )
    tracemalloc.start()
    model = GMMHMMClassifier(
        n_states, 1, topology="left-right", var_floor=1e-6, max_iter=2
    )
    (path,) = model.fit([x], [0]).align([x])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert np.mean(path == x.round()) > 0.999
    assert peak < 8 * n_frames * n_states / 2


def test_edges_that_do_not_fit_are_refused():
    model = result_of(
        HiddenMarkovModel.from_parameters(None, np.eye(2), rates=[1, 2])
    ).model
    arguments = model.kernel_arguments(Sequences([np.ones(9)])._packed)
    for context, shape in [
        ([[1, 0]], (1, 2)),
        ([[0, 1]], (1, 2)),
        ([[-1, 0]], (1, 2)),
        ([[0, 0]], (1, 3)),
        ([[0, 0]] * 2, (2, 2)),
    ]:
        edges = vectorised.Edges(context, np.zeros(shape), np.zeros(shape))
        with pytest.raises(ValueError, match="Inconsistent arrays"):
            vectorised.trace(*arguments, 0, 0, Purpose.EXACT, edges)
