"""Choosing links, as a transformer and inside `BMMClassifier`."""

import pickle

import numpy as np
import pytest
import reference
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import make_pipeline
from support import LEXICON, count_calls, engine_view, words

from skbmm import BMMClassifier, DependencySelector, GMMHMMClassifier, Sequences
from skbmm._hmm.workers import Workers
from skbmm._recipes.buried import evidence
from skbmm._recipes.caching import Cache
from skbmm.datasets import make_buried_sequences
from skbmm.preprocessing import Deltas


@pytest.mark.parametrize("confusable", ["all", "other-words", "confused"])
def test_planted_links_are_found_and_the_shared_one_is_not(confusable):
    X, y, planted = make_buried_sequences(
        600, n_classes=6, n_features=8, strength=0.5, return_links=True, random_state=0
    )
    selector = DependencySelector(3, 1, n_links=1, tau_u=0.05, confusable=confusable)
    found = selector.set_params(tau_c=0.15).fit(X, y).links_
    assert found[["label", "feature", "parent", "lag"]].tolist() == (
        planted.repeat(3).tolist()
    )
    assert found.state.tolist() == [0, 1, 2] * 6


def test_the_default_bmm_separates_what_an_hmm_cannot():
    X, y = make_buried_sequences(600, random_state=0)
    assert GMMHMMClassifier().fit(X[:300], y[:300]).score(X[300:], y[300:]) < 0.5
    assert BMMClassifier().fit(X[:300], y[:300]).score(X[300:], y[300:]) > 0.95


@pytest.mark.parametrize("context", ["past", "causal", "all"])
@pytest.mark.parametrize("confusable", ["all", "other-words"])
def test_links_match_a_plain_version_of_the_papers_steps(context, confusable):
    X, y = words()
    tau = dict(tau_u=0.002, tau_q=0.005, tau_g=0.3, tau_c=0.05)
    selector = DependencySelector(
        2, 1, n_links=3, max_lag=2, context=context, confusable=confusable, debias=False
    )
    selector.set_params(**tau).fit(X, y)
    paths = selector.estimator_.align(X, y)
    states = np.concatenate([2 * k + path for k, path in zip(y, paths, strict=True)])
    mean = np.concatenate(X).mean(axis=0)
    windows = np.vstack(
        [
            np.hstack([reference.shifted(x, lag, mean) for lag in range(-2, 3)])
            for x in X
        ]
    )
    squared = np.array([np.corrcoef(windows[states == s].T) ** 2 for s in range(6)])
    bits, counts = -0.5 * np.log2(1 - squared.clip(max=1 - 1e-6)), np.bincount(states)
    pooled = np.average(bits, axis=0, weights=counts)

    expected = []
    for state, i in np.ndindex(6, 4):
        is_rival = np.arange(6) != state
        if confusable == "other-words":
            is_rival = np.arange(6) // 2 != state // 2
        own = bits[state, 8 + i]
        rival = np.average(bits[:, 8 + i], axis=0, weights=counts * is_rival)
        window = {"past": range(8), "causal": range(8 + i)}.get(
            context, [*range(8 + i), *range(12, 20)]
        )
        chosen = []
        for j in sorted(window, key=lambda j: rival[j] - own[j]):
            if own[j] - rival[j] < tau["tau_u"] or len(chosen) == 3:
                break
            fresh = all(pooled[j, k] < tau["tau_g"] * own[j] for k in chosen)
            if own[j] > tau["tau_q"] and fresh and rival[j] < tau["tau_c"]:
                chosen.append(j)
                row = (
                    *divmod(state, 2),
                    i,
                    j % 4,
                    j // 4 - 2,
                    own[j] - rival[j],
                    own[j],
                )
                expected.append(row)
    assert len(expected) > 15
    assert_allclose(selector.links_.tolist(), expected, atol=1e-5)


def test_the_correction_for_noise_removes_chance_links():
    X = np.random.default_rng(0).normal(size=(40, 20, 4))
    counts = [
        len(
            DependencySelector(2, tau_c=0.03, debias=debias)
            .fit(X, np.arange(40) % 2)
            .links_
        )
        for debias in (False, True)
    ]
    assert counts[1] < counts[0] / 2


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("tau_u", [5e-4, 0.2]),
        ("tau_q", [1e-3, 0.3]),
        ("tau_g", [0.75, 0.001]),
        ("tau_c", [0.3, 0.001]),
    ],
)
def test_a_search_tunes_each_threshold_either_way(name, values, tmp_path, monkeypatch):
    X, y = make_buried_sequences(90, random_state=0)
    fits = count_calls(monkeypatch, "skbmm._recipes.buried.bmm.choose_hmm")
    base = dict(n_states=3, n_mix=1, tau_c=0.3, debias=False)
    flat = BMMClassifier(memory=str(tmp_path / "flat"), **base)
    steps = make_pipeline(DependencySelector(memory=tmp_path, **base), BMMClassifier())
    scores = []
    for estimator, key in (flat, name), (steps, f"dependencyselector__{name}"):
        fits.clear()
        search = GridSearchCV(
            estimator,
            {key: values},
            cv=GroupKFold(3),
            scoring="neg_log_loss",
            refit=False,
        )
        search.fit(X, y, groups=np.arange(90) % 9)
        assert len(fits) == 3
        scores.append(search.cv_results_["mean_test_score"])
    assert_array_equal(*scores)
    assert scores[0][0] != scores[0][1]
    first, second = (flat.set_params(**{name: v}).fit(X, y).links_ for v in values)
    assert first.tolist() != second.tolist()


