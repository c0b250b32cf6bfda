"""The estimators that a file may hold, under names that never change."""

import copy
from collections import ChainMap
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
from sklearn.decomposition import PCA
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from .._data.parameters import check_n_jobs
from .._estimators.base import SequenceEstimator, form_of, result_of, with_result
from .._estimators.buried import BMMClassifier
from .._estimators.classifier import BaseHMMClassifier
from .._estimators.discrete import DiscreteHMMClassifier
from .._estimators.ensemble import HMMEnsembleClassifier
from .._estimators.gaussian import GMMHMMClassifier
from .._estimators.segmenter import HMMSegmenter
from .._estimators.selector import DependencySelector
from .._estimators.settings import check_scoring
from .._estimators.single import HiddenMarkovModel
from .._estimators.tyer import CodewordTyer
from ..audio import EncoderFeatures, SpeechFeatures, WordRecognizer
from ..preprocessing import Deltas, Framewise, SignalFeatures, VectorQuantizer
from . import audio_schema, schema, signal_schema
from .fields import Array, Field, Maybe, Part, Scalar, Value, require
from .values import Decoder, Encoder


class _Kind(NamedTuple):
    """A class, and what it holds once fitted."""

    estimator: type
    fitted: Part | None


def _ours(estimator: type, model: Field) -> _Kind:
    return _Kind(estimator, Part(dict, input=schema.INPUT, model=model))


def _of_recordings(estimator: type, model: Field) -> _Kind:
    return _Kind(estimator, Part(dict, model=model))


def _by_attributes(estimator: type, **fields: Field) -> _Kind:
    """Describe an estimator by its public attributes, less their last underscore."""
    sources = {name: field.at(f"{name}_") for name, field in fields.items()}
    return _Kind(estimator, Part(dict, **sources))


_TABLE_INPUT = {
    "n_features_in": Scalar(int, 1, axis="D"),
    "feature_names_in": Maybe(Array("O", "D")),
}
_KINDS = {
    "GMMHMMClassifier": _ours(GMMHMMClassifier, schema.GAUSSIAN_MODEL),
    "BMMClassifier": _ours(BMMClassifier, schema.BURIED_MODEL),
    "DiscreteHMMClassifier": _ours(DiscreteHMMClassifier, schema.DISCRETE_MODEL),
    "HMMEnsembleClassifier": _ours(HMMEnsembleClassifier, signal_schema.ENSEMBLE),
    "HMMSegmenter": _ours(HMMSegmenter, schema.SEGMENTER),
    "HiddenMarkovModel": _ours(HiddenMarkovModel, schema.SINGLE_MODEL),
    "SignalFeatures": _ours(SignalFeatures, signal_schema.FEATURE_VIEW),
    "DependencySelector": _ours(DependencySelector, schema.SELECTION),
    "CodewordTyer": _ours(CodewordTyer, schema.TYING),
    "VectorQuantizer": _ours(VectorQuantizer, schema.CODEBOOKS),
    "Deltas": _ours(Deltas, Value(lambda model: model is None)),
    "Framewise": _ours(Framewise, Value(lambda model: hasattr(model, "transform"))),
    "SpeechFeatures": _by_attributes(
        SpeechFeatures, analysis_rate=Scalar(int, 1000), band=Array("f", "two", low=0)
    ),
    "EncoderFeatures": _of_recordings(EncoderFeatures, audio_schema.ENCODER),
    "WordRecognizer": _of_recordings(WordRecognizer, audio_schema.RECOGNITION),
    "Pipeline": _Kind(Pipeline, None),
    "StandardScaler": _by_attributes(
        StandardScaler,
        **_TABLE_INPUT,
        n_samples_seen=Field(),
        mean=Maybe(Field()),
        var=Maybe(Field()),
        scale=Maybe(Field()),
    ),
    "PCA": _by_attributes(
        PCA,
        **_TABLE_INPUT,
        n_samples=Scalar(int, 1),
        n_components=Scalar(int, 0, axis="components"),
        mean=Array("f", "D"),
        components=Array("f", "components D"),
        explained_variance=Field(),
        explained_variance_ratio=Field(),
        singular_values=Field(),
        noise_variance=Field(),
    ),
}
_HOLD_A_RESULT = EncoderFeatures, WordRecognizer
_NAMES = {kind.estimator: name for name, kind in _KINDS.items()}


def write_estimator(estimator: Any, encoder: Encoder, where: str) -> dict[str, Any]:
    if type(estimator) not in _NAMES:
        is_search = hasattr(estimator, "best_estimator_")
        raise ValueError(
            f"Cannot save {where}: it holds a {type(estimator).__name__}, and "
            "skbmm.save takes only this package's estimators, Pipeline, "
            "StandardScaler, PCA and plain values. joblib.dump takes anything."
            + (" Save its best_estimator_." if is_search else "")
        )
    name = _NAMES[type(estimator)]
    parameters = {
        key: encoder.encode(value, f"{name}.{key}")
        for key, value in estimator.get_params(deep=False).items()
    }
    part, fitted = _KINDS[name].fitted, None
    if part is not None and any(key.endswith("_") for key in vars(estimator)):
        if isinstance(estimator, SequenceEstimator):
            state = {"input": form_of(estimator), "model": result_of(estimator)}
        elif isinstance(estimator, _HOLD_A_RESULT):
            state = {"model": estimator._result}
        else:
            state = {"feature_names_in_": None} | vars(estimator)
        fitted = part.write(SimpleNamespace(**state), encoder, name)
    return {"estimator": name, "parameters": parameters, "fitted": fitted}


def read_estimator(document: dict[str, Any], decoder: Decoder) -> Any:
    kind = _KINDS[document["estimator"]]
    estimator = kind.estimator(**decoder.decode_all(document["parameters"]))
    if document["fitted"] is None:
        return estimator
    assert kind.fitted is not None
    state = kind.fitted.read(document["fitted"], decoder, ChainMap())
    if isinstance(estimator, SequenceEstimator):
        with_result(estimator, state["input"], state["model"])
    elif isinstance(estimator, _HOLD_A_RESULT):
        estimator._keep(state["model"])
    else:
        if state.get("feature_names_in_", ()) is None:
            del state["feature_names_in_"]
        vars(estimator).update(state)
    _try_out(estimator)
    return estimator


def _try_out(estimator: Any) -> None:
    """Use the estimator once, so that its parameters too are known to work."""
    if isinstance(estimator, SpeechFeatures):
        probe = copy.copy(estimator).set_params(verbose=0, n_jobs=None)
        probe.set_params(sample_rate=estimator.analysis_rate_, max_duration=np.inf)
        probe.transform([np.zeros(2)])
    elif isinstance(estimator, WordRecognizer):
        probe = copy.copy(estimator).set_params(verbose=0, sample_rate=16000)
        probe.score_samples([np.zeros(2)])
        probe.transcribe(np.zeros(1000))
    elif isinstance(estimator, Deltas):
        estimator.transform([np.zeros((1, estimator.n_features_in_))])
    elif isinstance(estimator, StandardScaler):
        used = [estimator.mean_] * estimator.with_mean
        for values in used + [estimator.scale_] * estimator.with_std:
            require(np.shape(values) == (estimator.n_features_in_,), "a scaler's size")
    elif isinstance(estimator, BaseHMMClassifier):
        check_scoring(estimator)
    else:
        check_n_jobs(getattr(estimator, "n_jobs", None))
