"""What faults in the data cost the default BMM, in points of error, on a first fold."""

import argparse

import numpy as np

from skbmm import BMMClassifier, Sequences

from .corpora import CORPORA, series
from .measure import show

NAMES = [
    "Arabic digits",
    "Speech Commands",
    "Japanese vowels",
    "Character trajectories",
    "Epilepsy",
    "NATOPS",
    "RacketSports",
    "BasicMotions",
    "ERing",
    "Libras",
]


def costs(corpus):
    """Return the clean error, and what each fault adds to it."""
    X, y, (train, test) = Sequences(list(corpus.X)), corpus.y, corpus.folds[0]
    clean, random = X.frames, np.random.default_rng(0)

    def fit(frames):
        sequences = Sequences.from_lengths(frames, X.lengths)
        return BMMClassifier().fit(sequences[train], y[train])

    def error(model, frames):
        sequences = Sequences.from_lengths(frames, X.lengths)
        return 100 * (1 - model.score(sequences[test], y[test]))

    flagged = np.c_[clean, random.random((len(clean), 5)) < 0.002]
    glitched = np.where(random.random(clean.shape) < 0.002, -999, clean)
    holed = np.where(random.random(clean.shape) < 0.1, np.nan, clean)
    dead, others = clean.copy(), np.delete(clean, 1, axis=1)
    dead[:, 1] = np.nan
    model = fit(clean)
    base = error(model, clean)
    faults = [
        error(fit(flagged), flagged),
        error(fit(glitched), clean),
        error(model, glitched),
        error(fit(holed), holed),
        error(model, holed),
    ]
    return (
        base,
        *np.subtract(faults, base),
        error(model, dead) - error(fit(others), others),
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=NAMES)
    show(
        "",
        "clean",
        "5 flags",
        "-999 in fit",
        "in predict",
        "10% missing",
        "in predict",
        "dead channel",
    )
    for name in parser.parse_args().names:
        show(name, *costs(CORPORA[name]() if name in CORPORA else series(name)))
