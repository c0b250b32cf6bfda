"""A fitted recogniser, and how it names a sound."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..._data.sequences import Sequences
from ..._estimators.base import result_of
from ..._hmm.model import States
from ..._parallel import Pool
from ..._recipes.matching import matches
from .._front_end import FrontEnd
from .._input.recordings import Recording
from .._input.resampling import resample
from .finder import Finder
from .sounds import RATE

Allowed = Sequence[np.ndarray] | None  # the indices of the words, for each sequence


@dataclass(frozen=True, eq=False)
class Recognition:
    """Two steps that name a clip, its confidence, and what cuts clips from a stream."""

    features: Any
    classifier: Any
    noises: States  # for `matches`
    # (words,), of the line that puts noise at 0 and the training examples at 1.
    slopes: np.ndarray
    offsets: np.ndarray
    threshold: float
    finder: Finder

    def describe(self, recordings: Sequence[Recording]) -> Sequences:
        if isinstance(self.features, FrontEnd):  # ours read on their threads
            return self.features.transform(recordings)
        waveforms = [resample(*item.read(), RATE) for item in recordings]
        return Sequences(self.features.transform(waveforms))

    def judge(
        self, sequences: Sequences, allowed: Allowed = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the index of each sequence's best word, and the confidence in it."""
        words, found = best_matches(self.classifier, self.noises, sequences, allowed)
        return words, self.offsets[words] + self.slopes[words] * found


def best_matches(
    classifier: Any, noises: States, sequences: Sequences, allowed: Allowed
) -> tuple[np.ndarray, np.ndarray]:
    fitted, logits = result_of(classifier), classifier.predict_log_proba(sequences)
    words = logits.argmax(axis=1)
    for k, among in enumerate(allowed or ()):
        words[k] = among[logits[k, among].argmax()]
    with Pool(classifier.n_jobs) as workers:
        frames = fitted.encode(sequences)
        return words, matches(fitted.model, noises, frames, words, workers)
