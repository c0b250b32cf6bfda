"""What holds at any shape, on sizes that straddle the vectors, tiles and segments.

Under AddressSanitizer these also prove that no such shape takes a stray read.
"""

import numpy as np
import pytest
import reference
from audio_support import RATE, say, stand_in_whisper, talk, vocabulary
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn.utils import Bunch
from support import engine_view

from skbmm import (
    BMMClassifier,
    DiscreteHMMClassifier,
    GMMHMMClassifier,
    HiddenMarkovModel,
    HMMSegmenter,
)
from skbmm._hmm.kernels import signals
from skbmm._hmm.training import gather
from skbmm._hmm.workers import Workers
from skbmm.audio import EncoderFeatures, WordRecognizer
from skbmm.preprocessing import SignalFeatures

pytestmark = pytest.mark.filterwarnings(
    "error::RuntimeWarning", "ignore::sklearn.exceptions.ConvergenceWarning"
)


def seeds(n):
    return pytest.mark.parametrize("seed", range(n))


def given_model(random, n_states, d, is_poisson):
    """Return a model with every arc, its plain graph, and its states' plain scores."""
    start, *moves = random.dirichlet(np.full(n_states, 3), n_states + 1)
    graph = Bunch(start=start, transitions=np.array(moves), end=np.ones(n_states))
    means, variances = random.uniform(1, 3, (2, n_states, d))
    if is_poisson:
        rates = means + random.choice([0, 250])  # about the factorials' table's end
        given, density = dict(rates=rates), stats.poisson(rates).logpmf
    else:
        given = dict(means=means, variances=variances)
        density = stats.norm(means, variances**0.5).logpdf
    model = HiddenMarkovModel.from_parameters(start, graph.transitions, **given)
    return model, graph, lambda x: np.nansum(density(x[:, None].astype(float)), axis=2)


