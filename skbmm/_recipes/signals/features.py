"""A signal's level, and its slope, bend and their sizes at several scales."""

from dataclasses import dataclass, replace

import numpy as np

from ..._hmm.corpus import Corpus
from ..._hmm.packed import Packed, join
from ..._hmm.workers import Workers
from .pyramid import Gauge, Pyramid, count_levels
from .quantiles import Quantiles, fit_quantiles

_DIFFERENCES = {"slope": np.array([-1.0, 0.0, 1.0]), "bend": np.array([1.0, -2.0, 1.0])}
_COARSEST_SHARE, _MOST_LEVELS = 1 / 8, 6  # coarser scales see little but the ends
_FEWEST_FRAMES = 80  # on average, after averaging; up to twice as many remain
_FRAMES_FOR_QUANTILES = 1 << 13  # after averaging
_VALUES_AT_ONCE = 1 << 16  # of the signal, each of which becomes up to 25


@dataclass(frozen=True, eq=False)
class FeatureView:
    gauge: Gauge
    n_levels: int
    pooling: int  # frames of the signal in one frame of the view
    quantiles: Quantiles

    def names(self, channels: list[str]) -> list[str]:
        kinds = [
            f"_{kind}{size}_{1 << level}"
            for level in range(self.n_levels)
            for size in ("", "_size")
            for kind in _DIFFERENCES
        ]
        return [channel + kind for channel in channels for kind in ["", *kinds]]

    def describe(self, pyramid: Pyramid) -> Packed:
        described = _describe(pyramid, self.n_levels, self.pooling)
        return replace(described, values=self.quantiles.apply(described.values))

    def apply(self, packed: Packed, workers: Workers) -> Packed:
        jobs = [(chunk,) for _, chunk in packed.chunks(_VALUES_AT_ONCE)]
        return join(list(workers.map(_apply, self, jobs)))


def _apply(view: FeatureView, packed: Packed) -> Packed:
    return view.describe(view.gauge.read(packed))


def fit_features(corpus: Corpus, gauge: Gauge) -> FeatureView:
    n_levels = count_levels(corpus, _COARSEST_SHARE, _MOST_LEVELS)
    pooling = max(int(corpus.n_frames / corpus.weights.sum() // _FEWEST_FRAMES), 1)
    sample = corpus.about(_FRAMES_FOR_QUANTILES * pooling).packed
    parts = [
        _describe(gauge.read(c), n_levels, pooling)
        for _, c in sample.chunks(_VALUES_AT_ONCE)
    ]
    return FeatureView(gauge, n_levels, pooling, fit_quantiles(join(parts).values))


def _describe(pyramid: Pyramid, n_levels: int, pooling: int) -> Packed:
    """Return each channel's columns side by side, in the order of `names`."""
    n, d = pyramid.values.shape
    columns = [pyramid.averaged(pyramid.values, pooling)]
    for level in range(n_levels):
        smooth = pyramid.smooth(level)
        changes = np.dstack(
            [pyramid.filtered(smooth, taps, level) for taps in _DIFFERENCES.values()]
        )
        squares = pyramid.blurred(changes.reshape(n, -1) ** 2, level + 2)
        frames = np.dstack([changes, np.sqrt(squares).reshape(n, d, -1)])
        pyramid.hide_gaps(frames, level)
        columns.append(pyramid.averaged(frames.reshape(n, -1), pooling))
    n_frames = len(columns[0].values)
    values = np.dstack([part.values.reshape(n_frames, d, -1) for part in columns])
    return replace(columns[0], values=values.reshape(n_frames, -1))
