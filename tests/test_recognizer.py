"""`WordRecognizer` on clips. Cepstra stand in for the encoder."""

import copy
import pickle

import numpy as np
import pytest
from audio_support import RATE, say, stand_in_whisper, talk, vocabulary
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

import skbmm
from skbmm import DiscreteHMMClassifier, GMMHMMClassifier
from skbmm.audio import EncoderFeatures, SpeechFeatures, WordRecognizer
from skbmm.audio._input.resampling import resample
from skbmm.preprocessing import VectorQuantizer

QUICK = WordRecognizer(
    "mfcc", classifier=GMMHMMClassifier(8, 1, silence=True), sample_rate=RATE
)
NAMES = np.array(["b", "c", "a"])
TESTS, TRUTH = vocabulary(4, seed=100)


@pytest.fixture(scope="module")
def model():
    X, y = vocabulary(3)
    return WordRecognizer("mfcc", sample_rate=RATE).fit(X, NAMES[y])


def noises():
    random = np.random.default_rng(0)
    hiss = random.normal(size=(3, RATE))
    thud = np.sin(0.05 * np.arange(3000)) * np.exp(-np.arange(3000) / 400)
    return [
        hiss[0],
        hiss[1].cumsum(),
        np.pad(thud, 6500) + 1e-3 * hiss[2],
        np.zeros(RATE),
    ]


def test_words_are_named_and_accepted_even_in_noise(model):
    random = np.random.default_rng(0)
    noisy = [np.pad(x, 4000) + 0.01 * random.normal(size=len(x) + 8000) for x in TESTS]
    for X in (TESTS, noisy):
        assert_array_equal(model.predict(X), NAMES[TRUTH])
        assert_array_equal(
            model.classes_[model.predict_proba(X).argmax(axis=1)], NAMES[TRUTH]
        )
        assert np.mean(model.score_samples(X) >= model.threshold_) > 0.8
    assert model.score_samples(noises()).max() < model.threshold_


def test_one_word_is_a_wake_word_and_a_background_sharpens_it():
    X, others = [say(0, k) for k in range(4)], [say(2, k) for k in range(20)]
    plain, told = (clone(QUICK).fit(X, ["hey"] * 4, b) for b in (None, others[:10]))
    for model in (plain, told):
        assert np.median(model.score_samples(TESTS[::3])) > model.threshold_
        assert model.score_samples(noises()).max() < model.threshold_
    assert told.score_samples(others[10:]).max() < told.threshold_


def test_a_take_of_mere_noise_does_not_make_noise_a_word():
    X, y = vocabulary(4)
    hiss = np.random.default_rng(1).normal(size=(6, 2 * RATE))
    model = clone(QUICK).fit([*X, hiss[0]], [*y, 0])
    assert model.score_samples(hiss[1:]).max() < model.threshold_
    assert np.mean(model.score_samples(TESTS) >= model.threshold_) > 0.8


def test_a_background_that_holds_the_word_does_not_shut_it_out():
    X = [say(0, k) for k in range(4)]
    model = clone(QUICK).fit(X, ["hey"] * 4, background=X)
    assert model.threshold_ == pytest.approx(0.75)


def test_digital_silence_in_a_background_changes_nothing():
    X, y = vocabulary(1)
    plain, told = (clone(QUICK).fit(X, y, b) for b in (None, [np.zeros(3 * RATE)]))
    assert_array_equal(told.score_samples(TESTS), plain.score_samples(TESTS))


def test_the_takes_and_not_their_copies_decide_the_rate_and_the_length():
    X, y = vocabulary(1)
    narrow = [resample(x.astype("f4"), RATE, 8000) for x in X]
    features = SpeechFeatures(max_duration=0.6)
    model = clone(QUICK).set_params(features=features, sample_rate=8000).fit(narrow, y)
    assert model.features_.analysis_rate_ == 8000
    with pytest.raises(ValueError, match="over the limit"):
        model.predict([np.zeros(8000)])


def test_the_seed_alone_decides_the_model():
    X, y = vocabulary(2)
    scores = clone(QUICK).fit(X, y).score_samples(TESTS)
    again = (
        clone(QUICK)
        .set_params(n_jobs=2)
        .fit([*X[::-1], X[0]], [*y[::-1], 2], sample_weight=[1] * 6 + [0])
    )
    assert_array_equal(again.score_samples(TESTS), scores)
    other = clone(QUICK).set_params(random_state=1).fit(X, y)
    assert (other.score_samples(TESTS) != scores).all()


