"""How time and memory grow with the data, and what a second core gives."""

import argparse
import signal
import tempfile
import time
from pathlib import Path

import numpy as np
from numpy.testing import assert_array_equal
from threadpoolctl import threadpool_limits

from skbmm import BMMClassifier, GMMHMMClassifier, Sequences

from .corpora import arabic_digits
from .measure import peak_megabytes, seconds, show
from .speed_wide import generate

FIXED = dict(
    n_states=8, n_mix=4, topology="left-right", silence=False, max_iter=5, tol=0
)


def growth():
    show("Ten times the", "GMM fit", "predict", "BMM fit", "predict")
    base = dict(n=1000, length=60, d=13, classes=5)

    def times(**changes):
        X, y = generate(**base | changes)
        return [
            seconds(call)
            for model in (GMMHMMClassifier(**FIXED), BMMClassifier(**FIXED))
            for call in (lambda m=model: m.fit(X, y), lambda m=model: m.predict(X))
        ]

    small = np.array(times())
    for name, key in ("frames", "length"), ("sequences", "n"), ("classes", "classes"):
        show(name, *(times(**{key: 10 * base[key]}) / small))


def vocabulary():
    sets = [generate(10 * n, 50, 13, n) for n in (40, 400)]
    few, many = (seconds(lambda data=data: BMMClassifier().fit(*data)) for data in sets)
    show("Default fit, 400 classes against 40", many / few)


def memory():
    show("Peak MB", "input", "allowed", "GMM fit", "predict", "BMM fit", "predict")
    for name, shape in {
        "20,000 sequences": (20_000, 100, 26, 10),
        "a million short ones": (10**6, 8, 3, 5),
        "two of a million frames": (2, 10**6, 13, 2),
    }.items():
        X, y = generate(*shape)
        size = len(X) * X[0].nbytes / 1e6
        peaks = [
            peak_megabytes(call)
            for model in (GMMHMMClassifier(**FIXED), BMMClassifier(**FIXED))
            for call in (
                lambda m=model, X=X, y=y: m.fit(X, y),
                lambda m=model, X=X: m.predict(X),
            )
        ]
        show(name, size, 1.5 * size + 100 + shape[1] * 8 * 8 / 1e6, *peaks)


def memory_map():
    X, y = generate(2000, 100, 26, 4)
    frames, n_blocks = np.concatenate(X), 100
    random = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "frames")
        with path.open("wb") as file:
            for _ in range(n_blocks):
                file.write(
                    frames + 4 * random.standard_normal(frames.shape, np.float32)
                )
        mapped = np.memmap(path, np.float32, "r").reshape(-1, 26)
        X, y = (
            Sequences.from_lengths(mapped, np.full(len(mapped) // 100, 100)),
            np.tile(y, n_blocks),
        )
        model = BMMClassifier(5, 2, n_links=2, tau_u=0, debias=False, max_iter=1)
        show(f"BMM on a map of {mapped.nbytes / 1e9:.2f} GB", "peak MB", "seconds")
        for name, call in (
            ("fit", lambda: model.fit(X, y)),
            ("predict", lambda: model.predict(X)),
        ):
            start = time.perf_counter()
            show(name, peak_megabytes(call), time.perf_counter() - start)


def cores():
    X, y, *_ = arabic_digits()
    many = X[np.tile(np.arange(len(y)), 20)]
    long_fit = FIXED | dict(max_iter=80)
    lexicon = {k: [f"onset {k % 3}", f"word {k}"] for k in range(10)}
    show("Two cores against one", "one, s", "two, s", "ratio")
    for name, model, labels, rounds in [
        ("GMM", GMMHMMClassifier(**long_fit), y, 4),
        ("GMM, 2 classes", GMMHMMClassifier(**long_fit), y % 2, 4),
        ("GMM, shared states", GMMHMMClassifier(lexicon=lexicon, **long_fit), y, 4),
        ("default BMM", BMMClassifier(), y, 1),
    ]:
        times, results = [], []
        for n_jobs in (1, 2) * rounds:  # in turn, since the machine's speed drifts
            model.set_params(n_jobs=n_jobs)
            fit = seconds(lambda m=model, y=labels: m.fit(X, y), 0.1)
            times.append([fit, seconds(lambda m=model: m.predict(many), 0.1)])
            results.append(model.predict_proba(X))
        assert_array_equal(*results[:2])
        fits, predictions = np.reshape(times, (rounds, 2, 2)).min(axis=0).T
        for call, (one, two) in ("fit", fits), ("predict", predictions):
            show(f"{name}: {call}", one, two, one / two)


def interrupt():
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    show("Seconds from Ctrl-C to a stop", "worst of 4")
    for name, shape in (
        ("many sequences", (40_000, 100, 26, 10)),
        ("long ones", (2, 10**6, 26, 2)),
    ):
        X, y = generate(*shape)
        for n_jobs in (1, 2):
            delays = []
            for wait in (0.2, 0.7, 1.5, 3.0):
                signal.setitimer(signal.ITIMER_REAL, wait)
                start = time.perf_counter()
                try:
                    BMMClassifier(30, 16, n_jobs=n_jobs).fit(X, y)
                except KeyboardInterrupt:
                    delays.append(time.perf_counter() - start - wait)
            show(f"{name}, n_jobs={n_jobs}", max(delays))


PARTS = {
    f.__name__: f for f in (growth, vocabulary, memory, memory_map, cores, interrupt)
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="|".join(PARTS))
    threadpool_limits(1)
    for part in parser.parse_args().parts or PARTS:
        PARTS[part]()
        print()
