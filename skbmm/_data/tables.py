"""Tables with named columns, as users get them."""

import numpy as np


def record_array(**columns: np.ndarray) -> np.recarray:
    dtype = [(name, column.dtype) for name, column in columns.items()]
    return np.rec.fromarrays(list(columns.values()), dtype)
