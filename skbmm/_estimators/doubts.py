"""Warnings about a `fit` that ran, but should not be trusted as it is."""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from .._data.containers import TRANSPOSE_HINT
from .._data.reading import SERIES_HINT, Input
from .._recipes.stages import History


def warn_of_training(history: History, data: Input, name: str) -> None:
    if not history.converged:
        warnings.warn(
            f"{name} did not converge in {len(history.likelihood)} iterations of EM. "
            "Raise max_iter or tol.",
            ConvergenceWarning,
            stacklevel=3,
        )
    if history.is_guessing:
        warn_of_guessing(data, name, stacklevel=4)


def warn_of_guessing(data: Input, name: str, stacklevel: int = 3) -> None:
    lengths, hint = data.sequences.lengths, ""
    if data.is_table:
        hint = f" Each row of a table is a sequence of one frame. {SERIES_HINT}"
    elif data.form.n_features > lengths.max() == lengths.min():
        hint = TRANSPOSE_HINT
    warnings.warn(
        f"On training sequences that it held out, {name} did no better than guessing. "
        f"Check that y lines up with X, or add examples.{hint}",
        ConvergenceWarning,
        stacklevel=stacklevel,
    )


def warn_of_wild(counts: np.ndarray, name: str) -> None:
    """`counts` has the wild values of each sequence and feature."""
    if counts.any():
        sequence, feature = np.argwhere(counts)[0]
        warnings.warn(
            f"{name} left out {counts.sum()} far values as glitches, the first in "
            f"feature {feature} of sequence {sequence}. If they are a regime, give it "
            "a state in init.",
            stacklevel=3,
        )
