"""From recordings to sequences of features, and to words."""

from ._encoder_features import EncoderFeatures
from ._listener import Listener
from ._speech_features import SpeechFeatures
from ._word_recognizer import WordRecognizer

__all__ = ["EncoderFeatures", "Listener", "SpeechFeatures", "WordRecognizer"]
