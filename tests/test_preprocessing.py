import numpy as np
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import savgol_filter
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support import words

from skbmm import Sequences
from skbmm.datasets import load_japanese_vowels
from skbmm.preprocessing import Deltas, Framewise


def test_deltas_are_least_squares_slopes_within_each_sequence():
    X, _ = words(length=(1, 20))
    for x, found in zip(X, Deltas(2, 3).fit_transform(X), strict=True):
        parts = [x]
        for _ in range(2):
            parts.append(savgol_filter(parts[-1], 7, 1, 1, axis=0, mode="nearest"))
        assert_allclose(found, np.hstack(parts), atol=1e-12)


def test_framewise_gives_each_frame_the_label_of_its_sequence():
    X, y = words()
    frames, labels = np.concatenate(X), y.repeat([len(x) for x in X])
    expected = LinearDiscriminantAnalysis().fit(frames, labels).transform(X[4])
    found = Framewise(LinearDiscriminantAnalysis()).fit_transform(X, y)
    assert_allclose(found[4], expected)


def test_framewise_sees_only_the_selection_and_changes_nothing():
    X = Sequences(words()[0])
    before = X.frames.copy()
    scaled = Framewise(StandardScaler(copy=False)).fit_transform(X[:5])
    assert_allclose(scaled.frames.mean(axis=0), 0, atol=1e-12)
    assert_array_equal(X.frames, before)


def test_japanese_vowels_are_whole():
    X, y = load_japanese_vowels()
    assert (len(X), X.frames.shape[1], set(y)) == (640, 12, set(range(1, 10)))
    assert X[0][0, 0] == 1.860936
    assert len(load_japanese_vowels("test")[1]) == 370


def test_framewise_takes_a_label_for_each_frame():
    X, _ = words()
    frames, y = np.concatenate(X), [np.where(x[:, 0] > 0, "up", "down") for x in X]
    steps = make_pipeline(StandardScaler(), LinearDiscriminantAnalysis())
    found = Framewise(steps).fit_transform(X, y)
    assert_allclose(found.frames, steps.fit_transform(frames, np.concatenate(y)))

    y[0], n = [None] * len(X[0]), len(X[0])
    expected = LinearDiscriminantAnalysis().fit(frames[n:], np.concatenate(y[1:]))
    found = Framewise(LinearDiscriminantAnalysis()).fit_transform(X, y)
    assert_allclose(found.frames, expected.transform(frames))
    scaler = Framewise(StandardScaler()).fit(X, y).transformer_
    assert scaler.n_samples_seen_ == len(frames)
