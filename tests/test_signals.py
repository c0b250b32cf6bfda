"""`SignalFeatures`, and the kernels under it, against SciPy and NumPy."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.ndimage import correlate1d
from scipy.stats import spearmanr
from sklearn import config_context
from sklearn.pipeline import make_pipeline

from skbmm import BMMClassifier, Sequences
from skbmm._hmm.kernels import signals
from skbmm.preprocessing import SignalFeatures


def walks(n=20, length=(30, 70), d=2, seed=0):
    random = np.random.default_rng(seed)
    return [
        random.normal(size=(random.integers(*length), d)).cumsum(0) for _ in range(n)
    ]


def spaced(taps, spacing):
    wide = np.zeros((len(taps) - 1) * spacing + 1)
    wide[::spacing] = taps
    return wide


@pytest.mark.parametrize("spacing", [1, 3, 50])
def test_a_dilated_filter_repeats_each_sequences_ends(spacing):
    X, taps = Sequences(walks(length=(1, 40))), np.array([0.5, -1, 2, 3, 0.25])
    found = signals.dilated_filter(X.frames, X.starts, X.lengths, taps, spacing)
    expected = [correlate1d(x, spaced(taps, spacing), 0, mode="nearest") for x in X]
    assert_allclose(found, np.vstack(expected), atol=1e-12)


def test_gaps_are_filled_by_lines_within_each_sequence():
    X = Sequences(walks(length=(1, 12)))
    X.frames[np.random.default_rng(0).random(X.frames.shape) < 0.6] = np.nan
    expected = [
        pd.DataFrame(x).interpolate(limit_direction="both").fillna(0) for x in X
    ]
    signals.fill_gaps(X.frames, X.starts, X.lengths)
    assert_allclose(X.frames, np.vstack(expected), atol=1e-12)


def test_interpolation_is_numpys():
    random = np.random.default_rng(0)
    knots, levels = np.sort(random.normal(size=(2, 3, 17)))
    values = 2 * random.normal(size=(200, 3))
    values[5] = np.nan
    expected = [*map(np.interp, values.T, knots, levels)]
    assert_allclose(signals.interpolate(values, knots, levels).T, expected, atol=1e-6)


def test_the_columns_rank_as_their_names_say():
    X = [pd.DataFrame(x, columns=["a", "b"]) for x in walks()]
    features = SignalFeatures().fit(X)
    with config_context(transform_output="pandas"):
        out = features.transform(X)
    table = pd.DataFrame(out.frames, columns=out.feature_names)
    assert list(table) == features.get_feature_names_out().tolist()

    def filtered(x, taps, spacing):
        return correlate1d(x, spaced(taps, spacing), mode="nearest")

    def blurred(x, spacings):
        for spacing in spacings:
            x = filtered(x, [1, 2, 1], spacing)
        return x

    for name, column in {
        "b": lambda x: x,
        "b_bend_1": lambda x: filtered(x, [1, -2, 1], 1),
        "b_slope_4": lambda x: filtered(blurred(x, [1, 2]), [-1, 0, 1], 4),
        "b_slope_size_1": lambda x: blurred(filtered(x, [-1, 0, 1], 1) ** 2, [1, 2]),
    }.items():
        expected = np.concatenate([column(x["b"].to_numpy()) for x in X])
        assert spearmanr(table[name], expected).statistic > 0.99999
    assert_allclose(table.std(), 1, atol=0.1)


def test_units_and_the_other_sequences_do_not_matter():
    X = walks(length=(300, 900))
    features = SignalFeatures().fit(X)
    out = features.transform(X)
    assert 80 <= out.lengths.mean() <= 160
    assert_array_equal(out.lengths, [-(-len(x) // features.pooling_) for x in X])
    assert_array_equal(features.transform(X[3:4])[0], out[3])
    changed = [x * [1e-8, 1e8] + [5, -1e7] for x in X[::-1]]
    assert_allclose(
        SignalFeatures(n_jobs=2).fit_transform(changed)[-4], out[3], atol=1e-3
    )


def test_short_gaps_are_bridged_and_a_dead_channel_stays_missing():
    X = walks()
    features, x = SignalFeatures().fit(X), X[0].copy()
    x[10, 0], x[20, 0], x[:, 1] = np.nan, -9999, np.nan
    clean, holed = (np.hsplit(frames, 2) for frames in features.transform([X[0], x]))
    assert np.isnan(holed[1]).all()
    assert np.argwhere(np.isnan(holed[0])).tolist() == [[10, 0], [20, 0]]
    assert np.nanmedian(abs(holed[0] - clean[0])) < 0.05


def test_an_hmm_reads_rhythms_through_it():
    random, y = np.random.default_rng(0), np.arange(80) % 2
    X = np.sin(
        np.arange(400) * (0.1 + 0.03 * y[:, None]) + random.uniform(0, 7, (80, 1))
    )
    X = (X + 0.5 * random.normal(size=X.shape))[:, :, None]
    pipeline = make_pipeline(SignalFeatures(), BMMClassifier()).fit(X[:20], y[:20])
    assert pipeline.score(X[20:], y[20:]) > 0.95
