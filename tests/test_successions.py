"""What the segmenter learns from the order of the runs in its recordings."""

import numpy as np
from numpy.testing import assert_array_equal

from skbmm import GMMHMMClassifier, HMMSegmenter, Sequences
from skbmm._data.frame_labels import read_runs
from skbmm._recipes.segmenter import count_successions


def runs_of(y):
    return read_runs(y, Sequences([np.zeros(len(row)) for row in y]), "test")


def test_no_run_follows_another_across_a_gap_or_from_another_recording():
    runs = runs_of([[0, 0, 1, None, 0], [None, None, None, None, None, 1, 0]])
    counts = count_successions(runs, runs.labels, np.ones(5), 2)
    assert_array_equal(counts, [[1, 1], [0, 1], [1, 0]])


def test_an_order_that_training_never_had_is_still_found():
    random, y = np.random.default_rng(0), np.tile([0, 1, 2], 4).repeat(30)
    x = y + 0.3 * random.normal(size=len(y))
    model = HMMSegmenter(GMMHMMClassifier(1, 1)).fit([x], [y])
    assert model.score([x[::-1]], [y[::-1]]) > 0.97
