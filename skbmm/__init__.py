"""Sequence classification with hidden and buried Markov models."""

import importlib
from typing import TYPE_CHECKING, Any

from ._version import __version__

# Each name is imported at its first use, so that a program loads only what it needs.
_HOMES = {
    "BMMClassifier": "_estimators.buried",
    "CodewordTyer": "_estimators.tyer",
    "DependencySelector": "_estimators.selector",
    "DiscreteHMMClassifier": "_estimators.discrete",
    "GMMHMMClassifier": "_estimators.gaussian",
    "HMMEnsembleClassifier": "_estimators.ensemble",
    "HMMSegmenter": "_estimators.segmenter",
    "HiddenMarkovModel": "_estimators.single",
    "Segment": "_recipes.segmenting",
    "Sequences": "_data.sequences",
    "StateStream": "_estimators.stream",
    "Stream": "_estimators.stream",
    "diagonalised_any_path": "_hmm.any_path",
    "load": "_persistence.archive",
    "save": "_persistence.archive",
}
_PACKAGES = "audio", "datasets", "plot", "preprocessing"
__all__ = ["__version__", *_HOMES]

if TYPE_CHECKING:
    from ._data.sequences import Sequences as Sequences
    from ._estimators.buried import BMMClassifier as BMMClassifier
    from ._estimators.discrete import DiscreteHMMClassifier as DiscreteHMMClassifier
    from ._estimators.ensemble import HMMEnsembleClassifier as HMMEnsembleClassifier
    from ._estimators.gaussian import GMMHMMClassifier as GMMHMMClassifier
    from ._estimators.segmenter import HMMSegmenter as HMMSegmenter
    from ._estimators.selector import DependencySelector as DependencySelector
    from ._estimators.single import HiddenMarkovModel as HiddenMarkovModel
    from ._estimators.stream import StateStream as StateStream
    from ._estimators.stream import Stream as Stream
    from ._estimators.tyer import CodewordTyer as CodewordTyer
    from ._hmm.any_path import diagonalised_any_path as diagonalised_any_path
    from ._persistence.archive import load as load
    from ._persistence.archive import save as save
    from ._recipes.segmenting import Segment as Segment


def __getattr__(name: str) -> Any:
    if name in _PACKAGES:
        return importlib.import_module(f".{name}", __name__)
    if name in _HOMES:
        return getattr(importlib.import_module(f".{_HOMES[name]}", __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *_HOMES})
