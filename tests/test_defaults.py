"""What "auto" does, calibration and rejection."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score, log_loss, recall_score, roc_auc_score
from support import count_calls, data_for, words

from skbmm import (
    BMMClassifier,
    DependencySelector,
    DiscreteHMMClassifier,
    GMMHMMClassifier,
)
from skbmm._hmm.training import _expected_gain
from skbmm.datasets import load_japanese_vowels


def curves(n, length, noise=0.1, seed=0):
    y = np.arange(n) % 2
    shapes = np.sin(np.linspace(0, 4, length)[:, None] + y[:, None, None] + [0, 1])
    return shapes + noise * np.random.default_rng(seed).normal(size=shapes.shape), y


def size(X, y):
    weights = GMMHMMClassifier().fit(X, y).models_[0].weights
    return len(weights), (weights > 0).sum(axis=1).mean()


def test_sizes_follow_length_amount_and_smoothness():
    states, gaussians = size(*curves(20, 40))
    assert size(*curves(20, 120))[0] > states > size(*curves(20, 40, noise=5))[0]
    assert size(*curves(2000, 40))[1] > 2 * gaussians


def test_classes_that_differ_only_in_variance_survive_the_shrinkage():
    y = np.arange(120) % 4
    X = np.random.default_rng(0).normal(size=(120, 60, 3))
    X *= np.array([0.01, 0.03, 1, 3])[y, None, None]
    for kind in (GMMHMMClassifier, BMMClassifier):
        assert kind().fit(X[:40], y[:40]).score(X[40:], y[40:]) == 1


def test_silence_is_used_where_background_misleads_and_only_there():
    X, y = curves(90, 30, noise=0.5)
    random = np.random.default_rng(0)
    padded = [
        np.vstack([random.normal(-4, 0.5, (a, 2)), x, random.normal(-4, 0.5, (b, 2))])
        for x, (a, b) in zip(X, random.integers(0, 60, (90, 2)), strict=True)
    ]
    assert len(GMMHMMClassifier(2).fit(X, y).models_[0].start) == 2
    model = GMMHMMClassifier(2, 1, topology="left-right").fit(padded, y)
    for x, path in zip(padded, model.align(padded, y), strict=True):
        assert (np.isin(path, [0, 3]) == (x.sum(axis=1) < -5.2)).mean() > 0.97
    first, second = model.models_
    assert (first.means[0] == second.means[-1]).all()
    assert model.score(padded, y) > 0.9


def test_a_fixed_layout_gets_a_state_for_each_frame():
    random, y = np.random.default_rng(0), np.arange(400) % 2
    X = 0.4 * random.normal(size=(2, 40, 1))[y] + random.normal(size=(400, 40, 1))
    model = GMMHMMClassifier().fit(X[:200], y[:200])
    assert len(model.models_[0].start) == 40
    assert model.score(X[200:], y[200:]) > 0.9


def test_a_smooth_signal_links_to_its_own_past():
    random, y = np.random.default_rng(0), np.arange(120) % 2
    steps = random.normal(size=(120, 100, 1)) * (1 + 0.5 * y[:, None, None])
    X = steps.cumsum(axis=1).cumsum(axis=1)
    model = BMMClassifier().fit(X[:60], y[:60])
    assert set(model.links_.lag) == {-1, -2, -3, -4}
    assert model.score(X[60:], y[60:]) > 0.9


def test_nothing_is_tried_that_the_user_has_set(monkeypatch):
    trials = count_calls(monkeypatch, "skbmm._recipes.held_out._try")
    X, y = np.random.default_rng(0).normal(size=(30, 12, 2)), np.arange(30) % 2
    settled = dict(topology="bakis", silence=False, var_floor=0.1, tau_c=0.1)
    with pytest.warns(ConvergenceWarning, match="guessing"):
        BMMClassifier(2, **settled).fit(X, y)
    assert len(trials) == 3  # a model for each fold, to calibrate by


@pytest.mark.filterwarnings("ignore:.*guessing")
def test_a_group_stays_on_one_side_so_that_copies_do_not_flatter():
    random, groups = np.random.default_rng(0), np.arange(180) // 6
    X = random.normal(size=(30, 20, 8))[groups] + 0.05 * random.normal(
        size=(180, 20, 8)
    )
    y, X_new = groups % 2, random.normal(size=(100, 20, 8))
    assert BMMClassifier().fit(X, y).predict_proba(X_new).max(axis=1).mean() > 0.65
    model = BMMClassifier().fit(X, y, groups=groups.astype(str))
    again = BMMClassifier().fit(X[::-1], y[::-1], groups=groups.astype(str)[::-1])
    assert model.predict_proba(X_new).max(axis=1).mean() < 0.58
    assert_array_equal(model.predict_proba(X_new), again.predict_proba(X_new))
    with pytest.raises(ValueError, match=r"groups must have shape \(180,\)"):
        BMMClassifier().fit(X, y, groups=groups[1:])


def test_labels_that_say_nothing_give_the_priors_and_a_warning():
    random, y = np.random.default_rng(0), (np.arange(120) % 4 == 0).astype(int)
    X = random.normal(size=(320, 10, 30))
    with pytest.warns(ConvergenceWarning, match="guessing.*transposing"):
        model = BMMClassifier().fit(X[:120], y)
    assert np.abs(model.predict_proba(X[120:])[:, 1] - 0.25).mean() < 0.08


@pytest.mark.filterwarnings("error")
def test_only_a_fit_that_is_cut_short_warns_of_convergence():
    assert BMMClassifier().fit(*words()).converged_
    with pytest.warns(ConvergenceWarning, match="did not converge in 2 iterations"):
        BMMClassifier(max_iter=2, tol=1e-9).fit(*words())


@pytest.mark.parametrize("seed", range(5))
def test_separated_ergodic_states_are_found(seed):
    random = np.random.default_rng(seed)
    centres = 10 * np.array([[0, 0], [0, 1], [1, 1], [1, 0], [2, 0], [2, 1]])
    states = random.integers(6, size=500).repeat(random.integers(1, 6, 500))
    x = centres[states] + random.normal(size=(len(states), 2))
    model = GMMHMMClassifier(6, 1, topology="ergodic").fit([x], [0])
    assert adjusted_rand_score(states, model.align([x])[0]) > 0.98


def test_a_flat_start_is_not_convergence():
    growing, fading = [0, 0.001, 0.004], [0, 0.1, 0.103]
    assert _expected_gain(growing, patient=False) < 0.02 < _expected_gain(growing, True)
    assert _expected_gain(fading, patient=True) < 0.02


@pytest.mark.parametrize("kind", [GMMHMMClassifier, BMMClassifier])
def test_twenty_times_the_examples_in_one_class_do_not_hurt_the_other(kind):
    random, y = np.random.default_rng(0), np.repeat([0, 1, 0, 1], [25, 500, 300, 300])
    X = random.normal(size=(len(y), 30, 4)) + 0.25 * y[:, None, None]
    recalls = []
    for n, options in (
        (50, {}),
        (525, dict(class_prior="uniform")),
        (525, dict(class_weight="balanced")),
    ):
        predicted = kind(**options).fit(X[:n], y[:n]).predict(X[525:])
        recalls.append(recall_score(y[525:], predicted, average=None))
    for recall in recalls[1:]:
        assert recall.mean() > recalls[0].mean() - 0.03
        assert recall[0] > 0.75


def test_a_rare_class_of_symbols_is_not_smoothed_away():
    random, y = np.random.default_rng(0), np.repeat([0, 1, 0, 1], [50, 1000, 200, 200])
    odds = np.exp(0.7 * random.normal(size=(2, 3000))) / np.arange(1, 3001)
    X = [random.choice(3000, 45, p=odds[k] / odds[k].sum()) for k in y]
    model = DiscreteHMMClassifier(class_prior="uniform")
    even, uneven = (
        recall_score(y[1050:], model.fit(X[:n], y[:n]).predict(X[1050:]), average=None)
        for n in (100, 1050)
    )
    assert uneven.mean() > even.mean() - 0.05


@pytest.mark.parametrize(
    "kind", [GMMHMMClassifier, BMMClassifier, DiscreteHMMClassifier]
)
def test_class_weight_multiplies_the_weights(kind):
    X, y = data_for(kind())
    weighted = kind(class_weight={0: 3, 2: 0.5}).fit(X, y)
    expected = kind().fit(X, y, np.array([3, 1, 0.5])[y])
    assert_array_equal(weighted.predict_proba(X), expected.predict_proba(X))
    balanced = kind(class_weight="balanced").fit(X, y > 0)
    assert balanced.class_prior_ == pytest.approx([0.5, 0.5])
    with pytest.raises(ValueError, match="class_weight must be"):
        kind(class_weight="even").fit(X, y)


@pytest.mark.parametrize("kind", [GMMHMMClassifier, BMMClassifier])
def test_windows_do_not_go_to_the_class_that_was_recorded_for_less_time(kind):
    random, y = np.random.default_rng(0), np.arange(300) % 2
    X = [random.normal(size=(200 + 300 * k, 3)) + 0.4 * k for k in y]
    model = kind().fit(X[:40], y[:40])
    for length in (60, 200):
        assert model.score([x[:length] for x in X[40:]], y[40:]) > 0.97


@pytest.mark.parametrize("n_classes", [1, 2, 6])
def test_far_input_and_noise_score_below_known_sequences(n_classes):
    random, y = np.random.default_rng(0), np.arange(120) % n_classes
    shapes = np.sin(np.linspace(0, 6, 40)[:, None] * [1, 2, 3] + y[:, None, None])
    X = shapes + 0.2 * random.normal(size=shapes.shape)
    model = BMMClassifier().fit(X[:60], y[:60])
    threshold = np.quantile(model.score_samples(X[60:]), 0.05)
    noise = random.normal(size=(20, 40, 3))
    for unknown in (noise, 0.02 * noise, 0.02 * noise + [0, 0, 3], noise + 100):
        assert (model.score_samples(unknown) < threshold).all()


def test_unseen_symbols_score_below_known_ones_with_one_class():
    model = DiscreteHMMClassifier().fit(["abc", "abca", "bcc", "aab"], [0] * 4)
    known, partly, alien = model.score_samples(["abc", "ab?", "???"])
    assert known > partly + 1 > alien + 2


def test_few_errors_on_real_speech_are_confident():
    X, y = load_japanese_vowels("test")
    model = BMMClassifier().fit(*load_japanese_vowels("train"))
    wrong, confidence = model.predict(X) != y, model.predict_proba(X).max(axis=1)
    assert wrong.mean() < 0.03
    assert (confidence[wrong] > 0.99).sum() <= 1
    assert abs(confidence.mean() - (1 - wrong.mean())) < 0.04


@pytest.mark.parametrize("kind", [GMMHMMClassifier, BMMClassifier])
def test_classes_that_overlap_get_modest_probabilities(kind):
    random, y = np.random.default_rng(0), np.arange(2000) % 2
    level = random.normal(size=2000) + y
    X = level[:, None, None] + 0.3 * random.normal(size=(2000, 30, 2))
    model = kind().fit(X[:1000], y[:1000])
    ideal = log_loss(y[1000:], 1 / (1 + np.exp(0.5 - level[1000:])))
    assert log_loss(y[1000:], model.predict_proba(X[1000:])) < ideal + 0.06


@pytest.mark.parametrize("kind", [GMMHMMClassifier, BMMClassifier])
def test_distant_classes_do_not_flatten_a_close_and_uneven_pair(kind):
    y = np.tile([0, 0, 0, 0, 1, *range(2, 10)], 30)
    levels = np.array([0, 1.5, *range(10, 90, 10)])
    X = levels[y, None, None] + np.random.default_rng(0).normal(size=(len(y), 20, 2))
    assert kind().fit(X[:195], y[:195]).score(X[195:], y[195:]) == 1


def test_length_counts_only_where_it_differs_between_classes():
    random, y = np.random.default_rng(0), np.arange(200) % 2
    X = [random.normal(size=(random.integers(20, 25) + 15 * k, 2)) for k in y]
    model = GMMHMMClassifier(1, 1).fit(X[:100], y[:100])
    assert model.score(X[100:], y[100:]) > 0.95
    X, y = words()
    model = GMMHMMClassifier().fit(X, y)
    assert (model.predict(X) == model.log_likelihood(X).argmax(axis=1)).all()


def test_confidence_is_low_for_unknown_words_and_for_noise():
    model = BMMClassifier().fit(*curves(60, 40))
    known = curves(60, 40, seed=1)[0]
    noise = np.random.default_rng(0).normal(size=known.shape)
    for unknown in (known[:, ::-1], noise):
        scores = model.score_samples(np.concatenate([known, unknown]))
        assert roc_auc_score(np.arange(120) < 60, scores) > 0.99
    slow = model.score_samples(known.repeat(3, axis=1)).mean()
    assert slow == pytest.approx(model.score_samples(known).mean(), abs=0.5)


@pytest.mark.parametrize("kind", [GMMHMMClassifier, BMMClassifier])
def test_neither_rarity_nor_length_overrides_clear_evidence(kind):
    random = np.random.default_rng(0)
    X = [*random.normal(size=(3000, 20, 2)), *random.normal(10, size=(5, 100, 2))]
    model = kind().fit(X, [0] * 3000 + [1] * 5)
    X_test = [X[-1], X[-1][:20], np.tile(X[0], (5, 1))]
    assert model.predict(X_test).tolist() == [1, 1, 0]


def test_priors_count_in_full_where_classes_overlap():
    random, y = np.random.default_rng(0), (np.arange(2000) % 10 == 0).astype(int)
    X = (random.normal(size=2000) + y)[:, None, None] + random.normal(
        size=(2000, 30, 1)
    )
    probabilities = GMMHMMClassifier().fit(X, y).predict_proba(X)
    assert probabilities[:, 1].mean() == pytest.approx(0.1, abs=0.03)


def test_rhythms_of_different_speeds_get_the_links_that_they_share():
    random, y = np.random.default_rng(0), np.arange(90) % 3
    phases = (1 + y[:, None, None]) * np.arange(150)[:, None] / 8
    X = np.sin(phases + random.uniform(0, 7, (90, 1, 3)))
    X += 0.2 * random.normal(size=X.shape)
    model = BMMClassifier().fit(X[:45], y[:45])
    assert model.score(X[45:], y[45:]) > 0.95
    assert np.abs(model.sample(3, n_frames=1000, random_state=0)[0].frames).max() < 6
    assert DependencySelector().fit(X, y).tau_c_ == np.inf
    assert DependencySelector().fit(*words()).tau_c_ == 0.03


def test_symbols_that_differ_only_in_their_order_get_an_ergodic_model():
    random, y = np.random.default_rng(0), np.arange(200) % 2
    steps = [random.choice([2 * k - 1, 0, 2], 80, p=[0.6, 0.2, 0.2]) for k in y]
    X = ["".join("ACGT"[k % 4] for k in random.integers(4) + s.cumsum()) for s in steps]
    assert DiscreteHMMClassifier().fit(X[:100], y[:100]).score(X[100:], y[100:]) > 0.95


def test_confidence_is_measured_against_unseen_sequences():
    X, y = load_japanese_vowels("train")
    model = BMMClassifier().fit(X[::6], y[::6])
    known = model.score_samples(load_japanese_vowels("test")[0])
    assert abs(np.median(known)) < 1.5
