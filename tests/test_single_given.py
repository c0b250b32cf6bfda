"""`HiddenMarkovModel` from given parameters, against hmmlearn."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import poisson
from sklearn.base import clone

import skbmm
from skbmm import HiddenMarkovModel

N, M, D = 4, 2, 3
KINDS = [
    *(
        f"{c}{m}"
        for c in ("diag", "full", "tied", "spherical")
        for m in ("", " mixture")
    ),
    "categorical",
    "poisson",
]


def twins(kind, seed=0, **options):
    """Return the same random model as ours and as hmmlearn's."""
    hmm, random = pytest.importorskip("hmmlearn.hmm"), np.random.default_rng(seed)
    ours = dict(
        start=random.dirichlet(np.ones(N)),
        transitions=random.dirichlet(np.ones(N), N) / 2 + np.eye(N) / 2,
    )
    options |= dict(init_params="")
    if kind == "categorical":
        peer = hmm.CategoricalHMM(N, **options)
        peer.emissionprob_ = ours["emissions"] = random.dirichlet(np.ones(6), N)
    elif kind == "poisson":
        peer = hmm.PoissonHMM(N, **options)
        peer.lambdas_ = ours["rates"] = random.uniform(1, 2, (N, D)) * [0.5, 9, 300]
    else:
        kind, *is_mixture = kind.split()
        leading = (N, M) if is_mixture else (N,)
        means = ours["means"] = 100 + 2 * random.normal(size=(*leading, D))
        if kind in ("diag", "spherical"):
            spreads = ours["variances"] = random.uniform(
                0.5, 3, (*leading, D)[: None if kind == "diag" else -1]
            )
        else:
            roots = random.normal(size=(*(leading if kind == "full" else ()), D, 2 * D))
            spreads = ours["covariances"] = roots @ roots.mT / D
        if is_mixture:
            peer = hmm.GMMHMM(N, M, covariance_type=kind, **options)
            peer.weights_ = ours["weights"] = random.dirichlet(np.ones(M), N)
            spreads = np.array([spreads] * N) if kind == "tied" else spreads
        else:
            peer = hmm.GaussianHMM(N, kind, covars_prior=0, **options)
        peer.means_, peer.covars_, peer.n_features = means, spreads, D
    peer.startprob_, peer.transmat_ = ours["start"], ours["transitions"]
    return HiddenMarkovModel.from_parameters(**ours), peer


@pytest.mark.parametrize("n_frames", [1, 300, 9000])
@pytest.mark.parametrize("kind", KINDS)
def test_likelihoods_paths_and_posteriors_are_hmmlearns(kind, n_frames):
    model, peer = twins(kind)
    x = model.sample(n_frames=n_frames, random_state=0)[0][0]
    assert_allclose(model.log_likelihood(x), [peer.score(x)], rtol=1e-5)
    assert_allclose(model.predict_proba(x), peer.predict_proba(x), atol=1e-4)
    best, path = peer.decode(x)
    assert np.mean(model.predict(x) == path) > 0.999
    assert_allclose(
        model.set_params(algorithm="viterbi").log_likelihood(x), [best], rtol=1e-5
    )


@pytest.mark.parametrize("kind", [kind for kind in KINDS if "mixture" not in kind])
def test_iterations_of_em_are_hmmlearns(kind):
    model, peer = twins(kind, n_iter=2, tol=0)
    X, _ = twins(kind)[0].sample(4, n_frames=2500, random_state=0)
    found = model.set_params(max_iter=2).fit(X).model_
    peer.fit(X.frames, X.lengths)
    assert_allclose(found.transitions, peer.transmat_, atol=1e-3)
    assert_allclose(found.start, peer.startprob_, atol=0.02)
    if "means" in found:
        assert_allclose(found.means[:, 0], peer.means_, atol=2e-3)
        spreads = (
            found.covariances
            if "covariances" in found
            else found.variances[..., None] * np.eye(D)
        )
        assert_allclose(
            spreads[:, 0],
            peer.covars_[
                : None if kind != "spherical" else N * D : len(peer.covars_) // N
            ],
            atol=5e-3,
        )
    elif "rates" in found:
        assert_allclose(found.rates, peer.lambdas_, rtol=1e-3)
    else:
        assert_allclose(found.emissions, peer.emissionprob_, atol=1e-3)
    assert model.n_parameters_ == sum(peer._get_n_fit_scalars_per_param().values())


