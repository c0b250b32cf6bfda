"""A small corpus of real speech that ships with the package."""

from importlib.resources import files

import numpy as np

from .._data.parameters import check_option
from .._data.sequences import Sequences


def load_japanese_vowels(split: str | None = None) -> tuple[Sequences, np.ndarray]:
    """Load 640 utterances of the vowels /ae/. The class is the speaker, one of nine.

    Each has 7 to 29 frames of 12 LPC cepstra. The data are by M. Kudo, J. Toyama
    and M. Shimbo ("Multidimensional curve classification using passing-through
    regions", 1999), from the UCI repository, under CC BY 4.0.

    Parameters
    ----------
    split : {"train", "test"}, default=None
        The corpus's own 270 training or 370 test utterances. By default, both.

    Returns
    -------
    X : Sequences
    y : ndarray of shape (n_sequences,)

    Examples
    --------
    >>> from skbmm.datasets import load_japanese_vowels
    >>> X, y = load_japanese_vowels("train")
    >>> X
    <Sequences: 270 sequences, 4274 frames, 12 features>
    """
    check_option("split", split, "train", "test", None)
    parts = [split] if split else ["train", "test"]
    path = files(__package__) / "data" / "japanese_vowels.npz"
    with path.open("rb") as file, np.load(file) as arrays:
        millionths, lengths, y = (
            np.concatenate([arrays[f"{part}_{name}"] for part in parts], dtype=np.int64)
            for name in ("millionths", "lengths", "y")
        )
    return Sequences.from_lengths(millionths / 1e6, lengths), y
