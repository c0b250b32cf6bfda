"""Sequence classification with hidden and buried Markov models."""

from ._classifiers.buried import BMMClassifier
from ._classifiers.discrete import DiscreteHMMClassifier
from ._classifiers.gaussian import GMMHMMClassifier
from ._classifiers.stream import Stream
from ._hmm.anypath import diagonalised_any_path
from ._persistence.archive import load, save
from ._selector import DependencySelector
from ._sequences import Sequences
from ._tyer import CodewordTyer
from ._version import __version__

__all__ = [
    "BMMClassifier",
    "CodewordTyer",
    "DependencySelector",
    "DiscreteHMMClassifier",
    "GMMHMMClassifier",
    "Sequences",
    "Stream",
    "__version__",
    "diagonalised_any_path",
    "load",
    "save",
]
