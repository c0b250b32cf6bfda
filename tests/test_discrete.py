"""Any-path scoring, tying, the quantiser and shared units."""

import numpy as np
import pytest
import reference
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from support import count_calls, to_symbols, words

from skbmm import (
    BMMClassifier,
    CodewordTyer,
    DiscreteHMMClassifier,
    GMMHMMClassifier,
    diagonalised_any_path,
)
from skbmm._hmm.any_path import MAX_TABLE_FRAMES
from skbmm.preprocessing import Deltas, VectorQuantizer


def test_the_three_any_path_forms_agree():
    X, y = words()
    model = DiscreteHMMClassifier(3, topology="ergodic", algorithm="any-path")
    model.fit(to_symbols(X), y)
    word, random = model.models_[0], np.random.default_rng(0)
    for length in (1, 30, MAX_TABLE_FRAMES, MAX_TABLE_FRAMES + 1, 30_000):
        x = random.integers(8, size=length)
        expected = diagonalised_any_path(
            word.start, word.transitions, word.emissions, x
        )
        assert model.log_likelihood([x])[0, 0] == pytest.approx(expected, rel=1e-6)
        # A stream always takes the direct recursion.
        assert_allclose(
            model.stream().update(x), model.predict_log_proba([x])[0], atol=1e-3
        )


def test_any_path_accepts_an_impossible_sequence():
    # State 0 emits "1" and stays half of the time. State 1 emits "2" and stays.
    model = DiscreteHMMClassifier(2, alpha=0).fit(["1122"], [0])
    assert_allclose(model.models_[0].transitions, [[0.5, 0.5], [0, 1]], atol=1e-6)
    assert np.exp(model.log_likelihood(["121"])) < 1e-9
    model.set_params(algorithm="any-path")
    assert np.exp(model.log_likelihood(["121"])) == pytest.approx(1 / 8, rel=1e-5)


def test_a_matrix_that_cannot_be_diagonalised_is_refused():
    transitions = [[0.5, 0.5, 0], [0, 0.5, 0.5], [0, 0, 1]]
    with pytest.raises(ValueError, match="cannot be diagonalised"):
        diagonalised_any_path([1, 0, 0], transitions, np.eye(3), [0, 1])


@pytest.mark.parametrize("algorithm", ["forward", "any-path"])
def test_streams_of_symbols_are_independent(algorithm):
    X, y = words()
    X = to_symbols(X, n_streams=2)
    model = DiscreteHMMClassifier(3, algorithm=algorithm).fit(X, y)
    assert_allclose(
        model.log_likelihood(X), reference.log_likelihood(model, X), rtol=1e-5
    )


def planted_groups(n, n_groups=6, size=8, seed=0):
    """Symbols ``group * size + k`` behave alike for every k."""
    random = np.random.default_rng(seed)
    tables = random.dirichlet(np.full(n_groups, 0.5), size=(4, 3))
    y = np.arange(n) % 4
    groups = [
        np.concatenate([random.choice(n_groups, 12, p=row) for row in tables[k]])
        for k in y
    ]
    return [g * size + random.integers(size, size=len(g)) for g in groups], y


