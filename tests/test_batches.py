"""How `partial_fit` reads a batch, which may hold any part of the data."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning
from support import words

from skbmm import DiscreteHMMClassifier, GMMHMMClassifier


def test_a_batch_may_lack_a_class_that_has_a_weight():
    X, _ = words(6)
    model = GMMHMMClassifier(2, 1, class_weight={"a": 3})
    for label, batch in zip("bac", (X[:2], X[2:4], X[4:]), strict=True):
        model.partial_fit(batch, [label] * 2)
    assert_allclose(model.class_prior_, [0.6, 0.2, 0.2])


def test_a_first_batch_is_read_once():
    X, y = words()
    assert_array_equal(
        GMMHMMClassifier(2, 1).partial_fit(iter(X), y).predict_proba(X),
        GMMHMMClassifier(2, 1).fit(X, y).predict_proba(X),
    )


def test_a_first_batch_warns_as_fit_does():
    X, y = words()
    with pytest.warns(ConvergenceWarning, match="did not converge"):
        GMMHMMClassifier(2, 1, max_iter=1, tol=0).partial_fit(X, y)
    with pytest.warns(UserWarning, match="X is a table"):
        GMMHMMClassifier(2, 1).partial_fit(np.array([x[0] for x in X]), y)


def test_words_are_not_learned_as_sequences_of_characters():
    model = DiscreteHMMClassifier(1).fit([["up", "up"], ["down", "up"]], [0, 1])
    with pytest.raises(ValueError, match="list of symbols"):
        model.partial_fit(["up", "down"], [0, 1])


def test_a_lexicon_in_the_old_classes_order_cannot_spell_a_new_one():
    X, y = words()
    model = GMMHMMClassifier(1, 1, lexicon=[["a"], ["b"], ["a", "b"]]).fit(X, y)
    with pytest.raises(ValueError, match="set lexicon to a dict"):
        model.partial_fit(X[:1], [3])
