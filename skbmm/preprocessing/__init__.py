"""Transformers that take sequences and give sequences."""

from ._deltas import Deltas
from ._framewise import Framewise
from ._quantizer import VectorQuantizer
from ._signal_features import SignalFeatures

__all__ = ["Deltas", "Framewise", "SignalFeatures", "VectorQuantizer"]
