"""Reading a grammar: which words may come in which place."""

from collections.abc import Mapping, Set
from typing import Any

import numpy as np

from .labels import class_indices

Slots = list[np.ndarray]


def read_grammar(grammar: Any, classes: np.ndarray) -> Slots | None:
    """Return the indices of the classes that each slot allows."""
    if grammar is None:
        return None
    slots = list(grammar) if _is_list(grammar) and not isinstance(grammar, Set) else []
    if not (slots and all(map(_is_slot, slots))):
        raise ValueError(
            "grammar must be None or a list of slots, each a list of the words allowed "
            f"there, as in [['on', 'off'], ['left', 'right']]. Got {grammar!r:.200}."
        )
    return [
        np.unique([class_indices(classes, np.array([word])) for word in slot])
        for slot in slots
    ]


def _is_slot(value: Any) -> bool:
    return _is_list(value) and len(value) > 0 and all(map(np.isscalar, value))


def _is_list(value: Any) -> bool:
    return hasattr(value, "__len__") and not isinstance(value, str | bytes | Mapping)
