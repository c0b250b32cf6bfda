"""What SpeechFeatures computes, and its place among scikit-learn's estimators."""

import pickle

import numpy as np
import pytest
from audio_support import RATE, say, vocabulary
from numpy.testing import assert_allclose, assert_array_equal
from scipy import linalg, signal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

from skbmm import GMMHMMClassifier, Sequences
from skbmm.audio import SpeechFeatures

PLAIN = {"trim": False, "normalization": None, "dynamic_range": None, "deltas": 0}
every_front_end = pytest.mark.parametrize(
    "settings",
    [
        {"kind": kind, "normalization": normalization, "dynamic_range": dynamic_range}
        for kind in ("mfcc", "lpc")
        for normalization in ("rasta", "j-rasta", "mean", None)
        for dynamic_range in (48, None)
    ],
    ids=lambda settings: "-".join(map(str, settings.values())),
)


def features(waveform, rate=RATE, **settings):
    return SpeechFeatures(sample_rate=rate, **settings).fit_transform([waveform])[0]


def noise(seconds, level=1.0, seed=0):
    return level * np.random.default_rng(seed).normal(size=round(seconds * RATE))


@pytest.mark.parametrize("rate", [8000, 16000])
def test_mfccs_agree_with_kaldi(rate):
    knf = pytest.importorskip("kaldi_native_fbank")
    waveform = 1000 * say(0)
    waveform -= waveform.mean()
    options = knf.MfccOptions()
    options.use_energy, options.cepstral_lifter = False, 0
    frames, mel = options.frame_opts, options.mel_opts
    frames.samp_freq, frames.dither, frames.window_type = rate, 0, "hamming"
    frames.remove_dc_offset = frames.round_to_power_of_two = False
    mel.num_bins, mel.low_freq, mel.high_freq = 20, 100, 0.46 * rate
    # Kaldi's own pre-emphasis starts afresh in every frame.
    frames.preemph_coeff = 0
    kaldi = knf.OnlineMfcc(options)
    kaldi.accept_waveform(rate, signal.lfilter([1, -0.95], 1, waveform).tolist())
    kaldi.input_finished()
    expected = [kaldi.get_frame(k) for k in range(kaldi.num_frames_ready)]
    assert_allclose(features(waveform, rate, **PLAIN), expected, atol=2e-3)


def test_lpc_cepstra_agree_with_the_normal_equations():
    waveform = say(1)
    found = features(waveform, kind="lpc", band=(0, RATE / 2), preemphasis=0, **PLAIN)
    for k in (5, 20, 30):
        frame = (waveform - waveform.mean())[160 * k :][:400] * np.hamming(400)
        lags = np.correlate(frame, frame, "full")[399:][:13]
        predictor = linalg.solve_toeplitz(lags[:-1], lags[1:])
        response = np.abs(np.fft.rfft(np.r_[1, -predictor], 8192)) ** 2
        spectrum = (lags[0] - predictor @ lags[1:]) / response
        assert_allclose(found[k], np.fft.irfft(np.log(spectrum))[:13], atol=2e-3)


@pytest.mark.parametrize("kind", ["mfcc", "lpc"])
@pytest.mark.parametrize("normalization", ["mean", "rasta", "j-rasta"])
def test_normalization_removes_a_fixed_channel(kind, normalization):
    waveform = np.concatenate([say(k % 3, seed=k) for k in range(6)])
    coloured = signal.lfilter([1, 0.6], 1, waveform)

    def change(normalization):
        settings = {**PLAIN, "kind": kind, "normalization": normalization}
        difference = features(waveform, **settings) - features(coloured, **settings)
        return np.abs(difference[100:, 1:].mean(axis=0)).max()

    assert change(normalization) < 0.15 * change(None)


