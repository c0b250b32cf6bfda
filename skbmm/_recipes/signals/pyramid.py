"""A signal, standardised and without gaps, and smoothed to ever coarser scales."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..._hmm.corpus import Corpus
from ..._hmm.emissions.gaussian.scaler import Scaler
from ..._hmm.kernels import signals
from ..._hmm.packed import Packed, offsets_of, ranks_within
from ..._hmm.workers import Workers
from ..survey import survey

_BLUR = np.array([1.0, 2.0, 1.0]) / 4  # applied at each spacing in turn
_LEAST_PRESENT = 0.25  # of the values around a frame, or it is missing at that scale


@dataclass(frozen=True, eq=False)
class Gauge:
    """How to read a signal's values."""

    scaler: Scaler
    # Whether wild values are events, kept at the edge of the usual range, or faults,
    # which count as missing. They can be events only if training had some.
    keeps_wild: bool

    def read(self, packed: Packed) -> "Pyramid":
        scaler, values = self.scaler, packed.frames().astype(float)
        if self.keeps_wild:
            low, high = scaler.restore(scaler.low), scaler.restore(scaler.high)
            values = (values.clip(low, high) - scaler.center) * scaler.factor
        else:
            values = scaler.standardise(values)
        return Pyramid(np.ascontiguousarray(values), packed.lengths)


def fit_gauge(corpus: Corpus, workers: Workers) -> Gauge:
    found = survey(corpus, workers)
    return Gauge(found.scaler, found.has_wild)


def count_levels(corpus: Corpus, share: float, most: int) -> int:
    """Count the spacings 1, 2, 4, ... up to a `share` of the mean length."""
    length = corpus.n_frames / corpus.weights.sum()
    return int(np.clip(np.log2(length * share) + 1, 1 + (length > 2), most))


class Pyramid:
    """Joined sequences. At level j, neighbouring values are 2**j frames apart."""

    def __init__(self, values: np.ndarray, lengths: np.ndarray) -> None:
        self.values, self.lengths, self.starts = values, lengths, offsets_of(lengths)
        missing = np.isnan(values)
        self._present = [(~missing).astype(float)] if missing.any() else []
        filled = values.copy() if self._present else values
        if self._present:
            signals.fill_gaps(filled, self.starts, lengths)
        self._levels = [filled]

    def filtered(self, values: np.ndarray, taps: np.ndarray, level: int) -> np.ndarray:
        return signals.dilated_filter(
            values, self.starts, self.lengths, taps, 1 << level
        )

    def blurred(self, values: np.ndarray, level: int) -> np.ndarray:
        """Return any frames smoothed as the signal is at this level."""
        return self._climb([values], level)

    def smooth(self, level: int) -> np.ndarray:
        """Return the signal without what is too fine for this level's spacing."""
        return self._climb(self._levels, level)

    def hide_gaps(
        self, frames: np.ndarray, level: int, rows: Any = slice(None)
    ) -> None:
        """Set NaN in frames of shape (rows, channels, k) where little is known."""
        if self._present:
            present = self._climb(self._present, level + 1)[rows]
            frames[present < _LEAST_PRESENT] = np.nan

    def _climb(self, levels: list[np.ndarray], level: int) -> np.ndarray:
        while len(levels) <= level:
            levels.append(self.filtered(levels[-1], _BLUR, len(levels) - 1))
        return levels[level]

    def averaged(self, frames: np.ndarray, size: int) -> Packed:
        """Return the mean of every `size` frames of each sequence, leaving out NaN."""
        if size == 1:
            return Packed(frames, self.starts, self.lengths)
        lengths = -(-self.lengths // size)
        firsts = np.repeat(self.starts, lengths) + size * ranks_within(lengths)
        if self._present:
            counts = np.add.reduceat(~np.isnan(frames), firsts, dtype=float)
            frames, counts[counts == 0] = np.nan_to_num(frames), np.nan
        else:
            counts = np.diff(firsts, append=len(frames))[:, None]
        return Packed(
            np.add.reduceat(frames, firsts) / counts, offsets_of(lengths), lengths
        )
