"""Single kernels against plain NumPy, on sizes that straddle vectors and segments."""

from dataclasses import replace

import numpy as np
import pytest
import reference
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import logsumexp
from sklearn.utils import Bunch

from skbmm._hmm import scoring
from skbmm._hmm.corpus import Corpus
from skbmm._hmm.emissions.gaussian.scaler import Scaler
from skbmm._hmm.emissions.gaussian.states import standard_states
from skbmm._hmm.emissions.precomputed import PrecomputedStates
from skbmm._hmm.graphs import build_graphs, graph_of
from skbmm._hmm.kernels import candidates, matrices, vectorised
from skbmm._hmm.model import Model, Purpose
from skbmm._hmm.packed import Packed, offsets_of
from skbmm._hmm.topology import make_unit
from skbmm._hmm.training import gather
from skbmm._hmm.workers import Workers

pytestmark = pytest.mark.parametrize("seed", range(10))


@pytest.fixture
def lengths(random, pick):
    return np.sort(random.integers(1, pick(4, 40, 200), pick(1, 3, 16, 21)))


def packed_of(values, lengths):
    return Packed(values, offsets_of(lengths), lengths)


def sequences_of(packed):
    return np.split(packed.values.astype(float), packed.starts[1:])


def mixtures(random, n_states, n_mix, d):
    states = standard_states(Scaler.identity(d), np.zeros(1), n_states, full=False)
    return replace(
        states,
        weights=random.dirichlet(np.ones(n_mix), n_states)[..., None],
        intercepts=random.normal(size=(n_states, n_mix, 1, d)),
        link_weights=np.zeros((n_states, n_mix, 1, d, 0)),
        covariances=random.uniform(0.5, 2, (n_states, n_mix, 1, d)),
    )


def component_scores(states, x):
    """Shaped (frames, states, components)."""
    means, variances = states.intercepts[:, :, 0], states.covariances[:, :, 0]
    squares = (x[:, None, None] - means) ** 2 / variances + np.log(
        2 * np.pi * variances
    )
    return np.log(states.weights[..., 0]) - squares.sum(axis=-1) / 2


def test_a_left_right_word_matches_the_reference(random, pick, lengths):
    n, stay = pick(2, 3, 9, 40), pick(0.5, 0.9, 1 - 1e-9)
    moves = np.diag(np.r_[np.full(n - 1, stay), 1]) + np.eye(n, k=1) * (1 - stay)
    start = np.eye(n)[: pick(1, 2)].mean(axis=0)
    graph = Bunch(start=start, transitions=moves, end=np.eye(n)[-pick(1, 2) :].sum(0))
    model = Model(graph_of(start, moves, graph.end), PrecomputedStates(n))
    # With scores that are all alike, very many paths add up.
    scores = pick(0, 1, 300) * random.normal(size=(lengths.sum(), n))
    packed, words = packed_of(scores.astype("f4"), lengths), np.zeros(len(lengths), int)
    X = sequences_of(packed)
    for algorithm, combine in [("forward", np.logaddexp), ("viterbi", np.maximum)]:
        expected = [reference.forward(graph, x, combine)[1] for x in X]
        found = scoring.log_likelihoods(
            model, packed, algorithm, Purpose.EXACT, Workers()
        )
        assert_allclose(found[:, 0], expected, rtol=1e-7, atol=1e-4)
    paths = scoring.best_paths(model, packed, words, Workers())
    for x, path, best in zip(X, paths, expected, strict=True):
        steps = np.r_[start[path[0]], moves[path[:-1], path[1:]]]
        total = np.log(steps).sum() + x[np.arange(len(x)), path].sum()
        assert total == pytest.approx(best)
    shares = scoring.posteriors(model, packed, words, Workers())
    for x, found in zip(X, shares, strict=True):
        assert_allclose(found, reference.posteriors(graph, x)[0], atol=1e-4)


