"""`partial_fit`: more examples, a new source and new classes, without the old data."""

import copy

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from support import data_for, every_classifier, words

import skbmm
from skbmm import BMMClassifier, DiscreteHMMClassifier, GMMHMMClassifier
from skbmm.datasets import make_buried_sequences

SHAPES = [
    GMMHMMClassifier(silence=True),
    GMMHMMClassifier(3, 2, covariance_type="full", topology="bakis"),
    GMMHMMClassifier(3, topology="ergodic"),
    GMMHMMClassifier(topology=np.triu(np.ones((3, 3)))),
    BMMClassifier(tau_c=np.inf, n_context_classes=2),
    BMMClassifier(tau_c=np.inf, covariance_type="full", silence=True),
    DiscreteHMMClassifier(order=0),
    DiscreteHMMClassifier(order=2, alpha=0.5),
    DiscreteHMMClassifier(3, topology="ergodic"),
]


def pick(X, rows):
    return [X[k] for k in np.arange(len(X))[rows]]


@pytest.mark.parametrize("new", [0, 1, 2])
@pytest.mark.parametrize("template", SHAPES, ids=repr)
def test_a_new_class_is_learned_and_the_others_keep_their_models(
    template, new, tmp_path
):
    X, y = data_for(template, 150)
    train = np.arange(150) < 90
    old = train & (y != new)
    model = clone(template).fit(pick(X, old), y[old])
    before = model.log_likelihood(pick(X, old))
    skbmm.save(model, tmp_path / "model")
    model = skbmm.load(tmp_path / "model")
    model.partial_fit(pick(X, train & ~old), y[train & ~old])

    assert_array_equal(model.classes_, [0, 1, 2])
    if (
        template.get_params().get("order", 0) == 0
        and template.get_params().get("silence") is not True
    ):
        after = np.delete(model.log_likelihood(pick(X, old)), new, axis=1)
        assert_allclose(after, before, rtol=0.02)
    whole = clone(template).fit(pick(X, train), y[train])
    X, y = pick(X, ~train), y[~train]
    assert model.score(X, y) >= whole.score(X, y) - 0.12
    skbmm.save(model, tmp_path / "model")
    assert_array_equal(
        skbmm.load(tmp_path / "model").predict_proba(X), model.predict_proba(X)
    )


@every_classifier
def test_the_first_call_is_fit(template):
    X, y = data_for(template)
    assert_array_equal(
        clone(template).partial_fit(X, y, classes=[0, 1, 2]).predict_proba(X),
        clone(template).fit(X, y).predict_proba(X),
    )
    with pytest.raises(ValueError, match="2 is not among"):
        clone(template).partial_fit(X, y, classes=[0, 1])


@every_classifier
def test_many_small_calls_come_near_one_fit(template):
    X, y = data_for(template, 300)
    model = clone(template).fit(X[:30], y[:30])
    for k in range(30, 200, 2):
        model.partial_fit(X[k : k + 2], y[k : k + 2])
    whole = clone(template).fit(X[:200], y[:200])
    assert model.score(X[200:], y[200:]) >= whole.score(X[200:], y[200:]) - 0.05
    assert_allclose(model.class_prior_, whole.class_prior_)


