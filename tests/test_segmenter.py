"""`HMMSegmenter`, on logs with a label for each frame."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import skbmm
from skbmm import DiscreteHMMClassifier, GMMHMMClassifier, HMMSegmenter
from skbmm.plot import SegmentDisplay
from skbmm.preprocessing import Deltas

NAMES = np.array(["sit", "walk", "run"])


def logs(n, seed=0, n_runs=7):
    """Activities that differ in their rhythm, and come round in turn."""
    random, X, y = np.random.default_rng(seed), [], []
    for _ in range(n):
        kinds = ((random.integers(3) + np.arange(n_runs)) % 3).repeat(
            random.integers(80, 200, n_runs)
        )
        phases = np.cumsum(np.array([0, 0.3, 0.9])[kinds])
        waves = np.c_[np.sin(phases), np.cos(phases)] * (kinds > 0)[:, None]
        X.append(waves + 0.15 * random.normal(size=waves.shape))
        y.append(NAMES[kinds])
    return X, y


@pytest.fixture(scope="module")
def model():
    return HMMSegmenter().fit(*logs(4))


def test_frames_are_labelled_and_segments_cover_them(model):
    X, y = logs(3, seed=1)
    guesses = model.predict(X)
    assert (
        model.score(X, y)
        == np.mean(np.concatenate(guesses) == np.concatenate(y))
        > 0.98
    )
    for runs, guess in zip(model.segment(X), guesses, strict=True):
        assert len(runs) == 7
        assert [s.start for s in runs] + [len(guess)] == [0] + [s.end for s in runs]
        assert all(
            (guess[s.start : s.end] == s.label).all() and s.confidence > 0.5
            for s in runs
        )
    assert model.predict([X[0][:1]])[0].shape == (1,)


def test_the_order_of_the_classes_settles_what_their_frames_cannot():
    random, cycle = (
        np.random.default_rng(0),
        np.array(["up", "rest 1", "down", "rest 2"]),
    )
    y = np.tile(cycle, 30).repeat(30)
    X = (y == "up") - 1.0 * (y == "down") + 0.2 * random.normal(size=len(y))
    model = HMMSegmenter(GMMHMMClassifier()).fit([X[:2400]], [y[:2400]])
    assert model.classes_[model.transitions_.argmax(axis=1)].tolist() == [
        "rest 2",
        "down",
        "up",
        "rest 1",
    ]
    assert model.score([X[2400:]], [y[2400:]]) > 0.97


def test_one_run_of_each_class_is_enough():
    assert HMMSegmenter().fit(*logs(1, n_runs=3)).score(*logs(2, seed=1)) > 0.9


def test_gestures_that_differ_only_in_their_order_are_kept_whole():
    random = np.random.default_rng(0)
    kinds = np.arange(60) % 2
    shapes = [
        np.repeat([0, 1, 2, 3] if k else [0, 2, 1, 3], random.integers(15, 25, 4))
        for k in kinds
    ]
    X, y = np.concatenate(shapes), kinds.repeat([*map(len, shapes)])
    X = X + 0.1 * random.normal(size=len(X))
    model = HMMSegmenter(GMMHMMClassifier()).fit([X[:3000]], [y[:3000]])
    assert model.score([X[3000:]], [y[3000:]]) > 0.9


def test_tables_gaps_and_unlabelled_frames():
    X, y = logs(3)
    random = np.random.default_rng(0)
    tables = [
        pd.DataFrame(x, columns=["a", "b"]).mask(random.random(x.shape) < 0.05)
        for x in X
    ]
    labels = [pd.Series(row).mask(np.arange(len(row)) // 50 % 6 == 0) for row in y]
    model = HMMSegmenter().fit(tables, labels)
    assert model.classes_.tolist() == sorted(NAMES)
    assert min(model.score(tables, y), model.score(tables, labels)) > 0.95
    masked = [np.ma.masked_equal(row, "sit") for row in y]
    assert HMMSegmenter().fit(X, masked).classes_.tolist() == ["run", "walk"]
    with pytest.raises(ValueError, match="all strings or all numbers"):
        model.score(tables, [np.zeros(len(x), int) for x in X])
    with pytest.raises(ValueError, match="columns"):
        model.predict([tables[0][["b", "a"]]])


def test_symbols_and_integer_labels(tmp_path):
    random = np.random.default_rng(0)
    y = np.tile([7, -1], 12).repeat(60)
    text = "".join(
        random.choice([*"AT" * 4, "C"] if k < 0 else [*"CG" * 4, "A"]) for k in y
    )
    model = HMMSegmenter(DiscreteHMMClassifier()).fit([text], [y.tolist()])
    skbmm.save(model, tmp_path / "model")
    (guess,) = skbmm.load(tmp_path / "model").predict([text])
    assert guess.dtype.kind == "i"
    assert np.mean(guess == y) > 0.97


def test_order_weights_and_copies_change_nothing(model, tmp_path):
    (X, y), (tests, _) = logs(4), logs(2, seed=1)
    skbmm.save(model, tmp_path / "model")
    for other in [
        skbmm.load(tmp_path / "model"),
        pickle.loads(pickle.dumps(model)),
        HMMSegmenter().fit(X[::-1], y[::-1]),
        HMMSegmenter().fit(
            [*X, -X[0]], [*y, y[0][::-1]], sample_weight=[1, 1, 1, 1, 0]
        ),
    ]:
        assert other.segment(tests) == model.segment(tests)
        assert_array_equal(other.transitions_, model.transitions_)


def test_a_search_over_a_pipeline():
    pipeline = make_pipeline(
        Deltas(), HMMSegmenter(GMMHMMClassifier(topology="ergodic"))
    )
    search = GridSearchCV(pipeline, {"hmmsegmenter__estimator__n_states": [1, 4]}, cv=2)
    assert search.fit(*logs(4)).best_score_ > 0.9


def test_bad_input_is_named_and_changes_nothing(model):
    X, y = logs(2)
    before = model.segment(X)
    for data, message in [
        ((X, ["sit", "run"]), "use a classifier"),
        ((X, y[:1]), "2 sequences"),
        ((X, [y[0], y[1][1:]]), "Sequence 1 has"),
        ((X[0], y[0]), r"pass \[X\] and \[y\]"),
        ((X, [[None] * len(x) for x in X]), "some labels"),
        ((X, [y[0], np.zeros(len(X[1]))]), "all strings or all numbers"),
        ((X, [x[:, 0] for x in X]), "continuous"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.fit(*data)
    assert model.segment(X) == before
    with pytest.raises(ValueError, match="estimator must be"):
        HMMSegmenter(Deltas()).fit(X, y)
    with pytest.raises(ValueError, match="HMMSegmenter"):
        GMMHMMClassifier().fit(X, y)


def test_the_display_shows_each_segment_and_keeps_labels_as_text(model):
    pyplot = pytest.importorskip("matplotlib.pyplot")
    (x,), _ = logs(1, seed=1)
    display = SegmentDisplay.from_estimator(model, x)
    assert len(display.lines_) == 2
    assert sum(len(bars.get_paths()) for bars in display.ax_.collections) == 7
    odd = [skbmm.Segment("_a", 0, 5, 1.0), skbmm.Segment(r"$\nope$", 5, 9, 1.0)]
    display = SegmentDisplay(np.full((9, 1), np.nan), odd).plot()
    display.figure_.canvas.draw()
    assert {t.get_text() for t in display.ax_.get_legend().get_texts()} == {
        "_a",
        r"$\nope$",
    }
    pyplot.close("all")


def test_a_recording_may_be_a_list_of_numbers_or_of_words():
    y = np.tile([0, 1], 4).repeat(30)
    x = np.random.default_rng(0).normal(9 * y).tolist()
    assert HMMSegmenter(GMMHMMClassifier(1)).fit([x], [y]).score([x], [y]) == 1
    words = NAMES[y].tolist()
    model = HMMSegmenter(DiscreteHMMClassifier(1)).fit([words], [y])
    assert_array_equal(model.predict([words]), [y])
    with pytest.raises(ValueError, match="wrap it in a list"):
        model.predict(words)


def test_a_class_whose_recordings_have_no_weight_is_left_out():
    y = [np.repeat([0, 1, 0], 30), np.repeat([2, 0], 30)]
    X = [np.random.default_rng(0).normal(9 * row) for row in y]
    model = HMMSegmenter(GMMHMMClassifier(1)).fit(X, y, sample_weight=[1, 0])
    assert model.classes_.tolist() == [0, 1]


def test_a_run_does_not_reach_across_unlabelled_frames():
    y = np.repeat([0, 1, 0, 1], 30)
    x = np.random.default_rng(0).normal(9 * y)
    model = HMMSegmenter(GMMHMMClassifier(1)).fit([x], [y])
    assert model.score([x], [np.where(y == 0, 0, np.nan)]) == 1
