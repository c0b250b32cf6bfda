"""The inner loops, in Cython. They know arrays only, and release the GIL.

The vectorised kernels are built once per instruction set. The fastest build that
the processor can run is chosen here, unless ``SKBMM_SIMD`` names another.
"""

import importlib
import importlib.util
import os
from typing import TYPE_CHECKING

from . import cpu

# A build for two architectures at once has only the portable level.
LEVELS = [
    level
    for level in cpu.supported_levels()
    if importlib.util.find_spec(f"{__name__}.{level}")
]
LEVEL = os.environ.get("SKBMM_SIMD") or LEVELS[0]
if LEVEL not in LEVELS:
    raise ImportError(f"SKBMM_SIMD is {LEVEL!r}, but the levels here are {LEVELS}.")

if TYPE_CHECKING:
    from . import portable as vectorised
else:
    vectorised = importlib.import_module(f"{__name__}.{LEVEL}")

__all__ = ["LEVEL", "LEVELS", "vectorised"]
