"""Models from parameters that the user knows, and training that holds some fixed."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ..._data.alphabet import Alphabet
from ..._hmm.emissions.discrete import DiscreteStates
from ..._hmm.emissions.gaussian.regression import Prior
from ..._hmm.emissions.gaussian.scaler import Scaler
from ..._hmm.emissions.gaussian.states import GaussianStates
from ..._hmm.emissions.poisson import PoissonStates
from ..._hmm.graphs import graph_of
from ..._hmm.model import Model
from ..._hmm.training import Statistics
from ..settings import Mixtures
from ..stages import History
from .families import PSEUDO_COUNT, sharing_for
from .model import SingleModel

_LEAST_VARIANCE = 1e-12  # of the overall one
_USUAL_LENGTH = 100  # in frames, since no data tell
_EXPECTED = 8.0  # deviations from a state's mean
_FARTHEST = 1e5  # of its deviations from the centre, which single precision resolves


def given_model(given: Mapping[str, Any], mixtures: Mixtures) -> SingleModel:
    """Build a model from parameters that `read_parameters` has checked."""
    graphs = graph_of(given["start"], given["transitions"], given["end"])
    alphabet = None
    states: Any
    if "rates" in given:
        states = PoissonStates(given["rates"], given["rates"].mean(axis=0))
    elif "emissions" in given:
        alphabet, table = Alphabet(given["symbols"]), np.hstack(given["emissions"])
        # A zero stays a zero, as a forbidden move does.
        states = DiscreteStates(table, alphabet.sizes, PSEUDO_COUNT * (table > 0))
    else:
        states = _gaussians(given, mixtures)
    history = History(np.empty(0), True, np.empty(0))
    return SingleModel(Model(graphs, states), history, _USUAL_LENGTH, alphabet)


def _gaussians(given: Mapping[str, Any], mixtures: Mixtures) -> GaussianStates:
    """Standardise the parameters by the states' own overall mean and spread."""
    weights, intercepts = given["weights"], given["intercepts"]
    spreads = given["spreads"]
    parents, links = given["link_parents"], given["link_weights"]
    variances = np.diagonal(spreads, 0, -2, -1) if mixtures.full else spreads
    # Single precision is finest near the centre, so the narrowest states decide it.
    center = np.average(intercepts, axis=(0, 1, 2), weights=1 / variances)
    center = given.get("feature_means", center)
    intercepts = intercepts + np.vecdot(links, center[parents][:, None, None]) - center
    if (abs(intercepts) > _FARTHEST * np.sqrt(variances)).any():
        raise ValueError(
            f"means must lie within {_FARTHEST:g} of their standard deviations of each "
            "other, since frames are scored in single precision."
        )
    scale = np.sqrt((variances + intercepts**2).mean(axis=(0, 1, 2)))
    everything = np.full(len(scale), np.inf)
    floor = np.array(mixtures.floor or _LEAST_VARIANCE)
    return GaussianStates(
        Scaler(center, 1 / scale, -everything, everything),
        Prior(floor, np.ones((len(weights), len(scale))), strength=0.0, ridge=0.0),
        weights,
        intercepts / scale,
        links * scale[parents][:, None, None] / scale[:, None],
        spreads / (np.outer(scale, scale) if mixtures.full else scale**2),
        parents,
        given["link_lags"],
        least_log_density=-np.inf,
        sharing=sharing_for(mixtures, len(weights)),
    )


def with_range(states: GaussianStates, seen: Scaler) -> GaussianStates:
    """Make wild what is wild to a survey of the data, unless a state expects it."""
    scaler, reach = states.scaler, _EXPECTED * np.sqrt(states.variances)
    ends = np.where(
        seen.factor > 0,
        seen.restore(np.array([seen.low, seen.high])),
        [[-np.inf], [np.inf]],
    )
    low, high = (ends - scaler.center) * scaler.factor
    low = np.minimum(low, (states.intercepts - reach).min(axis=(0, 1, 2)))
    high = np.maximum(high, (states.intercepts + reach).max(axis=(0, 1, 2)))
    return replace(states, scaler=replace(scaler, low=low, high=high))


def update_the_rest(
    fixed: Collection[str], model: Model, statistics: Statistics
) -> Model:
    """Run the M step on all but the `fixed` parameters."""
    graphs = model.graphs.updated(statistics.starts, statistics.arcs)
    states = model.states
    choices = graphs.choices.copy()
    for name, factors in [
        ("start", graphs.start_factors),
        ("transitions", graphs.arc_factors),
    ]:
        if name in fixed:
            choices[factors[factors >= 0]] = model.graphs.choices[factors[factors >= 0]]
    if isinstance(states, GaussianStates):
        new = states.updated(statistics.states, move_means="means" not in fixed)
        if "weights" in fixed:
            new = replace(new, weights=states.weights)
        if "variances" in fixed or "covariances" in fixed:
            new = replace(new, covariances=states.covariances)
        states = new
    elif not {"emissions", "rates"} & {*fixed}:
        states = states.updated(statistics.states)
    return Model(replace(graphs, choices=choices), states)
