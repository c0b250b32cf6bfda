"""The match of a word's average state, by which a recogniser rejects a stranger."""

import numpy as np
import pytest

from skbmm import GMMHMMClassifier
from skbmm._estimators.base import result_of
from skbmm._hmm.packed import one_sequence
from skbmm._hmm.workers import Workers
from skbmm._recipes.matching import fit_noises, matches


def test_each_part_of_a_word_counts_alike_and_silence_not_at_all():
    def said(*lengths):
        return np.repeat([0.0, 3.0, 6.0, 0.0], lengths)[:, None]

    random = np.random.default_rng(0)
    X = [said(8, 10, 10, 8) + 0.2 * random.normal(size=(36, 1)) for _ in range(20)]
    classifier = GMMHMMClassifier(2, 1, topology="left-right", silence=True)
    model = result_of(classifier.fit(X, [0] * 20)).model
    noises = fit_noises(model, [one_sequence(random.normal(size=(200, 1)))])

    def match(*lengths):
        packed = one_sequence(said(*lengths))
        return matches(model, noises, packed, np.array([0]), Workers()).item()

    usual = match(8, 10, 10, 8)
    assert match(0, 50, 2, 0) == pytest.approx(usual, rel=1e-5)
    assert match(8, 200, 0, 8) < 0 < usual
