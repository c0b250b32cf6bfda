"""The corpora, their features and their folds."""

import os
from pathlib import Path
from typing import NamedTuple

import numpy as np
from sklearn.model_selection import GroupKFold, StratifiedKFold

from skbmm import Sequences
from skbmm.audio import SpeechFeatures
from skbmm.datasets import load_japanese_vowels, load_recordings
from skbmm.preprocessing import Deltas


class Corpus(NamedTuple):
    X: Sequences
    y: np.ndarray
    folds: list
    development: tuple  # the test folds that the defaults were chosen on
    groups: np.ndarray | None = None  # the speakers


def data_path(name):
    if not os.environ.get("SKBMM_DATA"):
        raise SystemExit("Set SKBMM_DATA to the folder of corpora.")
    return Path(os.environ["SKBMM_DATA"], name)


def arabic_digits(deltas=True):
    data = np.load(data_path("arabic_digits.npz"))
    X, y = Sequences.from_lengths(data["X"], data["lengths"]), data["y"]
    folds = list(GroupKFold(4).split(y, y, data["speaker"]))
    return Corpus(
        Deltas().transform(X) if deltas else X, y, folds, (0, 1), data["speaker"]
    )


def recordings(name, n_folds, development):
    paths, y, speakers = load_recordings(data_path(name))
    folds = list(GroupKFold(n_folds).split(y, y, speakers))
    # Its fit only settles the rate and the band, so it leaks nothing across folds.
    return Corpus(
        SpeechFeatures().fit_transform(paths), y, folds, development, speakers
    )


def speech_commands():
    return recordings("speech_commands", 4, (0, 1))


def fsdd():
    return recordings("fsdd", 6, (0, 2, 4))


def japanese_vowels():
    X, y = load_japanese_vowels()
    return Corpus(X, y, [(np.arange(270), np.arange(270, 640))], ())


def character_trajectories():
    data = np.load(data_path("character_trajectories.npz"))
    X, y = Sequences.from_lengths(data["X"], data["lengths"]), data["y"]
    return Corpus(X, y, list(StratifiedKFold(4).split(y, y)), (0, 1))


CORPORA = {
    "Arabic digits": arabic_digits,
    "Speech Commands": speech_commands,
    "FSDD": fsdd,
    "Japanese vowels": japanese_vowels,
    "Character trajectories": character_trajectories,
}


def series(name):
    """Return a sensor, shape or symbol set, with its published split."""
    data = np.load(data_path(f"series/{name}.npz"))
    X, split = (
        Sequences.from_lengths(data["X"], data["lengths"]),
        data["train"].astype(bool),
    )
    folds = [(np.flatnonzero(split), np.flatnonzero(~split))]
    return Corpus(X, data["y"], folds, (), data.get("groups"))


SYMBOL_SETS = ["Splice", "Promoters", "Names"]


def numeric_sets():
    names = [path.stem for path in data_path("series").glob("*.npz")]
    return sorted(set(names) - set(SYMBOL_SETS), key=str.lower)


def few_examples(corpus, n_per_class, n_draws=1):
    """Return the corpus with only so many random training examples of each class."""
    folds, y = [], corpus.y
    for seed, (train, test) in enumerate(corpus.folds * n_draws):
        random = np.random.default_rng(seed)
        rows = [random.permutation(train[y[train] == k]) for k in np.unique(y)]
        folds.append((np.concatenate([r[:n_per_class] for r in rows]), test))
    return corpus._replace(folds=folds)


def mistakes(corpus, make_model):
    """Return, for each fold, which of its test sequences a new model gets wrong."""
    X, y = corpus.X, corpus.y
    return [
        make_model().fit(X[train], y[train]).predict(X[test]) != y[test]
        for train, test in corpus.folds
    ]


def percent(wrong):
    return 100 * np.concatenate(wrong).mean()


def with_error_bar(wrong):
    """Format an error rate, with its standard error over folds (or else sequences)."""
    samples = [w.mean() for w in wrong] if len(wrong) > 1 else wrong[0]
    spread = 100 * np.std(samples, ddof=1) / np.sqrt(len(samples))
    return f"{percent(wrong):.2f} ± {spread:.2f}"
