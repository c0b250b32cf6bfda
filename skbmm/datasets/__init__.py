"""Sequences to try things on, and a reader for folders of recordings."""

from ._buried import make_buried_sequences
from ._japanese_vowels import load_japanese_vowels
from ._recordings import load_recordings

__all__ = ["load_japanese_vowels", "load_recordings", "make_buried_sequences"]
