"""The classes, and how a lexicon spells them in units."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from .parameters import by_key, is_per_key, per_key


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """The classes, each spelled in units. Without a lexicon, a class is its unit."""

    classes: np.ndarray
    units: np.ndarray
    spellings: list[list[int]]  # for each class, indices into `units`
    is_shared: bool  # whether there is a lexicon


def read_vocabulary(labels: np.ndarray, lexicon: Any) -> Vocabulary:
    classes = np.unique(labels)
    if lexicon is None:
        return Vocabulary(classes, classes, [[k] for k in range(len(classes))], False)
    if not is_per_key(lexicon):
        raise ValueError(f"lexicon must be a dict, a list or None, got {lexicon!r}.")
    lexicon, seen = by_key(lexicon), classes.tolist()
    trained_spellings = per_key("lexicon", lexicon, seen, "word")
    if isinstance(lexicon, Mapping) and len(lexicon) > len(classes):
        classes = _sorted_array(set(lexicon), "words")
    words = classes.tolist()
    spellings = per_key("lexicon", lexicon, words, "word")
    for word, spelling in zip(words, spellings, strict=True):
        if (
            isinstance(spelling, Mapping)
            or not is_per_key(spelling)
            or not len(spelling)
        ):
            raise ValueError(
                f"lexicon must spell {word!r} as a list of one or more units, got "
                f"{spelling!r}."
            )
    units = _sorted_array(
        {u for spelling in trained_spellings for u in spelling}, "units"
    )
    index = {unit: k for k, unit in enumerate(units.tolist())}
    for word, spelling in zip(words, spellings, strict=True):
        for unit in spelling:
            if unit not in index:
                raise ValueError(
                    f"lexicon spells {word!r} with the unknown unit {unit!r}, which "
                    "is in no word that has a training example."
                )
    return Vocabulary(classes, units, [[index[u] for u in s] for s in spellings], True)


def _sorted_array(names: set[Any], what: str) -> np.ndarray:
    if {np.asarray(name).dtype.kind in "biuf" for name in names} == {True}:
        return np.array(sorted(names))
    if all(isinstance(name, str) for name in names):
        return np.array(sorted(names))
    raise ValueError(f"The {what} of lexicon must be all strings or all numbers.")