def test_the_weather_example():
    model = HiddenMarkovModel.from_parameters(
        [0.6, 0.4],
        [[0.7, 0.3], [0.4, 0.6]],
        emissions=[[0.1, 0.4, 0.5], [0.6, 0.3, 0.1]],
    )
    for days in ([0, 1, 2], np.array([0, 1, 2]), [[0], [1], [2]], [[0, 1, 2]]):
        assert np.exp(
            model.set_params(algorithm="forward").log_likelihood(days)
        ) == pytest.approx([0.033612])
        assert np.exp(
            model.set_params(algorithm="viterbi").log_likelihood(days)
        ) == pytest.approx([0.01344])
        assert np.ravel(model.predict(days)).tolist() == [1, 0, 0]


def test_large_counts_missing_ones_and_impossible_ones():
    model = HiddenMarkovModel.from_parameters(
        transitions=[[1]], rates=[[1e7, 0.0, 3.0]]
    )
    x = np.array([[1e7 + 999, 0, np.nan], [np.nan, 0, 255], [1e7, np.nan, 256]])
    expected = np.nansum(poisson.logpmf(x, [1e7, 0, 3]))
    assert model.log_likelihood(x)[0] == pytest.approx(expected, rel=1e-6)
    assert model.log_likelihood(x + 1)[0] == -np.inf


@pytest.mark.parametrize("kind", KINDS)
def test_a_model_comes_back_from_its_parameters_and_from_a_file(kind, tmp_path):
    model, _ = twins(kind)
    X, _ = model.sample(2, random_state=0)
    skbmm.save(model, tmp_path / "model")
    loaded = skbmm.load(tmp_path / "model")
    assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))
    assert_allclose(
        HiddenMarkovModel.from_parameters(**model.model_).score(X),
        model.score(X),
        rtol=1e-6,
    )
    assert clone(loaded).fit(X).score(X) > model.score(X)


@pytest.mark.parametrize(
    ("kind", "name"),
    [
        ("diag mixture", name)
        for name in ("start", "transitions", "weights", "means", "variances")
    ]
    + [
        ("tied", "covariances"),
        ("full", "means"),
        ("poisson", "rates"),
        ("categorical", "emissions"),
    ],
)
def test_what_is_fixed_stays_and_the_rest_moves(kind, name):
    model, _ = twins(kind)
    X, before = twins(kind, seed=1)[0].sample(3, random_state=0)[0], model.model_
    after = model.set_params(fixed=[name], max_iter=8).fit(X).model_
    moved = {key for key in before if not np.allclose(before[key], after[key], 1e-9)}
    assert moved == before.keys() - {name, "end"} - (
        {"weights"} if "mixture" not in kind else set()
    )
    assert (np.diff(model.history_) > -1e-5).all()


def test_variances_are_taken_about_fixed_means_and_zeros_stay():
    x = np.random.default_rng(0).normal(3, 1, 500)
    init = dict(
        start=[1, 0], transitions=[[1, 0], [0.5, 0.5]], means=[0, 9], variances=[1, 1]
    )
    found = HiddenMarkovModel(init=init, fixed="means").fit(x).model_
    assert found.variances[0].item() == pytest.approx(np.mean(x**2), rel=1e-4)
    assert found.transitions[0, 1] == found.start[1] == 0


