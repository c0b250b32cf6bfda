"""First guesses at which node each frame belongs to."""

import numpy as np

from .._hmm.corpus import Corpus
from .._hmm.graphs import WordGraphs
from .._hmm.packed import offsets_of, ranks_within
from .._hmm.training import Paths

# Added to every move's probability after the first guess, which uses too few of them.
FIRST_BLEND = 0.02


def first_paths(graphs: WordGraphs, corpus: Corpus, ordered: bool) -> Paths:
    """Guess an alignment, with nothing random in it.

    If the states are `ordered` in time, each gets an equal stretch of every
    sequence. If not, equal stretches could all look alike, so each state gets an
    equal share of the values of the word's steadiest feature.
    """
    paths = []
    edges: dict[int, tuple[int, np.ndarray]] = {}
    for word, chunk in corpus.chunks:
        nodes, lengths = graphs.nodes(word), chunk.packed.lengths
        n_nodes = nodes.stop - nodes.start
        times, totals = ranks_within(lengths), np.repeat(lengths, lengths)
        path = times * n_nodes // np.maximum(totals, n_nodes)
        if graphs.silence:  # a short sequence has no frames to spare for it
            path += totals <= n_nodes - 2
        if not ordered:
            values = chunk.packed.frames()
            n_inner = n_nodes - 2 * graphs.silence
            if word not in edges:
                edges[word] = _value_bins(values[:4096].astype(float), n_inner)
            feature, cuts = edges[word]
            inner = graphs.silence + np.searchsorted(cuts, values[:, feature])
            silent = graphs.silence & ((path == 0) | (path == n_nodes - 1))
            path = np.where(silent, path, inner)
        paths.append(path.astype(np.min_scalar_type(n_nodes)))
    return paths


def _value_bins(values: np.ndarray, n_bins: int) -> tuple[int, np.ndarray]:
    """Return the feature that changes most slowly for its spread, and its quantiles."""
    centred = values - values.mean(axis=0)
    centred /= np.abs(centred).max(axis=0) + 1e-300
    persistence = np.abs((centred[1:] * centred[:-1]).sum(axis=0))
    persistence /= (centred**2).sum(axis=0) + 1e-300
    feature = int(np.argmax(persistence.round(6)))
    levels = np.arange(1, n_bins) / n_bins
    return feature, np.quantile(values[:, feature], levels, method="lower")


def even_between_silences(graphs: WordGraphs, corpus: Corpus, paths: Paths) -> Paths:
    """Keep the paths' silence, and share the rest equally among the word's states."""
    result = []
    for (word, chunk), path in zip(corpus.chunks, paths, strict=True):
        nodes, lengths = graphs.nodes(word), chunk.packed.lengths
        n_inner = nodes.stop - nodes.start - 2
        sounding = (path > 0) & (path <= n_inner)
        sizes = np.add.reduceat(sounding, offsets_of(lengths), dtype=np.intp)
        even = path.astype(np.min_scalar_type(n_inner + 1))
        totals = np.repeat(sizes, sizes).clip(n_inner)
        even[sounding] = 1 + ranks_within(sizes) * n_inner // totals
        result.append(even)
    return result
