"""Format version 2: what a fitted model is, as a file holds it.

The names on the left of each ``=`` are the file's, and never change. If an attribute
is renamed, point its field at the new one with ``.at``.

Shared axes: D features, W classes, U units, S states.
"""

from types import SimpleNamespace
from typing import Any

import numpy as np

from .._data.alphabet import Alphabet
from .._data.reading import InputForm
from .._data.topology import read_topology
from .._hmm.emissions.context import ContextStates
from .._hmm.emissions.discrete import DiscreteStates
from .._hmm.emissions.gaussian.regression import Prior
from .._hmm.emissions.gaussian.scaler import Scaler
from .._hmm.emissions.gaussian.sharing import Sharing
from .._hmm.emissions.gaussian.states import GaussianStates
from .._hmm.emissions.ngrams import NGrams
from .._hmm.emissions.poisson import PoissonStates
from .._hmm.graphs import WordGraphs
from .._hmm.model import Model
from .._hmm.packed import Packed
from .._hmm.tying_tree import TyingTree
from .._hmm.workers import Workers
from .._recipes.buried.bmm import Selection
from .._recipes.buried.links import Links
from .._recipes.calibration import Calibration
from .._recipes.codebooks import Codebooks
from .._recipes.fitted import FittedModel
from .._recipes.scaling import normalise
from .._recipes.segmenter import Segmenter
from .._recipes.settings import Choices
from .._recipes.single.model import SingleModel
from .._recipes.stages import History
from .._recipes.tying import Tying
from .._recipes.wild_rates import WildRates
from .fields import (
    Array,
    Field,
    Many,
    Maybe,
    OneOf,
    Part,
    Scalar,
    Value,
    require,
)
from .values import Encoder

LABELS = "biufUSOMm"  # the NumPy kinds that a class may have
_ONE = 1 + 1e-9  # the most that rounding makes of a probability
_LINK_COLUMNS = "label", "state", "feature", "parent", "lag", "utility", "information"


def _input_form(**parts: Any) -> InputForm:
    form = InputForm(**parts)
    names = form.feature_names
    require(names is None or len(names) == form.n_features, "a name for each feature")
    return form


INPUT = Part(
    _input_form,
    n_features=Scalar(int, 1, axis="D"),
    feature_names=Maybe(
        Value(lambda v: type(v) is tuple and all(isinstance(x, str) for x in v))
    ),
    has_sequences=Scalar(bool),
)

ARCS = Part(
    WordGraphs,
    node_offsets=Array("i", "word_edges", low=0),
    states=Array("i", "nodes", low=0),
    start_factors=Array("i", "nodes two", low=-2),
    end=Array("f", "nodes", low=0, high=1),
    arc_offsets=Array("i", "node_edges", low=0),
    sources=Array("i", "arcs", low=0),
    arc_factors=Array("i", "arcs two", low=-2),
    choices=Array("f", "choices", low=0, high=1),
    groups=Array("i", "choices", low=0),
    unit_sizes=Array("i", "U", low=1),
    silence=Scalar(bool),
    leaving=Maybe(Array("f", "pool", low=0, high=1)),
)

SCALER = Part(
    Scaler,
    center=Array("f", "D"),
    factor=Array("f", "D", low=0),
    low=Array("f", "D", low=-np.inf),
    high=Array("f", "D", high=np.inf),
)


def _gaussians(gate: Field) -> Part:
    """Describe s states of m Gaussians for v context classes, with k links."""
    return Part(
        GaussianStates,
        scaler=SCALER,
        prior=Part(
            Prior,
            floor=Array("f", "", "D", low=0),
            variances=Array("f", "s D", low=0),
            strength=Scalar(float, 0),
            ridge=Scalar(float, 0),
        ),
        weights=Array("f", "s m v", low=0, high=1),
        intercepts=Array("f", "s m v D"),
        covariances=Array("f", "s m v D", "s m v D D"),
        link_weights=Array("f", "s m v D k"),
        link_parents=Array("i", "s D k", low=-1).at("parents"),
        link_lags=Array("i", "s D k").at("lags"),
        context_classes=gate.at("gate"),
        unlinked=Maybe(Array("f", "two s m v D")),
        least_log_density=Scalar(float, -np.inf, 0),
        sharing=Part(
            Sharing,
            spherical=Scalar(bool),
            ties=Maybe(Array("i", "S", low=0, high=1 << 26)),
        ),
    )


GAUSSIANS = _gaussians(Maybe(_gaussians(Value(lambda gate: gate is None))))


