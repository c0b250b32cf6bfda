"""Threads, processes, Dask and memory maps all give the one model."""

import multiprocessing
import signal
import threading
import time
import tracemalloc
import warnings

import joblib
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from support import LEXICON, words

from skbmm import BMMClassifier, GMMHMMClassifier, Sequences
from skbmm._estimators.base import result_of
from skbmm._hmm.model import Purpose
from skbmm._hmm.packed import Packed
from skbmm._hmm.workers import Workers
from skbmm._parallel import Pool
from skbmm.audio import SpeechFeatures


@pytest.fixture(scope="module")
def task():
    """Enough frames for several jobs a word, and a model that couples its words."""
    X, y = words(1500, length=(30, 50))
    template = BMMClassifier(2, 2, lexicon=LEXICON, silence=True, max_iter=3)
    return Sequences(X), y, template, clone(template).fit(X, y).log_likelihood(X)


@pytest.mark.parametrize("backend", ["threading", "loky", "multiprocessing"])
def test_joblibs_backends_give_the_same_model(task, backend):
    X, y, template, expected = task
    with joblib.parallel_config(backend):
        model = clone(template).set_params(n_jobs=2).fit(X, y)
        assert_array_equal(model.log_likelihood(X), expected)


@pytest.mark.parametrize("backend", ["threading", "loky", "multiprocessing"])
def test_joblibs_backends_give_the_same_speech_features(backend):
    X = list(np.random.default_rng(0).normal(size=(70, 800)))
    expected = SpeechFeatures(sample_rate=8000).fit_transform(X)
    with joblib.parallel_config(backend):
        found = SpeechFeatures(sample_rate=8000, n_jobs=2).fit_transform(X)
    assert_array_equal(found.frames, expected.frames)


def threads_of_a_fit():
    warnings.simplefilter("error")
    GMMHMMClassifier(2, 1, n_jobs=2).fit(*words())
    with Pool(2) as workers:
        barrier = threading.Barrier(2, timeout=10)  # only two threads at once pass it
        return sorted(workers.map(threading.Barrier.wait, barrier, [(), ()]))


def test_a_daemonic_worker_may_use_threads():
    with multiprocessing.get_context("fork").Pool(1) as processes:
        assert processes.apply(threads_of_a_fit) == [0, 1]


def test_threads_give_results_in_order_and_start_few_jobs_ahead():
    started = []

    def job(_, k):
        started.append(k)
        time.sleep(k % 3 / 1000)
        return k

    with Pool(3) as workers:
        for k, result in enumerate(workers.map(job, None, [(k,) for k in range(90)])):
            assert result == k
            assert len(started) <= k + 13
    assert sorted(started) == list(range(90))


def test_the_first_job_to_fail_in_order_is_reported_whichever_thread_ran_it():
    def job(_, k):
        time.sleep(0.05 if k == 0 else 0)
        raise KeyError(k, np.geterr()["under"])

    def slowly():
        yield from [(0,), (1,)]
        time.sleep(0.01)  # the helper takes the first

    with Pool(2) as pool, np.errstate(under="raise"), pytest.raises(KeyError) as caught:
        list(pool.threads().map(job, None, slowly()))
    assert caught.value.args == (0, "raise")


