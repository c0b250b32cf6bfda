"""Sequence classification with hidden and buried Markov models."""

from ._data.sequences import Sequences
from ._estimators.buried import BMMClassifier
from ._estimators.discrete import DiscreteHMMClassifier
from ._estimators.ensemble import HMMEnsembleClassifier
from ._estimators.gaussian import GMMHMMClassifier
from ._estimators.selector import DependencySelector
from ._estimators.stream import Stream
from ._estimators.tyer import CodewordTyer
from ._hmm.any_path import diagonalised_any_path
from ._persistence.archive import load, save
from ._version import __version__

__all__ = [
    "BMMClassifier",
    "CodewordTyer",
    "DependencySelector",
    "DiscreteHMMClassifier",
    "GMMHMMClassifier",
    "HMMEnsembleClassifier",
    "Sequences",
    "Stream",
    "__version__",
    "diagonalised_any_path",
    "load",
    "save",
]
