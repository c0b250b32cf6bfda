"""The audio front end: from recordings to sequences of cepstral features."""

from ._speech_features import SpeechFeatures

__all__ = ["SpeechFeatures"]