@pytest.mark.parametrize(("augment", "n_copies"), [(False, 1), (2, 3), (True, 8)])
def test_copies_of_a_recording_stay_in_one_group(augment, n_copies):
    class Spy(GMMHMMClassifier):
        def fit(self, X, y, sample_weight=None, groups=None):
            self.seen_ = y, groups
            return super().fit(X, y, sample_weight, groups)

    model = clone(QUICK).set_params(classifier=Spy(3, 1), augment=augment)
    labels, groups = model.fit(*vocabulary(2)).classifier_.seen_
    assert np.unique_counts(groups).counts.tolist() == [n_copies] * 6
    assert len(set(zip(labels, groups, strict=True))) == 6
    _, groups = model.fit(*vocabulary(2), groups=[*"aaabbb"]).classifier_.seen_
    assert np.unique_counts(groups).counts.tolist() == [3 * n_copies] * 2


def test_a_loaded_model_learns_a_new_word(tmp_path):
    stand_in_whisper(tmp_path)
    X, y = vocabulary(3)
    X, is_new = np.array(X, dtype=object), y == 2
    model = WordRecognizer(EncoderFeatures(tmp_path), sample_rate=RATE)
    model.partial_fit(X[~is_new], NAMES[y[~is_new]])
    skbmm.save(model, tmp_path / "model")
    (tmp_path / "model.safetensors").unlink()
    for other in (pickle.loads(pickle.dumps(model)), skbmm.load(tmp_path / "model")):
        assert_array_equal(other.score_samples(TESTS), model.score_samples(TESTS))
    other.partial_fit(X[is_new], NAMES[y[is_new]])
    assert other.threshold_ == model.threshold_
    assert_array_equal(other.predict(TESTS), NAMES[TRUTH])
    assert [s.label for s in other.transcribe(talk([2, 0, 1, 2])[0])] == [*"abca"]


def test_the_threshold_can_be_changed_after_fit(model):
    strict = copy.copy(model).set_params(threshold=9)
    assert strict.threshold_ == 9
    assert strict.transcribe(talk([0])[0]) == []
    strict.partial_fit([say(0, 7)], ["d"]).set_params(threshold="auto")
    assert strict.threshold_ == model.threshold_
    assert len(model.classes_) == 3


def test_any_transformer_and_classifier_in_scikit_learns_tools(tmp_path):
    features = make_pipeline(SpeechFeatures(), VectorQuantizer(24))
    model = WordRecognizer(
        features, classifier=DiscreteHMMClassifier(), sample_rate=RATE, augment=1
    )
    assert cross_val_score(model, *vocabulary(4), cv=2).min() > 0.8
    skbmm.save(model.fit(*vocabulary(2)), tmp_path / "model")
    assert_array_equal(
        skbmm.load(tmp_path / "model").score_samples(TESTS), model.score_samples(TESTS)
    )


def test_progress_bars(capsys):
    pytest.importorskip("tqdm")
    model = clone(QUICK).set_params(verbose=1).fit(*vocabulary(1))
    model.transcribe(say(0))
    out, err = capsys.readouterr()
    assert not out
    assert all(
        title in err for title in ("WordRecognizer", "SpeechFeatures", "the recording")
    )


@pytest.mark.parametrize(
    "change",
    [
        {"features": "mel"},
        {"classifier": "bmm"},
        {"augment": -1},
        {"threshold": np.nan},
        {"sample_rate": None},
    ],
    ids=str,
)
def test_a_bad_parameter_is_named(change):
    with pytest.raises(ValueError, match=next(iter(change))):
        clone(QUICK).set_params(**change).fit(*vocabulary(1))


def test_a_failed_fit_leaves_the_model_as_it_was(model):
    before = model.score_samples(TESTS)
    for method in (model.fit, model.partial_fit):
        with pytest.raises(FileNotFoundError):
            method([say(0), "absent.wav"], ["a", "z"])
        with pytest.raises(ValueError, match="inconsistent"):
            method(TESTS, ["a"])
    assert_array_equal(model.score_samples(TESTS), before)
    for method in (QUICK.predict, QUICK.transcribe, QUICK.listen):
        with pytest.raises(NotFittedError):
            method(TESTS)
