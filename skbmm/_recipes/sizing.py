"""How large a model is where the user does not say, and how large it may be."""

from functools import cache

import numpy as np

from .._data.parameters import check_size
from .._hmm.graphs import WordGraphs, build_graphs
from .._hmm.packed import Packed
from .._hmm.topology import make_unit
from .settings import Layout
from .task import Task

_MOST_ERGODIC_STATES = 8  # they do not divide up time, and cost their square
_MOST_GAUSSIANS = 12
_FRAMES_FOR_ONE_GAUSSIAN = 150
_FRAMES_ALWAYS_HELD = 1024  # by training's buffers, however short the sequences


def unit_lengths(task: Task) -> np.ndarray:
    """Return each unit's mean number of frames."""
    corpus, spellings = task.corpus, task.vocabulary.spellings
    examples = np.bincount(corpus.words, corpus.weights, len(spellings))
    frames = np.bincount(
        corpus.words, corpus.weights * corpus.packed.lengths, len(spellings)
    )
    sizes = np.array([len(spelling) for spelling in spellings])
    units = np.concatenate(spellings)
    counts = np.bincount(units, np.repeat(examples, sizes))
    return np.bincount(units, np.repeat(frames / sizes, sizes)) / counts.clip(1e-300)


def gaussian_n_states(lengths: np.ndarray, roughness: float) -> np.ndarray:
    """Return the states for units of these mean lengths.

    Longer sequences get more, though not in proportion. Frames that are mostly
    noise show less of a shape, and get fewer.
    """
    lengths = np.sqrt(lengths * lengths.mean())  # a few examples say little of a word
    n_states = 0.55 * lengths**0.8 / np.sqrt(max(2 * roughness, 1.0))
    return np.rint(n_states).clip(1, 50).astype(int)


def discrete_n_states(lengths: np.ndarray) -> np.ndarray:
    """Return the states for units of these mean lengths."""
    return np.full(
        len(lengths), np.clip(round(0.5 * lengths[lengths > 0].mean() ** 0.8), 1, 20)
    )


def auto_n_mix(counts: np.ndarray, d: int, full: bool) -> np.ndarray:
    """Return the Gaussians for states that have these numbers of frames."""
    frames = _FRAMES_FOR_ONE_GAUSSIAN * (max(d / 4, 1) if full else 1)
    return np.rint(np.sqrt(counts / frames)).clip(1, _MOST_GAUSSIANS).astype(int)


def make_graphs(task: Task, layout: Layout, auto_states: np.ndarray) -> WordGraphs:
    """Build the graphs, with `auto_states` for the units that `layout` leaves open."""
    assert layout.topology is not None
    topology, spellings = layout.topology, task.vocabulary.spellings
    if layout.is_ergodic:
        auto_states = np.minimum(auto_states, _MOST_ERGODIC_STATES)
    sizes = [
        given or int(auto)
        for given, auto in zip(layout.n_states, auto_states, strict=True)
    ]
    power = 2 if layout.is_ergodic else 1
    n_arcs = sum(3 * sizes[unit] ** power for units in spellings for unit in units)
    check_size(4 * n_arcs, "The transitions", "Lower n_states.")
    unit = cache(lambda size: make_unit(topology, size))
    return build_graphs([*map(unit, sizes)], spellings, bool(layout.silence))


def check_lattice(graphs: WordGraphs, packed: Packed) -> None:
    """Refuse a sequence whose every frame and state cannot be held at once."""
    check_size(
        max(int(packed.lengths.max()), _FRAMES_ALWAYS_HELD) * graphs.largest,
        "The longest sequence's frames times its states",
        "Lower n_states, or cut the sequence into parts.",
    )


def check_statistics(n_components: int, d: int, n_links: int, full: bool) -> None:
    """Refuse Gaussians whose moments, and the M step's copies of them, cannot fit."""
    size = (d * (n_links + 1) + 1) ** 2 if full else d * (n_links + 2) ** 2
    check_size(
        4 * n_components * size,
        "Training the Gaussians",
        "Lower n_states, n_mix or n_links, or use diagonal covariances.",
    )
