"""The models behind the version 2 files in ``fixtures``, and what is asked of them."""

import numpy as np
from saved_models import LEXICON, LINKS, data_of
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline

from skbmm import (
    BMMClassifier,
    CodewordTyer,
    DependencySelector,
    DiscreteHMMClassifier,
    GMMHMMClassifier,
    HiddenMarkovModel,
    HMMEnsembleClassifier,
    HMMSegmenter,
)
from skbmm.audio import EncoderFeatures, SpeechFeatures, WordRecognizer
from skbmm.preprocessing import Deltas, Framewise, SignalFeatures, VectorQuantizer

RATE = 8000


def templates(whisper):
    """`whisper` is the folder of `audio_support.stand_in_whisper`."""
    encoder = EncoderFeatures(whisper, n_components=6, sample_rate=RATE)
    return {
        "single-linked": HiddenMarkovModel(2, n_mix=2, n_links=1),
        "single-poisson": HiddenMarkovModel(2, emissions="poisson"),
        "single-text": HiddenMarkovModel(2, emissions="categorical"),
        "segmenter": HMMSegmenter(GMMHMMClassifier(2, 1)),
        "ensemble": HMMEnsembleClassifier(),
        "signals": make_pipeline(SignalFeatures(), GMMHMMClassifier(2, 1)),
        "gmm-tied": GMMHMMClassifier(2, 2, covariance_type="tied", lexicon=LEXICON),
        "bmm-named": BMMClassifier(2, 1, covariance_type="spherical", **LINKS),
        "selector": make_pipeline(
            Framewise(PCA(2)),
            Deltas(),
            DependencySelector(2, 1, **LINKS),
            BMMClassifier(),
        ),
        "symbols-text": DiscreteHMMClassifier(2, order=2),
        "codewords": make_pipeline(
            VectorQuantizer(16), CodewordTyer(2), DiscreteHMMClassifier(2)
        ),
        "audio-cepstra": make_pipeline(
            SpeechFeatures(sample_rate=RATE, n_cepstra=4), GMMHMMClassifier(2, 1)
        ),
        "audio-encoder": make_pipeline(encoder, GMMHMMClassifier(2, 1)),
        "audio-words": WordRecognizer(encoder, sample_rate=RATE),
        "audio-words-mfcc": WordRecognizer(
            "mfcc", classifier=GMMHMMClassifier(3, 1), sample_rate=RATE
        ),
    }


def data_for(name):
    if name.startswith("audio"):
        X, y = data_of("audio")
        return [0.4 * x for x in X], y
    if name.endswith("text"):
        return data_of("symbols-text")
    X, y = data_of("gmm-named" if name.endswith("named") else "gmm-lexicon")
    if name == "single-poisson":
        return [np.rint(4 * x**2) for x in X], y
    if name == "ensemble":
        return [x[:, :1] for x in X], y
    if name == "segmenter":
        labels = [np.repeat(label, len(x)) for x, label in zip(X, y, strict=True)]
        logs = [slice(k, k + 6) for k in range(0, len(X), 6)]
        return tuple(
            [np.concatenate(part[log]) for log in logs] for part in (X, labels)
        )
    return X, y


def answers(model, X):
    """Return, by method, the numbers that a model gives for a few sequences."""
    found = {}
    for method in ("predict_proba", "score_samples", "log_likelihood"):
        if hasattr(model, method):
            parts = getattr(model, method)(X[:3])
            found[method] = [np.ravel(part)[:12].tolist() for part in parts]
    if isinstance(model, HMMSegmenter):
        found["predict"] = np.searchsorted(
            model.classes_, model.predict(X[:1])[0]
        ).tolist()
    if isinstance(model, WordRecognizer):
        found["threshold"] = model.threshold_
        pause = np.zeros(RATE // 2)
        segments = model.transcribe(np.r_[pause, X[0], pause, X[1], pause])
        found["transcribe"] = [[round(s.start, 1), round(s.end, 1)] for s in segments]
    return found
