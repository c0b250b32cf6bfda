"""The schema of signal features and of ensembles, on the same terms as `schema`."""

from dataclasses import replace
from typing import Any

import numpy as np

from .._hmm.graphs import WordGraphs
from .._hmm.model import Model
from .._hmm.packed import Packed
from .._hmm.workers import Workers
from .._recipes.ensemble.describing import Describer, Lens
from .._recipes.ensemble.ensemble import Ensemble
from .._recipes.ensemble.head import Head
from .._recipes.ensemble.members import KINDS, Member
from .._recipes.ensemble.statistics import Dictionary
from .._recipes.signals.features import FeatureView
from .._recipes.signals.pyramid import Gauge
from .._recipes.signals.quantiles import Quantiles
from .fields import Apart, Array, Many, Maybe, Part, Scalar, Value, require
from .schema import ARCS, GAUSSIANS, LABELS, SCALER, WILD_RATES

_MOST_LEVELS = 30  # a level's spacing must fit in 32 bits
_QUANTILES = Part(
    Quantiles,
    knots=Array("f", "columns k"),
    levels=Array("f", "columns k", low=-9, high=9),
)


def _one_frame(view: FeatureView) -> Packed:
    return Packed(view.gauge.scaler.center[None], np.array([0]), np.array([1]))


def _view(**parts: Any) -> FeatureView:
    view = FeatureView(**parts)
    view.apply(_one_frame(view), Workers())
    return view


FEATURE_VIEW = Part(
    _view,
    gauge=Part(Gauge, scaler=SCALER, keeps_wild=Scalar(bool)),
    n_levels=Scalar(int, 1, _MOST_LEVELS),
    pooling=Scalar(int, 1, 2**31),
    quantiles=_QUANTILES,
)

_LENS = Part(
    Lens,
    quantiles=Maybe(_QUANTILES),
    components=Maybe(Array("f", "wide narrow")),
    dictionary=Part(
        Dictionary, states=Apart(GAUSSIANS), shares=Array("f", "gaussians", low=1e-30)
    ),
)


def _member(graphs: WordGraphs, states: Any, **parts: Any) -> Member:
    member = Member(model=Model(graphs, states), **parts)
    member.model.check()
    return member


def _ensemble(**parts: Any) -> Ensemble:
    """Join the parts, and prove on one frame that every member votes."""
    ensemble = Ensemble(**parts)
    require(len(ensemble.weights) == 1 + len(ensemble.members), "a weight for each")
    require(len(ensemble.errors) == len(ensemble.weights), "an error for each")
    require(len(ensemble.log_lengths) == 2, "a mean and a deviation")
    for member in ensemble.members:
        require(member.model.graphs.n_words == len(ensemble.classes), "a graph a class")
    everyone = replace(ensemble, weights=np.ones(len(ensemble.weights)))
    votes = everyone.votes(_one_frame(ensemble.view), Workers())
    require(np.isfinite(votes).all() and ensemble.offsets.max() > -np.inf, "votes")
    return ensemble


ENSEMBLE = Part(
    _ensemble,
    classes=Array(LABELS, "W"),
    priors=Array("f", "W", low=0, high=1),
    view=FEATURE_VIEW,
    head=Part(
        Head,
        describer=Part(
            Describer,
            stride=Scalar(float, 1),
            steps=Many(_LENS, "LEVELS"),
            shapes=Many(_LENS, "LEVELS"),
            features=_LENS,
        ),
        coefficients=Array("f", "statistics W"),
        intercepts=Array("f", "W"),
    ),
    members=Many(
        Apart(
            Part(
                _member,
                name=Value(lambda name: name in KINDS),
                arcs=ARCS.at("model.graphs"),
                emissions=GAUSSIANS.at("model.states"),
                typical_gap=Scalar(float, 1e-30),
            )
        ),
        "members",
    ),
    weights=Array("f", "voters", low=0),
    errors=Value(lambda errors: errors.dtype.kind == "f" and errors.ndim == 1),
    offsets=Array("f", "W", low=-np.inf),
    log_lengths=Array("f", "two W"),
    length_weight=Scalar(float, 0),
    wild_rates=WILD_RATES,
    is_guessing=Scalar(bool),
)
