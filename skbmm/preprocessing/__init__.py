"""Transformers that take sequences and give sequences."""

from ._deltas import Deltas
from ._framewise import Framewise

__all__ = ["Deltas", "Framewise"]