def test_unlike_words_in_one_job_gather_what_the_reference_does(seed, random, pick):
    kinds = random.permutation(["left-right", "ergodic", "bakis", "left-right"])
    units = [make_unit(str(kind), pick(1, 2, 5)) for kind in kinds]
    graphs = build_graphs(units, [[0], [1, 0], [2], [3]], silence=bool(seed % 2))
    d, n_mix = pick(1, 3, 16, 21), pick(1, 2, 5)
    model = Model(graphs, mixtures(random, graphs.n_states, n_mix, d))
    words = np.repeat([0, 1, 3], [pick(1, 3, 18), 2, pick(1, 5)])
    lengths = random.integers(12, pick(13, 90), len(words))
    packed = packed_of(random.normal(size=(lengths.sum(), d)), lengths)
    weights = random.uniform(0.5, 2, len(words)) * pick(1, 1e60)
    arguments = *model.kernel_arguments(packed), vectorised.Algorithm.FORWARD, words
    totals, (used, sums), _, (_, arcs) = vectorised.collect(*arguments, weights)

    expected = np.zeros((graphs.n_states, n_mix, 1 + 2 * d))
    expected_arcs = np.zeros(len(graphs.sources))
    for k, (x, word) in enumerate(zip(sequences_of(packed), words, strict=True)):
        names = "start", "transitions", "end"
        graph = Bunch(**dict(zip(names, graphs.matrices(word), strict=True)))
        states = graphs.states[graphs.nodes(word)]
        parts = component_scores(model.states, x)[:, states]
        scores = logsumexp(parts, axis=2)
        assert totals[k] == pytest.approx(reference.forward(graph, scores)[1], rel=1e-5)
        occupancy, moves = reference.posteriors(graph, scores)
        shares = weights[k] * occupancy[..., None] * np.exp(parts - scores[..., None])
        moments = np.einsum("tsc,ti->sci", shares, np.c_[np.ones(len(x)), x, x**2])
        np.add.at(expected, states, moments)
        expected_arcs[graphs.arcs(word)] += weights[k] * moves[graphs.arrays(word)[2:4]]
    tolerance = 1e-3 * expected[..., 0].max()
    assert_allclose(sums[..., : 1 + 2 * d], expected[used], atol=tolerance)
    assert_allclose(arcs, expected_arcs, atol=1e-4 * expected_arcs.max())
    for wrong in (words[::-1], words + 1, words - 1):
        with pytest.raises(ValueError, match="rising order"):
            vectorised.collect(*arguments[:-1], wrong, weights)


def test_a_narrow_state_far_from_its_mean_keeps_its_variance(random, pick, lengths):
    d, graphs = pick(1, 5, 17), build_graphs([make_unit("ergodic", 1)], [[0]], False)
    lengths = lengths + 5
    x = (30 + 1e-3 * random.normal(size=(lengths.sum(), d))).astype("f4")
    corpus = Corpus(packed_of(x, lengths), 0 * lengths, np.ones(len(lengths)))
    model = Model(graphs, mixtures(random, 1, 1, d))
    states = model.states.updated(gather(model, corpus, Workers()).states)
    assert_allclose(states.variances.ravel(), x.var(axis=0, dtype=float), rtol=1e-4)


def test_a_far_sequence_of_little_weight_costs_the_others_no_precision(random):
    graphs, lengths = (
        build_graphs([make_unit("ergodic", 1)], [[0]], False),
        np.r_[50, 51],
    )
    x = (random.normal(size=101) + np.repeat([1e4, 0], lengths))[:, None].astype("f4")
    corpus = Corpus(packed_of(x, lengths), 0 * lengths, np.array([1e-9, 1]))
    model = Model(graphs, mixtures(random, 1, 1, 1))
    states = model.states.updated(gather(model, corpus, Workers()).states)
    expected = np.cov(x.T, aweights=corpus.weights.repeat(lengths), ddof=0)
    assert states.variances.item() == pytest.approx(expected, rel=1e-4)


