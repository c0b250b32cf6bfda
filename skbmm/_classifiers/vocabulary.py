"""From labels, a lexicon and per-class settings to the engine's word graphs."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from .._hmm.corpus import Corpus
from .._hmm.graphs import WordGraphs, build_graphs
from .._hmm.topology import TOPOLOGIES, Unit, check_moves, make_unit
from .._parameters import check_number, is_option, is_per_key, per_key

MAX_STATES = 10_000
_MOST_ERGODIC_STATES = 8
_MAX_VALUES = 1 << 28


def check_size(n_values: float, what: str, advice: str) -> None:
    """Refuse, before allocating it, a table that would exhaust memory."""
    if n_values > _MAX_VALUES:
        raise ValueError(
            f"{what} would take {n_values:.3g} numbers, and the limit on memory is "
            f"{_MAX_VALUES:.3g}. {advice}"
        )


@dataclass(frozen=True)
class Vocabulary:
    """The classes, each spelled in units. Without a lexicon, a class is its unit."""

    classes: np.ndarray
    units: np.ndarray
    spellings: list[list[int]]
    is_shared: bool

    def unit_lengths(self, corpus: Corpus) -> np.ndarray:
        """Return each unit's mean number of frames."""
        n_words = len(self.classes)
        examples = np.bincount(corpus.words, corpus.weights, n_words)
        frames = np.bincount(
            corpus.words, corpus.weights * corpus.packed.lengths, n_words
        )
        sizes = np.array([len(spelling) for spelling in self.spellings])
        units = np.concatenate(self.spellings)
        counts = np.bincount(units, np.repeat(examples, sizes))
        return np.bincount(units, np.repeat(frames / sizes, sizes)) / counts.clip(
            1e-300
        )

    def graphs(
        self, n_states: Any, auto_states: np.ndarray, topology: Any, silence: bool
    ) -> WordGraphs:
        """Build the graphs, with `auto_states` where `n_states` is "auto"."""
        topology = read_topology(topology)
        keys, kind = self.units.tolist(), "unit" if self.is_shared else "class"
        if is_per_key(n_states):
            sizes = per_key("n_states", n_states, keys, kind)
        else:
            sizes = [n_states] * len(keys)
        for size in sizes:
            check_number("n_states", size, 1, MAX_STATES, integer=True, also=["auto"])
        if is_option(topology, "ergodic"):  # its states do not divide up time
            auto_states = np.minimum(auto_states, _MOST_ERGODIC_STATES)
        if not isinstance(topology, str):
            auto_states = np.full(len(keys), len(topology))
            if any(size not in ("auto", len(topology)) for size in sizes):
                raise ValueError(
                    f"topology is a matrix for {len(topology)} states, but n_states "
                    f"is {n_states!r}."
                )
        sizes = [
            int(auto if size == "auto" else size)
            for size, auto in zip(sizes, auto_states, strict=True)
        ]
        power = 2 if is_option(topology, "ergodic") else 1
        n_arcs = sum(3 * sizes[unit] ** power for s in self.spellings for unit in s)
        check_size(4 * n_arcs, "The transitions", "Lower n_states.")

        @cache
        def unit(size: int) -> Unit:
            return make_unit(topology, size)

        return build_graphs([unit(size) for size in sizes], self.spellings, silence)


def read_topology(topology: Any) -> str | np.ndarray:
    """Return a topology's name, or its matrix of allowed moves."""
    if is_option(topology, *TOPOLOGIES):
        return topology
    moves = np.asarray(topology)
    square = moves.ndim == 2 and 0 < len(moves) == moves.shape[1]
    if not (square and moves.dtype.kind in "biuf" and (moves >= 0).all()):
        raise ValueError(
            f"topology must be one of {list(TOPOLOGIES)}, or a square matrix that is "
            f"positive where a move is allowed and zero elsewhere, got {topology!r}."
        )
    check_moves(moves > 0)
    return moves > 0


def read_vocabulary(labels: np.ndarray, lexicon: Any) -> Vocabulary:
    classes = np.unique(labels)
    if lexicon is None:
        return Vocabulary(classes, classes, [[k] for k in range(len(classes))], False)
    if not is_per_key(lexicon):
        raise ValueError(f"lexicon must be a dict, a list or None, got {lexicon!r}.")
    seen = classes.tolist()
    trained_spellings = per_key("lexicon", lexicon, seen, "word")
    if isinstance(lexicon, Mapping) and len(lexicon) > len(classes):
        classes = _sorted_array(set(lexicon), "words")
    words = classes.tolist()
    spellings = per_key("lexicon", lexicon, words, "word")
    for word, spelling in zip(words, spellings, strict=True):
        if (
            isinstance(spelling, Mapping)
            or not is_per_key(spelling)
            or not len(spelling)
        ):
            raise ValueError(
                f"lexicon must spell {word!r} as a list of one or more units, got "
                f"{spelling!r}."
            )
    units = _sorted_array(
        {u for spelling in trained_spellings for u in spelling}, "units"
    )
    index = {unit: k for k, unit in enumerate(units.tolist())}
    for word, spelling in zip(words, spellings, strict=True):
        for unit in spelling:
            if unit not in index:
                raise ValueError(
                    f"lexicon spells {word!r} with the unknown unit {unit!r}, which "
                    "is in no word that has a training example."
                )
    return Vocabulary(classes, units, [[index[u] for u in s] for s in spellings], True)


def _sorted_array(names: set[Any], what: str) -> np.ndarray:
    if {np.asarray(name).dtype.kind in "biuf" for name in names} == {True}:
        return np.array(sorted(names))
    if all(isinstance(name, str) for name in names):
        return np.array(sorted(names))
    raise ValueError(f"The {what} of lexicon must be all strings or all numbers.")


def class_indices(classes: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return each label's position in `classes`."""
    index = {label: k for k, label in enumerate(classes.tolist())}
    distinct, inverse = np.unique(labels, return_inverse=True)
    for label in distinct.tolist():
        if label not in index:
            raise ValueError(f"{label!r} is not among the classes {classes}.")
    return np.array([index[label] for label in distinct.tolist()])[inverse]


def read_priors(class_prior: Any, classes: np.ndarray, corpus: Corpus) -> np.ndarray:
    if class_prior is None:
        priors = np.bincount(corpus.words, corpus.weights, len(classes)).astype(float)
        # A word with no example is no rarer than the rarest that has one.
        priors[priors == 0] = priors[priors > 0].min()
    elif is_option(class_prior, "uniform"):
        priors = np.ones(len(classes))
    elif is_per_key(class_prior):
        values = per_key("class_prior", class_prior, classes.tolist())
        for value in values:
            check_number("class_prior", value, 0)
        priors = np.array(values, dtype=float)
        if not priors.any():
            raise ValueError("class_prior must be above 0 for at least one class.")
    else:
        raise ValueError(
            "class_prior must be None, 'uniform', a dict or a list, got "
            f"{class_prior!r}."
        )
    return priors / priors.sum()
