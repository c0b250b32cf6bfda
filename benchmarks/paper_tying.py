"""The tying paper's tables on Arabic digits, the cost of any-path, and shared units."""

from itertools import product

import numpy as np
from sklearn.pipeline import make_pipeline

from skbmm import CodewordTyer, DiscreteHMMClassifier, GMMHMMClassifier
from skbmm.preprocessing import VectorQuantizer

from .corpora import arabic_digits, few_examples
from .measure import show

PAPER = dict(topology="left-right", order=0, alpha=0.1, max_iter=20)


def tying_tables():
    corpus = arabic_digits(deltas=False)
    X, y = corpus.X, corpus.y
    rules = list(product(["impurity", "held-out"], ["symmetric", "asymmetric"]))
    names = [f"{pruning} {divergence[:4]}" for pruning, divergence in rules]
    show("Error % (codewords)", "untied", "any-path", *names, width=15)
    for (n_examples, n_draws), size in product(
        [(8, 3), (30, 3), (len(y), 1)], [256, 512]
    ):
        results = []
        for train, test in few_examples(corpus, n_examples, n_draws).folds:
            quantizer = VectorQuantizer(size).fit(X[train])
            seen = quantizer.transform(X[train]), y[train]
            unseen = quantizer.transform(X[test]), y[test]
            untied = DiscreteHMMClassifier(**PAPER).fit(*seen)
            scores = [
                (untied.set_params(algorithm=algorithm).score(*unseen), size)
                for algorithm in ("forward", "any-path")
            ]
            for pruning, divergence in rules:
                tyer = CodewordTyer(pruning=pruning, divergence=divergence)
                tied = make_pipeline(tyer, DiscreteHMMClassifier(**PAPER)).fit(*seen)
                scores.append((tied.score(*unseen), tyer.n_codewords_))
            results.append(scores)
        cells = [f"{100 - 100 * s:.2f} ({n:.0f})" for s, n in np.mean(results, axis=0)]
        examples = n_examples if n_draws > 1 else "all"
        show(f"{examples} examples a word, {size}", *cells, width=15)


def shared_units():
    """75 words of 3 to 5 units out of 32, of which the last 15 have no example."""
    random = np.random.default_rng(0)
    means = random.normal(size=(32, 3, 12))
    lexicon = {
        w: random.integers(32, size=random.integers(3, 6)).tolist() for w in range(75)
    }

    def say(word):
        states = means[lexicon[word]].reshape(-1, 12)
        frames = states.repeat(random.integers(1, 5, len(states)), axis=0)
        return frames + 1.5 * random.normal(size=frames.shape)

    y, y_test = np.arange(60).repeat(5), np.arange(75).repeat(20)
    X, X_test = [say(word) for word in y], [say(word) for word in y_test]
    show("Generated words, error %", "trained words", "unseen words", width=15)
    for name, classifier in {
        "discrete, whole words": DiscreteHMMClassifier(),
        "discrete, shared units": DiscreteHMMClassifier(3, lexicon=lexicon),
        "Gaussian, whole words": GMMHMMClassifier(),
        "Gaussian, shared units": GMMHMMClassifier(3, lexicon=lexicon),
    }.items():
        steps = [VectorQuantizer(64)] if name.startswith("discrete") else []
        wrong = make_pipeline(*steps, classifier).fit(X, y).predict(X_test) != y_test
        show(
            name,
            100 * wrong[y_test < 60].mean(),
            100 * wrong[y_test >= 60].mean(),
            width=15,
        )


if __name__ == "__main__":
    tying_tables()
    print()
    shared_units()
