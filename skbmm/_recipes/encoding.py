"""What every fitted model does to sequences before the engine sees them."""

from .._data.alphabet import Alphabet
from .._data.sequences import Sequences
from .._hmm.immutable import Immutable
from .._hmm.packed import Packed


class Encoding(Immutable):
    """A base for the dataclasses that have an `alphabet` if they read symbols."""

    alphabet: Alphabet | None

    def encode(self, sequences: Sequences) -> Packed:
        """Return checked sequences as the engine takes them."""
        packed = sequences._packed
        return packed if self.alphabet is None else self.alphabet.encode(packed)
