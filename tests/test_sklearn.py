"""The scikit-learn contract, on its own tables and on ragged sequences."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import StackingClassifier, VotingClassifier
from sklearn.model_selection import cross_val_predict, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks
from support import data_for, every_classifier, words

from skbmm import (
    BMMClassifier,
    CodewordTyer,
    DependencySelector,
    DiscreteHMMClassifier,
    GMMHMMClassifier,
    HMMEnsembleClassifier,
    Sequences,
)
from skbmm.audio import SpeechFeatures
from skbmm.preprocessing import Deltas, Framewise, SignalFeatures, VectorQuantizer


@parametrize_with_checks(
    [
        GMMHMMClassifier(),
        GMMHMMClassifier(n_mix=2, covariance_type="full", criterion="mmi"),
        BMMClassifier(),
        DiscreteHMMClassifier(),
        HMMEnsembleClassifier(),
        SignalFeatures(),
        DependencySelector(),
        CodewordTyer(),
        VectorQuantizer(4),
        Deltas(),
        Framewise(StandardScaler()),
    ]
)
def test_estimator_checks(estimator, check):
    check(estimator)


def outputs(classifier, X):
    return np.hstack([classifier.log_likelihood(X), classifier.predict_proba(X)])


@every_classifier
def test_the_order_of_the_examples_does_not_matter(template):
    X, y = data_for(template)
    assert_array_equal(
        outputs(clone(template).fit(X, y), X),
        outputs(clone(template).fit(X[::-1], y[::-1]), X),
    )


@every_classifier
def test_weights_are_counts(template):
    X, y = data_for(template)
    weights = np.random.default_rng(0).integers(0, 4, len(X))
    rows = np.arange(len(X)).repeat(weights)
    assert_array_equal(
        outputs(clone(template).fit(X, y, sample_weight=weights), X),
        outputs(clone(template).fit([X[k] for k in rows], y[rows]), X),
    )


@every_classifier
def test_pickles_clones_and_refits_agree(template):
    X, y = data_for(template)
    classifier = clone(template).fit(X, y)
    expected = outputs(classifier, X)
    assert_array_equal(outputs(pickle.loads(pickle.dumps(classifier)), X), expected)
    assert_array_equal(outputs(clone(classifier).fit(X, y), X), expected)
    assert_array_equal(outputs(classifier.fit(X, y), X[::-3]), expected[::-3])
    assert_array_equal(classifier.predict(X), expected[:, 3:].argmax(axis=1))
    assert classifier.score(X, y) > 0.7


@pytest.mark.parametrize("pack", [list, Sequences])
def test_stock_tools_take_sequences(pack):
    X, y = words(60)
    X, y = pack(X), np.array(["a", "b", "c"])[y]
    members = [("hmm", GMMHMMClassifier([2, 3, 4])), ("bmm", BMMClassifier())]
    train, test, y_train, y_test = train_test_split(X, y, stratify=y, random_state=0)
    assert type(train) is type(X)
    for tool in [
        VotingClassifier(members, voting="soft"),
        StackingClassifier(members, cv=2),
        CalibratedClassifierCV(GMMHMMClassifier(), cv=2),
        make_pipeline(Framewise(StandardScaler()), Deltas(), GMMHMMClassifier()),
    ]:
        assert tool.fit(train, y_train).score(test, y_test) > 0.8
    assert (cross_val_predict(GMMHMMClassifier(), X, y, cv=3) == y).mean() > 0.8


def test_a_pipeline_takes_the_default_output_and_names_why_no_other():
    X, y = words()
    for steps in [
        (Framewise(StandardScaler()), Deltas(), DependencySelector(), BMMClassifier()),
        (VectorQuantizer(8), CodewordTyer(), DiscreteHMMClassifier()),
    ]:
        pipeline = make_pipeline(*steps).set_output(transform="default")
        assert pipeline.fit(X, y).score(X, y) > 0.8
        with pytest.raises(ValueError, match="not one table"):
            pipeline.set_output(transform="pandas")
    assert make_pipeline(SpeechFeatures()).set_output(transform="default")
