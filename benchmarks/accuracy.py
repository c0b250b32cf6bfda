"""Error rates under the defaults, in percent, with standard errors.

Each part can be run alone. "peers" takes most of an hour, and the rest minutes.
"""

import argparse
import time
from functools import cache, partial

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from skbmm import BMMClassifier, DiscreteHMMClassifier, GMMHMMClassifier

from .corpora import (
    CORPORA,
    SYMBOL_SETS,
    few_examples,
    mistakes,
    numeric_sets,
    percent,
    series,
    with_error_bar,
)
from .measure import show, use_one_core

row = partial(show, width=16)


@cache
def corpus(name):
    return CORPORA[name]() if name in CORPORA else series(name)


@cache
def bmm_probabilities(name, with_groups=False):
    """Return, per fold, the default BMM's confidence and whether it is wrong."""
    X, y, folds, _, groups = corpus(name)
    results = []
    for train, test in folds:
        model = BMMClassifier().fit(
            X[train], y[train], groups=groups[train] if with_groups else None
        )
        probabilities = model.predict_proba(X[test])
        wrong = model.classes_[probabilities.argmax(axis=1)] != y[test]
        results.append((probabilities.max(axis=1), wrong))
    return results


def bmm_mistakes(name):
    return [wrong for _, wrong in bmm_probabilities(name)]


def defaults():
    row("Defaults", "GMM-HMM", "BMM", "BMM, dev. folds", "other folds")
    for name in CORPORA:
        wrong, used = bmm_mistakes(name), corpus(name).development
        development = [w for k, w in enumerate(wrong) if k in used]
        row(
            name,
            with_error_bar(mistakes(corpus(name), GMMHMMClassifier)),
            with_error_bar(wrong),
            percent(development) if development else "",
            percent([w for k, w in enumerate(wrong) if k not in used]),
        )


def ablation():
    variants = {
        "HMM": GMMHMMClassifier,
        "+ MMI": partial(GMMHMMClassifier, criterion="mmi"),
        "+ links": partial(BMMClassifier, criterion="ml"),
        "+ links, MCE": partial(BMMClassifier, criterion="mce"),
    }
    row("Same sizes", *variants, "+ links, MMI", "fewer errors, %")
    for name in CORPORA:
        errors = [percent(mistakes(corpus(name), make)) for make in variants.values()]
        errors.append(percent(bmm_mistakes(name)))
        row(name, *errors, 100 * (1 - errors[-1] / errors[0]))


def calibration():
    row("Calibration of the BMM", "error", "wrong of sure, %", "ECE")
    for name in CORPORA:
        for with_groups in [False] + [True] * (corpus(name).groups is not None):
            folds = (
                bmm_probabilities(name, True)
                if with_groups
                else bmm_probabilities(name)
            )
            confidence, wrong = map(np.concatenate, zip(*folds, strict=True))
            gaps = np.bincount(
                (15 * confidence).astype(int).clip(max=14), confidence - ~wrong
            )
            ece = f"{np.abs(gaps).sum() / len(wrong):.3f}"
            label = name + ", with groups" * with_groups
            row(label, percent([wrong]), percent([wrong[confidence > 0.99]]), ece)


def sensors():
    row("Sensors and shapes", "GMM-HMM", "BMM", "above 0.99", "of them wrong")
    table = []
    for name in numeric_sets():
        ((confidence, wrong),) = bmm_probabilities(name)
        plain, sure = (
            percent(mistakes(corpus(name), GMMHMMClassifier)),
            confidence > 0.99,
        )
        table.append([plain, percent([wrong]), int(sure.sum()), int(wrong[sure].sum())])
        row(name, *table[-1])
    row(
        "Mean, and total",
        *np.mean(table, axis=0)[:2],
        *np.sum(table, axis=0, dtype=int)[2:].tolist(),
    )


def symbols():
    row("Symbols", "discrete HMM", "order", "n-gram LR")
    for name in SYMBOL_SETS:
        X, y, ((train, test),), *_ = corpus(name)
        model = DiscreteHMMClassifier().fit(X[train], y[train])
        texts = np.array(["^" + "".join(map(chr, 256 + x[:, 0])) + "$" for x in X])
        peer = make_pipeline(
            TfidfVectorizer(analyzer="char", ngram_range=(1, 4), lowercase=False),
            GridSearchCV(LogisticRegression(max_iter=200), {"C": [1, 10, 100]}, cv=3),
        ).fit(texts[train], y[train])
        ours, theirs = model.score(X[test], y[test]), peer.score(texts[test], y[test])
        row(name, 100 * (1 - ours), model.order_, 100 * (1 - theirs))


def learning_curves():
    models = {"GMM-HMM": GMMHMMClassifier, "BMM": BMMClassifier}
    row("Examples a class", *models)
    for name in CORPORA:
        for n in (1, 5, 30):
            small = few_examples(corpus(name), n, n_draws=3)
            cells = [with_error_bar(mistakes(small, make)) for make in models.values()]
            row(f"{name}, {n}", *cells)


def peers():
    from .peers import HmmlearnClassifier, MiniRocket

    models = {"hmmlearn": HmmlearnClassifier, "MiniRocket": MiniRocket}
    row("Peers, on the same features", *models)
    for name in CORPORA:
        row(name, *(with_error_bar(mistakes(corpus(name), m)) for m in models.values()))


def fit_time():
    from .peers import MiniRocket

    X, y, folds, *_ = corpus("Arabic digits")
    X, y = X[folds[0][0]], y[folds[0][0]]
    MiniRocket().fit(X[::50], y[::50])  # compiles it
    times = []
    for model in (BMMClassifier(), MiniRocket()):
        start = time.perf_counter()
        model.fit(X, y)
        times.append(time.perf_counter() - start)
    row("Fit on Arabic digits", "BMM, s", "MiniRocket, s", "ratio")
    row("one fold", *times, times[1] / times[0])


PARTS = {
    f.__name__: f
    for f in (
        defaults,
        calibration,
        sensors,
        symbols,
        ablation,
        learning_curves,
        peers,
        fit_time,
    )
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="|".join(PARTS))
    for part in parser.parse_args().parts or PARTS:
        if part == "fit_time":
            use_one_core()
        PARTS[part]()
        print()
