"""Immutable records, and tables of them."""

from dataclasses import fields
from typing import Any

import numpy as np


class Record:
    """A base for dataclasses that pickles their fields, and not what they cache."""

    def __getstate__(self: Any) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}


def record_array(**columns: np.ndarray) -> np.recarray:
    dtype = [(name, column.dtype) for name, column in columns.items()]
    return np.rec.fromarrays(list(columns.values()), dtype)
