"""Every interface on many shapes of generated data, on one core.

Each cell is milliseconds, peak megabytes, and how many times as fast as hmmlearn.
hmmlearn is timed on a part of the data and on one EM iteration, and scaled up.
"""

import subprocess
import sys
import tempfile
import warnings
from functools import partial

import numpy as np
import soundfile
from sklearn.decomposition import PCA

from skbmm import (
    BMMClassifier,
    CodewordTyer,
    DependencySelector,
    DiscreteHMMClassifier,
    GMMHMMClassifier,
    save,
)
from skbmm.audio import WordRecognizer
from skbmm.preprocessing import Deltas, Framewise, VectorQuantizer

from . import peers
from .measure import peak_megabytes, seconds, show, use_one_core

BASE = dict(
    n=1000, length=50, d=13, classes=5, n_states=5, n_mix=2, topology="left-right"
)
SHAPES = {
    "base": {},
    "1 feature": dict(d=1),
    "200 features": dict(d=200),
    "3 states": dict(n_states=3),
    "100 states": dict(n_states=100, length=300, n=200),
    "1 Gaussian": dict(n_mix=1),
    "32 Gaussians": dict(n_mix=32),
    "2 classes": dict(classes=2),
    "1,000 classes": dict(classes=1000, n=5000, length=20),
    "bakis": dict(topology="bakis"),
    "ergodic": dict(topology="ergodic"),
    "ergodic, 100 states": dict(topology="ergodic", n_states=100, length=300, n=100),
    "full covariance": dict(covariance_type="full"),
    "full covariance, 60 features": dict(covariance_type="full", d=60),
    "one short sequence": dict(n=1, classes=1, length=40),
    "a million short ones": dict(n=10**6, length=8, d=3, n_states=3),
    "one of a million frames": dict(n=1, classes=1, length=10**6),
    "the same, 1 Gaussian, ergodic": dict(
        n=1, classes=1, length=10**6, n_mix=1, topology="ergodic"
    ),
    "symbols": dict(symbols=True),
    "symbols, ergodic, 30 states": dict(symbols=True, topology="ergodic", n_states=30),
    "symbols, a million frames": dict(symbols=True, n=1, classes=1, length=10**6),
}


def generate(n, length, d, classes, symbols=False):
    """Noisy curves, one for each class."""
    random = np.random.default_rng(0)
    y = np.arange(n) % classes
    phases = random.uniform(0, 7, (2, classes, 1, d))
    curves = np.sin(phases[0] + phases[1] * np.linspace(0, 1, length)[:, None])
    X = random.standard_normal((n, length, d), dtype=np.float32)
    X += curves.astype(np.float32)[y]
    return list((X[..., :6] > 0) @ 2 ** np.arange(6)[:, None] if symbols else X), y


def cell(function, theirs=None):
    ours = seconds(function, 0.3)
    ratio = f" {theirs / ours:.0f}x" if theirs else ""
    return f"{1e3 * ours:.3g} {peak_megabytes(function):.0f}M{ratio}".replace(
        "e+0", "e"
    )


def hmmlearn_times(model, X, y):
    """Return its seconds for fit, predict, align and sampling 2,000 frames."""
    own = [X[k][:20_000] for k in np.flatnonzero(y == 0)[:40]]
    scale = sum(map(len, X)) / sum(map(len, own))
    times = np.full(4, np.inf)
    for implementation in ("log", "scaling"):

        def new(implementation=implementation):
            return peers.to_hmmlearn(model.models_[0], 1, implementation)

        peer = new()
        calls = [
            lambda new=new: peers.hmmlearn_fit([new()], own, np.zeros(len(own))),
            lambda peer=peer: peers.hmmlearn_scores([peer], own),
            lambda peer=peer: peer.decode(np.concatenate(own), list(map(len, own))),
            lambda peer=peer: peer.sample(2000),
        ]
        for k, call in enumerate(calls):
            try:
                times[k] = min(times[k], seconds(call, 0.1))
            except ValueError:  # its scaled pass underflows
                continue
    return times * [10 * scale, len(model.classes_) * scale, scale, 1]


def classifiers(names):
    show(
        "",
        "fit",
        "predict",
        "predict_proba",
        "align",
        "sample",
        "stream, 1 frame",
        width=20,
    )
    for name in names or SHAPES:
        options = BASE | SHAPES[name] | dict(max_iter=10, tol=0)
        sizes = [options.pop(key) for key in ("n", "length", "d", "classes")]
        symbols = options.pop("symbols", False)
        X, y = generate(*sizes, symbols)
        if symbols:
            del options["n_mix"]
        model = (
            DiscreteHMMClassifier(order=0, **options)
            if symbols
            else GMMHMMClassifier(silence=False, **options)
        )
        show(name, *classifier_cells(model.fit(X, y), X, y), width=20)


def classifier_cells(model, X, y):
    fit, predict, align, sample = hmmlearn_times(model, X, y)
    stream = model.stream()
    return [
        cell(lambda: model.fit(X, y), fit),
        cell(lambda: model.predict(X), predict),
        cell(lambda: model.predict_proba(X), predict),
        cell(lambda: model.align(X, y), align),
        cell(lambda: model.sample(n_frames=2000, random_state=0), sample),
        cell(lambda: stream.update(X[0][0])),
    ]


def other_estimators():
    show("", "fit, 2k frames", "apply", "fit, 500k frames", "apply", width=20)
    for name, estimator in {
        "BMMClassifier": BMMClassifier(),
        "DependencySelector": DependencySelector(),
        "CodewordTyer": CodewordTyer(),
        "VectorQuantizer": VectorQuantizer(),
        "Deltas": Deltas(),
        "Framewise(PCA())": Framewise(PCA()),
    }.items():
        cells = []
        for n in (40, 10_000):
            X, y = generate(n, 50, 13, 5, name == "CodewordTyer")
            apply = getattr(estimator, "transform", None) or estimator.predict
            cells.append(cell(lambda e=estimator, X=X, y=y: e.fit(X, y)))
            cells.append(cell(lambda f=apply, X=X: f(X)))
        show(name, *cells, width=20)


def import_time():
    for module, name in [("skbmm", "BMMClassifier"), ("hmmlearn.hmm", "GMMHMM")]:
        command = [sys.executable, "-c", f"from {module} import {name}"]
        show(
            f"import {module}, ms",
            1e3 * seconds(lambda c=command: subprocess.run(c, check=True), 3),
        )


def start_up():
    """Time a whole process that transcribes one word, with the default recogniser."""
    random, rate = np.random.default_rng(0), 16000
    t = np.arange(rate // 2) / rate
    pitches = np.tile([300, 700], 5)
    takes = [0.3 * np.sin(2 * np.pi * f * random.uniform(1, 1.1) * t) for f in pitches]
    with tempfile.TemporaryDirectory() as folder:
        model, sound = f"{folder}/words.skbmm", f"{folder}/word.wav"
        save(WordRecognizer(sample_rate=rate).fit(takes, pitches), model)
        soundfile.write(sound, np.pad(takes[0], rate // 2), rate)
        ours, theirs = (
            seconds(partial(subprocess.check_output, [sys.executable, *words]), 5)
            for words in (
                ["-m", "skbmm", "transcribe", model, sound],
                ["-c", "import sklearn.base"],
            )
        )
    show("transcribe, over importing sklearn", ours / theirs)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    use_one_core()
    classifiers(sys.argv[1:])
    if not sys.argv[1:]:
        other_estimators()
        import_time()
        start_up()
