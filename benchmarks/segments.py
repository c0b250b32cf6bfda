"""`HMMSegmenter` against sliding windows, on sensor sequences joined into logs."""

import numpy as np

from skbmm import BMMClassifier, HMMSegmenter

from .corpora import series
from .measure import show

RUNS_PER_LOG = 7
WINDOWS = [1 / 16, 1 / 8, 1 / 4, 1 / 2, 1]  # of the mean run


def logs(corpus, rows, random):
    """Join sequences in a random order, and each subject's by themselves."""
    groups = np.zeros(len(corpus.y)) if corpus.groups is None else corpus.groups
    X, y = [], []
    for group in np.unique(groups[rows]):
        own = random.permutation(rows[groups[rows] == group])
        for part in np.array_split(own, len(own) // RUNS_PER_LOG):
            X.append(np.concatenate(list(corpus.X[part])))
            y.append(corpus.y[part].repeat(corpus.X.lengths[part]))
    return X, y


def by_windows(model, log, size):
    """Give each frame the class of the window around it, moved by an eighth."""
    starts = np.arange(0, len(log) - size + 1, max(size // 8, 1))
    guesses = model.predict([log[start : start + size] for start in starts])
    nearest = np.interp(np.arange(len(log)), starts + size / 2, np.arange(len(starts)))
    return guesses[np.rint(nearest).astype(int)]


def window_errors(X, y, tests):
    """Try every size, with models of whole runs and with models of such windows."""
    whole = BMMClassifier().fit(X, y)
    for share in WINDOWS:
        size = round(share * X.lengths.mean())
        parts = [np.array_split(x, max(len(x) // size, 1)) for x in X]
        cut = BMMClassifier().fit(
            [p for ps in parts for p in ps], y.repeat([*map(len, parts)])
        )
        for model in (whole, cut):
            yield np.mean(
                np.concatenate(
                    [
                        by_windows(model, x, size) != t
                        for x, t in zip(*tests, strict=True)
                    ]
                )
            )


if __name__ == "__main__":
    show("Frame error", "segmenter", "best windows", "ratio")
    for name in ("Watch", "Epilepsy"):
        corpus = series(name)
        train, test = corpus.folds[0]
        draws = [
            [logs(corpus, rows, random) for rows in (train, test)]
            for random in map(np.random.default_rng, range(3))
        ]
        ours = np.mean(
            [1 - HMMSegmenter().fit(*fit).score(*tests) for fit, tests in draws]
        )
        tests = [[item for _, parts in draws for item in parts[k]] for k in range(2)]
        theirs = min(window_errors(corpus.X[train], corpus.y[train], tests))
        show(name, 100 * ours, 100 * theirs, ours / theirs)