class _SymbolTables(Part):
    """Tables of symbols, whose `contexts` are None at an order of 0."""

    def write(self, value: Any, encoder: Encoder, where: str) -> Any:
        contexts = value if isinstance(value, ContextStates) else None
        return super().write(
            SimpleNamespace(**vars(value), contexts=contexts), encoder, where
        )


def _symbol_states(contexts: dict[str, Any] | None, **tables: Any) -> DiscreteStates:
    if contexts is None:
        return DiscreteStates(**tables)
    keys = [contexts.pop(name) for name in ("context_keys", "keys", "order")]
    return ContextStates(**tables, **contexts, ngrams=NGrams(tables["sizes"], *keys))


SYMBOL_TABLES = _SymbolTables(
    _symbol_states,
    probabilities=Array("f", "S symbols", low=0, high=_ONE),
    stream_sizes=Array("i", "D", low=1).at("sizes"),
    alpha=Array("f", "", "S symbols", low=0),
    contexts=Maybe(
        Part(
            dict,
            order=Scalar(int, 1, 16).at("ngrams.order"),
            context_keys=Array("iu", "contexts", low=-1).at("ngrams.context_keys"),
            ngram_keys=Array("iu", "ngrams", low=0).at("ngrams.keys"),
            probabilities=Array("f", "S longer", low=1e-300, high=_ONE).at("longer"),
            backoffs=Array("f", "S contexts", low=1e-300, high=1),
            counts=Array("f", "S ngrams", low=0),
        )
    ),
)


def _alphabet(streams: list[np.ndarray]) -> Alphabet:
    for symbols in streams:
        require(len(symbols) and (symbols[1:] > symbols[:-1]).all(), "sorted symbols")
    return Alphabet(streams)


_ALPHABET = Part(_alphabet, streams=Many(Array("ifUO", "symbols"), "D"))


def _check_tables(states: DiscreteStates, alphabet: Alphabet) -> None:
    require(np.array_equal(alphabet.sizes, states.sizes), "the alphabet")
    require(states.sizes.sum() == states.probabilities.shape[1], "the tables")


WILD_RATES = Maybe(
    Part(
        WildRates,
        features=Array("b", "cues D"),
        rates=Array("f", "cues W", low=1e-300),
    )
)


def _fitted(graphs: WordGraphs, states: Any, **parts: Any) -> FittedModel:
    """Join the parts, and prove on one frame that they make probabilities."""
    fitted = FittedModel(Model(graphs, states), **parts)
    fitted.model.check()
    require(graphs.n_states <= len(graphs.states), "a node for each state")
    leaving = graphs.leaving
    require(
        leaving is None or len(leaving) == graphs.n_states, "an exit for each state"
    )
    require(graphs.n_words == len(fitted.classes), "a graph for each class")
    require(fitted.calibration.log_lengths.shape[0] == 2, "a mean and a deviation")
    require(fitted.examples is None or len(fitted.examples) == 3, "three counts a word")
    if (usual := fitted.usual_margins) is not None:
        require(usual.shape == (2, 3) and usual[1].min() > 0, "three margins")
    if fitted.alphabet is None:
        frame = states.scaler.center
    else:
        _check_tables(states, fitted.alphabet)
        frame = np.zeros(len(states.sizes), dtype=np.intc)
    probe = Packed(frame[None], np.array([0]), np.array([1]))
    with np.errstate(all="ignore"):
        log_probabilities = normalise(fitted.logits(probe, "forward", Workers()))
    require(not np.isnan(log_probabilities).any(), "the model gives no probabilities")
    return fitted


_HISTORY = Part(
    History,
    likelihood=Array("f", "iterations", low=-np.inf),
    converged=Scalar(bool),
    discriminative=Array("f", "steps", low=-np.inf),
    is_guessing=Scalar(bool),
    given_up=Scalar(float),
)


def _classifier(emissions: Part, **more: Field) -> Part:
    return Part(
        _fitted,
        classes=Array(LABELS, "W"),
        units=Array(LABELS, "U"),
        arcs=ARCS.at("model.graphs"),
        emissions=emissions.at("model.states"),
        calibration=Part(
            Calibration,
            scale=Scalar(float, 0),
            priors=Array("f", "W", low=0, high=1),
            prior_weight=Scalar(float, 0),
            log_lengths=Array("f", "two W"),
            length_weight=Scalar(float, 0),
            biases=Maybe(Array("f", "W")),
            wild_rates=WILD_RATES,
        ),
        history=_HISTORY,
        usual_margins=Maybe(Array("f", "two margins")),
        examples=Maybe(Array("f", "three W", low=0)),
        **more,
    )


