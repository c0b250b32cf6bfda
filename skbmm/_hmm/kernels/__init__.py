"""The inner loops, in Cython. They know arrays only, and release the GIL.

The vectorised kernels are built once per instruction set. The fastest build that
the processor can run is chosen here, unless ``SKBMM_SIMD`` names another.
"""

import importlib
import os
from typing import TYPE_CHECKING

from .cpu import supported_levels

LEVELS = supported_levels()
LEVEL = os.environ.get("SKBMM_SIMD") or LEVELS[0]
if LEVEL not in LEVELS:
    raise ImportError(f"SKBMM_SIMD is {LEVEL!r}, but this machine can run {LEVELS}.")

if TYPE_CHECKING:
    from . import portable as vectorised
else:
    vectorised = importlib.import_module(f"{__name__}.{LEVEL}")

__all__ = ["LEVEL", "LEVELS", "vectorised"]
