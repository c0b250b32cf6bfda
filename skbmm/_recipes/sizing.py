"""How large a model is where the user does not say, and how large it may be."""

from functools import cache

import numpy as np

from .._data.parameters import check_size
from .._hmm.graphs import WordGraphs, build_graphs
from .._hmm.packed import Packed
from .._hmm.topology import make_unit
from .settings import Choices, Mixtures
from .task import Task

STATES_PER_LENGTH = 0.4  # the power of a unit's length that its states follow
_MOST_STATES = 50  # by default; more cost time and gain nothing on long sequences
_MOST_ERGODIC_STATES = 8  # they do not divide up time, and cost their square
_MOST_GAUSSIANS = 12
_FRAMES_FOR_ONE_GAUSSIAN = 150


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


def auto_n_states(
    lengths: np.ndarray, roughness: float, choices: Choices
) -> np.ndarray:
    """Return the states for units of these mean lengths.

    Longer sequences get more, though not in proportion. Frames that are mostly
    noise show less of a shape, and get fewer.
    """
    typical = lengths[lengths > 0].mean()
    lengths = np.sqrt(np.where(lengths > 0, lengths, typical) * typical)
    usual = 0.55 * lengths ** (2 * STATES_PER_LENGTH) / np.sqrt(max(2 * roughness, 1.0))
    usual = usual.clip(max=_MOST_ERGODIC_STATES if choices.is_ergodic else _MOST_STATES)
    return np.rint(np.minimum(choices.detail * usual, lengths)).clip(1).astype(int)


def auto_n_mix(
    counts: np.ndarray, graphs: WordGraphs, d: int, mixtures: Mixtures
) -> np.ndarray:
    """Return the Gaussians for states that have these numbers of frames.

    Every unit is sized as if it had as many frames as the rest, or one with more
    examples would fit everything better.
    """
    units = graphs.state_units[: graphs.n_states - graphs.silence]
    totals = np.bincount(units, counts[: len(units)])
    even = 1 / np.mean(1 / totals[totals > 0]) if totals.any() else 0.0
    counts = counts * np.r_[even / totals[units].clip(1e-300), [1.0] * graphs.silence]
    frames = _FRAMES_FOR_ONE_GAUSSIAN * (max(d / 4, 1) if mixtures.full else 1)
    sizes = np.rint(np.sqrt(counts / frames)).clip(1, _MOST_GAUSSIANS).astype(int)
    if mixtures.rich_silence:
        return sizes
    # Silence has the most frames by far, and every state's arrays take its size.
    return sizes.clip(max=2 * sizes[: len(units)].max())


def make_graphs(task: Task, choices: Choices, auto_states: np.ndarray) -> WordGraphs:
    """Build the graphs, with `auto_states` for the units that the task leaves open."""
    topology, spellings = choices.topology, task.vocabulary.spellings
    sizes = [
        given or int(auto)
        for given, auto in zip(task.layout.n_states, auto_states, strict=True)
    ]
    power = 2 if choices.is_ergodic else 1
    n_arcs = sum(3 * sizes[unit] ** power for units in spellings for unit in units)
    check_size(4 * n_arcs, "The transitions", "Lower n_states.")
    unit = cache(lambda size: make_unit(topology, size))
    return build_graphs([*map(unit, sizes)], spellings, choices.silence)


def check_posteriors(graphs: WordGraphs, packed: Packed) -> None:
    check_size(
        int(packed.lengths.max()) * graphs.largest,
        "The longest sequence's probabilities, for each frame and state,",
        "Ask for the best path, or cut the sequence into parts.",
    )


def check_statistics(n_components: int, d: int, n_links: int, full: bool) -> None:
    """Refuse Gaussians whose moments, and the M step's copies of them, cannot fit."""
    size = (d * (n_links + 1) + 1) ** 2 if full else d * (n_links + 2) ** 2
    check_size(
        4 * n_components * size,
        "Training the Gaussians",
        "Lower n_states, n_mix or n_links, or use diagonal covariances.",
    )