GOOD = dict(transitions=np.eye(2), means=[[0, 0], [1, 1]], variances=np.ones((2, 2)))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (dict(transitions=None), "transitions must be given"),
        (dict(transitions=[[1, 0], [0.5, 0.4]]), "Row 1 of transitions must sum to 1"),
        (dict(transitions=[[1, 0, 0]] * 2), r"transitions must have shape \(2, 2\)"),
        (dict(start=[2, -1]), "start must not be negative"),
        (dict(means=[0, 1, 2]), "means must have shape"),
        (dict(means=[[0, np.nan]] * 2), "means must be finite"),
        (dict(means=[[0, 1], [1]]), "means must be an array"),
        (dict(variances=[1, 0]), "variances must be positive"),
        (dict(variances=None), "either variances or covariances"),
        (dict(variances=None, covariances=[[1, 2], [2, 1]]), "positive definite"),
        (dict(variances=None, covariances=[[1, 0.5], [0, 1]]), "symmetric"),
        (dict(means=[[0, 0], [1, 1e7]]), "single precision"),
        (dict(rates=[1, 2]), "Give one of"),
        (dict(covars=1), "covars is no parameter"),
        (dict(end=[0, 0]), "end must"),
        (
            dict(means=None, variances=None, emissions=np.eye(2), symbols="aa"),
            "symbols must be 2 distinct",
        ),
        (dict(means=None, variances=None, rates=[1, -1]), "rates must not"),
    ],
)
def test_a_bad_array_is_named(change, message):
    with pytest.raises(ValueError, match=message):
        HiddenMarkovModel.from_parameters(**GOOD | change)


EVEN = np.full((2, 2), 0.5)


@pytest.mark.parametrize(
    "symbols", [np.array([7, 3], np.uint8), pd.Index([7, 3]), range(7, 0, -4)], ids=repr
)
def test_parameters_in_any_container_are_saved_and_train_again(symbols, tmp_path):
    model = HiddenMarkovModel.from_parameters(
        pd.Series([0.9, 0.1]), EVEN, emissions=np.eye(2), symbols=symbols
    )
    model.set_params(fixed={"start", "emissions"}, topology=pd.DataFrame(EVEN))
    skbmm.save(model, tmp_path / "model")
    loaded = skbmm.load(tmp_path / "model")
    assert loaded.predict([7, 3, 3]).tolist() == [0, 1, 1]
    assert_allclose(loaded.fit([7, 3, 3]).model_.start, [0.9, 0.1])


def test_mixtures_of_one_feature_need_no_axis_for_it():
    means = [[0, 1], [5, 6]]
    model = HiddenMarkovModel.from_parameters(
        None, EVEN, means=means, variances=EVEN, weights=EVEN
    )
    assert_allclose(model.model_.means, np.array(means)[..., None], atol=1e-12)


def test_the_symbols_of_several_streams_may_be_one_array():
    model = HiddenMarkovModel.from_parameters(
        None, EVEN, emissions=[np.eye(2), EVEN], symbols=np.array([[2, 1], [3, 4]])
    )
    assert model.predict([[1, 3], [2, 3]]).tolist() == [1, 0]


def test_rounding_about_zero_leaves_a_covariance_symmetric():
    model = HiddenMarkovModel.from_parameters(
        None, [[1]], means=[[0, 0]], covariances=[[1, 1e-17], [-1e-17, 1]]
    )
    assert model.log_likelihood([[0, 0]])[0] == pytest.approx(-np.log(2 * np.pi))


@pytest.mark.parametrize("kind", ["tied", "spherical"])
def test_covariances_from_a_model_stay_shared_if_asked(kind):
    model, _ = twins(kind)
    X, _ = model.sample(3, random_state=0)
    again = HiddenMarkovModel(init=model.model_, covariance_type=kind, tol=0.1).fit(X)
    assert again.n_parameters_ == model.n_parameters_


@pytest.mark.parametrize(
    ("parent", "lag", "message"),
    [(0, 0, "link_lags"), (0, 1, "link_lags"), (1, -1, "link_parents")],
)
def test_a_link_must_lead_to_a_feature_in_the_past(parent, lag, message):
    with pytest.raises(ValueError, match=f"{message} must be"):
        HiddenMarkovModel.from_parameters(
            transitions=[[1]],
            intercepts=np.zeros((1, 1, 1, 1)),
            variances=np.ones((1, 1, 1, 1)),
            link_weights=np.zeros((1, 1, 1, 1, 1)),
            link_parents=[[[parent]]],
            link_lags=[[[lag]]],
        )
