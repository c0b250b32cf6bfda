"""Inputs that break other HMM libraries: each must work, or be refused by name."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone, is_classifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support import (
    DISCRETE,
    GAUSSIAN,
    LINKED,
    data_for,
    each,
    every_classifier,
    to_symbols,
    words,
)

from skbmm import (
    BMMClassifier,
    CodewordTyer,
    DependencySelector,
    DiscreteHMMClassifier,
    GMMHMMClassifier,
    HMMEnsembleClassifier,
    Sequences,
)
from skbmm.preprocessing import Deltas, Framewise, SignalFeatures, VectorQuantizer

PIPELINES = {
    "selector": make_pipeline(DependencySelector(), BMMClassifier()),
    "signal": make_pipeline(SignalFeatures(), GMMHMMClassifier()),
    "ensemble": HMMEnsembleClassifier(),
    "deltas": make_pipeline(Deltas(), GMMHMMClassifier()),
    "quantizer": make_pipeline(
        VectorQuantizer(16), CodewordTyer(), DiscreteHMMClassifier()
    ),
}
OTHERS = {
    "selector": DependencySelector(),
    "deltas": Deltas(),
    "signal": SignalFeatures(),
    "ensemble": HMMEnsembleClassifier(),
    "framewise": Framewise(StandardScaler()),
    "quantizer": VectorQuantizer(4),
    "tyer": CodewordTyer(),
}
on_numbers = each(GAUSSIAN | PIPELINES)
on_symbols = each(
    DISCRETE | {"tyer": make_pipeline(CodewordTyer(), DiscreteHMMClassifier())}
)
every_estimator = each(
    {k: GAUSSIAN[k] for k in ("gmm", "bmm")}
    | {"discrete": DISCRETE["discrete-auto"]}
    | OTHERS
)


def accuracy(template, X, y, X_test=None, y_test=None):
    """Fit, check that every score is finite, and return the accuracy."""
    X_test, y_test = (X, y) if X_test is None else (X_test, y_test)
    model = clone(template).fit(X, y)
    assert np.isfinite(model.predict_log_proba(X_test)).all()
    return model.score(X_test, y_test)


def apply(estimator, X):
    return (estimator.predict if is_classifier(estimator) else estimator.transform)(X)


@on_numbers
def test_constant_and_duplicated_features(template):
    X, y = words()
    X = [np.column_stack([x, np.full(len(x), 7.0), x[:, 1]]) for x in X]
    assert accuracy(template, X, y) > 0.85
    moved = [x + 1e4 * (np.arange(6) == 4) for x in X]
    assert accuracy(template, X, y, moved, y) > 0.85


@on_numbers
def test_a_class_of_identical_frames_and_runs_of_zeros(template):
    X, y = words()
    same = [np.ones_like(x) if k == 0 else x for x, k in zip(X, y, strict=True)]
    assert accuracy(template, same, y) > 0.85
    assert accuracy(template, [np.pad(x, ((3, 10), (0, 0))) for x in X], y) > 0.85
    assert accuracy(template, [np.zeros((9, 2))] * 6, np.arange(6) % 3) == 1 / 3


@each({k: v for k, v in (GAUSSIAN | DISCRETE).items() if v.lexicon is None})
@pytest.mark.parametrize("length", [1, 2, 20])
def test_one_example_in_each_class(template, length):
    X, y = data_for(template, 3, length=(length, length))
    X = [x + 10 * k for x, k in zip(X, y, strict=True)]
    assert accuracy(template, X, y) == 1
    assert accuracy(template, X, y, [np.tile(x, (30, 1)) for x in X], y) == 1


# One frame has no slopes, so it is unlike any that SignalFeatures was trained on.
@each({k: v for k, v in (GAUSSIAN | PIPELINES).items() if k != "signal"})
def test_sequences_shorter_than_the_model(template):
    X, y = words(90, length=(1, 12))
    X = [x + 3 * (np.arange(4) == k) for x, k in zip(X, y, strict=True)]
    assert accuracy(template, X, y) > 0.85
    assert accuracy(template, X, y, [x[:1] for x in X], y) > 0.7


@on_numbers
@pytest.mark.parametrize(
    "change",
    [
        lambda x: x + 1e8,
        lambda x: x * 1e-8,
        lambda x: x * 1e8,
        lambda x: x * [1e-8, 1, 1e3, 1e100] + [0, -1e7, 5, 0],
    ],
    ids=["shifted", "tiny", "huge", "each"],
)
def test_units_do_not_matter(template, change):
    kind = getattr(template, "covariance_type", None)
    if kind == "spherical" and np.ptp(change(np.ones(4))):
        pytest.skip("one variance for all features needs them in one unit")
    (X, y), (X_test, _) = words(), words(length=(2, 6), seed=1)
    plain = clone(template).fit(X, y)
    changed = clone(template).fit([change(x) for x in X], y)
    X_changed = [change(x) for x in X_test]
    assert_array_equal(changed.predict(X_changed), plain.predict(X_test))
    assert_allclose(
        changed.predict_proba(X_changed), plain.predict_proba(X_test), atol=0.02
    )


@on_numbers
@pytest.mark.parametrize("value", [1e6, -1e300])
def test_one_wild_frame(template, value):
    (X, y), (X_test, y_test) = words(), words(seed=1)
    expected = accuracy(template, X, y, X_test, y_test)
    X[3][5] = X_test[0][2] = value
    assert accuracy(template, X, y, X_test, y_test) >= expected - 0.07


def test_a_far_value_that_marks_a_class_is_not_wild():
    random = np.random.default_rng(0)
    X, y = list(random.normal(size=(60, 40, 1))), np.arange(60) % 2
    for x in X[1::2]:
        x[random.integers(10, 30)] = 1e4
    assert accuracy(GMMHMMClassifier(), X, y) == 1


@every_classifier
def test_array_types_and_layouts(template, tmp_path):
    X, y = data_for(template)
    X = [np.rint(4 * x).astype(float) for x in X]
    expected = clone(template).fit(X, y).log_likelihood(X)
    lengths = [len(x) for x in X]
    np.save(tmp_path / "x.npy", np.concatenate(X).astype(np.int16))
    frozen = [x.copy() for x in X]
    for x in frozen:
        x.flags.writeable = False
    for form in [
        frozen,
        [x.astype(np.float32) for x in X],
        [x.astype(">i4") for x in X],
        [np.asfortranarray(x) for x in X],
        [x.repeat(2, axis=0)[::2] for x in X],
        Sequences.from_lengths(np.asfortranarray(np.concatenate(X)), lengths),
        Sequences.from_lengths(np.load(tmp_path / "x.npy", mmap_mode="r"), lengths),
        np.array(
            [np.pad(x, ((0, 40 - len(x)), (0, 0)), constant_values=np.nan) for x in X]
        ),
    ]:
        before = pickle.dumps(form)
        assert_array_equal(clone(template).fit(form, y).log_likelihood(form), expected)
        assert pickle.dumps(form) == before


@pytest.mark.parametrize(
    "kind", [GMMHMMClassifier, BMMClassifier, DiscreteHMMClassifier]
)
@pytest.mark.parametrize("labels", [["no", "yes"], [False, True], [-5, -1], [1, 257]])
def test_labels_are_kept_as_given(kind, labels):
    X, y = data_for(kind())
    y = np.array(labels)[(y > 0).astype(int)]
    predicted = kind().fit(X, y).predict(X)
    assert predicted.dtype == y.dtype
    assert (predicted == y).mean() > 0.85


@on_symbols
@pytest.mark.parametrize(
    "names",
    [
        list("abcdefgh"),
        [f"/page/{k}" for k in range(8)],
        [-3, 0, 1, 2, 256, 257, 10**9, 10**18],
    ],
)
def test_symbols_of_any_kind(template, names):
    X, y = words()
    X = to_symbols(X)
    renamed = [[names[code] for code in x[:, 0]] for x in X]
    assert_array_equal(
        clone(template).fit(renamed, y).predict_proba(renamed),
        clone(template).fit(X, y).predict_proba(X),
    )


@pytest.mark.parametrize("algorithm", ["forward", "viterbi", "any-path"])
def test_an_unseen_symbol_favours_no_class(algorithm):
    X, y = ["aab" * k for k in range(1, 30)] + ["bbc"], [0] * 29 + [1]
    model = DiscreteHMMClassifier(1, alpha=0, algorithm=algorithm).fit(X, y)
    scores = model.log_likelihood(["abc", "a?bc??", "?", "?" * 300 + "abc"])
    assert np.isfinite(scores).all()
    assert_allclose(scores, [scores[0], scores[0], [0, 0], scores[0]], atol=1e-4)


def test_weight_zero_hides_a_class_and_its_symbols():
    model = DiscreteHMMClassifier().fit(["ab", "bc", "xy"], [0, 1, 2], [1, 1, 0])
    assert model.classes_.tolist() == [0, 1]
    assert model.symbols_.tolist() == ["a", "b", "c"]


@every_classifier
def test_threads_give_the_same_results(template):
    X, y = data_for(template)
    model = clone(template).fit(X, y)
    expected = model.predict_proba(X)
    parallel = clone(template).set_params(n_jobs=2).fit(X, y)
    with ThreadPoolExecutor(4) as pool:
        for result in pool.map(parallel.predict_proba, [X] * 8):
            assert_array_equal(result, expected)


@pytest.mark.parametrize(
    "kind", [GMMHMMClassifier, BMMClassifier, DiscreteHMMClassifier]
)
@pytest.mark.parametrize(
    "moves",
    [
        [[1, 1, 0, 1], [0, 1, 1, 0], [1, 0, 0, 1], [0, 0, 0, 1]],
        [[0, 1, 0], [0, 0, 1], [1, 0, 0]],
        [[1, 0, 1], [0, 1, 1], [0, 0, 0]],
    ],
)
def test_forbidden_moves_stay_forbidden(kind, moves):
    X, y = data_for(kind(), length=(1, 30))
    model, moves = kind(topology=moves).fit(X, y), np.array(moves)
    assert np.abs(model.log_likelihood(X)).max() < 1e4
    for word in model.models_:
        assert not word.transitions[moves == 0].any()
    for path in model.align(X):
        assert path[0] == 0
        assert moves[path[:-1], path[1:]].all()


@every_estimator
def test_infinity_and_a_sequence_with_no_value_are_refused(template):
    X, y = data_for(template)
    fitted = clone(template).fit(X, y)
    X = [x.astype(float) for x in X]
    X[7][4, -1] = np.inf
    blank = [*X[:7], X[7] * np.nan, *X[8:]]
    for bad, message in (X, "sequence 7, frame 4"), (blank, "Sequence 7 has no value"):
        with pytest.raises(ValueError, match=message):
            clone(template).fit(bad, y)
        with pytest.raises(ValueError, match=message):
            apply(fitted, bad)


@every_estimator
def test_wrong_shapes_are_refused(template):
    X, y = data_for(template)
    if template._reads_symbols:
        X = [np.tile(x, 4) for x in X]
    fitted = clone(template).fit(X, y)
    for bad, message in [
        ([], "no sequences"),
        ([X[0], X[1][:0]], "Sequence 1 is empty"),
        ([x[:, :1] for x in X], "X has 1 features.* 4 features"),
        ([X[0], X[1][:, :2]], "Sequence 1 has 2 features.* has 4"),
        ([X[0].T], "transposing"),
        ([x.T for x in X], "transposing"),
        (X[0], "wrap it in a list"),
        (X[0].tolist(), "wrap it in a list"),
        (X[0][:, 0], "wrap it in a list"),
    ]:
        with pytest.raises(ValueError, match=message):
            apply(fitted, bad)


@every_classifier
def test_stacked_frames_are_refused(template):
    X, y = data_for(template)
    with pytest.raises(ValueError, match=r"Sequences\.from_lengths"):
        clone(template).fit(np.concatenate(X), y)


@every_estimator
def test_differing_columns_are_refused(template):
    X, y = data_for(template)
    X = [pd.DataFrame(x).add_prefix("c") for x in X]
    fitted = clone(template).fit(X, y)
    renamed = [x.rename(columns={"c0": "other"}) for x in X]
    for bad in (renamed, [X[0], renamed[1]]):
        with pytest.raises(ValueError, match=r"'other'.*'c0'"):
            apply(fitted, bad)


@on_symbols
def test_fractional_symbols_are_refused(template):
    with pytest.raises(ValueError, match=r"sequence 0, frame 0.*VectorQuantizer"):
        clone(template).fit(*words())


def test_one_bare_sequence_of_words_is_refused():
    model = DiscreteHMMClassifier().fit([["home", "cart"], ["home", "help"]], [0, 1])
    with pytest.raises(ValueError, match="wrap it in a list"):
        model.predict(["home", "cart"])
    with pytest.raises(ValueError, match="wrap it in a list"):
        DiscreteHMMClassifier().fit(["ACG", "GGT"], [0, 1]).predict("ACG")


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (GMMHMMClassifier(0), "n_states must be an integer >= 1"),
        (GMMHMMClassifier(2.5), "n_states must be an integer"),
        (GMMHMMClassifier([3, 3]), "n_states needs one entry per class"),
        (GMMHMMClassifier({0: 1, 1: 1}), "n_states has no entry for class 2"),
        (GMMHMMClassifier(10**6), "n_states .* <= 10000"),
        (GMMHMMClassifier(10**4, 1000), "limit on memory"),
        (GMMHMMClassifier(n_mix=0), "n_mix must be"),
        (GMMHMMClassifier(var_floor=0), "var_floor must be"),
        (GMMHMMClassifier(topology="ring"), "topology must be one of"),
        (GMMHMMClassifier(topology=np.eye(3)), "topology has no way through"),
        (GMMHMMClassifier(topology=np.eye(3, k=1)), "topology has no loop"),
        (GMMHMMClassifier(2, topology=np.ones((3, 3))), "matrix for 3 states"),
        (GMMHMMClassifier(algorithm="any-path"), "algorithm must be one of"),
        (GMMHMMClassifier(class_prior=[1, -1, 1]), "class_prior must be"),
        (GMMHMMClassifier(n_jobs=0), "n_jobs must be"),
        (BMMClassifier(tau_c=-1), "tau_c must be a number >= 0"),
        (BMMClassifier(tau_u=np.nan), "tau_u must be"),
        (BMMClassifier(10**6), "n_states .* <= 10000"),
        (BMMClassifier(max_lag=10**6), "max_lag .* <= 1000"),
        (BMMClassifier(context="future"), "context must be one of"),
        (DependencySelector(tau_g=-1), "tau_g must be a number >= 0"),
        (DependencySelector(estimator=BMMClassifier()), "must be a GMMHMMClassifier"),
        (DiscreteHMMClassifier(9000, topology="ergodic"), "limit on memory"),
        (DiscreteHMMClassifier(order=17), "order must be"),
        (DiscreteHMMClassifier(alpha=-1), "alpha must be"),
        (CodewordTyer(tau=-1), "tau must be a number >= 0"),
        (VectorQuantizer(0), "n_codewords must be"),
        (VectorQuantizer(n_streams=3), "n_streams=3 does not divide"),
        (Deltas(width=0), "width must be"),
    ],
)
def test_bad_parameters_are_refused(estimator, message):
    with pytest.raises(ValueError, match=message):
        estimator.fit(*data_for(estimator))
    assert not hasattr(estimator, "n_features_in_")


def test_a_failed_fit_leaves_the_earlier_model():
    X, y = words()
    model = BMMClassifier(3, 1, **LINKED).fit(X, y)
    expected = model.predict_proba(X)
    with pytest.raises(ValueError, match="n_states"):
        model.set_params(n_states=[2, 2, 2]).fit([x[:, :2] for x in X], y > 0)
    assert_array_equal(model.predict_proba(X), expected)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("seed", range(150))
def test_random_shapes_and_parameters_give_finite_scores(seed):
    random = np.random.default_rng(seed)

    def pick(*options):
        return options[random.integers(len(options))]

    d, n, longest = pick(1, 2, 5, 17), pick(1, 2, 3, 10, 40), pick(1, 2, 5, 70)
    shape = pick(lambda x: x, np.rint, np.exp, np.zeros_like, lambda x: x.cumsum(0))
    X = [shape(random.normal(size=(random.integers(longest) + 1, d))) for _ in range(n)]
    y = random.integers(pick(1, 2, 4), size=n)
    weights = pick(None, None, random.random(n) * pick(1e-9, 1, 1e9))
    settings = dict(
        n_states=pick("auto", 1, 2, 9),
        topology=pick("left-right", "bakis", "ergodic"),
        algorithm=pick("forward", "viterbi"),
        training=pick("baum-welch", "viterbi"),
        lexicon=pick(None, None, {k: ["a", k % 2 * "b", "a"][: k + 1] for k in set(y)}),
        max_iter=pick(1, 4),
    )
    kind = pick(GMMHMMClassifier, BMMClassifier, BMMClassifier, DiscreteHMMClassifier)
    if kind is DiscreteHMMClassifier:
        settings.update(order=pick("auto", 0, 1, 4))
        settings.update(
            alpha=pick(0, "auto", 100), algorithm=pick("forward", "any-path")
        )
        X = [np.rint(x) for x in X]
        X = list(
            CodewordTyer(tau=pick(0, 1)).fit_transform(X, y, sample_weight=weights)
        )
    else:
        settings.update(
            n_mix=pick("auto", 1, 3, 8),
            covariance_type=pick("diag", "diag", "full"),
            var_floor=pick("auto", "auto", 1e-10, 2.0),
            criterion=pick("ml", "mmi", "mce"),
            silence=pick("auto", True, False),
        )
    if kind is BMMClassifier:
        settings.update(
            n_links=pick(0, 1, 3),
            max_lag=pick(0, 1, 9),
            context=pick("past", "causal", "all"),
            tau_c=pick(0.03, np.inf),
            tau_g=pick(0.75, np.inf),
            debias=pick(True, False),
            link_shrinkage=pick(0, 50),
            n_context_classes=pick(1, 1, 3),
            confusable=pick("all", "other-words", "confused"),
            training=pick("baum-welch", "fixed-alignment"),
        )
    model = kind(**settings).fit(X, y, weights)
    X = [*X, np.tile(X[0], (50, 1)), 1000 * X[0][:1]]
    assert np.isfinite(model.log_likelihood(X)).all()
    assert np.isfinite(model.score_samples(X)).all()
    assert_allclose(model.predict_proba(X).sum(axis=1), 1)
    assert [len(path) for path in model.align(X)] == [len(x) for x in X]
    if settings.get("context") != "all":
        assert np.isfinite(model.sample(3, n_frames=4, random_state=0)[0].frames).all()