def test_an_error_in_a_thread_reaches_the_caller(task, monkeypatch):
    X, y, template, _ = task
    monkeypatch.setattr("skbmm._hmm.training._gather", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        clone(template).set_params(n_jobs=2).fit(X, y)


@pytest.fixture(scope="module")
def cluster():
    distributed = pytest.importorskip("dask.distributed")
    with (
        distributed.LocalCluster(
            n_workers=4, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


def frames_held(dask_worker):
    return sum(
        len(v)
        for v in dask_worker.data.values()
        if isinstance(v, np.ndarray) and v.shape[1:] == (7,)
    )


def test_each_dask_worker_keeps_a_quarter_and_the_model_is_the_same(
    cluster, monkeypatch
):
    random, y = np.random.default_rng(0), np.arange(1200) % 8
    X = Sequences([random.normal(k / 9, 1, (random.integers(20, 60), 7)) for k in y])
    template = BMMClassifier(2, 1, topology="left-right", silence=False, max_iter=2)
    expected = template.fit(X, y).log_likelihood(X)
    held, sent, scatter = [], [], cluster.scatter
    monkeypatch.setattr(
        Pool, "report", lambda *_: held.append(list(cluster.run(frames_held).values()))
    )
    monkeypatch.setattr(
        cluster, "scatter", lambda data, **k: sent.append(data) or scatter(data, **k)
    )
    with joblib.parallel_config("dask"):
        model = clone(template).set_params(n_jobs=-1).fit(X, y)
        assert_array_equal(model.log_likelihood(X), expected)
    assert_allclose(np.max(held, axis=0) / len(X.frames), 0.25, atol=0.03)
    assert sum(len(a) for a in sent if isinstance(a, np.ndarray)) == len(X.frames)


def frames_of(_, packed):
    return packed.frames()


def test_a_dask_job_gets_its_frames_wherever_they_are(cluster):
    random, values = np.random.default_rng(0), np.arange(1000.0)[:, None]
    kept = Packed(values, np.arange(0, 800, 10), np.full(80, 12))
    jobs = [
        (Packed(values, random.integers(980, size=n), random.integers(1, 14, n)),)
        for n in random.integers(1, 30, 40)
    ]
    with joblib.parallel_config("dask"), Pool(-1) as workers:
        workers.keep([kept.take(slice(k, None, 8)) for k in range(8)])
        for (job,), found in zip(jobs, workers.map(frames_of, None, jobs), strict=True):
            assert_array_equal(found, job.frames())


def test_dask_runs_a_search_and_a_model_that_couples_its_words(task, cluster):
    X, y, template, expected = task
    search = GridSearchCV(
        GMMHMMClassifier(), {"n_states": [1, 3]}, scoring="neg_log_loss", cv=2
    )
    local_scores = clone(search).fit(X, y).cv_results_["mean_test_score"]
    with joblib.parallel_config("dask"):
        model = clone(template).set_params(n_jobs=-1).fit(X, y)
        search.set_params(n_jobs=-1).fit(X, y)
    assert_array_equal(model.log_likelihood(X), expected)
    assert_array_equal(search.cv_results_["mean_test_score"], local_scores)


@pytest.mark.parametrize("after", [0, 1], ids=["between passes", "within one"])
def test_a_dask_worker_may_retire(cluster, after):
    kept = Packed(np.arange(600.0)[:, None], np.arange(0, 600, 10), np.full(60, 10))
    jobs = [(kept.take([k]),) for k in range(60)]
    with joblib.parallel_config("dask"), Pool(-1) as workers:
        workers.keep([job for (job,) in jobs])
        results = workers.map(frames_of, None, jobs)
        found = [next(results) for _ in range(after)]
        cluster.retire_workers(sorted(cluster.nthreads())[-1:])
        assert_array_equal(np.concatenate([*found, *results]), kept.values)


@pytest.mark.parametrize("dtype", [np.float32, np.int16])
def test_a_memory_map_is_read_in_chunks(tmp_path, dtype):
    frames = np.lib.format.open_memmap(tmp_path / "x.npy", "w+", dtype, (3_000_000, 8))
    y = np.arange(30_000) % 2
    frames[:] = np.random.default_rng(0).integers(100, size=frames.shape, dtype=np.int8)
    frames[:, 0] += 50 * y.repeat(100).astype(dtype)
    X = Sequences.from_lengths(
        np.load(tmp_path / "x.npy", mmap_mode="r"), [100] * len(y)
    )
    tracemalloc.start()
    score = GMMHMMClassifier(2, 1, max_iter=1).fit(X[::-1], y[::-1]).score(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert score == 1
    assert peak < 40e6


def test_a_signal_interrupts_one_long_kernel_call():
    X = np.random.default_rng(0).normal(size=(1, 5000, 30)).astype(np.float32)
    model = GMMHMMClassifier(100, 8, max_iter=1).fit(X, [0])
    fitted, packed = result_of(model), Sequences(np.tile(X, (1, 100, 1)))._packed
    previous = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_VIRTUAL, 0.02)
    with pytest.raises(KeyboardInterrupt) as caught:
        fitted.scores(packed, "forward", Purpose.EXACT, Workers())
    signal.signal(signal.SIGVTALRM, previous)
    assert "run_tile" in str([entry.name for entry in caught.traceback])
