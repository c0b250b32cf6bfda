"""The libraries of the ``audio`` extra, imported only when they are needed."""

import importlib
from typing import Any


def import_audio_library(name: str) -> Any:
    try:
        return importlib.import_module(name)
    except ImportError as error:
        raise ImportError(
            f"This needs {name}, from skbmm's audio extra: pip install 'skbmm[audio]'. "
            "MFCCs of waveforms with sample_rate= work without it."
        ) from error