def test_j_rasta_is_less_disturbed_by_noise_than_rasta():
    word = np.pad(say(0), RATE // 2)

    def change(normalization):
        settings = {**PLAIN, "normalization": normalization}
        one, other = (
            features(word + noise(len(word) / RATE, 0.003, seed), **settings)
            for seed in (1, 2)
        )
        return np.abs(one - other).mean()

    assert change("j-rasta") < 0.5 * change("rasta")


@pytest.mark.parametrize("gain", [1e-6, 0.1, 32768])
def test_gain_and_offset_change_nothing(gain):
    assert_allclose(features(gain * (say(0) + 0.2)), features(say(0)), atol=5e-3)


def test_digital_silence_changes_nothing():
    word = say(0)[1:-1]  # which neither starts nor ends with a zero
    assert_array_equal(features(np.pad(word, (1234, RATE))), features(word))


@pytest.mark.parametrize("level", [1e-4, 3e-3])
def test_background_around_the_word_is_dropped(level):
    padded = np.concatenate([noise(1, level), say(0), noise(2, level, seed=1)])
    assert abs(len(features(padded)) - len(features(say(0)))) <= 5


def test_a_click_is_dropped_but_a_second_word_is_kept():
    pause, click = np.zeros(RATE // 2), noise(0.005, 0.2)
    word = features(np.concatenate([pause, say(0), pause]))
    assert len(features(np.concatenate([click, pause, say(0), pause]))) == len(word)
    phrase = features(np.concatenate([say(0), pause, 0.5 * say(1)]))
    assert len(phrase) >= (len(say(0)) + len(pause) + len(say(1))) // 160


@every_front_end
@pytest.mark.parametrize("trim", [True, False])
def test_degenerate_audio_gives_finite_features(settings, trim):
    tone = np.sin(np.arange(RATE) * np.pi / 8)
    X = [np.zeros(RATE), np.ones(RATE), [0.5], noise(0.001), np.pad(tone, RATE)]
    X += [1e11 * tone, 1e-30 * tone]
    found = SpeechFeatures(sample_rate=RATE, trim=trim, **settings).fit_transform(X)
    assert found.frames.dtype == np.float32
    assert found.lengths.min() >= 1
    assert np.isfinite(found.frames).all()


@pytest.mark.parametrize("kind", ["mfcc", "lpc"])
def test_features_depend_on_neither_company_nor_threads(kind):
    X, _ = vocabulary(24)
    front_end = SpeechFeatures(kind, sample_rate=RATE)
    together = front_end.fit_transform(X)
    assert isinstance(together, Sequences)
    for k in (0, 40, 71):
        assert_array_equal(front_end.transform([X[k]])[0], together[k])
    threaded = clone(front_end).set_params(n_jobs=2).fit(X).transform(X)
    assert_array_equal(threaded.frames, together.frames)


def test_progress_is_shown_only_on_request(capsys):
    X, _ = vocabulary(2)
    SpeechFeatures(sample_rate=RATE).fit_transform(X)
    assert capsys.readouterr() == ("", "")
    SpeechFeatures(sample_rate=RATE, verbose=1).fit_transform(X)
    assert "6/6" in capsys.readouterr().err


@pytest.mark.parametrize(
    "setting",
    [
        {"kind": "plp"},
        {"sample_rate": 16},
        {"n_cepstra": 21},
        {"n_bands": 400},
        {"deltas": -1},
        {"trim": "yes"},
        {"normalization": "cmn"},
        {"dynamic_range": -40},
        {"analysis_rate": 0},
        {"band": (0, 9000)},
        {"band": "wide"},
        {"window": 25},
        {"hop": 0},
        {"n_jobs": 0},
    ],
    ids=str,
)
@pytest.mark.parametrize("method", ["fit", "fit_transform"])
def test_bad_parameters_are_named(setting, method):
    front_end = SpeechFeatures(**{"sample_rate": RATE, **setting})
    with pytest.raises(ValueError, match=next(iter(setting))):
        getattr(front_end, method)([say(0)])
    with pytest.raises(NotFittedError):
        front_end.transform([say(0)])


# The other checks feed the estimator tables of features, which are not audio.
@pytest.mark.parametrize(
    "check",
    [
        estimator_checks.check_estimator_cloneable,
        estimator_checks.check_estimator_repr,
        estimator_checks.check_no_attributes_set_in_init,
        estimator_checks.check_parameters_default_constructible,
        estimator_checks.check_do_not_raise_errors_in_init_or_set_params,
        estimator_checks.check_get_params_invariance,
        estimator_checks.check_set_params,
        estimator_checks.check_mixin_order,
        estimator_checks.check_valid_tag_types,
        estimator_checks.check_dont_overwrite_parameters,
        estimator_checks.check_transformers_unfitted,
    ],
)
def test_estimator_checks(check):
    check("SpeechFeatures", SpeechFeatures(sample_rate=RATE))


def test_pipelines_searches_and_pickles():
    X, y = vocabulary(6)
    model = make_pipeline(SpeechFeatures(sample_rate=RATE), GMMHMMClassifier())
    assert_array_equal(cross_val_predict(model, X, y, cv=2), y)
    search = GridSearchCV(model, {"speechfeatures__kind": ["mfcc", "lpc"]}, cv=2)
    assert search.fit(X, y).cv_results_["mean_test_score"].min() == 1
    copy = pickle.loads(pickle.dumps(search.best_estimator_))
    assert_array_equal(copy.predict_proba(X), search.predict_proba(X))
