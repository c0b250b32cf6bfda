"""The linear head: ridge regression on sequences' statistics under shared Gaussians."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..._hmm.corpus import Corpus
from ..._hmm.packed import Packed, offsets_of, split_by_size, spread_evenly
from ..._hmm.workers import Workers
from ..signals.features import FeatureView
from .describing import Describer, fit_describer
from .ridge import fit_ridge, span_of

# The head lies in the span of so many training sequences' vectors, and they have at
# most so many numbers in all. Its time is the cube of the first.
_MOST_LANDMARKS, _MOST_NUMBERS = 1200, 1 << 26
# A job has about so many values of the signal, counting a sequence as at least the
# second number, since its vector is as long however short it is.
_VALUES_PER_JOB, _LEAST_VALUES = 1 << 16, 128
_LEAST_SPREAD = 1e-10  # the variance of a statistic; less is rounding


@dataclass(frozen=True, eq=False)
class Head:
    describer: Describer
    coefficients: np.ndarray  # (the vector's length, words)
    intercepts: np.ndarray  # (words,)

    def outputs(
        self, view: FeatureView, packed: Packed, workers: Workers
    ) -> np.ndarray:
        """Return (sequences, words): about 1 more for a sequence's own word."""
        common = self.describer, view, self.coefficients
        return _map(common, packed, workers) + self.intercepts


def fit_head(
    corpus: Corpus, view: FeatureView, n_words: int, workers: Workers
) -> tuple[Head, np.ndarray]:
    """Return the head, and its outputs for each sequence with its group left out."""
    describer = fit_describer(corpus, view)
    first = view.gauge.read(corpus.packed.take([0]))
    blocks = [(w, b.shape[1]) for w, b in describer.blocks(first, view.describe(first))]
    weights, sizes = map(np.array, zip(*blocks, strict=True))
    n_landmarks = min(_MOST_LANDMARKS, _MOST_NUMBERS // sizes.sum())
    landmarks = np.unique(spread_evenly(len(corpus), n_landmarks))

    vectors = _map((describer, view, None), corpus.packed.take(landmarks), workers)
    center = vectors.mean(axis=0)
    vectors -= center
    spreads = np.add.reduceat(
        np.einsum("ij,ij->j", vectors, vectors), offsets_of(sizes), dtype=float
    )
    is_varied = spreads > _LEAST_SPREAD * len(vectors) * sizes
    scales = np.sqrt(
        len(vectors) * weights / weights.sum() / np.where(is_varied, spreads, np.inf)
    )
    scales = np.repeat(scales, sizes).astype(np.float32)
    vectors *= scales
    coordinates, mix = span_of(vectors)
    vectors *= scales  # now they take the unscaled vectors of other sequences

    points = np.empty((len(corpus), mix.shape[1]))
    points[landmarks] = coordinates
    if len(others := np.delete(np.arange(len(corpus)), landmarks)):
        products = _map(
            (describer, view, vectors.T), corpus.packed.take(others), workers
        )
        points[others] = (products - vectors @ center) @ mix
    groups = np.arange(len(corpus)) if corpus.groups is None else corpus.groups
    slopes, intercepts, held_out = fit_ridge(
        points, corpus.words, corpus.weights, groups, n_words
    )
    coefficients = vectors.T @ (mix @ slopes).astype(np.float32)
    return Head(describer, coefficients, intercepts - center @ coefficients), held_out


def _map(common: tuple[Any, ...], packed: Packed, workers: Workers) -> np.ndarray:
    order = np.argsort(packed.lengths, kind="stable")
    sizes = np.maximum(packed.lengths[order] * packed.values.shape[1], _LEAST_VALUES)
    parts = [order[part] for part in split_by_size(sizes, _VALUES_PER_JOB)]
    results = workers.map(_vectors, common, [(packed.take(part),) for part in parts])
    out = np.empty(0, dtype=np.float32)
    for part, result in zip(parts, results, strict=True):
        if not out.size:
            out = np.empty((len(packed), result.shape[1]), dtype=np.float32)
        out[part] = result
    return out


def _vectors(
    common: tuple[Describer, FeatureView, np.ndarray | None], packed: Packed
) -> np.ndarray:
    """Return the sequences' vectors, times a matrix if there is one."""
    describer, view, matrix = common
    pyramid = view.gauge.read(packed)
    vectors = np.hstack(
        [b for _, b in describer.blocks(pyramid, view.describe(pyramid))]
    )
    return vectors if matrix is None else vectors @ matrix
