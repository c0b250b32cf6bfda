"""Format version 2: the estimators of recordings. See `schema` for the rules."""

from typing import Any

import numpy as np

from .._estimators.base import result_of
from .._estimators.classifier import BaseHMMClassifier
from .._estimators.gaussian import GMMHMMClassifier
from .._hmm.emissions.discrete import DiscreteStates
from ..audio._encoder.whisper import Dense, Layer, Whisper
from ..audio._encoder_features import Encoder
from ..audio._words.finder import Finder
from ..audio._words.recognition import Recognition
from .fields import Array, Many, Maybe, OneOf, Part, Scalar, Value, require
from .schema import GAUSSIANS, SYMBOL_TABLES

_LARGEST = 1e12  # so that single precision cannot overflow

_DENSE = Part(
    Dense,
    weights=Array("i", "outputs inputs"),
    factors=Array("f", "outputs", low=0, high=_LARGEST),
    biases=Array("f", "outputs", low=-_LARGEST, high=_LARGEST),
)


def _encoder(**parts: Any) -> Encoder:
    """Join the parts, and prove on one frame that their sizes fit."""
    encoder = Encoder(**parts)
    silence = np.zeros((2, encoder.network.n_bands), dtype=np.float32)
    frames = encoder.reduced(encoder.network.encode([silence])).values
    require(np.isfinite(frames).all(), "the encoder gives no numbers")
    return encoder


ENCODER = Part(
    _encoder,
    network=Part(
        Whisper,
        first=_DENSE,
        second=_DENSE,
        layers=Many(
            Part(
                Layer,
                attention_in=_DENSE,
                attention_out=_DENSE,
                perceptron_in=_DENSE,
                perceptron_out=_DENSE,
                padding=Array("f", "frames columns", low=-_LARGEST, high=_LARGEST),
            ),
            "layers",
        ),
        n_heads=Scalar(int, 1),
    ),
    reduction=Maybe(_DENSE),
)


def _recognition(**parts: Any) -> Recognition:
    steps = Recognition(**parts)
    n_words = len(result_of(steps.classifier).classes)
    require(len(steps.slopes) == n_words, "a slope for each word")
    return steps


RECOGNITION = Part(
    _recognition,
    features=Value(lambda step: hasattr(step, "transform")),
    classifier=Value(lambda step: isinstance(step, BaseHMMClassifier)),
    noises=OneOf(
        lambda states: "symbols" if isinstance(states, DiscreteStates) else "gaussian",
        gaussian=GAUSSIANS,
        symbols=SYMBOL_TABLES,
    ),
    slopes=Array("f", "words", low=0),
    offsets=Array("f", "words"),
    threshold=Scalar(float),
    finder=Part(
        Finder,
        classifier=Value(lambda step: isinstance(step, GMMHMMClassifier)),
        top=Scalar(float, 3000, 8000),
    ),
)
