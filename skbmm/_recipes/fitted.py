"""What a recipe returns: all that a classifier knows after `fit`."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .._data.alphabet import Alphabet
from .._data.values import Content
from .._hmm import any_path, scoring
from .._hmm.model import Model, Purpose
from .._hmm.packed import Packed
from .._hmm.workers import Workers
from .calibration import Calibration
from .encoding import Encoding
from .stages import History
from .task import Task


@dataclass(frozen=True, eq=False)
class FittedModel(Encoding):
    """The words' models, their labels, and what makes probabilities of their scores."""

    model: Model
    classes: np.ndarray
    units: np.ndarray  # the classes, unless a lexicon spells them
    calibration: Calibration
    history: History
    # (2, 3), for `rejection`. Models of release 0.1.0 have none.
    usual_margins: np.ndarray | None = None
    # (3, words), as `updating.examples_of` says. Nor do those have this.
    examples: np.ndarray | None = None
    alphabet: Alphabet | None = None  # of a discrete model
    links: np.recarray | None = None  # of a buried one, as `links_` shows them

    @property
    def content(self) -> Content:
        return "numbers" if self.alphabet is None else "symbols"

    @cached_property
    def _any_path_table(self) -> np.ndarray:
        return any_path.tabulate(self.model)

    def scores(
        self, packed: Packed, algorithm: str, purpose: Purpose, workers: Workers
    ) -> np.ndarray:
        """Return scores of shape (sequences, classes), in the kernel's units."""
        if algorithm == "any-path":
            table = self._any_path_table
            return any_path.any_path_scores(self.model, table, packed, workers)
        return scoring.log_likelihoods(self.model, packed, algorithm, purpose, workers)

    def log_likelihoods(
        self, packed: Packed, algorithm: str, workers: Workers
    ) -> np.ndarray:
        """Return log-densities of shape (sequences, classes), in the units of X."""
        scores = self.scores(packed, algorithm, Purpose.EXACT, workers)
        scores += self.model.states.log_jacobians(packed)[:, None]
        return scores

    def logits(self, packed: Packed, algorithm: str, workers: Workers) -> np.ndarray:
        """Return the classes' log-probabilities, plus a constant for each sequence."""
        scores = self.scores(packed, algorithm, Purpose.DECIDING, workers)
        return self.logits_of(
            scores, packed.lengths, algorithm, self.count_wild(packed)
        )

    def count_wild(self, packed: Packed) -> np.ndarray | None:
        """Count the wild values, if the calibration has a use for them."""
        if self.calibration.wild_rates is None:
            return None
        return self.model.states.count_wild(packed)

    def logits_of(
        self,
        scores: np.ndarray,
        lengths: np.ndarray,
        algorithm: str,
        wild: np.ndarray | None,
    ) -> np.ndarray:
        """Turn scores, in place, into logits."""
        if self.calibration.biases is not None:
            scoring.condition_on_lengths(scores, self.model, lengths, algorithm)
        return self.calibration.logits(scores, lengths, wild)


Recipe = Callable[[Task, Workers], FittedModel]
