"""Sequence classification with hidden and buried Markov models."""

from ._classifiers.buried import BMMClassifier
from ._classifiers.discrete import DiscreteHMMClassifier
from ._classifiers.gaussian import GMMHMMClassifier
from ._classifiers.stream import Stream
from ._hmm.anypath import diagonalised_any_path
from ._selector import DependencySelector
from ._sequences import Sequences
from ._version import __version__

__all__ = [
    "BMMClassifier",
    "DependencySelector",
    "DiscreteHMMClassifier",
    "GMMHMMClassifier",
    "Sequences",
    "Stream",
    "__version__",
    "diagonalised_any_path",
]
