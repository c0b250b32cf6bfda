"""`HiddenMarkovModel` finds regimes with no labels and no restarts."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import GridSearchCV
from sklearn.utils.estimator_checks import parametrize_with_checks

import skbmm
from skbmm import HiddenMarkovModel, Sequences
from skbmm.plot import AlignmentDisplay, SegmentDisplay


def runs(n_states, n_frames, seed=0, length=30):
    random = np.random.default_rng(seed)
    return random, random.integers(n_states, size=n_frames // length).repeat(length)


def levels(n_states=3, n_frames=900, seed=0):
    random, states = runs(n_states, n_frames, seed)
    return 6.0 * np.c_[states, states % 2] + random.normal(
        size=(len(states), 2)
    ), states


# These take a table's rows for samples. Here they are the frames of one sequence.
OF_ROWS = {
    f"check_{name}": "X is one sequence"
    for name in [
        "methods_sample_order_invariance",
        "methods_subset_invariance",
        "fit1d",
        "fit2d_predict1d",
        "dtype_object",
        "estimators_empty_data_messages",
        "all_zero_sample_weights_error",
        "sample_weights_pandas_series",
        "sample_weights_not_an_array",
        "sample_weights_list",
        "sample_weights_shape",
        "sample_weights_not_overwritten",
        "sample_weight_equivalence_on_dense_data",
    ]
}


@parametrize_with_checks(
    [HiddenMarkovModel(2)], expected_failed_checks=lambda _: OF_ROWS
)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("n_states", [1, 2, 5, 12])
def test_separated_states_are_counted_found_and_put_in_order(n_states):
    x, states = levels(n_states, 6000)
    model = HiddenMarkovModel().fit(x)
    assert model.n_states_ == n_states
    assert np.mean(model.predict(x) == states) > 0.995
    assert model.converged_


def test_variances_are_not_shrunk():
    random, states = runs(2, 600)
    x = random.normal(0, np.array([0.3, 3])[states])
    found = np.sort(HiddenMarkovModel(2).fit(x).model_.variances.ravel())
    assert_allclose(found, [x[states == k].var() for k in (0, 1)], rtol=0.07)


def test_counts_and_dice():
    random, states = runs(3, 3000)
    model = HiddenMarkovModel(emissions="poisson").fit(
        random.poisson(np.array([0.3, 3, 8])[states])
    )
    assert_allclose(model.model_.rates.ravel(), [0.3, 3, 8], rtol=0.15)
    dice = np.array([[1 / 6] * 6, [0.1] * 5 + [0.5]])
    casino = HiddenMarkovModel.from_parameters(
        None, [[0.95, 0.05], [0.1, 0.9]], emissions=dice, symbols="abcdef"
    )
    rolls = "".join(casino.sample(n_frames=6000, random_state=0)[0][0].ravel())
    model = HiddenMarkovModel(2, emissions="categorical").fit(rolls)
    assert model.symbols_.tolist() == [*"abcdef"]
    assert_allclose(model.model_.emissions, dice, atol=0.06)
    assert model.score(rolls) > casino.score(rolls)


def test_a_switching_autoregression(tmp_path):
    random, states = runs(2, 3000, length=100)
    x = random.normal(size=len(states))
    for t in range(1, len(x)):
        x[t] += (0.8 if states[t] else -0.8) * x[t - 1]
    model = HiddenMarkovModel(n_links=1).fit(x + 5)
    assert_allclose(np.sort(model.model_.link_weights.ravel()), [-0.8, 0.8], atol=0.05)
    assert adjusted_rand_score(states, model.predict(x + 5)) > 0.85
    skbmm.save(model, tmp_path / "model")
    for twin in (
        HiddenMarkovModel.from_parameters(**model.model_),
        skbmm.load(tmp_path / "model"),
    ):
        assert twin.score(x + 5) == pytest.approx(model.score(x + 5), rel=1e-5)
    X, _ = model.sample(random_state=0)
    assert model.score(X) == pytest.approx(model.score(x + 5), abs=0.08)


@pytest.mark.parametrize("kind", ["diag", "full", "tied", "spherical"])
@pytest.mark.parametrize("n_mix", [1, 2])
def test_every_shape_of_gaussian(kind, n_mix):
    x, states = levels()
    model = HiddenMarkovModel(3, n_mix=n_mix, covariance_type=kind).fit(x * [1, 2])
    assert np.mean(model.predict(x * [1, 2]) == states) > 0.98
    assert (np.diff(model.history_) > -1e-5).all()
    found = model.model_
    assert found.weights.shape == (3, n_mix)
    if kind == "tied":
        assert (found.covariances == found.covariances[0, 0]).all()
    if kind == "spherical":
        assert_allclose(*found.variances.T)


def test_ordered_states_find_change_points():
    x = np.repeat([0.0, 3, 0, -3], [50, 200, 90, 70]) + np.random.default_rng(0).normal(
        0, 0.5, 410
    )
    for topology in ("left-right", np.eye(4) + np.eye(4, k=1)):
        path = HiddenMarkovModel(4, topology=topology).fit(x).predict(x)
        assert np.bincount(path).tolist() == [50, 200, 90, 70]
    assert HiddenMarkovModel(topology="left-right").fit(x).n_states_ == 4


def test_gaps_and_glitches_are_left_out_but_a_rare_regime_is_not():
    x, states = levels(2, 3000)
    spoilt = np.where(np.random.default_rng(1).random(x.shape) < 0.1, np.nan, x)
    spoilt[::400, 0], spoilt[1000:1005, 1] = -999, -999
    with pytest.warns(UserWarning, match="left out 13 far values"):
        model = HiddenMarkovModel().fit(spoilt)
    again = HiddenMarkovModel(init=model.model_).fit(spoilt)
    assert_allclose(again.model_.variances, model.model_.variances, rtol=0.01)
    assert model.bic(spoilt) < HiddenMarkovModel(1).fit(spoilt).bic(spoilt)
    (stream := model.stream()).update(spoilt)
    assert stream.log_likelihood == pytest.approx(model.score(spoilt) * len(x))
    assert_allclose(model.model_.means[:, 0], [[0, 0], [6, 6]], atol=0.15)
    assert np.mean(model.predict(spoilt) == states) > 0.99
    for far in (x[1500:1560] + 500, 500):
        x[1500:1560] = far
        path = HiddenMarkovModel(3).fit(x).predict(x)
        assert np.flatnonzero(path == 2).tolist() == [*range(1500, 1560)]
    counts = np.random.default_rng(0).poisson(2 + 8 * states)
    counts[100] = 9999
    assert_allclose(
        HiddenMarkovModel(2, emissions="poisson").fit(counts).model_.rates.ravel(),
        [2, 10],
        rtol=0.1,
    )


def test_an_unknown_symbol_is_unlikely_and_cannot_be_trained_on():
    model = HiddenMarkovModel(2, emissions="categorical").fit("aabbaabbab" * 9)
    with pytest.warns(UserWarning, match="Sequence 1 has 'Z'"):
        known, unknown = model.log_likelihood(["aabbaabb", "aabbaabZ"])
    assert unknown < known - 5
    with pytest.raises(ValueError, match="has 2, but the symbols begin"):
        HiddenMarkovModel.from_parameters(None, [[1]], emissions=[[0.5, 0.5]]).fit(
            [1, 2]
        )


def test_hmmlearns_lengths_are_not_ignored():
    with pytest.raises(ValueError, match="from_lengths"):
        HiddenMarkovModel(2).fit(levels()[0], [400, 500])
    with pytest.raises(ValueError, match="from_lengths"):
        HiddenMarkovModel.from_parameters(**INIT).score(np.zeros(9), [4, 5])


def test_one_bare_sequence_in_any_form_and_lists_of_them():
    x, states = levels()
    model = HiddenMarkovModel(3).fit(table := pd.DataFrame(x, columns=["a", "b"]))
    assert model.feature_names_in_.tolist() == ["a", "b"]
    for one in (x, table, x.tolist(), x.astype("f4")):
        assert_array_equal(model.predict(one), states)
    for several in (
        [x[:99], x[99:]],
        Sequences.from_lengths(x, [99, 801]),
        x.reshape(3, -1, 2),
    ):
        assert_array_equal(np.concatenate(model.predict(several)), states)
        assert model.log_likelihood(several).shape == (len(several),)
    for series in (x[:, 0], pd.Series(x[:, 0]), x[:, 0].tolist(), x[:, :1].tolist()):
        assert np.mean(clone(model).fit(series).predict(series) == states) > 0.99
    reads = pd.Series(["ACGTAC", "GGTACA", "TTGACA"])
    assert (
        len(HiddenMarkovModel(1, emissions="categorical").fit(reads).predict(reads))
        == 3
    )
    days = pd.Series(np.array(["walk", "shop", "clean"])[states])
    model = HiddenMarkovModel(3, emissions="categorical").fit(days)
    assert adjusted_rand_score(model.predict(days.tolist()), states) == 1


def test_order_weights_units_and_threads_change_nothing():
    X = [levels(seed=seed)[0] for seed in range(3)]
    expected = HiddenMarkovModel(3).fit([*X, X[0]]).predict_proba(X[0])
    same = HiddenMarkovModel(3, n_jobs=2).fit(
        [*X[::-1], -X[0]], sample_weight=[1, 1, 2, 0]
    )
    assert_array_equal(same.predict_proba(X[0]), expected)
    moved = [1e-6 * x + 7 for x in X]
    assert_allclose(
        HiddenMarkovModel(3).fit([*moved, moved[0]]).predict_proba(moved[0]),
        expected,
        atol=1e-3,
    )


def test_samples_come_with_their_states():
    model = HiddenMarkovModel(3).fit(levels()[0])
    X, states = model.sample(2, n_frames=5000, random_state=0)
    assert np.mean(np.equal(model.predict(X), states)) > 0.999
    assert np.mean(np.diff(states) == 0) == pytest.approx(
        model.model_.transitions.diagonal().mean(), abs=0.01
    )


@pytest.mark.parametrize("n_links", [0, 2])
def test_a_stream_filters(n_links):
    x = levels()[0][:200] / 3 + np.random.default_rng(1).normal(size=(200, 2))
    model = HiddenMarkovModel(3, n_links=n_links).fit(x)
    stream = model.stream()
    for end in (1, 2, 50, 51, 200):
        found = np.exp(stream.update(x[stream.n_frames : end]))
        assert_allclose(found, model.predict_proba(x[:end])[-1], atol=1e-5)
        assert stream.log_likelihood == pytest.approx(
            model.log_likelihood(x[:end])[0], rel=1e-6
        )


def test_criteria_and_a_search_prefer_the_true_size():
    X = [levels(n_frames=300, seed=seed)[0] for seed in range(6)]
    models = [HiddenMarkovModel(n).fit(X) for n in (2, 3, 6)]
    assert (
        np.argmin([m.bic(X) for m in models])
        == np.argmin([m.aic(X) for m in models])
        == 1
    )
    assert GridSearchCV(HiddenMarkovModel(), {"n_states": [1, 3]}, cv=2).fit(
        X
    ).best_params_ == {"n_states": 3}


@pytest.mark.parametrize("seed", range(30))
def test_random_shapes_and_parameters_give_finite_scores(seed):
    random = np.random.default_rng(seed)
    kind, d = (
        ["gaussian", "gaussian", "poisson", "categorical"][seed % 4],
        random.integers(1, 4),
    )
    X = [
        random.poisson(random.choice([0, 3]), (n, d)) * 1.0
        for n in random.choice([1, 2, 9, 70], random.integers(1, 4))
    ]
    X[0][1::5] = np.nan
    model = HiddenMarkovModel(
        ["auto", 1, 2, 7][random.integers(4)],
        emissions=kind,
        topology=random.choice(["ergodic", "ergodic", "bakis"]),
    )
    if kind == "gaussian":
        model.set_params(
            n_mix=random.integers(1, 3),
            n_links=random.integers(3),
            covariance_type=random.choice(["diag", "full", "tied", "spherical"]),
        )
    model.fit(X)
    assert np.isfinite(model.log_likelihood(X)).all()
    assert_allclose(np.concatenate(model.predict_proba(X)).sum(axis=1), 1)
    assert np.isfinite(model.sample(random_state=0)[0].frames).all()


INIT = dict(transitions=[[1]], means=[0], variances=[1])


@pytest.mark.parametrize(
    ("parameters", "X", "message"),
    [
        (dict(n_states=0), [1.0, 2], "n_states"),
        (dict(n_states=9000), [1.0, 2], "limit on memory"),
        (dict(emissions="normal"), [1.0, 2], "emissions"),
        (dict(emissions="poisson", n_links=1), [1, 2], "need Gaussian"),
        (dict(emissions="poisson"), [1, -2], "negative or fractional count"),
        (dict(emissions="poisson"), [1, 2.5], "negative or fractional count"),
        (dict(emissions="categorical"), ["up", "down"] * 5, r"\[X\]"),
        ({}, [[1, 2]] * 9, r"\[X\]"),
        ({}, [1, np.inf], "infinity"),
        (dict(fixed=["means"]), [1.0, 2], "init must give them"),
        (dict(init=INIT, fixed=["rates"]), [1.0, 2], "fixed"),
        (dict(init=INIT, n_states=2), [1.0, 2], "that of init is 1"),
        (
            dict(
                init=dict(transitions=np.eye(2)[::-1], rates=[1, 2]), topology="bakis"
            ),
            [1],
            "topology forbids",
        ),
        (dict(init=INIT), np.ones((5, 2)), "expecting 1 features"),
    ],
)
def test_bad_input_is_named(parameters, X, message):
    model = HiddenMarkovModel(**parameters)
    with pytest.raises(ValueError, match=message):
        model.fit(X)
    assert not hasattr(model, "n_states_")


def test_pictures():
    pyplot = pytest.importorskip("matplotlib.pyplot")
    x, states = levels()
    model = HiddenMarkovModel(3).fit(x)
    assert_array_equal(AlignmentDisplay.from_estimator(model, x).states, states)
    starts = [s.start for s in SegmentDisplay.from_estimator(model, x).segments]
    assert starts == np.flatnonzero(np.diff(states, prepend=-1)).tolist()
    pyplot.close("all")


def test_a_list_of_frames_is_read_after_fit_and_refused_before():
    x, states = levels()
    model = HiddenMarkovModel(3).fit(x)
    for frames in (list(x), [row for _, row in pd.DataFrame(x).iloc[:99].iterrows()]):
        assert_array_equal(model.predict(frames), states[: len(frames)])
    with pytest.raises(ValueError, match=r"900 rows of 2 values.*Sequences\(X\)"):
        HiddenMarkovModel(3).fit(list(x))
    series = list(x[:, 0].reshape(45, 20))
    assert len(HiddenMarkovModel(3).fit(series).predict(series)) == 45


@pytest.mark.parametrize("kind", [list, np.array, pd.Series])
def test_distinct_words_are_not_taken_for_sequences_of_characters(kind):
    model, words = HiddenMarkovModel(1, emissions="categorical"), ["walk", "shop", "go"]
    with pytest.raises(ValueError, match="'walk', which may be symbols"):
        model.fit(kind(words))
    assert model.fit([kind(words)]).predict(kind(words)).shape == (3,)
    assert len(model.fit(Sequences(words)).log_likelihood(kind(words))) == 3
    lines = kind(["the quick brown fox", "jumps over a lazy dog"])
    assert len(model.fit(lines).log_likelihood(lines)) == 2


def test_a_stream_reads_gaps_and_numbers_among_words_as_fit_does():
    model = HiddenMarkovModel(2, emissions="categorical").fit([["up", 2, "down"] * 9])
    (stream := model.stream()).update(frames := ["up", np.nan, 2.0, "down"])
    assert stream.log_likelihood == pytest.approx(model.log_likelihood(frames)[0])


def test_a_new_fit_forgets_the_symbols():
    model = HiddenMarkovModel(1, emissions="categorical").fit([0, 1, 1])
    assert not hasattr(model.set_params(emissions="poisson").fit([0, 1]), "symbols_")


def test_results_too_large_for_memory_are_refused(monkeypatch):
    model = HiddenMarkovModel.from_parameters(**INIT)
    monkeypatch.setattr("skbmm._data.parameters._MAX_VALUES", 50)
    with pytest.raises(ValueError, match="limit on memory"):
        model.predict_proba(np.zeros(99))
    with pytest.raises(ValueError, match="limit on memory"):
        model.sample(n_frames=99)


def test_a_glitch_scores_as_a_missing_value_does():
    x = 1000 * levels(2)[0]
    model, glitched, missing = HiddenMarkovModel(2).fit(x), x.copy(), x.copy()
    glitched[::50, 0], missing[::50, 0] = 1e9, np.nan
    assert model.score(glitched) == pytest.approx(model.score(missing), rel=1e-6)


@pytest.mark.parametrize("far", [-500, 500])
def test_far_values_are_no_glitches_if_a_given_state_expects_them(far):
    x = np.random.default_rng(0).normal(size=1000)
    x[::100] += far + 2
    model = HiddenMarkovModel.from_parameters(
        transitions=np.full((2, 2), 0.5), means=[0, far], variances=[1, 1]
    )
    assert model.fit(x).model_.means[1].item() == pytest.approx(x[::100].mean())
