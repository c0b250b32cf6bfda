"""Turn sequences into the vectors that the linear head reads."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ..._hmm.corpus import Corpus
from ..._hmm.packed import Packed
from ..signals.features import FeatureView
from ..signals.patches import patches
from ..signals.pyramid import Pyramid, count_levels
from ..signals.quantiles import Quantiles, fit_quantiles
from .statistics import Dictionary, fit_dictionary

_COARSEST_SHARE, _MOST_LEVELS = 1 / 6, 7  # the coarsest patches span the whole sequence
_PATCHES_A_SEQUENCE = 256
_PATCHES_TO_FIT = 1 << 13
_WIDEST_FRAME = 64  # wider ones are cut to their principal components
_LEAST_VARIANCE = 0.01  # of a component, so that an empty one is not blown up
# Each kind's share of the vector's variance. Shapes tell the most by themselves.
_WEIGHTS = {"steps": 0.6, "shapes": 1.0, "nearest shapes": 0.4, "features": 0.4}


@dataclass(frozen=True, eq=False)
class Lens:
    """One kind of frame, ranked and perhaps narrowed, and its shared Gaussians."""

    quantiles: Quantiles | None  # None if the frames come ranked
    components: np.ndarray | None  # (features, fewer)
    dictionary: Dictionary

    def statistics(self, packed: Packed) -> tuple[np.ndarray, np.ndarray]:
        frames = _narrowed(_ranked(packed.values, self.quantiles), self.components)
        return self.dictionary.statistics(replace(packed, values=frames))


def _ranked(frames: np.ndarray, quantiles: Quantiles | None) -> np.ndarray:
    return frames if quantiles is None else quantiles.apply(frames)


def _narrowed(frames: np.ndarray, components: np.ndarray | None) -> np.ndarray:
    return frames if components is None else np.nan_to_num(frames) @ components


def _fit_lens(packed: Packed, *, is_ranked: bool = False) -> Lens:
    quantiles = None if is_ranked else fit_quantiles(packed.values)
    frames = _ranked(packed.values, quantiles)
    components = None
    if frames.shape[1] > _WIDEST_FRAME:
        known = np.nan_to_num(frames)
        values, axes = np.linalg.eigh((known.T @ known).astype(float) / len(known))
        whitened = axes / np.sqrt(values.clip(0) + _LEAST_VARIANCE)
        components = whitened[:, -_WIDEST_FRAME:].astype(np.float32)
    narrowed = replace(packed, values=_narrowed(frames, components))
    return Lens(quantiles, components, fit_dictionary(narrowed))


@dataclass(frozen=True, eq=False)
class Describer:
    """Lenses for the steps and the shapes at each level, and one for the features."""

    stride: float  # frames for each patch
    steps: list[Lens]
    shapes: list[Lens]
    features: Lens

    def blocks(
        self, pyramid: Pyramid, features: Packed
    ) -> Iterator[tuple[float, np.ndarray]]:
        """Yield the vector's parts, of shape (sequences, some), with their weights."""
        share = 1 / len(self.steps)
        for level, lenses in enumerate(zip(self.steps, self.shapes, strict=True)):
            plain, shaped = patches(pyramid, level, self.stride)
            yield share * _WEIGHTS["steps"], lenses[0].statistics(plain)[0]
            fisher, nearest = lenses[1].statistics(shaped)
            yield share * _WEIGHTS["shapes"], fisher
            yield share * _WEIGHTS["nearest shapes"], nearest
        yield _WEIGHTS["features"], self.features.statistics(features)[0]


def fit_describer(corpus: Corpus, view: FeatureView) -> Describer:
    stride = max(corpus.n_frames / corpus.weights.sum() / _PATCHES_A_SEQUENCE, 1.0)
    pyramid = view.gauge.read(corpus.about(round(_PATCHES_TO_FIT * stride)).packed)
    steps, shapes = [], []
    for level in range(count_levels(corpus, _COARSEST_SHARE, _MOST_LEVELS)):
        plain, shaped = patches(pyramid, level, stride)
        steps.append(_fit_lens(plain))
        shapes.append(_fit_lens(shaped))
    features = _fit_lens(view.describe(pyramid), is_ranked=True)
    return Describer(stride, steps, shapes, features)
