"""What each kind of emission gives the recipe: points to cluster, and a start."""

from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np

from ..._data.parameters import check_size
from ..._hmm.corpus import Corpus
from ..._hmm.emissions.discrete import even_states
from ..._hmm.emissions.gaussian.regression import Prior
from ..._hmm.emissions.gaussian.sharing import Sharing
from ..._hmm.emissions.gaussian.states import GaussianStates, standard_states
from ..._hmm.emissions.poisson import PoissonStates
from ..._hmm.graphs import WordGraphs
from ..._hmm.model import Model
from ..._hmm.packed import Packed, offsets_of
from ..._hmm.training import Paths, gather
from ..._hmm.workers import Workers
from ..first_paths import FIRST_BLEND
from ..gaussian.mixtures import grow_mixtures
from ..gaussian.variances import precision_floor
from ..settings import Mixtures
from ..sizing import check_statistics
from ..survey import Survey, survey

# Far less than a classifier's, since here the parameters are the result. It only keeps
# a state from collapsing on a frame or two, and a symbol from becoming impossible.
_PRIOR_FRAMES, PSEUDO_COUNT = 0.02, 1e-3
_MOST_SYMBOLS_DESCRIBED = 64  # of a stream; the rarer ones share a column
_FRAMES_CHECKED = 1 << 16
_LASTING = 10  # frames in the mean run of far values, which make it a regime
_BORROWED_SHARE = 0.3  # of its first counts, that a state adds from all states
_FAR_ROOTS = 5.0  # ten deviations of a count's root


class Family(Protocol):
    def describe(self, frames: np.ndarray) -> list[np.ndarray]:
        """Return some views of consecutive frames, each with a point for each frame."""

    def start(
        self, graphs: WordGraphs, corpus: Corpus, paths: Paths, workers: Workers
    ) -> Model:
        """Return the model that these paths suggest."""

    def grown(self, model: Model, corpus: Corpus, workers: Workers) -> Model:
        """Return the model with all its mixtures."""


def _along(
    graphs: WordGraphs, states: Any, corpus: Corpus, paths: Paths, workers: Workers
) -> tuple[WordGraphs, np.ndarray]:
    counts = gather(Model(graphs, states), corpus, workers, paths=paths)
    blend = FIRST_BLEND / graphs.largest
    return graphs.updated(counts.starts, counts.arcs, blend), counts.states


@dataclass(frozen=True)
class Gaussian:
    features: Survey
    mixtures: Mixtures
    n_links: int

    @classmethod
    def of(
        cls, corpus: Corpus, mixtures: Mixtures, n_links: int, workers: Workers
    ) -> "Gaussian":
        return cls(survey_series(corpus, workers), mixtures, n_links)

    def describe(self, frames: np.ndarray) -> list[np.ndarray]:
        """Regimes differ in level, in spread, or in how they follow their past."""
        z = np.nan_to_num(self.features.scaler.standardise(frames))
        steps = np.diff(z, axis=0, prepend=z[:1])
        spreads = np.log(steps**2 + 0.01 * np.median(steps**2, axis=0) + 1e-12) / 2
        views = [z, np.hstack([z, spreads])]
        lags = range(1, self.n_links + 1)
        signs = [np.sign(z * np.roll(z, lag, axis=0)) for lag in lags]
        return views + ([np.hstack([*views[1:], *signs])] if signs else [])

    def blank(self, n_states: int) -> GaussianStates:
        mixtures, d = self.mixtures, len(self.features.steps)
        check_statistics(
            n_states * (mixtures.n_mix or 1), d, self.n_links, mixtures.full
        )
        floor = np.array(mixtures.floor or precision_floor(self.features))
        states = standard_states(
            self.features.scaler, floor, n_states, full=mixtures.full
        )
        if self.n_links:
            shape = n_states, d, self.n_links
            parents = np.broadcast_to(np.arange(d)[:, None], shape).astype(np.intc)
            lags = np.broadcast_to(-1 - np.arange(self.n_links), shape).astype(np.intc)
            states = states.with_links(parents, lags, ridge=0.0)
        return replace(
            states, least_log_density=-np.inf, sharing=sharing_for(mixtures, n_states)
        )

    def start(
        self, graphs: WordGraphs, corpus: Corpus, paths: Paths, workers: Workers
    ) -> Model:
        states = self.blank(graphs.n_states)
        graphs, statistics = _along(graphs, states, corpus, paths, workers)
        states = _with_prior(states, statistics)
        return Model(graphs, states.updated(statistics))

    def grown(self, model: Model, corpus: Corpus, workers: Workers) -> Model:
        if self.mixtures.n_mix == 1:
            return model
        counts = gather(model, corpus, workers).states[:, 0, 0]
        # With a floor, the mixtures grow under the prior that the model has.
        mixtures = replace(self.mixtures, floor=1.0)
        return grow_mixtures(
            model, counts, corpus, workers, self.features, mixtures, "state", "forward"
        )


