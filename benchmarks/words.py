"""`WordRecognizer` on new speakers, from few examples, in noise, and among strangers.

python -m benchmarks.words [errors] [cepstra] [rejection] [updates]
"""

import copy
import sys

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skbmm.audio import WordRecognizer

from .corpora import few_examples
from .measure import show
from .sounds import RATE, in_noise, knocks, spoken, strangers

N_DRAWS = 3


def recogniser(features="encoder"):
    return WordRecognizer(features, sample_rate=RATE, n_jobs=-1)


def folds_of(corpus, n_examples):
    """Return each fold, with three draws of so many examples a word, or with all."""
    if n_examples is None:
        return corpus.folds
    return few_examples(corpus, n_examples, N_DRAWS).folds


def averaged(examples, labels, tests):
    """Logistic regression on each recording's mean frame."""
    model = make_pipeline(StandardScaler(), LogisticRegression(C=0.1, max_iter=1000))
    model.fit([x.mean(axis=0) for x in examples], labels)
    return model.predict([x.mean(axis=0) for x in tests])


def warped(examples, labels, tests):
    """The nearest example by dynamic time warping, on cosine distances."""
    scaler = StandardScaler().fit(np.concatenate(list(examples)))
    examples, tests = (
        [(x - scaler.mean_) / scaler.scale_ for x in X] for X in (examples, tests)
    )
    units = [x / np.linalg.norm(x, axis=1, keepdims=True) for x in examples]
    lengths, guesses = np.array([*map(len, units)]), []
    padded = np.stack([np.pad(x, [(0, lengths.max() - len(x)), (0, 0)]) for x in units])
    for test in tests:
        test = test / np.linalg.norm(test, axis=1, keepdims=True)
        totals = np.full((len(units), lengths.max() + 1), np.inf)
        totals[:, 0] = 0
        for costs in 1 - np.tensordot(test, padded, (1, 2)):
            # A diagonal step costs double. Steps along the row are a running minimum.
            entered = np.minimum(totals[:, 1:] + costs, totals[:, :-1] + 2 * costs)
            along = costs.cumsum(axis=1)
            totals[:, 1:] = along + np.minimum.accumulate(entered - along, axis=1)
            totals[:, 0] = np.inf
        distances = totals[np.arange(len(units)), lengths] / (lengths + len(test))
        guesses.append(labels[distances.argmin()])
    return np.array(guesses)


def error_row(name, features, n_examples, peers=()):
    """Show our errors and the peers' on the same features, clean and in noise."""
    X, y, *_ = corpus = spoken(name)
    forms = [X] if name == "fsdd" else [X, in_noise(X, 15)]
    wrong = []
    for train, test in folds_of(corpus, n_examples):
        model = recogniser(features).fit(X[train], y[train])
        examples = model.features_.transform(X[train]) if peers else None
        guesses = []
        for form in forms:
            tests = model.features_.transform(form[test])
            guesses.append(model.classifier_.predict(tests))
            guesses += [peer(examples, y[train], tests) for peer in peers]
        wrong.append(np.array(guesses) != y[test])
    show(
        f"{name}, {features}, {n_examples or 'all'}",
        *100 * np.hstack(wrong).mean(axis=1),
    )


def errors():
    show("Error; then in noise", *["ours", "averaged", "DTW"] * 2)
    for name, sizes in [("speech_commands", (1, 5)), ("fsdd", (5,))]:
        for n_examples in sizes:
            error_row(name, "encoder", n_examples, (averaged, warped))
        error_row(name, "encoder", None, (averaged,))


def cepstra():
    show("Error; then in noise", *["ours", "averaged", "DTW"] * 2)
    error_row("speech_commands", "mfcc", 5, (averaged, warped))
    error_row("speech_commands", "mfcc", None, (averaged,))
    X, y, folds, *_ = corpus = spoken("fsdd")
    forms, wrong = (X, in_noise(X, 10, np.var, margin=0.3)), []
    for train, own in folds_of(corpus._replace(folds=[(f[1], f[1]) for f in folds]), 3):
        model, test = (
            recogniser("mfcc").fit(X[train], y[train]),
            np.setdiff1d(own, train),
        )
        wrong.append([model.predict(form[test]) != y[test] for form in forms])
    show("One speaker, 3 takes; in noise", *100 * np.hstack(wrong).mean(axis=1))


def rejection_row(title, features, n_examples, n_words=10, background=None):
    X, y, *_ = corpus = spoken("speech_commands")
    others, noises, rows = strangers("unknown"), strangers("silence"), []
    for seed, (train, test) in enumerate(folds_of(corpus, n_examples)):
        words = np.random.default_rng(seed).permutation(np.unique(y))[:n_words]
        train, test = (rows_[np.isin(y[rows_], words)] for rows_ in (train, test))
        half = 0 if background is None else len(others) // 2
        given = [*others[:half], *noises[:half]] if background else None
        model = recogniser(features).fit(X[train], y[train], given)
        own, *foreign = map(
            model.score_samples, (X[test], others[half:], noises[half:], knocks())
        )
        right = np.where(model.predict(X[test]) == y[test], own, -np.inf)
        missed = [np.mean(right <= np.quantile(foreign[0], q)) for q in (0.95, 0.99)]
        rows.append(
            [*missed, *(np.mean(s >= model.threshold_) for s in (right, *foreign))]
        )
    show(title, *100 * np.mean(rows, axis=0))


def rejection():
    show("", "missed at 5%", "at 1%", "commands pass", "other words", "noise", "knocks")
    rejection_row("10 words, 10 examples", "encoder", 10)
    rejection_row("half the strangers", "encoder", 10, background=False)
    rejection_row("the rest as background", "encoder", 10, background=True)
    rejection_row("2 words", "encoder", 10, 2)
    rejection_row("1 word", "encoder", 10, 1)
    rejection_row("10 words, MFCC", "mfcc", 10)


def updates():
    X, y, folds, *_ = spoken("fsdd")
    adapted = []
    for seed, (train, own) in enumerate(folds):
        random, model = (
            np.random.default_rng(seed),
            recogniser("mfcc").fit(X[train], y[train]),
        )
        for _ in range(N_DRAWS):
            takes = [random.choice(own[y[own] == word]) for word in model.classes_]
            later, test = (
                copy.copy(model).partial_fit(X[takes], y[takes]),
                np.setdiff1d(own, takes),
            )
            adapted.append([1 - m.score(X[test], y[test]) for m in (model, later)])
    show("Error before and after", "before", "after", "the new word")
    show("A take a word by a new speaker, MFCC", *100 * np.mean(adapted, axis=0))
    for name, features, n_examples in [
        ("speech_commands", "encoder", 10),
        ("fsdd", "mfcc", 40),
        ("speech_commands", "mfcc", 10),
    ]:
        X, y, *_ = corpus = spoken(name)
        added = []
        for seed, (train, test) in enumerate(folds_of(corpus, n_examples)[:10]):
            is_new = y == np.unique(y)[seed]
            (old, new), (rest, own) = (
                (r[~is_new[r]], r[is_new[r]]) for r in (train, test)
            )
            model = recogniser(features).fit(X[old], y[old])
            before = model.score(X[rest], y[rest])
            model.partial_fit(X[new], y[new])
            added.append([before, *(model.score(X[r], y[r]) for r in (rest, own))])
        show(f"A tenth word: {name}, {features}", *100 - 100 * np.mean(added, axis=0))


if __name__ == "__main__":
    for table in sys.argv[1:] or ["errors", "cepstra", "rejection", "updates"]:
        globals()[table]()
