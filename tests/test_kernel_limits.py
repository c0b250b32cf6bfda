"""The rare inputs for which the kernels take a precaution."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import binom

from skbmm._hmm.emissions.gaussian.scaler import Scaler
from skbmm._hmm.emissions.gaussian.states import standard_states
from skbmm._hmm.emissions.precomputed import PrecomputedStates
from skbmm._hmm.graphs import build_graphs
from skbmm._hmm.kernels import vectorised
from skbmm._hmm.model import Model, Purpose
from skbmm._hmm.packed import Packed, one_sequence
from skbmm._hmm.topology import make_unit

FORWARD = vectorised.Algorithm.FORWARD


def ordered_words(*sizes):
    units = [make_unit("left-right", size) for size in sizes]
    return build_graphs(units, [[k] for k in range(len(sizes))], False)


def problem(graphs, n_mix, n_sequences, length):
    """Return a model of random mixtures, and random sequences."""
    random, shape = np.random.default_rng(0), (graphs.n_states, n_mix, 1)
    states = replace(
        standard_states(Scaler.identity(2), np.zeros(1), graphs.n_states, full=False),
        weights=np.full(shape, 1 / n_mix),
        intercepts=random.normal(size=(*shape, 2)),
        link_weights=np.zeros((*shape, 2, 0)),
        covariances=np.ones((*shape, 2)),
    )
    frames = random.normal(size=(n_sequences * length, 2))
    starts = length * np.arange(n_sequences)
    return Model(graphs, states), Packed(frames, starts, np.full(n_sequences, length))


def statistics(model, packed, words, weights, paths=None):
    arguments = model.kernel_arguments(packed)
    return vectorised.collect(*arguments, FORWARD, words, weights, paths)[1][1]


def test_more_equal_paths_than_a_float_can_count():
    model = Model(ordered_words(200), PrecomputedStates(200))
    arguments = model.kernel_arguments(one_sequence(np.zeros((401, 200), "f4")))
    found = vectorised.score(*arguments, FORWARD, Purpose.EXACT).item()
    assert found == pytest.approx(binom(400, 0.5).logsf(198), abs=1e-4)


def test_an_idle_lane_does_not_keep_the_weight_of_an_earlier_word():
    model, packed = problem(ordered_words(2, 2), 1, 7, 9)
    words = np.repeat([0, 1], [4, 3])
    together = statistics(model, packed, words, np.where(words, 1.0, 1e60))
    assert_allclose(together[2:], statistics(model, packed.take(words > 0), 1, [1] * 3))


def test_a_batch_too_large_to_keep_its_components_scores():
    model, packed = problem(ordered_words(40), 16, 16, 300)
    apart = sum(statistics(model, packed.take([k]), 0, [1]) for k in range(16))
    assert_allclose(statistics(model, packed, 0, np.ones(16)), apart, atol=1e-3)


@pytest.mark.parametrize("node", [-1, 2])
def test_a_path_must_stay_within_its_own_word(node):
    model, packed = problem(ordered_words(5, 2), 1, 2, 3)
    assert statistics(model, packed, [0, 1], [1, 1], [0, 4, 4, 0, 1, 1]).any()
    with pytest.raises(ValueError, match="out of range"):
        statistics(model, packed, [0, 1], [1, 1], [0, 4, 4, 0, 1, node])