@pytest.mark.parametrize("kind", ["diag", "full"])
def test_one_state_ends_with_the_moments_of_all_its_frames(kind):
    random = np.random.default_rng(0)
    X = [random.normal(k // 4, 1 + k // 4, (50, 2)) for k in range(8)]
    model = GMMHMMClassifier(1, 1, covariance_type=kind, var_floor=1e-6, silence=False)
    word = model.fit(X[:4], [0] * 4).partial_fit(X[4:], [0] * 4).models_[0]
    frames = np.concatenate(X)
    spread = np.cov(frames.T, bias=True)
    assert_allclose(word.means[0, 0], frames.mean(axis=0), atol=1e-3)
    found = word.covariances if kind == "full" else word.variances
    assert_allclose(
        found[0, 0], spread if kind == "full" else spread.diagonal(), atol=5e-3
    )


def test_a_few_examples_adapt_a_model_of_many_and_weights_adapt_it_further():
    X, y = words(600)
    model = GMMHMMClassifier().fit(X[:500], y[:500])
    shifted = [x + 1 for x in X[500:]]

    def fit_after(weight):
        adapted = copy.copy(model).partial_fit(
            shifted[:3], y[500:503], sample_weight=weight
        )
        return -adapted.aic(shifted[3:], y[503:])

    gain = fit_after(1) + model.aic(shifted[3:], y[503:])
    assert gain > 0.2 * (model.aic(shifted[3:], y[503:]) - model.aic(X[503:], y[503:]))
    assert fit_after(5) > fit_after(1)


@pytest.mark.parametrize("offset", [[1e3, 0], [0, 1e-3]])
def test_a_new_class_may_lie_where_no_old_value_did(offset):
    random = np.random.default_rng(0)
    X = [np.c_[random.normal(k % 2 * 3, 1, 20), np.zeros(20)] for k in range(60)]
    new = [x + offset for x in X[::2]]
    model = GMMHMMClassifier().fit(X, np.arange(60) % 2).partial_fit(new[:10], [2] * 10)
    assert_array_equal(model.predict(new[10:]), 2)
    assert_array_equal(model.predict(X), np.arange(60) % 2)


def test_the_table_of_links_follows_the_new_states():
    X, y = make_buried_sequences(200, n_classes=3, random_state=0)
    model = BMMClassifier().fit(X[y > 0], y[y > 0])
    before = model.links_
    links = model.partial_fit(X[y == 0], y[y == 0]).links_
    assert_array_equal(links[links.label > 0], before)
    assert (links.label == 0).any()
    assert links.state[links.label == 0].max() < len(model.models_[0].start)


@pytest.mark.parametrize("streams", [1, 2])
def test_ngrams_and_symbols_add_up_as_in_one_fit(streams):
    random = np.random.default_rng(0)
    X = [
        random.choice([*"bdf"] if k < 20 else [*"abcdef"], (9, streams))
        for k in range(40)
    ]
    template = DiscreteHMMClassifier(1, order=3)
    model = clone(template).fit(X[:20], [0] * 20).partial_fit(X[20:], [0] * 20)
    whole = clone(template).fit(X, [0] * 40)
    assert_array_equal(model.symbols_, whole.symbols_)
    ours, theirs = (m._result.model.states for m in (model, whole))
    assert_array_equal(ours.ngrams.keys, theirs.ngrams.keys)
    assert_allclose(ours.counts, theirs.counts, atol=1e-4)
    assert_allclose(model.log_likelihood(X), whole.log_likelihood(X), rtol=0.03)


def test_a_lexicon_spells_the_new_word():
    random = np.random.default_rng(0)

    def say(word):
        return random.normal(np.repeat([3 * "abc".index(c) for c in word], 8), 1)

    old, new = ["ab", "ba"] * 10, ["cab"] * 5
    model = GMMHMMClassifier(2, lexicon={w: [*w] for w in old}).fit(
        [*map(say, old)], old
    )
    with pytest.raises(ValueError, match="lexicon has no entry for word 'cab'"):
        model.partial_fit([*map(say, new)], new)
    model.set_params(lexicon={w: [*w] for w in [*old, *new, "ac"]})
    model.partial_fit([*map(say, new)], new)
    assert model.predict([*map(say, model.classes_)]).tolist() == [
        "ab",
        "ac",
        "ba",
        "cab",
    ]


@every_classifier
def test_bad_input_leaves_the_model_as_it_was(template):
    X, y = data_for(template)
    model = clone(template).fit(X, y)
    expected = model.predict_proba(X)
    with pytest.raises(ValueError, match="all strings or all numbers"):
        model.partial_fit(X[:1], ["new"])
    with pytest.raises(ValueError, match="features"):
        model.partial_fit([np.zeros((5, 7), int)], [0])
    assert_array_equal(model.predict_proba(X), expected)


def test_a_constant_feature_stays_ignored_if_a_new_class_only_rounds_it():
    random, y = np.random.default_rng(0), np.arange(30) % 3
    X = [np.c_[random.normal(3 * k, 1, 20), np.full(20, 0.1)] for k in y]
    model = GMMHMMClassifier(1, 1).fit(pick(X, y < 2), y[y < 2])
    model.partial_fit([x.astype(np.float32) for x in pick(X, y == 2)], y[y == 2])
    moved = [x + np.array([0, 1]) for x in X]
    assert_array_equal(model.predict_proba(moved), model.predict_proba(X))


def test_a_long_run_of_single_examples_forgets_none_of_them():
    random = np.random.default_rng(0)
    X = [random.normal(k // 20, 1, 30) for k in range(40)]
    model = GMMHMMClassifier(1, 1, silence=False).fit(X[:2], [0, 0])
    for x in X[2:]:
        model.partial_fit([x], [0])
    assert model.models_[0].means.item() == pytest.approx(np.mean(X), abs=0.01)


def test_wild_values_still_tell_their_class_after_another_is_added():
    random, y = np.random.default_rng(0), np.arange(90) % 3
    X = [random.normal(3 * (k == 0), 1, 30) for k in y]
    for x in pick(X, y == 2):
        x[10] = 1e4
    model = GMMHMMClassifier(1, 1).fit(pick(X, y > 0), y[y > 0])
    model.partial_fit(pick(X, y == 0), y[y == 0])
    assert model.score(pick(X, y > 0), y[y > 0]) > 0.95
