"""The headline speeds, on one core, as ratios to peers in the same run.

The workload is Arabic digits with deltas: 26 features, and 10 words of 8 states
with 4 diagonal Gaussians. Training takes all 6,600 utterances, and scoring every
third, from a list of arrays. Peers get our parameters, so they pay for no start.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import warnings

import numpy as np
from numpy.testing import assert_allclose
from sklearn.model_selection import GridSearchCV, GroupKFold

from skbmm import BMMClassifier, CodewordTyer, DiscreteHMMClassifier, GMMHMMClassifier
from skbmm._hmm.kernels import LEVEL, LEVELS
from skbmm.preprocessing import VectorQuantizer

from . import peers
from .corpora import arabic_digits
from .measure import seconds, show, use_one_core

FIXED = dict(n_states=8, topology="left-right", max_iter=10, tol=0)
SHAPE = dict(n_mix=4, silence=False, criterion="ml", **FIXED)


def workload():
    X, y, *_ = arabic_digits()
    return list(X), y, list(X[::3])


def compare(name, ours, theirs):
    show(name, f"{1e3 * ours:.3f}", f"{1e3 * theirs:.1f}", f"{theirs / ours:.1f}x")


def scoring():
    import torch

    torch.set_num_threads(1)
    X, y, test = workload()
    model = GMMHMMClassifier(**SHAPE).fit(X, y)
    words, expected = list(model.models_), model.log_likelihood(test)
    ours = seconds(lambda: model.predict(test))

    loop = [peers.to_hmmlearn(word) for word in words]
    own = [
        peers.hmmlearn_score_to_end(loop[k], x)
        for k, x in zip(y[::3][::99], test[::99], strict=True)
    ]
    assert_allclose(own, expected[np.arange(len(test)), y[::3]][::99], rtol=1e-5)
    compare(
        "predict / hmmlearn", ours, seconds(lambda: peers.hmmlearn_scores(loop, test))
    )

    batched = [peers.to_pomegranate(word) for word in words]
    batches, order = peers.batches_by_length(test)

    def pomegranate():
        return [torch.cat([m.log_probability(b) for b in batches]) for m in batched]

    # It underflows on a few of the wrong words.
    assert np.isclose(np.transpose(pomegranate()), expected[order], 1e-4).mean() > 0.9
    compare("predict / pomegranate", ours, seconds(pomegranate, 4))

    frames = np.concatenate(test)
    mixtures = [mixture for word in words for mixture in peers.to_kaldi(word)]
    blocks = np.array_split(frames, len(frames) // 1024)
    kaldi = min(
        seconds(
            lambda p=parts: [
                len(m.log_likelihoods_matrix(b)) for b in p for m in mixtures
            ]
        )
        for parts in ([frames], blocks)
    )
    compare("predict / Kaldi's Gaussians alone", ours, kaldi)

    one = [next(x for x in test if len(x) == 40)]
    compare(
        "one utterance / hmmlearn",
        seconds(lambda: model.predict(one)),
        seconds(lambda: peers.hmmlearn_scores(loop, one)),
    )
    linked = BMMClassifier(n_links=2, tau_u=0, tau_c=np.inf, tau_g=np.inf, **SHAPE).fit(
        X, y
    )
    compare("GMM / BMM with 2 links", ours, seconds(lambda: linked.predict(test)))

    a = np.ones((2048, 2048), dtype=np.float32)
    peak = 2 * 2048**3 / seconds(lambda: a @ a)
    rate = 4 * frames.size * 10 * 8 * 4 / ours  # two multiply-adds a feature
    show("GFLOP/s: predict, sgemm, share", rate / 1e9, peak / 1e9, f"{rate / peak:.0%}")


def training():
    import torch

    torch.set_num_threads(1)
    X, y, _ = workload()
    model = GMMHMMClassifier(**SHAPE)
    ours = seconds(lambda: model.fit(X, y), 3)
    loop = [peers.to_hmmlearn(word, n_iter=10) for word in model.models_]
    compare("fit / hmmlearn", ours, seconds(lambda: peers.hmmlearn_fit(loop, X, y)))

    def pomegranate():
        # Its own fit may stop early, so this is its loop with the test left out.
        for label, word in enumerate(model.models_):
            own = [x for x, k in zip(X, y, strict=True) if k == label and len(x) >= 8]
            peer, (batches, _) = (
                peers.to_pomegranate(word),
                peers.batches_by_length(own),
            )
            for _ in range(10):
                for batch in batches:
                    peer.summarize(batch)
                peer.from_summaries()

    compare("fit / pomegranate", ours, seconds(pomegranate))


def discrete():
    X, y, *_ = arabic_digits(deltas=False)
    codes = list(VectorQuantizer(256).fit_transform(X))
    test = codes[::3]
    model = DiscreteHMMClassifier(order=0, **FIXED)
    fit, predict = (
        seconds(lambda: model.fit(codes, y)),
        seconds(lambda: model.predict(test)),
    )
    for implementation in ("log", "scaling"):  # its default, and its fastest
        loop = [peers.to_hmmlearn(word, 10, implementation) for word in model.models_]
        theirs = seconds(lambda m=loop: peers.hmmlearn_scores(m, test))
        compare(f"discrete predict / hmmlearn {implementation}", predict, theirs)
        theirs = seconds(lambda m=loop: peers.hmmlearn_fit(m, codes, y))
        compare(f"discrete fit / hmmlearn {implementation}", fit, theirs)
    model.set_params(algorithm="any-path")
    compare("any-path / our forward", seconds(lambda: model.predict(test)), predict)

    large = VectorQuantizer(1024)
    quantising = seconds(lambda: large.fit_transform(X))
    codes = large.transform(X)
    compare(
        "tying 1,024 / HMMs and quantiser",
        seconds(lambda: CodewordTyer(8).fit(codes, y)),
        seconds(lambda: DiscreteHMMClassifier(8).fit(codes, y)) + quantising,
    )


def search():
    X, y, *_ = arabic_digits()
    speakers = np.arange(len(y)) % 660 // 10

    def run(criterion, memory):
        model = BMMClassifier(8, 4, n_links=2, criterion=criterion, memory=memory)
        grid = {"tau_c": np.geomspace(0.005, 0.1, 10)}
        GridSearchCV(model, grid, cv=GroupKFold(2), refit=False).fit(
            X, y, groups=speakers
        )

    for criterion in ("ml", "mmi"):
        with tempfile.TemporaryDirectory() as folder:
            cached = seconds(lambda c=criterion, f=folder: run(c, f), 1e-9)
        compare(
            f"search, {criterion}: memory / none",
            cached,
            seconds(lambda c=criterion: run(c, None)),
        )


def level():
    X, y, test = workload()
    model = GMMHMMClassifier(**SHAPE)
    fit = seconds(lambda: model.fit(X, y), 2)
    show(
        f"{LEVEL}: fit, predict", 1e3 * fit, 1e3 * seconds(lambda: model.predict(test))
    )


def levels():
    for name in LEVELS:
        command = [sys.executable, "-m", "benchmarks.speed", "level"]
        subprocess.run(command, env=os.environ | {"SKBMM_SIMD": name}, check=True)


PARTS = {f.__name__: f for f in (scoring, training, discrete, search, levels)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="|".join(PARTS))
    parts = parser.parse_args().parts or PARTS
    use_one_core()
    warnings.simplefilter("ignore")
    if parts == ["level"]:
        level()
    else:
        show("", "ours, ms", "theirs, ms", "ratio")
        for part in parts:
            PARTS[part]()
