"""Read-only descriptions of one word's model, in the units of the data."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.utils import Bunch

from .._hmm.emissions.discrete import DiscreteStates
from .._hmm.emissions.gaussian.states import GaussianStates
from .._hmm.emissions.poisson import PoissonStates
from .._hmm.model import Model
from .._recipes.fitted import FittedModel
from .base import one_or_list


class WordModel(Bunch):
    """A word's parameters, by name. They are copies, so they cannot be changed."""

    def __init__(self, **parameters: Any) -> None:
        for value in parameters.values():
            for array in value if isinstance(value, list) else [value]:
                array.flags.writeable = False
        super().__init__(**parameters)

    def __setattr__(self, name: str, value: Any) -> None:
        raise AttributeError(f"models_ only describes a model: {name} cannot be set.")


class WordModels(Sequence[WordModel]):
    """Describes each word when it is asked for."""

    def __init__(self, fitted: FittedModel) -> None:
        self._fitted, self._words = fitted, range(len(fitted.classes))

    def _describe(self, word: int) -> WordModel:
        fitted = self._fitted
        return describe_word(fitted.model, word, is_buried=fitted.links is not None)

    def __len__(self) -> int:
        return len(self._words)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self._describe(word) for word in self._words[index]]
        return self._describe(self._words[index])

    def __repr__(self) -> str:
        return f"<models of {len(self)} classes>"


def describe_word(model: Model, word: int, *, is_buried: bool) -> WordModel:
    graphs, pool = model.graphs, model.states
    states = graphs.states[graphs.nodes(word)]
    if isinstance(pool, DiscreteStates):
        emissions = {"emissions": one_or_list(pool.streams(states))}
    elif isinstance(pool, PoissonStates):
        emissions = {"rates": pool.rates[states]}
    else:
        emissions = (describe_buried if is_buried else describe_mixtures)(pool, states)
    start, transitions, end = graphs.matrices(word)
    return WordModel(start=start, transitions=transitions, end=end, **emissions)


def describe_mixtures(
    pool: GaussianStates, states: np.ndarray
) -> dict[str, np.ndarray]:
    """Describe states without links."""
    buried = describe_buried(pool, states)
    spread = "covariances" if pool.is_full else "variances"
    return {
        "weights": buried["weights"][:, :, 0],
        "means": buried["intercepts"][:, :, 0],
        spread: buried[spread][:, :, 0],
    }


def describe_buried(pool: GaussianStates, states: np.ndarray) -> dict[str, np.ndarray]:
    """Describe states with their links and context classes."""
    center, scale = pool.scaler.center, pool.scaler.scale
    parents = pool.parents[states]
    link_weights = pool.link_weights[states] * scale[:, None]
    link_weights *= ((parents >= 0) / scale[parents])[:, None, None]
    intercepts = pool.scaler.restore(pool.intercepts[states])
    intercepts -= np.vecdot(link_weights, center[parents][:, None, None])
    description = {
        "weights": pool.weights[states],
        "intercepts": intercepts,
        "link_weights": link_weights,
        "link_parents": parents,
        "link_lags": pool.lags[states],
        "feature_means": center.copy(),
    }
    if pool.is_full:
        description["covariances"] = pool.covariances[states] * np.outer(scale, scale)
    else:
        description["variances"] = pool.covariances[states] * scale**2
    if pool.gate is not None:
        for name, value in describe_mixtures(pool.gate, np.array([0])).items():
            description[f"context_{name}"] = value[0]
    return description
