"""Does the form of a recording change the word recognised?

One fold of speakers is held out. For each form, the table gives how often a model
trained on the original files hears the same word in both, that model's error on the
form, and the error on the original files of a model trained on the form.

    SKBMM_DATA=corpora python -m benchmarks.audio_forms
"""

import os
import tempfile
from pathlib import Path

import numpy as np
import soundfile
from scipy.signal import resample_poly
from sklearn.model_selection import GroupKFold
from sklearn.pipeline import make_pipeline

from skbmm import BMMClassifier
from skbmm.audio import SpeechFeatures
from skbmm.datasets import load_recordings

RNG = np.random.default_rng(0)


def in_noise(decibels):
    """Add a second of white noise on each side, this far below the peak sample."""

    def change(samples, rate):
        level = np.abs(samples).max() * 10 ** (-decibels / 20)
        before, after = level * RNG.normal(size=(2, rate))
        return np.concatenate([before, samples, after]), rate

    return change


def unchanged(samples, rate):
    return samples, rate


# Each form is a change of (samples, rate), a file format and a subtype.
FORMS = {
    "16-bit WAV": (unchanged, "WAV", "PCM_16"),
    "24-bit WAV": (unchanged, "WAV", "PCM_24"),
    "float WAV": (unchanged, "WAV", "FLOAT"),
    "FLAC": (unchanged, "FLAC", "PCM_16"),
    "stereo": (lambda x, r: (np.c_[x, 0.5 * x], r), "WAV", "PCM_16"),
    "44.1 kHz": (lambda x, r: (resample_poly(x, 44100, r), 44100), "WAV", "PCM_16"),
    "48 kHz": (lambda x, r: (resample_poly(x, 48000, r), 48000), "WAV", "PCM_16"),
    "20 dB quieter": (lambda x, r: (x / 10, r), "WAV", "PCM_16"),
    "DC offset": (lambda x, r: (x + 0.1, r), "WAV", "FLOAT"),
    "digital silence": (lambda x, r: (np.pad(x, r), r), "WAV", "PCM_16"),
    "noise at -60 dB": (in_noise(60), "WAV", "PCM_16"),
    "noise at -45 dB": (in_noise(45), "WAV", "PCM_16"),
    "mu-law": (unchanged, "WAV", "ULAW"),
    "MP3": (unchanged, "MP3", None),
    "Ogg Vorbis": (unchanged, "OGG", None),
}


def convert(paths, folder, change, file_format, subtype):
    copies = np.array([f"{folder}/{k}.{file_format}" for k in range(len(paths))])
    for path, copy in zip(paths, copies, strict=True):
        soundfile.write(copy, *change(*soundfile.read(path)), subtype)
    return copies


def fit(paths, words):
    return make_pipeline(SpeechFeatures(), BMMClassifier()).fit(paths, words)


def report(corpus, n_folds):
    paths, words, speakers = load_recordings(Path(os.environ["SKBMM_DATA"], corpus))
    train, test = next(GroupKFold(n_folds).split(paths, words, speakers))
    model = fit(paths[train], words[train])
    original = model.predict(paths[test])
    print(f"{corpus}: {np.mean(original != words[test]):.1%} error as it is")
    print(f"  {'':16}{'same word':>12}{'tested on':>12}{'trained on':>12}")
    for name, form in FORMS.items():
        with tempfile.TemporaryDirectory() as folder:
            copies = convert(paths, folder, *form)
            tested = model.predict(copies[test])
            trained = fit(copies[train], words[train]).predict(paths[test])
        shares = tested == original, tested != words[test], trained != words[test]
        print(f"  {name:16}" + "".join(f"{s.mean():12.1%}" for s in shares), flush=True)


if __name__ == "__main__":
    report("speech_commands", 4)
    report("fsdd", 6)