@pytest.mark.parametrize("divergence", ["symmetric", "asymmetric"])
@pytest.mark.parametrize(("pruning", "tau"), [("held-out", 0), ("impurity", 0.04)])
def test_tying_recovers_planted_groups(divergence, pruning, tau):
    X, y = planted_groups(400)
    tyer = CodewordTyer(3, divergence=divergence, pruning=pruning, tau=tau).fit(X, y)
    assert adjusted_rand_score(tyer.symbols_ // 8, tyer.mapping_) > 0.95
    assert tyer.n_codewords_ == (tyer.tree_.children[:, 0] < 0).sum()


def test_the_papers_pruning_merges_little_and_tau_merges_more():
    X, y = planted_groups(400)
    sizes = [
        CodewordTyer(3, pruning="impurity", tau=tau).fit(X, y).n_codewords_
        for tau in (0, 0.04, 10)
    ]
    assert sizes == [48, 6, 1]


def test_the_tied_model_sums_its_members_probabilities():
    X, y = planted_groups(100)
    tyer, untied = CodewordTyer(3).fit(X, y), DiscreteHMMClassifier(3).fit(X, y)
    members = tyer.mapping_[:, None] == np.arange(tyer.n_codewords_)
    for tied, word in zip(tyer.estimator_.models_, untied.models_, strict=True):
        assert_allclose(tied.emissions, word.emissions @ members)
    assert tyer.estimator_.score(tyer.transform(X), y) > 0.95
    assert tyer.transform([np.array([3, 999])])[0].ravel().tolist() == [
        tyer.mapping_[3],
        tyer.n_codewords_,
    ]


def test_tying_ignores_the_order_and_counts_the_weights():
    X, y = planted_groups(60)
    weights = np.arange(60) % 3
    rows = np.arange(60).repeat(weights)[::-1]
    assert_array_equal(
        CodewordTyer(3).fit(X, y, weights).mapping_,
        CodewordTyer(3).fit([X[k] for k in rows], y[rows]).mapping_,
    )


@pytest.mark.parametrize("n", [4, 8])
def test_tying_on_next_to_no_data_does_not_collapse(n):
    X, y = planted_groups(n, size=60)
    assert (
        make_pipeline(CodewordTyer(), DiscreteHMMClassifier()).fit(X, y).score(X, y)
        == 1
    )


def test_a_search_tunes_the_codebook_and_tau(tmp_path, monkeypatch):
    X, y = words(60)
    fits = count_calls(monkeypatch, "skbmm._recipes.tying.fit_discrete")
    pipeline = make_pipeline(
        VectorQuantizer(), CodewordTyer(memory=tmp_path), DiscreteHMMClassifier()
    )
    grid = {"vectorquantizer__n_codewords": [1, 16], "codewordtyer__tau": [10, 0]}
    search = GridSearchCV(pipeline, grid, cv=2, refit=False).fit(X, y)
    assert list(search.best_params_.values()) == [0, 16]
    assert len(fits) == 4  # one for each codebook and fold


def test_the_quantiser_gives_the_nearest_centre_of_each_stream():
    X = Deltas().fit_transform(words()[0])
    quantizer = VectorQuantizer(5, n_streams=2).fit(X)
    for stream, centres in enumerate(quantizer.codebooks_):
        block = np.hsplit(X.frames, 2)[stream]
        distances = (((block[:, None] - centres) / block.std(axis=0)) ** 2).sum(axis=2)
        assert_array_equal(
            quantizer.transform(X).frames[:, stream], distances.argmin(1)
        )
    few = VectorQuantizer().fit([np.array([1.0, 2, 1, 5])])
    assert_allclose(np.sort(few.codebooks_[0].ravel()), [1, 2, 5])


@pytest.mark.parametrize(
    "kind", [GMMHMMClassifier, BMMClassifier, DiscreteHMMClassifier]
)
def test_a_word_with_no_example_is_recognised_from_its_units(kind):
    random = np.random.default_rng(0)
    lexicon = {word: list(word) for word in ["ab", "bc", "cda", "db", "cab", "ad"]}

    def say(word):
        levels = [3 * ord(unit) + k for unit in word for k in range(2)]
        frames = np.repeat(levels, random.integers(2, 6, len(levels)))
        noise = 0 if kind._reads_symbols else 0.2 * random.normal(size=len(frames))
        return frames + noise

    y = list(lexicon)[:4] * 10
    model = kind(2, lexicon=lexicon).fit([say(word) for word in y], y)
    assert model.classes_.tolist() == sorted(lexicon)
    assert model.class_prior_.min() > 0
    assert model.predict([say(word) for word in lexicon]).tolist() == list(lexicon)
    assert [len(word.start) for word in model.models_] == [4, 4, 4, 6, 6, 4]


def test_lexicon_mistakes_are_named():
    X, y = ["ab", "ba"], ["up", "down"]
    for lexicon, message in [
        ({"up": ["u"]}, "no entry for word 'down'"),
        ({"up": ["u"], "down": ["d"], "zoo": ["u", "z"]}, "'zoo' .* unknown unit 'z'"),
        ({"up": "u p", "down": ["d"]}, "spell 'up' as a list"),
        ([["u"]], "one entry per word"),
    ]:
        with pytest.raises(ValueError, match=message):
            DiscreteHMMClassifier(lexicon=lexicon).fit(X, y)