GAUSSIAN_MODEL = _classifier(GAUSSIANS)
BURIED_MODEL = _classifier(
    GAUSSIANS, links=Value(lambda table: table.dtype.names == _LINK_COLUMNS)
)
DISCRETE_MODEL = _classifier(SYMBOL_TABLES, alphabet=_ALPHABET)


def _family(fitted: FittedModel) -> str:
    if fitted.alphabet is not None:
        return "discrete"
    return "gaussian" if fitted.links is None else "buried"


def _segmenter(**parts: Any) -> Segmenter:
    segmenter = Segmenter(**parts)
    require(len(segmenter.counts) == 1 + len(segmenter.repeats), "a row for each class")
    return segmenter


SEGMENTER = Part(
    _segmenter,
    runs=OneOf(
        _family, gaussian=GAUSSIAN_MODEL, buried=BURIED_MODEL, discrete=DISCRETE_MODEL
    ).at("fitted"),
    counts=Array("f", "before W", low=0, high=1e300),
    repeats=Array("f", "W", low=0, high=1 - 1e-15),
    weight=Scalar(float, 1e-3, 1e6),
)


def _single(graphs: WordGraphs, states: Any, **parts: Any) -> SingleModel:
    single = SingleModel(Model(graphs, states), **parts)
    single.model.check()
    require(graphs.n_words == 1 and not graphs.silence, "one graph")
    if single.alphabet is not None:
        _check_tables(states, single.alphabet)
    return single


def _single_model(emissions: Part, **more: Field) -> Part:
    return Part(
        _single,
        arcs=ARCS.at("model.graphs"),
        emissions=emissions.at("model.states"),
        history=_HISTORY,
        usual_length=Scalar(int, 1),
        **more,
    )


SINGLE_MODEL = OneOf(
    lambda single: single.family,
    gaussian=_single_model(GAUSSIANS),
    categorical=_single_model(SYMBOL_TABLES, alphabet=_ALPHABET),
    poisson=_single_model(
        Part(
            PoissonStates, rates=Array("f", "S D", low=0), usual=Array("f", "D", low=0)
        )
    ),
)

_PARAMETERS = Value(lambda value: type(value) is dict)


def _selection(**parts: Any) -> Selection:
    selection = Selection(**parts)
    states, links = selection.bootstrap.model.states, selection.links
    linked = states.with_links(links.parents, links.lags, ridge=0.0)
    Model(selection.bootstrap.model.graphs, linked).check()
    return selection


def _choices(topology: Any, **parts: Any) -> Choices:
    topology = read_topology(topology)
    require(topology is not None, "the topology is settled")
    return Choices(topology, **parts)


SELECTION = Part(
    _selection,
    bootstrap=GAUSSIAN_MODEL,
    links=Part(
        Links,
        parents=Array("i", "s D k", low=-1),
        lags=Array("i", "s D k"),
        utility=Array("f", "s D k"),
        information=Array("f", "s D k"),
    ),
    tau_c=Scalar(float, 0, np.inf),
    choices=Part(
        _choices,
        topology=Field(),
        silence=Scalar(bool),
        detail=Scalar(float, 0, np.inf),
        pooling=Value(lambda pooling: pooling in ("all", "word", "state")),
        trust_all=Scalar(bool),
        autoregressive=Scalar(bool),
    ),
    hmm_parameters=_PARAMETERS,
    link_parameters=_PARAMETERS,
)


def _tying(**parts: Any) -> Tying:
    tying = Tying(**parts)
    sizes = [len(mapping) for mapping in tying.mappings]
    require(np.array_equal(sizes, tying.alphabet.sizes), "a codeword for each symbol")
    return tying


TYING = Part(
    _tying,
    alphabet=_ALPHABET,
    trees=Many(
        Part(
            TyingTree,
            children=Array("i", "nodes two", low=-1),
            sizes=Array("i", "nodes", low=1),
            impurities=Array("f", "nodes"),
        ),
        "D",
    ),
    mappings=Many(Array("i", "symbols", low=0), "D"),
    tied=DISCRETE_MODEL,
    parameters=_PARAMETERS,
)


def _codebooks(scaler: Scaler, centres: list[np.ndarray]) -> Codebooks:
    for book in centres:
        is_block = book.shape[1] * len(centres) == len(scaler.center)
        require(len(book) and is_block, "each codebook covers its share of features")
    return Codebooks(scaler, centres)


CODEBOOKS = Part(
    _codebooks, scaler=SCALER, centres=Many(Array("f", "codewords width"), "streams")
)
