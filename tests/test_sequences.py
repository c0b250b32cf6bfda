"""`Sequences`, and how each form of X is read."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from support import words

from skbmm import DiscreteHMMClassifier, GMMHMMClassifier, Sequences
from skbmm.preprocessing import Deltas


def test_it_acts_as_a_list_and_selects_without_copying():
    items, _ = words(6)
    X = Sequences(items)
    assert (len(X), X.shape) == (6, (6,))
    assert_array_equal(X[-1], items[-1])
    for index, rows in [
        (slice(None, None, -2), [5, 3, 1]),
        ([4, 0, 4], [4, 0, 4]),
        (np.arange(6) > 3, [4, 5]),
    ]:
        assert X[index].frames is X.frames
        for found, row in zip(X[index], rows, strict=True):
            assert_array_equal(found, items[row])
    with pytest.raises(IndexError):
        X[6]


def test_a_pickled_selection_holds_only_its_own_frames():
    X = Sequences(words(6)[0])
    copy = pickle.loads(pickle.dumps(X[[4, 1]]))
    assert_array_equal(copy.frames, np.concatenate([X[4], X[1]]))


def test_from_lengths_wraps_without_copying_and_checks_the_total():
    frames = np.arange(12.0).reshape(6, 2)
    assert Sequences.from_lengths(frames, [2, 4]).frames is frames
    with pytest.raises(ValueError, match="add up to 5 frames, but X has 6"):
        Sequences.from_lengths(frames, [2, 3])
    with pytest.raises(ValueError, match="non-negative"):
        Sequences.from_lengths(frames, [-1, 7])


def as_objects(items):
    return np.fromiter(items, dtype=object)


@pytest.mark.parametrize(
    "form",
    [
        tuple,
        as_objects,
        np.array,
        iter,
        lambda X: pd.Series(as_objects(X), index=range(len(X), 0, -1)),
        lambda X: [x.tolist() for x in X],
        lambda X: [pd.DataFrame(x, columns=list("abcd")) for x in X],
        lambda X: [pd.DataFrame(x).astype("Float64") for x in X],
    ],
)
def test_every_form_gives_the_same_model(form):
    X, y = words(length=(9, 9))
    assert_array_equal(
        GMMHMMClassifier().fit(form(X), y).log_likelihood(form(X)),
        GMMHMMClassifier().fit(X, y).log_likelihood(X),
    )


@pytest.mark.parametrize("length", [(9, 9), (5, 12)])
def test_one_dimensional_arrays_are_sequences_of_one_feature(length):
    X, y = words(length=length)
    model = GMMHMMClassifier().fit([x[:, 0] for x in X], y)
    assert model.n_features_in_ == 1
    assert_array_equal(
        model.log_likelihood([x[:, 0].tolist() for x in X]),
        model.log_likelihood([x[:, :1] for x in X]),
    )


def test_a_table_is_one_frame_sequences():
    X, y = words(length=(1, 1))
    table = np.concatenate(X)
    expected = GMMHMMClassifier().fit(X, y).log_likelihood(X)
    for form in (table, table.tolist(), pd.DataFrame(table)):
        assert_array_equal(
            GMMHMMClassifier().fit(form, y).log_likelihood(form), expected
        )
    assert Deltas().fit_transform(table).shape == (len(X), 8)
    with pytest.warns(UserWarning, match=r"X\[:, :, None\]"):
        GMMHMMClassifier(3).fit(table, y)


def test_a_string_is_a_sequence_of_characters():
    X, y = ["ACGT", "AAGé", "TTTTG", "T😀"], [0, 0, 1, 1]
    expected = DiscreteHMMClassifier().fit([list(x) for x in X], y)
    for form in (X, np.array(X), pd.Series(X)):
        model = DiscreteHMMClassifier().fit(form, y)
        assert model.symbols_.tolist() == sorted(set("".join(X)))
        assert_array_equal(model.log_likelihood(form), expected.log_likelihood(X))


def test_missing_and_non_numeric_values_are_named():
    with pytest.raises(ValueError, match=r"missing value.* in sequence 1, frame 1"):
        DiscreteHMMClassifier().fit([["a", "b"], ["a", None]], [0, 1])
    with pytest.raises(ValueError, match=r"missing value.* in sequence 1, frame 1"):
        DiscreteHMMClassifier().fit([["a", "b"], ["a", np.nan]], [0, 1])
    table = pd.DataFrame({"x": [1.0, 2.0], "label": "walk"})
    with pytest.raises(ValueError, match="Leave out columns such as labels"):
        GMMHMMClassifier().fit([table, table], [0, 1])
    table = pd.DataFrame({"x": [1.0, 2.0], "t": pd.date_range("2020-01-01", periods=2)})
    with pytest.raises(ValueError, match="Leave out columns such as labels"):
        GMMHMMClassifier().fit([table, table], [0, 1])
    table = pd.DataFrame({"x": [1.0, None], "z": [1, 2]}).astype("Float64")
    with pytest.raises(ValueError, match="sequence 0, frame 1"):
        GMMHMMClassifier().fit([table, table], [0, 1])


def test_nullable_labels_keep_their_values_and_missing_ones_are_named():
    X, y = words()
    labels = pd.Series(2**60 + y, dtype="Int64")
    assert GMMHMMClassifier().fit(X, labels).classes_.tolist() == sorted(set(labels))
    for gap in ([None], [np.nan], [pd.NA]):
        names = ["a", "b"] + gap + ["a"] * (len(X) - 3)
        for form in (names, pd.Series(names, dtype="string")):
            with pytest.raises(ValueError, match="label 2 is missing"):
                GMMHMMClassifier().fit(X, form)


def test_a_stream_reads_words_and_named_rows():
    model = DiscreteHMMClassifier().fit([["home", "cart"], ["help", "home"]], [0, 1])
    assert_array_equal(model.stream().update("help"), model.stream().update(["help"]))
    X, y = words()
    X = [pd.DataFrame(x, columns=list("abcd")) for x in X]
    stream = GMMHMMClassifier().fit(X, y).stream()
    assert stream.update(X[0].iloc[0]).shape == (3,)
    with pytest.raises(ValueError, match="columns"):
        stream.update(X[0].iloc[1][::-1])
