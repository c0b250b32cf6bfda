"""A file holds every field of a fitted model, and its parts must fit each other."""

import copy
from dataclasses import fields, is_dataclass, replace

import numpy as np
import pytest
from audio_support import RATE, vocabulary
from sklearn.base import BaseEstimator, clone
from support import GAUSSIAN, data_for, words

import skbmm
from skbmm.audio import WordRecognizer
from skbmm.preprocessing import SignalFeatures, VectorQuantizer


def leaves(value, path="model"):
    """Yield the path and the value of all that an estimator holds."""
    if is_dataclass(value):
        parts = {field.name: getattr(value, field.name) for field in fields(value)}
    elif isinstance(value, BaseEstimator):
        parts = vars(value)
    elif isinstance(value, list | tuple):
        parts = dict(enumerate(value))
    else:
        yield path, value
        return
    for name, part in parts.items():
        yield from leaves(part, f"{path}.{name}")


def round_trip(model, folder):
    skbmm.save(model, folder / "model")
    return skbmm.load(folder / "model")


@pytest.fixture(scope="module")
def recognizer():
    classifier = skbmm.GMMHMMClassifier(4, 1)
    model = WordRecognizer("mfcc", classifier=classifier, sample_rate=RATE)
    return model.fit(*vocabulary(2))


# A field with a default would be lost without an error, if its schema left it out.
@pytest.mark.parametrize(
    "template",
    [
        GAUSSIAN["gmm-tied"],
        GAUSSIAN["bmm-contexts"],
        skbmm.DiscreteHMMClassifier(2, order=2),
        skbmm.HMMEnsembleClassifier(),
        skbmm.HMMSegmenter(skbmm.GMMHMMClassifier(2, 1)),
        skbmm.HiddenMarkovModel(2, n_links=1),
        skbmm.DependencySelector(2, 1),
        skbmm.CodewordTyer(2),
        SignalFeatures(),
        VectorQuantizer(4),
    ],
    ids=lambda template: type(template).__name__,
)
def test_every_field_comes_back(template, tmp_path):
    X, y = data_for(template)
    if isinstance(template, skbmm.HMMSegmenter):
        y = [[label] * len(x) for x, label in zip(X, y, strict=True)]
    model = clone(template).fit(X, y)
    if hasattr(model, "partial_fit"):
        model.partial_fit(X[:3], [0, 1, 7])
    loaded = round_trip(model, tmp_path)
    np.testing.assert_equal(dict(leaves(loaded)), dict(leaves(model)))


def test_every_field_of_a_recognizer_comes_back(recognizer, tmp_path):
    loaded = round_trip(recognizer, tmp_path)
    np.testing.assert_equal(dict(leaves(loaded)), dict(leaves(recognizer)))


def refuse_shortened(model, names, message, folder):
    model = copy.copy(model)
    shorter = {name: getattr(model._result, name)[1:] for name in names}
    model._result = replace(model._result, **shorter)
    with pytest.raises(ValueError, match=message):
        round_trip(model, folder)


def test_an_ensemble_needs_numbers_for_each_member(tmp_path):
    model = skbmm.HMMEnsembleClassifier().fit(*words(9))
    refuse_shortened(model, ["errors"], "an error for each", tmp_path)
    refuse_shortened(model, ["errors", "weights"], "a weight for each", tmp_path)


def test_a_recognizer_needs_numbers_for_each_word(recognizer, tmp_path):
    refuse_shortened(recognizer, ["slopes", "offsets"], "each word", tmp_path)
