"""`Sequences`, and how each form of X is read."""

import io
import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder
from support import words

from skbmm import BMMClassifier, DiscreteHMMClassifier, GMMHMMClassifier, Sequences
from skbmm._data.reading import uncopied
from skbmm.preprocessing import Deltas, Framewise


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


def test_non_numeric_values_are_named():
    table = pd.DataFrame({"x": [1.0, 2.0], "label": "walk"})
    with pytest.raises(ValueError, match="Leave out columns such as labels"):
        GMMHMMClassifier().fit([table, table], [0, 1])
    table = pd.DataFrame({"x": [1.0, 2.0], "t": pd.date_range("2020-01-01", periods=2)})
    with pytest.raises(ValueError, match="Leave out columns such as labels"):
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


def test_parquet_polars_and_arrow_are_read_and_their_names_checked():
    pa, pl = pytest.importorskip("pyarrow"), pytest.importorskip("polars")
    X, y = words()
    model, lists = GMMHMMClassifier().fit(X, y), [x.tolist() for x in X]
    stored = pd.read_parquet(io.BytesIO(pd.DataFrame({"x": lists}).to_parquet()))
    for form in (stored["x"], stored, pl.Series(lists), pa.table({"x": lists})["x"]):
        assert_array_equal(model.log_likelihood(form), model.log_likelihood(X))
    for make in (pa.table, pl.DataFrame):
        tables = [make(dict(zip("abcd", x.T, strict=True))) for x in X]
        named = GMMHMMClassifier().fit(tables, y)
        assert_array_equal(named.log_likelihood(tables), model.log_likelihood(X))
        with pytest.raises(ValueError, match="columns"):
            named.predict([table.select(list("bacd")) for table in tables])


def test_a_frame_with_a_series_in_each_cell_is_read():
    X, y = words()
    nested = pd.DataFrame(
        {c: [pd.Series(x[:, i]) for x in X] for i, c in enumerate("abcd")}
    )
    model = GMMHMMClassifier().fit(nested, y)
    assert_array_equal(
        model.log_likelihood(nested), GMMHMMClassifier().fit(X, y).log_likelihood(X)
    )
    with pytest.raises(ValueError, match="columns"):
        model.predict(nested[list("bacd")])
    nested.at[2, "b"] = pd.Series([1.0])
    with pytest.raises(ValueError, match="cells of row 2"):
        model.predict(nested)


def logs(y, code_type=int):
    random = np.random.default_rng(0)
    return [
        pd.DataFrame(
            {
                "page": random.choice(["home", "cart"], 9),
                "code": random.choice([[200, 301], [404, 500]][k], 9).astype(code_type),
            }
        )
        for k in y
    ]


def test_a_code_beside_text_is_one_symbol_whatever_its_type():
    y = np.arange(20) % 2
    model = DiscreteHMMClassifier().fit(logs(y, float), y)
    assert model.symbols_[1].tolist() == ["200", "301", "404", "500"]
    assert_array_equal(
        model.log_likelihood(logs(y)), model.log_likelihood(logs(y, float))
    )


def test_real_values_beside_text_are_refused_with_the_way_to_encode_it():
    y = np.arange(20) % 2
    X = [log.assign(code=log.code / 7) for log in logs(y)]
    for kind in (DiscreteHMMClassifier, GMMHMMClassifier):
        with pytest.raises(ValueError, match="make_column_transformer"):
            kind().fit(X, y)
    encoder = make_column_transformer(
        (OneHotEncoder(), ["page"]), remainder="passthrough"
    )
    assert (
        make_pipeline(Framewise(encoder), GMMHMMClassifier()).fit(X, y).score(X, y) == 1
    )


def test_a_sequence_with_no_known_symbol_gets_the_priors_and_a_warning():
    model = DiscreteHMMClassifier(algorithm="viterbi")
    model.fit(["ACGT", "AACGT", "AAGGT", "TTGCATTGCA"], [0, 0, 0, 1])
    with pytest.warns(
        UserWarning, match=r"Sequence 1 has no symbol.*'a', 'c'.*'A', 'C'"
    ):
        assert model.predict_proba(["ACGT", "acgtacgtac"])[1] == pytest.approx(
            [0.75, 0.25]
        )


def test_a_label_for_each_frame_is_named():
    X, y = words()
    for items in (X, [x[:5] for x in X]):
        with pytest.raises(ValueError, match="label for each frame"):
            GMMHMMClassifier().fit(
                items, [np.full(len(x), k) for x, k in zip(items, y, strict=True)]
            )


def peak_bytes(function):
    tracemalloc.start()
    try:
        function()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("form", [list, np.array])
def test_one_long_symbol_does_not_widen_the_others(form):
    y = np.arange(400) % 2
    X = [[f"/page/{k + t % 7}" for t in range(50)] for k in y]
    X[3][3] = "x" * 5000
    X = [form(x) for x in X]
    assert peak_bytes(lambda: DiscreteHMMClassifier().fit(X, y).predict(X)) < 20e6


def test_a_list_of_one_array_is_neither_copied_nor_changed():
    x = np.random.default_rng(0).normal(size=(50, 3))
    x[-1], before = np.nan, x[:-1].copy()
    sequences = uncopied([x])
    assert np.shares_memory(sequences.frames, x)
    assert sequences.lengths.tolist() == [50]
    GMMHMMClassifier(2, 1).fit([x], [0]).stream().update(x)
    assert_array_equal(x[:-1], before)
    assert not np.shares_memory(
        Framewise(FunctionTransformer()).fit_transform([x])[0], x
    )


def test_wide_frames_take_memory_in_proportion():
    y = np.arange(8) % 2
    X = (
        np.random.default_rng(0).normal(size=(8, 40, 256)).cumsum(axis=1)
        + 9 * y[:, None, None]
    )
    assert peak_bytes(lambda: BMMClassifier().fit(X, y)) < 400e6


def test_a_cell_that_spoils_a_column_of_numbers_is_named():
    log = pd.DataFrame({"ay": [1.0, 2.0, 3.0], "ax": ["1.5", "#DIV/0!", "2"]})
    with pytest.raises(ValueError, match="'#DIV/0!' in column 'ax'"):
        GMMHMMClassifier().fit([log], [0])
