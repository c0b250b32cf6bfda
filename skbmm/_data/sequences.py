"""A list of sequences, stored as one array of frames."""

from collections.abc import Iterable, Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from .._hmm.packed import Packed, offsets_of
from .containers import (
    as_frames,
    column_names,
    is_nested_table,
    join,
    nested_rows,
    unpad,
)


class Sequences:
    """Variable-length sequences, packed once into one array.

    It acts as a list of ``(n_frames, n_features)`` arrays, and as a 1-D array to
    scikit-learn's splitters. A selection shares the frames and copies none.

    Parameters
    ----------
    sequences : iterable of array-like, or array of shape (n, n_frames, n_features)
        Each item is one sequence: a 2-D array or data frame with time first, a
        1-D array with one value per frame, or a string of characters. Trailing
        all-NaN frames of a 3-D array are padding, and are dropped.

    Attributes
    ----------
    frames : ndarray of shape (n_rows, n_features)
        The array that holds the frames. A selection keeps all of its parent's.
    starts : ndarray of shape (n_sequences,)
        The row of `frames` at which each sequence starts.
    lengths : ndarray of shape (n_sequences,)
        The number of frames in each sequence.
    feature_names : tuple of str, or None
        The column names, if the sequences were data frames.

    Examples
    --------
    >>> import numpy as np
    >>> from skbmm import Sequences
    >>> X = Sequences([np.zeros((5, 2)), np.ones((3, 2))])
    >>> X
    <Sequences: 2 sequences, 8 frames, 2 features>
    >>> X[1].shape
    (3, 2)
    """

    frames: np.ndarray
    starts: np.ndarray
    lengths: np.ndarray
    feature_names: tuple[str, ...] | None = None
    ndim = 1

    def __init__(self, sequences: Iterable[Any]) -> None:
        if isinstance(sequences, np.ndarray) and sequences.ndim == 3:
            self.frames, self.starts, self.lengths = unpad(sequences)
            return
        if is_nested_table(sequences):
            self.frames, self.lengths, _ = join(nested_rows(sequences))
            names = column_names(sequences)
            if names and len(names) == self.frames.shape[1]:
                self.feature_names = names
        elif isinstance(sequences, str) or hasattr(sequences, "columns"):
            raise ValueError(
                f"Expected several sequences, but got one {type(sequences).__name__}. "
                "If it is a single sequence, wrap it in a list."
            )
        else:
            # Arrow's own items are scalars that NumPy cannot read.
            is_arrow = hasattr(sequences, "to_pylist")
            items = np.asarray(sequences) if is_arrow else sequences
            self.frames, self.lengths, self.feature_names = join(list(items))
        self.starts = offsets_of(self.lengths)

    @classmethod
    def from_lengths(cls, X: ArrayLike, lengths: ArrayLike) -> Self:
        """Wrap stacked frames, as hmmlearn takes them, without copying.

        Parameters
        ----------
        X : array-like of shape (n_frames, n_features) or (n_frames,)
            The frames of all sequences in order. It may be a memory map.
        lengths : array-like of int, shape (n_sequences,)
            The number of frames in each sequence.

        Returns
        -------
        Sequences
        """
        frames = as_frames(X, "X")
        counts = np.asarray(lengths)
        if counts.ndim != 1 or counts.dtype.kind not in "iu" or (counts < 0).any():
            raise ValueError("lengths must be a 1-D array of non-negative integers.")
        total = counts.sum(dtype=float)
        if total != len(frames):
            raise ValueError(
                f"lengths add up to {total:.0f} frames, but X has {len(frames)}."
            )
        self = cls.__new__(cls)
        self.frames, self.lengths = frames, counts.astype(np.int64)
        self.starts = offsets_of(self.lengths)
        self.feature_names = column_names(X)
        return self

    @property
    def shape(self) -> tuple[int]:
        """``(n_sequences,)``, since one sample is one sequence."""
        return (len(self),)

    @property
    def _packed(self) -> Packed:
        return Packed(self.frames, self.starts, self.lengths)

    def __len__(self) -> int:
        return len(self.lengths)

    def __iter__(self) -> Iterator[np.ndarray]:
        return map(self._item, range(len(self)))

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, tuple) and len(index) == 2 and index[1] is Ellipsis:
            index = index[0]  # scikit-learn selects rows as X[rows, ...]
        if np.ndim(self.lengths[index]) == 0:
            return self._item(index)
        selection = object.__new__(type(self))
        vars(selection).update(
            vars(self), starts=self.starts[index], lengths=self.lengths[index]
        )
        return selection

    def _item(self, index: int) -> np.ndarray:
        start = self.starts[index]
        return self.frames[start : start + self.lengths[index]]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        if dtype not in (None, object):
            raise TypeError(
                "Sequences are not a table of numbers. To apply a scikit-learn "
                "transformer to their frames, wrap it in skbmm.preprocessing.Framewise."
            )
        return np.fromiter(self, dtype=object, count=len(self))

    def __getstate__(self) -> dict[str, Any]:
        # A selection must not carry its parent's other frames into a pickle.
        # Memory maps stay whole, because joblib sends them by file name.
        state = dict(vars(self))
        if not isinstance(self.frames, np.memmap):
            state.update(frames=self._packed.frames(), starts=offsets_of(self.lengths))
        return state

    def __repr__(self) -> str:
        return (
            f"<{type(self).__name__}: {len(self)} sequences, "
            f"{self.lengths.sum()} frames, {self.frames.shape[1]} features>"
        )
