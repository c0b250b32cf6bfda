"""What a sequence looks like to Gaussians that all classes share.

Its statistics are those of an E step: for each Gaussian, how far the frames that it is
responsible for depart from it in number, in mean and in variance. That is a Fisher
vector. It is taken over the whole sequence, and over its start, middle and end.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.special import softmax

from ..._data.vocabulary import Vocabulary
from ..._hmm.corpus import Corpus
from ..._hmm.emissions.gaussian.scaler import Scaler
from ..._hmm.emissions.gaussian.states import GaussianStates
from ..._hmm.packed import Packed
from ..._hmm.scoring import state_scores
from ..._hmm.training import refined
from ..._hmm.workers import Workers
from ..gaussian.start import start_gaussian
from ..settings import Choices, Layout, Mixtures
from ..survey import Survey
from ..task import Task

_N_GAUSSIANS = 24
_FRAMES_TO_FIT = 4096
_LEAST_STEP = 0.1  # in deviations; no Gaussian is narrower than half of it
# Responsibilities are those of so many independent features. With all of a wide
# frame's, each Gaussian would belong to a few training sequences, and to no new one.
_FEATURES_BELIEVED = 4.0
_PARTS = np.array([0.25, 0.5, 0.25, 1.0])  # each window's share of a sequence


@dataclass(frozen=True, eq=False)
class Dictionary:
    """Shared Gaussians, and the share of the training frames that each has."""

    states: GaussianStates
    shares: np.ndarray  # (Gaussians,)

    def statistics(self, packed: Packed) -> tuple[np.ndarray, np.ndarray]:
        """Return each sequence's Fisher vector, and how near it comes to each Gaussian.

        The sequences must be in the order of their frames, and sorted by length.
        """
        scores = state_scores(self.states, packed, Workers()).values
        d = packed.values.shape[1]
        moments = _moments(packed, _responsibilities(scores, d))
        counts = moments[..., :1]
        means = self.states.intercepts[:, 0, 0].astype(np.float32)
        deviations = np.sqrt(self.states.covariances[:, 0, 0], dtype=np.float32)
        firsts, seconds = moments[..., 1 : 1 + d], moments[..., 1 + d : 1 + 2 * d]
        present = moments[..., 1 + 2 * d :] if moments.shape[-1] > 1 + 2 * d else counts
        seconds -= 2 * means * firsts + (deviations**2 - means**2) * present
        seconds /= deviations**2 * np.float32(np.sqrt(2))
        firsts -= means * present
        firsts /= deviations
        counts -= np.outer(_PARTS, self.shares)[..., None]
        roots = np.sqrt(self.shares[:, None], dtype=np.float32)
        fisher = moments[..., : 1 + 2 * d] / roots
        # Square roots, so that one long stretch does not outweigh all else.
        fisher = np.copysign(np.sqrt(abs(fisher)), fisher).reshape(len(packed), -1)
        peaks = -np.log(2 * np.pi * self.states.covariances[:, 0, 0]).sum(axis=1) / 2
        if present is not counts:
            scores[_is_partial(packed)] = -np.inf  # such a frame is near to anything
        gaps = peaks - np.maximum.reduceat(scores, packed.starts)
        return fisher, np.sqrt(gaps.clip(0) + 1, dtype=np.float32)


def _is_partial(packed: Packed) -> np.ndarray:
    """Tell which frames lack more values than the fullest of their sequence."""
    lacking = np.isnan(packed.values).sum(axis=1)
    fewest = np.minimum.reduceat(lacking, packed.starts)
    return lacking > np.repeat(fewest, packed.lengths)


def _responsibilities(scores: np.ndarray, d: int) -> np.ndarray:
    return softmax(scores * np.float32(min(_FEATURES_BELIEVED / d, 1)), axis=1)


def _moments(packed: Packed, responsibilities: np.ndarray) -> np.ndarray:
    """Return means of 1, x and x**2, as (sequences, windows, Gaussians, 1 + 2 d).

    If values are missing, d more follow: the means of 1 where each feature is present.
    """
    values, columns = packed.values, []
    if (missing := np.isnan(values)).any():
        values, columns = np.where(missing, np.float32(0), values), [~missing]
    powers = np.hstack(
        [np.ones((len(values), 1), np.float32), values, values**2, *columns]
    )
    n_gaussians = responsibilities.shape[1]
    moments = np.empty(
        (len(packed), len(_PARTS), n_gaussians, powers.shape[1]), np.float32
    )
    edges = np.flatnonzero(np.diff(packed.lengths, prepend=0, append=0))
    for begin, end in pairwise(edges.tolist()):
        n, length, first = end - begin, packed.lengths[begin], packed.starts[begin]
        rows = slice(first, first + n * length)
        places = (2 * np.arange(length) + 1) / length - np.arange(3)[:, None]
        windows = (np.maximum(1 - abs(places), 0) / length).astype(np.float32)
        weights = windows[:, None] * responsibilities[rows].reshape(n, 1, length, -1).mT
        sums = weights.reshape(n, -1, length) @ powers[rows].reshape(n, length, -1)
        moments[begin:end, :3] = sums.reshape(n, 3, n_gaussians, -1)
    moments[:, 3] = moments[:, :3].sum(axis=1)
    return moments


def fit_dictionary(packed: Packed) -> Dictionary:
    """Cluster standardised frames of all classes, as the states of one ergodic HMM."""
    corpus = Corpus(packed, np.zeros(len(packed), int), np.ones(len(packed)))
    corpus, one, workers = corpus.about(_FRAMES_TO_FIT), np.zeros(1), Workers()
    size = int(min(_N_GAUSSIANS, corpus.n_frames))
    layout = Layout((size,), "ergodic", silence=False)
    task = Task(corpus, Vocabulary(one, one, [[0]], False), layout, one + 1, None)
    steps = np.full(corpus.n_features, _LEAST_STEP)
    features = Survey(Scaler.identity(corpus.n_features), steps, 0.0, has_wild=False)
    choices, plain = Choices("ergodic", pooling="state"), Mixtures(1, False, None)
    model, _ = start_gaussian(task, plain, choices, features, workers)
    states = refined(model, corpus, workers, 1).states
    scores = state_scores(states, corpus.packed, workers).values
    shares = _responsibilities(scores, corpus.n_features).mean(axis=0, dtype=float)
    return Dictionary(states, shares + 1e-4)