@seeds(24)
def test_a_chain_with_every_arc_matches_the_reference(seed, random, pick):
    n_states = (1, 2, 3, 4, 5, 7, 8, 9, 13, 16, 17, 33)[seed // 2]
    d, dtype, gaps = pick(1, 2, 3, 5, 8, 9, 17), pick("f4", "f8"), pick(0, 0.1)
    model, graph, scores = given_model(random, n_states, d, seed % 2)
    lengths = random.integers(1, pick(3, 40, 150), pick(1, 3, 19))
    X = [model.sample(n_frames=n, random_state=n)[0][0].astype(dtype) for n in lengths]
    for x in X:
        x[1:][random.random(x[1:].shape) < gaps] = np.nan
    for algorithm, combine in [("viterbi", np.maximum), ("forward", np.logaddexp)]:
        expected = [reference.forward(graph, scores(x), combine)[1] for x in X]
        found = model.set_params(algorithm=algorithm).log_likelihood(X)
        assert_allclose(found, expected, rtol=1e-5)
    occupancies = [reference.posteriors(graph, scores(x))[0] for x in X]
    found = np.concatenate(model.predict_proba(X))
    assert_allclose(found, np.concatenate(occupancies), atol=1e-4)
    for x, path in zip(X, model.predict(X), strict=True):
        steps = np.r_[graph.start[path[0]], graph.transitions[path[:-1], path[1:]]]
        total = np.log(steps).sum() + scores(x)[np.arange(len(x)), path].sum()
        best = reference.forward(graph, scores(x), np.maximum)[1]
        assert total == pytest.approx(best, rel=1e-5)


@seeds(4)
def test_a_sequence_long_enough_to_be_cut_matches_the_reference(seed, random, pick):
    model, graph, scores = given_model(random, pick(2, 5, 9), pick(1, 3, 9), seed % 2)
    n_frames = 2**13 + random.integers(100)
    x = model.sample(n_frames=n_frames, random_state=0)[0][0].astype(float)
    x[random.random(x.shape) < pick(0, 0.01)] = np.nan
    expected = reference.posteriors(graph, scores(x))[0]
    assert_allclose(model.predict_proba([x])[0], expected, atol=1e-3)


@seeds(12)
def test_moments_and_slopes_add_over_sequences(random, pick):
    d, y = pick(1, 2, 3, 7, 16, 17, 33), np.arange(20) % 2
    lengths, dtype = random.integers(8, pick(12, 200), len(y)), pick("f4", "f8")
    X = [random.normal(size=(n, d)).cumsum(axis=0).astype(dtype) for n in lengths]
    classifier = BMMClassifier(
        pick(1, 2, 5),
        pick(1, 2, 5),
        topology=pick("left-right", "ergodic"),
        silence=False,
        var_floor=0.01,
        n_links=pick(0, 1, 3),
        max_lag=pick(1, 9),
        tau_c=np.inf,
        criterion=pick("mmi", "mce"),
        max_iter=2,
    ).fit(X, y)
    for x in X[: pick(0, 5)]:
        x[1:][random.random(x[1:].shape) < 0.05] = np.nan
    weights = random.uniform(0.5, 2, len(y))

    def sums(rows, slopes):
        model, corpus = engine_view(classifier, X[rows], y[rows], weights[rows])
        return gather(model, corpus, Workers(), slopes=slopes).states

    for slopes in (False, True):
        together = sums(slice(None), slopes)
        apart = sum(sums(slice(k, k + 1), slopes) for k in range(len(y)))
        assert together.any()
        assert_allclose(together, apart, atol=1e-3 * abs(together).max())


@seeds(8)
def test_the_signal_kernels_match_numpy(random, pick):
    lengths, d = random.integers(1, pick(3, 60), pick(1, 4)), pick(1, 2, 9)
    starts, values = lengths.cumsum() - lengths, random.normal(size=(sum(lengths), d))
    known = random.random(values.shape) < pick(0.2, 0.9)
    values[~known] = np.nan
    signals.fill_gaps(values, starts, lengths)
    taps, spacing = random.normal(size=pick(1, 3, 9)), pick(1, 2, 100)
    filtered = signals.dilated_filter(values, starts, lengths, taps, spacing)
    parts = (np.split(a, starts[1:]) for a in (values, known, filtered))
    for x, is_known, found in zip(*parts, strict=True):
        t = np.arange(len(x))
        for column, at in zip(x.T, is_known.T, strict=True):
            assert_allclose(column, np.interp(t, t[at], column[at]) if any(at) else 0)
        read = t[:, None] + spacing * (np.arange(len(taps)) - len(taps) // 2)
        assert_allclose(found, taps @ x[read.clip(0, len(x) - 1)], atol=1e-12)
    knots, levels = np.sort(random.normal(size=(2, d, pick(2, 3, 65))))
    expected = list(map(np.interp, values.T, knots, levels))
    assert_allclose(signals.interpolate(values, knots, levels).T, expected, atol=1e-6)


@seeds(10)
def test_a_signals_features_do_not_depend_on_the_other_signals(random, pick):
    lengths, d = random.integers(1, pick(2, 9, 700), pick(1, 2, 9)), pick(1, 2, 5)
    shape, gaps = pick(np.rint, np.exp, np.zeros_like), pick(0, 0.3)
    X = [shape(random.normal(size=(n, d))) for n in lengths]
    for x in X:
        x[1:][random.random(x[1:].shape) < gaps] = np.nan
    features = SignalFeatures().fit(X)
    X += [np.tile(X[0], (20, 1)), X[0][:1]]
    for x, found in zip(X, features.transform(X), strict=True):
        assert_array_equal(found, features.transform([x])[0])
        assert np.isfinite(found).all() or np.isnan(x).any()


def any_classifier(random, pick):
    """Return a classifier, and a function that makes frames for it from labels."""
    kind, d = pick(GMMHMMClassifier, BMMClassifier, DiscreteHMMClassifier), pick(1, 9)
    topology = pick("left-right", "bakis", "ergodic")
    classifier = kind(pick(1, 2, 5), topology=topology, max_iter=3)
    if kind is DiscreteHMMClassifier:
        return classifier, lambda y: y[:, None] + random.integers(2, size=(len(y), 1))
    classifier.set_params(n_mix=pick(1, 3), covariance_type=pick("diag", "full"))
    return classifier, lambda y: y[:, None] + random.normal(size=(len(y), d))


def assert_in_order(segments, end, labels, lowest=0, highest=1):
    edges = [edge for segment in segments for edge in (segment.start, segment.end)]
    assert (np.diff([0, *edges, end]) >= 0).all()
    for segment in segments:
        assert segment.start < segment.end
        assert segment.label in labels
        assert lowest <= segment.confidence <= highest


@seeds(12)
def test_a_model_that_learns_in_steps_classifies_and_segments(random, pick):
    model, frames = any_classifier(random, pick)
    seen = set()
    for n_classes in (pick(1, 2), 2, 4):
        y = random.integers(n_classes, size=pick(1, 3, 18))
        X = [frames(np.full(random.integers(1, pick(3, 50)), k)) for k in y]
        model.partial_fit(X, y, sample_weight=pick(None, random.random(len(y))))
        seen |= set(y)
        assert list(model.classes_) == sorted(seen)
        assert np.isfinite(model.log_likelihood(X)).all()
        assert_allclose(model.predict_proba(X).sum(axis=1), 1)
    X = [X[0][:1], np.concatenate(X * 5)]
    for grammar in (None, [sorted(seen)] * 3):
        for x, segments in zip(X, model.segment(X, grammar=grammar), strict=True):
            assert_in_order(segments, len(x), seen)
            assert not grammar or len(segments) <= len(grammar)


@seeds(10)
def test_a_segmenter_labels_every_frame(random, pick):
    classifier, frames = any_classifier(random, pick)
    n_classes, longest = pick(1, 2, 4), pick(2, 6, 50)
    y = [
        random.integers(n_classes, size=n).repeat(random.integers(1, longest, n))
        for n in random.integers(1, 12, pick(1, 3))
    ]
    X = [*map(frames, y)]
    model = HMMSegmenter(classifier).fit(X, y)
    X += [X[0][:1], np.tile(X[0], (20, 1))]
    for x, labels, runs in zip(X, model.predict(X), model.segment(X), strict=True):
        assert_in_order(runs, len(x), np.concatenate(y))
        assert len(labels) == len(x)
        assert list(labels) == [r.label for r in runs for _ in range(r.start, r.end)]


@pytest.fixture
def encoder(tmp_path, pick):
    n_heads = pick(1, 2, 3)
    stand_in_whisper(tmp_path, n_heads * pick(4, 10, 34), n_heads, pick(1, 2))
    return EncoderFeatures(tmp_path, n_components=pick(None, 1, 17), sample_rate=RATE)


@seeds(4)
def test_a_recordings_frames_do_not_depend_on_the_others(encoder, random):
    X = [say(k % 3, k)[: random.integers(1000, 8000)] for k in range(4)]
    encoder.fit(X)
    X += [X[0][:450], np.tile(X[0], 9)]
    for x, found in zip(X, encoder.transform(X), strict=True):
        assert np.isfinite(found).all()
        assert_allclose(found, encoder.transform([x])[0], atol=1e-5)


@seeds(3)
def test_a_recogniser_of_any_size_predicts_and_transcribes(seed, encoder, pick):
    X, y = (part[: (1, 3, 6)[seed]] for part in vocabulary(2))
    model = WordRecognizer(encoder, augment=pick(0, 2), sample_rate=RATE).fit(X, y)
    model.partial_fit([say(2, 9)], [7])
    assert list(model.classes_) == [*np.unique(y), 7]
    assert_allclose(model.predict_proba([*X, X[0][:450]]).sum(axis=1), 1)
    assert np.isfinite(model.score_samples(X)).all()
    samples, _ = talk([0, 2])
    model.set_params(threshold=-np.inf)  # a random encoder may find any word strange
    words = model.transcribe(samples, grammar=[list(model.classes_)] * 2)
    assert len(words) == 2
    # Here 0 and 1 are typical of noise and of the examples, and are no bounds.
    assert_in_order(words, len(samples) / RATE, model.classes_, -np.inf, np.inf)
