"""Data and estimators that several test modules use."""

import copy
import pkgutil
from dataclasses import replace

import numpy as np
import pytest

from skbmm import BMMClassifier, DiscreteHMMClassifier, GMMHMMClassifier, Sequences
from skbmm._estimators.base import form_of, result_of, with_result
from skbmm._hmm.corpus import make_corpus
from skbmm._hmm.workers import Workers
from skbmm.datasets import make_buried_sequences

# Thresholds loose enough that small test data get links.
LINKED = dict(n_links=2, max_lag=3, tau_c=1.0, debias=False, link_shrinkage=1.0)
# The classes of `words` differ throughout, so each keeps a unit of its own.
LEXICON = {0: ["a", "s"], 1: ["b", "s"], 2: ["s", "c"]}


def words(n=45, length=(12, 30), seed=0):
    """Three classes that differ in both their means and their links."""
    X, y = make_buried_sequences(n, length=length, random_state=seed // 100)
    random = np.random.default_rng(seed)
    return [
        x + 0.1 * random.normal(size=x.shape) + 1.2 * (np.arange(4) == label)
        for x, label in zip(X, y, strict=True)
    ], y


def to_symbols(X, n_streams=1):
    def codes(x):
        return (x[:, :3] > 0.6) @ np.array([1, 2, 4])

    return [np.column_stack([codes(x), codes(x[:, ::-1])][:n_streams]) for x in X]


def data_for(estimator, *args, **kwargs):
    X, y = words(*args, **kwargs)
    return (to_symbols(X) if estimator._reads_symbols else X), y


def count_calls(monkeypatch, name):
    """Return a list that grows whenever the function of this dotted name is called."""
    calls, function = [], pkgutil.resolve_name(name)
    monkeypatch.setattr(name, lambda *a, **k: calls.append(1) or function(*a, **k))
    return calls


def engine_view(classifier, X, y, weights=None):
    """Return a fitted classifier's model, and examples as its engine takes them."""
    fitted = result_of(classifier)
    weights = np.ones(len(y)) if weights is None else weights
    return fitted.model, make_corpus(fitted.encode(Sequences(X)), y, weights, Workers())


def with_model(classifier, model):
    """Return a copy of a fitted classifier that holds another model."""
    fitted = replace(result_of(classifier), model=model)
    return with_result(copy.copy(classifier), form_of(classifier), fitted)


GAUSSIAN = {
    "gmm-auto": GMMHMMClassifier(),
    "gmm": GMMHMMClassifier(3, 2),
    "gmm-full-bakis": GMMHMMClassifier(4, 2, covariance_type="full", topology="bakis"),
    "gmm-ergodic": GMMHMMClassifier(3, 1, topology="ergodic", var_floor=0.01),
    "gmm-viterbi": GMMHMMClassifier(3, 3, training="viterbi", algorithm="viterbi"),
    "gmm-shared": GMMHMMClassifier(2, 2, lexicon=LEXICON, silence=True),
    "gmm-tied": GMMHMMClassifier(3, 2, covariance_type="tied"),
    "bmm-spherical": BMMClassifier(3, 2, covariance_type="spherical", **LINKED),
    "gmm-mce": GMMHMMClassifier(3, 2, criterion="mce"),
    "bmm-auto": BMMClassifier(),
    "bmm": BMMClassifier(3, 2, **LINKED),
    "bmm-contexts": BMMClassifier(
        3, 2, n_context_classes=3, context="causal", **LINKED
    ),
    "bmm-full": BMMClassifier(3, 2, covariance_type="full", **LINKED),
    "bmm-paper": BMMClassifier(
        3,
        2,
        context="all",
        training="fixed-alignment",
        algorithm="viterbi",
        criterion="ml",
        **LINKED,
    ),
    "bmm-shared": BMMClassifier(
        2, 1, lexicon=LEXICON, silence=True, confusable="confused", **LINKED
    ),
}
DISCRETE = {
    "discrete-auto": DiscreteHMMClassifier(),
    "discrete-ergodic": DiscreteHMMClassifier(3, topology="ergodic"),
    "discrete-viterbi": DiscreteHMMClassifier(
        4, topology="bakis", training="viterbi", algorithm="viterbi"
    ),
    "discrete-any-path": DiscreteHMMClassifier(
        2, lexicon=LEXICON, algorithm="any-path"
    ),
}


def each(estimators):
    return pytest.mark.parametrize("template", estimators.values(), ids=estimators)


every_gaussian = each(GAUSSIAN)
every_discrete = each(DISCRETE)
every_classifier = each(GAUSSIAN | DISCRETE)
