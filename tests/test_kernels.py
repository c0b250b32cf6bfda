"""No array, however wrong, makes a kernel leave its memory.

These pass by raising or by returning. Under AddressSanitizer they also prove that
returning took no stray read.
"""

import os
import subprocess
import sys
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from dataclasses import fields, replace
from threading import Barrier

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone
from support import DISCRETE, GAUSSIAN, data_for, each, with_model

from skbmm import GMMHMMClassifier, Sequences
from skbmm._estimators.base import result_of
from skbmm._hmm import networks, scoring
from skbmm._hmm.graphs import build_graphs
from skbmm._hmm.kernels import LEVEL, LEVELS, vectorised
from skbmm._hmm.kernels.decoder import Decoder
from skbmm._hmm.topology import make_unit
from skbmm._hmm.workers import Workers


def test_the_level_can_be_forced():
    assert (os.environ.get("SKBMM_SIMD") or LEVELS[0]) == LEVEL
    assert vectorised.__name__.endswith(LEVEL)
    result = subprocess.run(
        [sys.executable, "-c", "from skbmm import BMMClassifier"],
        env=os.environ | {"SKBMM_SIMD": "mmx"},
        capture_output=True,
        text=True,
    )
    assert "SKBMM_SIMD is 'mmx'" in result.stderr


def test_a_level_that_was_not_built_is_passed_over():
    code = """
import importlib.util
find = importlib.util.find_spec
absent = ("avx512", "avx2", "neon")
importlib.util.find_spec = lambda name, *a: not name.endswith(absent) and find(name, *a)
from skbmm._hmm.kernels import LEVELS, vectorised
print(LEVELS, vectorised.__name__)
"""
    environment = os.environ | {"SKBMM_SIMD": ""}
    out = subprocess.check_output([sys.executable, "-c", code], env=environment)
    assert out.split() == [b"['portable']", b"skbmm._hmm.kernels.portable"]


@pytest.mark.skipif(
    not sysconfig.get_config_var("Py_GIL_DISABLED"), reason="Python has a GIL"
)
def test_the_gil_stays_off():
    code = """
import importlib, pkgutil, sys
from skbmm import BMMClassifier, datasets
from skbmm._hmm import kernels
names = {module.name for module in pkgutil.iter_modules(kernels.__path__)}
for name in names - ({"avx512", "avx2"} - set(kernels.LEVELS)):
    importlib.import_module(f"{kernels.__name__}.{name}")
BMMClassifier(3, 2, n_jobs=2).fit(*datasets.make_buried_sequences(60, random_state=0))
assert {"decoder", "portable"} < names
assert not sys._is_gil_enabled()
"""
    # PYTHON_GIL=0 would keep it off whatever the modules declare.
    environment = {k: v for k, v in os.environ.items() if k != "PYTHON_GIL"}
    subprocess.run([sys.executable, "-c", code], env=environment, check=True)


def at_once(function, n_threads=4):
    barrier = Barrier(n_threads)

    def run(k):
        barrier.wait()
        return function(k)

    with ThreadPoolExecutor(n_threads) as threads:
        return list(threads.map(run, range(n_threads)))


@each({k: (GAUSSIAN | DISCRETE)[k] for k in ("bmm-contexts", "discrete-ergodic")})
def test_threads_share_a_compiled_model(template):
    X, y = data_for(template, 60)
    alone = clone(template).fit(X, y)
    shared = clone(template).set_params(n_jobs=4).fit(X, y)

    def results(model, k):
        part, labels = X[k::4] * 20, np.tile(y[k::4], 20)
        found = [model.log_likelihood(part), *model.align_proba(part, labels)]
        found += [(s.label, s.end) for s in model.segment([np.concatenate(part)])[0]]
        return np.concatenate([np.ravel(item) for item in found])

    for k, found in enumerate(at_once(lambda k: results(shared, k))):
        assert_array_equal(found, results(alone, k))


def test_a_decoder_serves_one_thread_at_a_time():
    graphs = build_graphs([make_unit("left-right", 3)] * 2, [[0], [1]], False)
    pieces = networks.pieces_of(graphs, np.full(6, 0.5), np.zeros(2))
    decoder = Decoder(networks.words_in_background(pieces, -np.ones(2), None), 50, 99)
    scores = np.random.default_rng(0).normal(size=(300_000, 6)).astype("f4")
    background = scores[:, 0].copy()

    def is_refused(call):
        try:
            call()
        except RuntimeError as error:
            return "Two threads" in str(error)
        return False

    calls = [lambda: decoder.advance(scores[:0], background[:0]), decoder.finish]
    with ThreadPoolExecutor(1) as threads:
        for _ in range(20):  # the feeder may be the one that is refused
            feeding = threads.submit(decoder.advance, scores, background)
            while calls and not feeding.done():
                calls = [call for call in calls if not is_refused(call)]
            if not calls:
                break
    assert not calls


@pytest.mark.parametrize("name", ["starts", "lengths"])
@pytest.mark.parametrize("value", [-1, 10**4, -(2**63)])
def test_sequences_that_point_outside_their_frames_are_refused(name, value):
    X, y = data_for(GMMHMMClassifier())
    model, X = GMMHMMClassifier().fit(X, y), Sequences(X)
    getattr(X, name)[-1] = value
    for call in (model.predict, lambda X: model.align(X, y), lambda X: model.fit(X, y)):
        with pytest.raises((ValueError, IndexError)):
            call(X)


def corruptions(record):
    """Yield copies of an engine record, each with one array spoilt."""
    for field in fields(record):
        value = getattr(record, field.name)
        if hasattr(value, "__dataclass_fields__"):
            spoilt = corruptions(value)
        elif isinstance(value, np.ndarray) and value.ndim and value.size:
            spoilt = [value[:-1], value[..., :-1], value[::-1], value[None], 0 * value]
            for wrong in (
                (-3, 7, 10**6) if value.dtype.kind == "i" else (np.nan, -np.inf)
            ):
                spoilt.append(value.copy())
                spoilt[-1].flat[value.size // 2] = wrong
        else:
            continue
        for change in spoilt:
            yield replace(record, **{field.name: change})


@each(
    {
        k: (GAUSSIAN | DISCRETE)[k]
        for k in ("bmm-contexts", "bmm-full", "discrete-any-path")
    }
)
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_spoilt_model_raises_or_returns(template):
    X, y = data_for(template, 20)
    classifier, outcomes = clone(template).fit(X, y), set()
    calls = [
        lambda: classifier.log_likelihood(X),
        lambda: classifier.align(X, y),
        lambda: classifier.align_proba(X, y),
        lambda: classifier.segment(X[:2]),
        lambda: classifier.stream().update(X[0]),
        lambda: classifier.sample(2, random_state=0),
    ]
    for model in list(corruptions(result_of(classifier).model)):
        classifier = with_model(classifier, model)
        for call in calls:
            try:
                call()
                outcomes.add("returned")
            except (ValueError, IndexError, TypeError, ZeroDivisionError):
                outcomes.add("raised")
    assert outcomes == {"returned", "raised"}


def test_a_wrong_feature_count_cannot_reach_the_kernel():
    X, y = data_for(GMMHMMClassifier())
    model, narrow = result_of(GMMHMMClassifier().fit(X, y)).model, [X[0][:, :2]]
    with pytest.raises(ValueError, match="do not fit the model"):
        scoring.state_scores(model.states, Sequences(narrow)._packed, Workers())
