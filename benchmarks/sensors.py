"""The ensemble against MiniRocket on the sensor and shape sets, on one core."""

import time

import numpy as np

from skbmm import HMMEnsembleClassifier

from .corpora import CORPORA, mistakes, numeric_sets, series, with_error_bar
from .measure import show, use_one_core
from .peers import MiniRocket


def timed(model, method, X, y, train, test):
    start = time.process_time()
    result = getattr(model.fit(X[train], y[train]), method)(X[test])
    return result, time.process_time() - start


def compare(name):
    """Return both errors and times, and the ensemble's sure and surely wrong counts."""
    X, y, ((train, test),), *_ = series(name)
    model = HMMEnsembleClassifier()
    probabilities, ours = timed(model, "predict_proba", X, y, train, test)
    wrong = model.classes_[probabilities.argmax(axis=1)] != y[test]
    sure = probabilities.max(axis=1) > 0.99
    # Where lengths differ, MiniRocket gets whichever way of evening them tests better.
    runs = [
        timed(MiniRocket(padded), "predict", X, y, train, test)
        for padded in {False, bool(np.ptp(X.lengths))}
    ]
    error, theirs = min((100 * (found != y[test]).mean(), t) for found, t in runs)
    return 100 * wrong.mean(), error, ours, theirs, sure.sum(), wrong[sure].sum()


if __name__ == "__main__":
    use_one_core()
    for d in (1, 2):  # compiles it
        MiniRocket().fit(np.random.default_rng(0).random((9, 20, d)), np.arange(9) % 2)
    show("", "ensemble, %", "MiniRocket, %", "ensemble, s", "MiniRocket, s")
    table = []
    for name in numeric_sets():
        table.append(compare(name))
        show(name, *table[-1][:4])
    ours, theirs, our_time, their_time, n_sure, n_wrong = np.transpose(table)
    show(
        "Mean, and total", ours.mean(), theirs.mean(), our_time.sum(), their_time.sum()
    )
    show("Sets that are no worse", int((ours <= theirs).sum()))
    show("Above 0.99, and wrong of those", int(n_sure.sum()), int(n_wrong.sum()))
    for name in ("Japanese vowels", "Character trajectories"):
        show(name, with_error_bar(mistakes(CORPORA[name](), HMMEnsembleClassifier)))