def test_the_backgrounds_match_numpy(random, pick, lengths):
    n, d = pick(1, 2, 11), pick(1, 4, 19)
    states = replace(mixtures(random, n, pick(1, 3), d), least_log_density=-np.inf)
    packed = packed_of(random.normal(size=(lengths.sum(), d)), lengths)
    found = scoring.backgrounds(states, packed, Workers())
    for x, (free, steady) in zip(sequences_of(packed), found, strict=True):
        scores = logsumexp(component_scores(states, x), axis=2)
        assert free == pytest.approx(logsumexp(scores, 1, 1 / n).sum(), rel=1e-5)
        assert steady == pytest.approx(logsumexp(scores.sum(0), b=1 / n), rel=1e-5)


def test_the_surveys_match_numpy(random, pick, lengths):
    d, weights = pick(1, 3, 16, 35), random.random(len(lengths))
    values = random.normal(size=(lengths.sum(), d)).astype(pick("f4", "f8"))
    values[1:][random.random(values[1:].shape) < pick(0, 0.3)] = np.nan
    packed = packed_of(values, lengths)
    extremes = np.nanmin(values, axis=0), np.nanmax(values, axis=0)
    assert_array_equal(vectorised.extremes(*packed.floats()), extremes)

    X, (low, high) = sequences_of(packed), np.sort(random.normal(size=(2, d)), axis=0)
    wild, missing = vectorised.count_outside(*packed.floats(), low, high)
    assert_array_equal(wild, [((x < low) | (x > high)).sum(axis=0) for x in X])
    assert_array_equal(missing, [np.isnan(x).sum(axis=0) for x in X])

    origin, factor, expected = low / 9, random.uniform(0.3, 1, d), np.zeros((5, d))
    for x, weight in zip(X, weights, strict=True):
        for i, z in enumerate(((x - origin) * factor).T):
            z = z[abs(z) <= 1]
            steps = np.diff(z)
            sums = len(z), z.sum(), z @ z, len(steps), steps @ steps
            expected[:, i] += weight * np.array(sums)
    found = vectorised.raw_moments(*packed.floats(), weights, origin, factor)
    assert_allclose(found, expected, atol=1e-9)


def test_small_systems_match_lapack(random, pick):
    n = pick(1, 2, 5, 20)
    rows, targets = random.normal(size=(3, 4, n, n + 2)), random.normal(size=(3, 4, n))
    systems = (rows @ rows.mT).mT
    expected = np.linalg.solve(systems, targets[..., None])[..., 0]
    assert_allclose(matrices.solve(systems, targets), expected)
    expected = np.linalg.inv(np.linalg.cholesky(systems))
    assert_allclose(matrices.inverse_roots(systems), expected, atol=1e-10)
    assert_array_equal(matrices.solve(np.ones((2, 2)), np.ones(2)), [1, 0])


def test_links_are_picked_greedily(random, pick):
    n, n_links, share = pick(1, 7, 60), pick(0, 1, 4), pick(0.5, 1, np.inf)
    own, rival = random.integers(1, 9, (2, 20, n)).astype("f4")  # with many ties
    redundancy = random.uniform(0, 5, (n, n)).astype("f4")
    is_open = random.random(own.shape) < pick(0.1, 0.9)
    found = candidates.pick(own, rival, is_open.view("u1"), redundancy, share, n_links)
    for row, chosen in enumerate(found):
        expected = []
        for k in np.argsort(rival[row] - own[row], kind="stable"):
            if is_open[row, k] and all(redundancy[expected, k] < share * own[row, k]):
                expected.append(k)
        assert chosen.tolist() == (expected + [-1] * n_links)[:n_links]


def test_the_chances_of_lengths_do_not_depend_on_those_asked_before(random, pick):
    graphs = build_graphs([make_unit("left-right", pick(2, 30))] * 2, [[0], [1]], False)
    lengths = np.arange(1, 300)
    expected = replace(graphs).log_length_chances(lengths)
    for length in np.sort(random.choice(lengths, 9)):
        found = graphs.log_length_chances(np.array([length]))
        assert_array_equal(found[0], expected[length - 1])