def _with_prior(states: GaussianStates, statistics: np.ndarray) -> GaussianStates:
    """Aim the prior at the geometric mean of the variances in these statistics."""
    counts, variances = states.counts(statistics), states.updated(statistics).variances
    logs = (counts[..., None] * np.log(variances)).sum(axis=(0, 1, 2))
    targets = np.tile(np.exp(logs / counts.sum()), (len(counts), 1))
    return replace(states, prior=Prior(states.prior.floor, targets, _PRIOR_FRAMES, 0.0))


def sharing_for(mixtures: Mixtures, n_states: int) -> Sharing:
    if mixtures.is_shared and mixtures.full:
        return Sharing(ties=np.zeros(n_states, dtype=np.intc))
    return Sharing(spherical=mixtures.is_shared)


def survey_series(corpus: Corpus, workers: Workers) -> Survey:
    """Survey the features, where far values may also be a rare regime."""
    features = survey(corpus, workers)
    if features.has_wild and _is_a_regime(corpus, features):
        return survey(corpus, workers, trust_all=True)
    return features


def _is_a_regime(corpus: Corpus, features: Survey) -> bool:
    """Tell a rare regime from glitches: those come singly, or stick only briefly."""
    n_wild = n_continued = n_varied = 0
    for start, length in zip(corpus.packed.starts, corpus.packed.lengths, strict=True):
        for first in range(start, start + length, _FRAMES_CHECKED):
            x = corpus.packed.values[first : start + length][:_FRAMES_CHECKED]
            is_wild = np.isnan(features.scaler.standardise(x)) & ~np.isnan(x)
            continues = is_wild[1:] & is_wild[:-1]
            n_wild, n_continued = n_wild + is_wild.sum(), n_continued + continues.sum()
            n_varied += (continues & (x[1:] != x[:-1])).sum()
    return 2 * n_varied > n_wild or n_wild >= _LASTING * (n_wild - n_continued)


def without_glitches(counts: Packed) -> Packed:
    """Make missing the lone counts that are far beyond all others, and their spread."""
    frames = counts.frames().astype(float)
    roots = np.sqrt(np.nan_to_num(frames))
    lasting = np.minimum(roots[1:], roots[:-1]).max(axis=0, initial=0)
    usual = np.maximum(lasting, np.quantile(roots, 0.99, axis=0))
    frames[roots > 2 * usual + _FAR_ROOTS] = np.nan
    return Packed(frames, offsets_of(counts.lengths), counts.lengths)


@dataclass(frozen=True)
class Poisson:
    usual: np.ndarray

    @classmethod
    def of(cls, corpus: Corpus) -> "Poisson":
        frames = corpus.sample_frames(_FRAMES_CHECKED)[0].astype(float)
        return cls(
            (np.nansum(frames, axis=0) + 0.5) / (~np.isnan(frames)).sum(axis=0).clip(1)
        )

    def describe(self, frames: np.ndarray) -> list[np.ndarray]:
        """A count's root has the same spread at any rate."""
        return [np.sqrt(np.where(np.isnan(frames), self.usual, frames) + 3 / 8)]

    def start(
        self, graphs: WordGraphs, corpus: Corpus, paths: Paths, workers: Workers
    ) -> Model:
        states = PoissonStates(np.tile(self.usual, (graphs.n_states, 1)), self.usual)
        graphs, statistics = _along(graphs, states, corpus, paths, workers)
        return Model(graphs, states.updated(statistics))

    def grown(self, model: Model, corpus: Corpus, workers: Workers) -> Model:
        return model


@dataclass(frozen=True)
class Categorical:
    sizes: np.ndarray  # of each stream's alphabet

    def describe(self, frames: np.ndarray) -> list[np.ndarray]:
        """A column for each common symbol, and then also those of the next frame."""
        counts = np.bincount(frames.ravel(), minlength=self.sizes.sum())
        columns = []
        for codes, first, size in zip(
            frames.T, offsets_of(self.sizes), self.sizes, strict=True
        ):
            ranked = first + np.argsort(-counts[first : first + size], kind="stable")
            columns.append(codes[:, None] == ranked[:_MOST_SYMBOLS_DESCRIBED])
        points = np.hstack(columns).astype(float)
        return [points, np.hstack([points, np.roll(points, -1, axis=0)])]

    def start(
        self, graphs: WordGraphs, corpus: Corpus, paths: Paths, workers: Workers
    ) -> Model:
        check_size(
            4 * graphs.n_states * int(self.sizes.sum()),
            "Training the emission tables",
            "Lower n_states.",
        )
        states = even_states(self.sizes, graphs.n_states, PSEUDO_COUNT)
        graphs, counts = _along(graphs, states, corpus, paths, workers)
        # The guess may give a state only some symbols. EM could not undo that.
        overall = counts.sum(axis=0) / counts.sum()
        totals = counts.sum(axis=(1, 2), keepdims=True) + 1
        counts = counts + _BORROWED_SHARE * totals * overall
        return Model(graphs, states.updated(counts))

    def grown(self, model: Model, corpus: Corpus, workers: Workers) -> Model:
        return model
