import io

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline
from support import LINKED, words

from skbmm import BMMClassifier, CodewordTyer, DependencySelector, DiscreteHMMClassifier
from skbmm.plot import AlignmentDisplay, LinkDisplay, TyingTreeDisplay
from skbmm.preprocessing import VectorQuantizer

MARKUP = np.array([r"$\broken$", "$5 or $6", "<b>&"])


@pytest.fixture
def ax():
    return pytest.importorskip("matplotlib.figure").Figure().subplots()


def render(display):
    display.figure_.savefig(io.BytesIO(), format="png")


def test_links_are_summed_by_feature_and_lag_and_names_stay_text(ax):
    X, y = words()
    X = [pd.DataFrame(x, columns=[*MARKUP.tolist(), "d"]) for x in X]
    model = BMMClassifier(2, 1, context="all", **LINKED).fit(X, MARKUP[y])
    display = LinkDisplay.from_estimator(model, MARKUP[0], ax=ax)
    links = model.links_[model.links_.label == MARKUP[0]]
    cell = links[(links.feature == 1) & (links.lag == -2)].utility.sum()
    assert display.image_.get_array()[1, display.lags == -2] == pytest.approx(cell)
    assert ax.get_title() == r"Links of $\broken$"
    render(display)
    with pytest.raises(ValueError, match="label must be one of"):
        LinkDisplay.from_estimator(model, "other")


def test_a_model_without_links_says_so(ax):
    model = DependencySelector(n_links=0).fit(*words())
    render(LinkDisplay.from_estimator(model, ax=ax))
    assert ax.get_title() == "No links of 0"


@pytest.mark.parametrize(
    "steps",
    [
        (DependencySelector(), BMMClassifier()),
        (VectorQuantizer(8), DiscreteHMMClassifier()),
    ],
)
def test_an_alignment_goes_through_a_pipeline(steps, ax):
    X, y = words()
    model = make_pipeline(*steps).fit(X, MARKUP[y])
    display = AlignmentDisplay.from_estimator(model, X[0], MARKUP[0], ax=ax)
    expected = model[-1].align(model[0].transform(X[:1]), MARKUP[:1])[0]
    assert_array_equal(display.states, expected)
    render(display)


@pytest.mark.parametrize("tau", [0, 100])
def test_the_tree_shows_every_leaf(tau, ax):
    X = [[MARKUP[k % 3]] * 30 + [f"only {k % 3}"] * 30 + ["x"] * k for k in range(12)]
    tyer = CodewordTyer(1, tau=tau).fit(X, np.arange(12) % 3)
    display = TyingTreeDisplay.from_estimator(tyer, ax=ax)
    assert len(ax.get_xticklabels()) == tyer.n_codewords_ == (1 if tau else 4)
    render(display)


def test_wrong_estimators_are_refused():
    with pytest.raises(NotFittedError):
        LinkDisplay.from_estimator(BMMClassifier())
    with pytest.raises(ValueError, match="must be a CodewordTyer"):
        TyingTreeDisplay.from_estimator(BMMClassifier())
