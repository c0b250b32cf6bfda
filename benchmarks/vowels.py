"""What each `normalization` costs on sustained vowels, whose spectra never change."""

import numpy as np
from scipy import signal
from sklearn.pipeline import make_pipeline

from skbmm import BMMClassifier
from skbmm.audio import SpeechFeatures, WordRecognizer

from .measure import show
from .sounds import RATE

FORMANTS = np.array(
    [
        [730, 1090, 2440],
        [530, 1840, 2480],
        [270, 2290, 3010],
        [570, 840, 2410],
        [300, 870, 2240],
        [660, 1720, 2410],
        [640, 1190, 2390],
    ]
)


def vowels(n_each, seconds, random):
    """Return synthetic vowels by voices of any pitch and size, and their labels."""
    X, y = [], np.arange(len(FORMANTS)).repeat(n_each)
    for formants in FORMANTS[y]:
        n = round(seconds * RATE * random.uniform(0.7, 1.3))
        pitch = random.uniform(90, 220) * (1 + 0.01 * np.sin(np.arange(n) / 500))
        sound = np.diff(np.floor(pitch.cumsum() / RATE)) + 0.01 * random.normal(
            size=n - 1
        )
        for formant in (
            formants * random.uniform(0.92, 1.12) * random.normal(1, 0.03, 3)
        ):
            pole = 0.98 * np.exp(2j * np.pi * formant / RATE)
            sound = signal.lfilter([1], np.poly([pole, pole.conjugate()]), sound)
        sound *= signal.windows.tukey(len(sound), 1600 / n) / sound.std()
        X.append(np.pad(sound, 3000) + 0.01 * random.normal(size=len(sound) + 6000))
    return X, y


if __name__ == "__main__":
    show("Error, by duration", "0.3 s", "1 s", "3 s")
    models = {
        str(kind): make_pipeline(
            SpeechFeatures(normalization=kind, sample_rate=RATE), BMMClassifier()
        )
        for kind in ("rasta", None)
    }
    models["WordRecognizer"] = WordRecognizer(sample_rate=RATE, n_jobs=-1)
    for name, model in models.items():
        random = np.random.default_rng(0)
        scores = [
            model.fit(*vowels(10, s, random)).score(*vowels(40, s, random))
            for s in (0.3, 1, 3)
        ]
        show(name, *100 - 100 * np.array(scores))
