"""First guesses at which node each frame belongs to."""

from dataclasses import replace

import numpy as np
from scipy.cluster.hierarchy import fcluster, ward

from .._hmm.corpus import Corpus
from .._hmm.emissions.gaussian.scaler import Scaler
from .._hmm.emissions.gaussian.states import GaussianStates, standard_states
from .._hmm.graphs import WordGraphs
from .._hmm.packed import offsets_of, one_sequence, ranks_within
from .._hmm.scoring import score_states
from .._hmm.training import Paths

# Added to every move's probability after the first guess, which uses too few of them.
FIRST_BLEND = 0.02
# Points clustered: enough to meet a rare state, at a cost that is their square.
_POINTS_PER_CLUSTER, _LEAST_POINTS, _MOST_POINTS = 32, 256, 4096
_SYMBOLS_PER_CLUSTER = 8  # their codes show no rare state, and are only shared out
_FRAMES_AT_ONCE = 1 << 14


def equal_stretches(graphs: WordGraphs, corpus: Corpus) -> Paths:
    """Give each node an equal stretch of every sequence, for states in an order."""
    paths = []
    for word, chunk in corpus.chunks:
        nodes, lengths = graphs.nodes(word), chunk.packed.lengths
        n_nodes = nodes.stop - nodes.start
        times, totals = ranks_within(lengths), np.repeat(lengths, lengths)
        path = times * n_nodes // np.maximum(totals, n_nodes)
        if graphs.silence:  # a short sequence has no frames to spare for it
            path += totals <= n_nodes - 2
        paths.append(path.astype(np.min_scalar_type(n_nodes)))
    return paths


def clusters(graphs: WordGraphs, corpus: Corpus, scaler: Scaler | None) -> Paths:
    """Give each node a cluster of its word's frames, for states in no order.

    Without a `scaler`, the frames are symbols. Ward's method groups a sample of them,
    and needs nothing random. Silence keeps its equal stretches.
    """
    centres, gauge = {}, scaler or Scaler.identity(corpus.n_features)
    per_cluster = _POINTS_PER_CLUSTER if scaler else _SYMBOLS_PER_CLUSTER
    for word, span in corpus.by_word():
        n_nodes = np.diff(graphs.node_offsets)[word] - 2 * graphs.silence
        size = min(per_cluster * n_nodes, _MOST_POINTS)
        sample, _ = corpus.take(span).sample_frames(max(size, _LEAST_POINTS))
        points = np.nan_to_num(gauge.standardise(sample))
        centres[word] = _states_at(_ward_centres(points, n_nodes), gauge)
    paths = []
    stretches = equal_stretches(graphs, corpus)
    for (word, chunk), path in zip(corpus.chunks, stretches, strict=True):
        frames = chunk.packed.frames()
        blocks = np.split(frames, range(_FRAMES_AT_ONCE, len(frames), _FRAMES_AT_ONCE))
        nearest = np.concatenate(
            [score_states(centres[word], one_sequence(b)).argmax(1) for b in blocks]
        )
        last = np.diff(graphs.node_offsets)[word] - 1
        is_silent = graphs.silence & ((path == 0) | (path == last))
        paths.append(
            np.where(is_silent, path, graphs.silence + nearest).astype(path.dtype)
        )
    return paths


def _states_at(centres: np.ndarray, scaler: Scaler) -> GaussianStates:
    """Return states of which the nearest to a frame scores it best."""
    states = standard_states(scaler, np.zeros(1), len(centres), full=False)
    return replace(states, intercepts=centres[:, None, None], least_log_density=-np.inf)


def _ward_centres(points: np.ndarray, n_clusters: int) -> np.ndarray:
    """Return the means of at most so many clusters."""
    if len(points) == 1:
        return points
    # Rounded, so that the features' units break no tie.
    labels = fcluster(ward(points.round(4)), n_clusters, "maxclust")
    return np.array([points[labels == k].mean(axis=0) for k in np.unique(labels)])


def places_of(path: np.ndarray, last_node: int | np.ndarray) -> np.ndarray:
    """Tell from a path between silences: 0 before the word, 1 in it, and 2 after it."""
    return (path > 0).astype(np.uint8) + (path == last_node)


def even_between_silences(graphs: WordGraphs, corpus: Corpus, places: Paths) -> Paths:
    """Share the frames between the silences equally among the word's states.

    `places` are as `places_of` gives them.
    """
    paths = []
    for (word, chunk), place in zip(corpus.chunks, places, strict=True):
        nodes, sounding = graphs.nodes(word), place == 1
        n_inner = nodes.stop - nodes.start - 2
        sizes = np.add.reduceat(
            sounding, offsets_of(chunk.packed.lengths), dtype=np.intp
        )
        path = np.where(place, n_inner + 1, 0).astype(np.min_scalar_type(n_inner + 1))
        totals = np.repeat(sizes, sizes).clip(n_inner)
        path[sounding] = 1 + ranks_within(sizes) * n_inner // totals
        paths.append(path)
    return paths
