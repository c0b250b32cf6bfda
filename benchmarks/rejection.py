"""How well `score_samples` tells Speech Commands' words from other words and noise."""

import numpy as np
from sklearn.metrics import roc_auc_score

from skbmm import BMMClassifier, GMMHMMClassifier
from skbmm.audio import SpeechFeatures
from skbmm.datasets import load_recordings

from .corpora import data_path, speech_commands
from .measure import show

if __name__ == "__main__":
    X, y, folds, *_ = speech_commands()
    paths, kinds, _ = load_recordings(data_path("speech_commands_other"))
    front_end = SpeechFeatures().fit(load_recordings(data_path("speech_commands"))[0])
    others = [
        front_end.transform(paths[kinds == kind]) for kind in ("unknown", "silence")
    ]
    show("AUC, mean of 4 folds", "other words", "noise")
    for kind in (GMMHMMClassifier, BMMClassifier):
        areas = []
        for train, test in folds:
            model = kind().fit(X[train], y[train])
            for other in others:
                scores = np.concatenate(
                    [model.score_samples(Z) for Z in (X[test], other)]
                )
                areas.append(roc_auc_score(np.arange(len(scores)) < len(test), scores))
        show(
            kind.__name__,
            *(f"{a:.3f}" for a in np.reshape(areas, (-1, 2)).mean(axis=0)),
        )
