"""`EncoderFeatures`: a stand-in for its contract, and the real one for its numbers."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from audio_support import RATE, say, stand_in_whisper, vocabulary
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.pipeline import make_pipeline

import skbmm
from skbmm.audio import EncoderFeatures, WordRecognizer
from skbmm.audio._encoder.checkpoint import load_whisper
from skbmm.audio._encoder.whisper import log_mel
from skbmm.datasets import load_recordings


@pytest.fixture
def template(tmp_path):
    (folder := tmp_path / "whisper").mkdir()
    stand_in_whisper(folder)
    return EncoderFeatures(folder, n_components=10, sample_rate=RATE)


def test_the_frames_match_those_of_transformers(pretrained):
    if not os.environ.get("SKBMM_NEEDS_ENCODER"):
        pytest.importorskip("transformers")
    import torch
    from transformers import WhisperFeatureExtractor, WhisperModel

    samples = np.resize(np.r_[say(0), say(1), np.zeros(4000)], 30 * RATE).astype("f4")
    theirs = WhisperFeatureExtractor()(samples, sampling_rate=RATE).input_features[0].T
    ours = log_mel(samples, 80)
    assert_allclose(ours - ours.max(), theirs - theirs.max(), atol=1e-3)

    encoder = WhisperModel.from_pretrained(pretrained).float().encoder
    with torch.no_grad():
        states = encoder(torch.from_numpy(ours.T[None]), output_hidden_states=True)
    expected = states.hidden_states[5][0].numpy()
    # These 30 s need none of the padding that stands in for them.
    network = load_whisper(pretrained, None)
    layers = [replace(layer, padding=layer.padding[:0]) for layer in network.layers]
    found = replace(network, layers=layers).encode([ours]).values
    misses = np.linalg.norm(found - expected, axis=1) / np.linalg.norm(expected, axis=1)
    assert np.median(misses) < 0.005
    assert misses.max() < 0.05


def test_five_takes_serve_new_speakers_and_strangers_are_rejected(pretrained, data_dir):
    paths, words, speakers = load_recordings(data_dir / "speech_commands")
    is_new = np.isin(speakers, np.unique(speakers)[::12])
    takes = np.concatenate(
        [np.flatnonzero((words == w) & ~is_new)[::30][:5] for w in set(words)]
    )
    model = WordRecognizer().fit(paths[takes], words[takes])
    heard, scores = model._judge(paths[is_new])
    assert np.mean((heard == words[is_new]) & (scores >= model.threshold_)) > 0.88
    for kind, most in [("unknown", 0.25), ("silence", 0.03)]:
        others = sorted((data_dir / "speech_commands_other" / kind).iterdir())[::3]
        assert np.mean(model.score_samples(others) >= model.threshold_) < most


def test_features_depend_on_the_recording_alone(template):
    X, _ = vocabulary(5)
    frames = template.fit_transform(X)
    assert frames.frames.shape[1] == 10
    assert_allclose(frames.lengths, [len(x) / 320 + 12 for x in X], atol=3)
    assert_array_equal(clone(template).fit(X).transform(X).frames, frames.frames)
    assert_array_equal(template.set_params(n_jobs=2).transform(X[::-1])[0], frames[-1])
    for changed in (X[0] / 100, np.pad(X[0], RATE), np.c_[X[0], -X[0]]):
        assert_allclose(template.transform([changed])[0], frames[0], atol=0.1)


def test_recordings_beyond_those_fitted_keep_their_order(template, monkeypatch):
    monkeypatch.setattr("skbmm.audio._encoder_features._RECORDINGS_TO_FIT", 3)
    X, _ = vocabulary(3)
    assert_array_equal(template.fit_transform(X).frames, template.transform(X).frames)


def test_weights_that_were_replaced_are_read_again(template):
    template.set_params(n_components=None).fit([say(0)])
    stand_in_whisper(template.model, width=12)
    assert template.fit_transform([say(0)]).frames.shape[1] == 12


def test_any_length_and_silence_give_numbers(template):
    long = np.tile(say(0), 70)
    X = [np.zeros(1), np.ones(3), np.zeros(RATE), long]
    frames = template.set_params(n_components=None, layer=1).fit_transform(X)
    assert (template.layer_, frames.frames.shape[1]) == (1, 24)
    assert np.isfinite(frames.frames).all()
    assert frames.lengths[-1] > len(long) // 320 > 1500


def test_a_saved_pipeline_needs_no_weights_beside_it(template, tmp_path):
    X, y = vocabulary(6)
    model = make_pipeline(template, skbmm.GMMHMMClassifier()).fit(X, y)
    assert model.score(*vocabulary(4, seed=100)) == 1
    skbmm.save(model, tmp_path / "model")
    shutil.rmtree(template.model)
    assert_array_equal(
        skbmm.load(tmp_path / "model").predict_proba(X), model.predict_proba(X)
    )


def test_a_failed_download_names_the_ways_out(tmp_path):
    pytest.importorskip("huggingface_hub")
    code = (
        "from skbmm.audio import WordRecognizer;"
        "WordRecognizer(sample_rate=8000).fit([[0.0, 1.0] * 99], ['a'])"
    )
    offline = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path)}
    result = subprocess.run(
        [sys.executable, "-c", code], env=offline, capture_output=True, text=True
    )
    assert result.returncode
    for part in ("could not be downloaded", "model=FOLDER", "features='mfcc'"):
        assert part in result.stderr


def test_a_bad_folder_or_parameter_is_named(template):
    def refused(message, **changes):
        with pytest.raises((ValueError, OSError), match=message):
            clone(template).set_params(**changes).fit([say(0)])

    refused("layer is 3, but the encoder has 2", layer=3)
    refused("n_components", n_components=0)
    refused("no config.json", model=template.model.parent)
    weights = template.model / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:-9])
    refused("damaged")
    (template.model / "config.json").write_text(json.dumps({"model_type": "bert"}))
    refused("no Whisper encoder")


def test_another_model_with_the_same_layers_is_refused(template):
    path = template.model / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"model_type": "bart"}))
    with pytest.raises(ValueError, match="no Whisper encoder"):
        template.fit([say(0)])
