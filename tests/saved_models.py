"""The models behind the files in ``fixtures``, and their training data."""

import numpy as np
import pandas as pd
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skbmm import (
    BMMClassifier,
    CodewordTyer,
    DependencySelector,
    DiscreteHMMClassifier,
    GMMHMMClassifier,
)
from skbmm.audio import SpeechFeatures
from skbmm.preprocessing import Deltas, Framewise, VectorQuantizer

LINKS = dict(n_links=1, max_lag=3, tau_c=1.0, debias=False)
LEXICON = {"down": ["a", "b"], "up": ["b", "c"], "über": ["c", "a"], "zu": ["a", "c"]}

PIPELINES = {
    "buried": make_pipeline(
        Framewise(StandardScaler()),
        Framewise(PCA(3)),
        Deltas(),
        DependencySelector(2, 2, n_links=1, tau_c=1.0, debias=False),
        BMMClassifier(n_context_classes=2),
    ),
    "discrete": make_pipeline(
        VectorQuantizer(16, n_streams=2), CodewordTyer(6), DiscreteHMMClassifier(6)
    ),
    "audio": make_pipeline(
        SpeechFeatures(sample_rate=8000, n_cepstra=4, deltas=0),
        GMMHMMClassifier(2, 1, covariance_type="full", silence=True),
    ),
}
VARIANTS = {
    "gmm-named": GMMHMMClassifier(2, 1, topology="ergodic", class_prior="uniform"),
    "gmm-lexicon": GMMHMMClassifier(1, 2, lexicon=LEXICON, criterion="mmi"),
    "bmm-full": BMMClassifier(2, 1, covariance_type="full", context="all", **LINKS),
    "bmm-lexicon": BMMClassifier(1, 1, lexicon=LEXICON, silence=True, **LINKS),
    "bmm-inherited": make_pipeline(
        DependencySelector(
            2, 1, estimator=GMMHMMClassifier(algorithm="viterbi"), **LINKS
        ),
        BMMClassifier(),
    ),
    "symbols-text": DiscreteHMMClassifier(2, lexicon=LEXICON, algorithm="any-path"),
    "symbols-named": make_pipeline(CodewordTyer(2), DiscreteHMMClassifier(2)),
}


def data_of(name):
    """Made by formula, so that no release of NumPy changes it."""
    y = np.array(["down", "up", "über"] * 6)
    t = np.arange(2400 if name == "audio" else 30)[:, None]
    X = [
        np.sin((0.3 + 0.2 * (k % 3) + 0.01 * k) * t * [1, 2, 3, 4])
        + 0.4 * np.sin(t**2 * [1.1, 1.3, 1.7, 1.9] + k)
        for k in range(len(y))
    ]
    if name == "audio":
        X = [x[:, 0] * np.hanning(len(x)) for x in X]
    if name in VARIANTS:  # so that the length counts too
        X = [x[: 14 + 7 * (k % 3) + k % 2] for k, x in enumerate(X)]
    if name.startswith("symbols"):
        X = [np.rint(2 * x[:, :2]).astype(int) for x in X]
    if name.endswith("text"):
        X = [[f"level {level}" for level in x[:, 0]] for x in X]
    if name.endswith("named"):
        X = [pd.DataFrame(x).add_prefix("c") for x in X]
    return X, y