def test_the_cache_ignores_n_jobs_and_verbose(tmp_path, monkeypatch):
    X, y = words()
    expected = BMMClassifier(memory=tmp_path).fit(X, y).predict_proba(X)
    choices = count_calls(monkeypatch, "skbmm._recipes.buried.bmm.choose_hmm")
    again = BMMClassifier(memory=tmp_path, n_jobs=2, verbose=1).fit(X, y)
    assert_array_equal(again.predict_proba(X), expected)
    assert not choices


def test_the_cache_holds_the_trials_and_knows_the_examples_by_their_contents(
    tmp_path, monkeypatch
):
    X, y = words()
    model = BMMClassifier(2, 1, tau_c=0.03, memory=tmp_path).fit(X, y)
    trained = count_calls(monkeypatch, "skbmm._recipes.buried.bmm.train_gaussian")
    model.set_params(tau_c=0.1).fit(Sequences([X[0] + 1, *X])[:0:-1], y[::-1])
    assert not trained
    for changed in (
        dict(X=[X[0] + 1e-3, *X[1:]]),
        dict(y=np.roll(y, 1)),
        dict(sample_weight=1 + np.arange(len(y)) % 2),
        dict(groups=np.arange(len(y)) % 5),
    ):
        trained.clear()
        model.fit(**dict(X=X, y=y) | changed)
        assert trained


def test_the_cache_does_not_travel_with_a_trial(tmp_path):
    sent = pickle.loads(pickle.dumps(Cache(tmp_path)))
    assert sent(max, (1,), 2) == 2
    assert not list(tmp_path.rglob("*.pkl"))


def test_a_fit_reads_sorts_and_calibrates_once(monkeypatch):
    counts = [
        count_calls(monkeypatch, f"skbmm.{name}")
        for name in (
            "_estimators.base.read_input",
            "_estimators.settings.make_corpus",
            "_recipes.choosing.calibrate",
        )
    ]
    BMMClassifier().fit(*words())
    assert counts == [[1], [1], [1]]


def test_a_following_classifier_trains_and_scores_by_its_own_parameters():
    X, y = words()
    hmm = GMMHMMClassifier(algorithm="viterbi", max_iter=2, class_prior=[8, 1, 1])
    selector = DependencySelector(3, 1, estimator=hmm, tau_c=0.5)
    model = make_pipeline(selector, BMMClassifier(tol=0)).fit(X, y)[-1]
    assert model.n_iter_ == 100
    assert_allclose(model.class_prior_, 1 / 3)
    assert_allclose(model.log_likelihood(X), reference.log_likelihood(model, X), 1e-5)


def test_a_following_classifier_takes_the_structure_or_names_the_conflict():
    X, y = words()
    procedure = dict(algorithm="viterbi", max_iter=3)
    settings = dict(lexicon=LEXICON, **procedure)
    selector = DependencySelector(2, estimator=GMMHMMClassifier(**settings), tau_c=0.5)
    steps = make_pipeline(selector, BMMClassifier(2, **procedure)).fit(X, y)
    flat = BMMClassifier(2, tau_c=0.5, **settings).fit(X, y)
    assert_array_equal(steps.predict_proba(X), flat.predict_proba(X))
    assert steps[-1].links_.tolist() == flat.links_.tolist()
    assert set(flat.links_.label) == {"a", "b", "c", "s"}
    for conflict in (dict(n_states=5), dict(tau_c=0.1), dict(topology="bakis")):
        with pytest.raises(ValueError, match="on the DependencySelector step"):
            make_pipeline(selector, BMMClassifier(**conflict)).fit(X, y)
    for follower in (Deltas(), GMMHMMClassifier(), DependencySelector()):
        with pytest.raises(ValueError, match="belongs last"):
            make_pipeline(selector, follower).fit(X, y)


def test_transform_appends_the_context():
    X, y = words()
    selector = DependencySelector(2, context="all", tau_c=0.5).fit(X, y)
    pairs = sorted(set(selector.links_[["lag", "parent"]].tolist()))
    mean = np.concatenate(X).mean(axis=0)
    context = [reference.shifted(X[3], lag, mean)[:, parent] for lag, parent in pairs]
    assert_array_equal(selector.context_columns_, pairs)
    assert_allclose(selector.transform(X)[2:][1], np.column_stack([X[3], *context]))


@pytest.mark.parametrize("after", [0, 2])
def test_redundancy_by_distance_is_close_to_that_of_each_pair(after, monkeypatch):
    X, y = words(90, length=(80, 100))
    model, corpus = engine_view(GMMHMMClassifier(1, 1).fit(X, y), X, y)
    exact = evidence.gather_evidence(model, corpus, Workers(), 2, after)
    monkeypatch.setattr(evidence, "_MOST_CANDIDATES_IN_PAIRS", 0)
    quick = evidence.gather_evidence(model, corpus, Workers(), 2, after)
    # What a value tells of itself is infinite, but for rounding.
    bits = [np.minimum(found.information, 8) for found in (quick, exact)]
    assert_allclose(*bits, rtol=0.01, atol=1e-5)
    assert_allclose(quick.redundancy, exact.redundancy, rtol=0.15, atol=0.005)
