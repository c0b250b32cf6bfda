"""Find the words in a sequence of any length, which may arrive piece by piece."""

from typing import NamedTuple

import numpy as np

from .kernels import decoder
from .model import Model, States
from .networks import BACKGROUND, Network
from .packed import Packed, one_sequence
from .scoring import score_states

_SCORES_AT_ONCE = 1 << 18  # frames times states, which then stay in the cache


class Search(NamedTuple):
    """A network over a model's states, and how soon a path is given up."""

    model: Model[States]
    network: Network
    beam: float  # a path so far behind the best is dropped
    patience: int  # frames after a word's end, at which the best path so far wins


class Span(NamedTuple):
    """A word that was found, in frames."""

    word: int
    start: int
    end: int
    # How far the background reached on each side, when the word was settled.
    clear_from: int
    clear_until: int


class RunningSearch:
    """One sequence's search. How it is cut into pieces changes no result."""

    def __init__(self, search: Search) -> None:
        self._network, self._states = search.network, search.model.states
        self._broad = self._states.broadest()
        self._has_silence = search.model.graphs.silence
        self._decoder = decoder.Decoder(search.network, search.beam, search.patience)
        self._held: np.ndarray | None = None  # frames, as context or not yet scored
        self._n_context = self._clear_from = 0

    def extend(self, frames: np.ndarray) -> list[Span]:
        """Take in frames, and return the words that can no longer change."""
        size = max(_SCORES_AT_ONCE // self._states.compiled.n_states, 256)
        spans = []
        for first in range(0, len(frames), size):
            piece = frames[first : first + size]
            if self._held is not None and len(self._held):
                piece = np.concatenate([self._held, piece])
            spans += self._advance(piece, len(piece) - self._states.lag_range[1])
        return spans

    def finish(self) -> list[Span]:
        """End the sequence, and return the rest of its words."""
        held = self._held
        spans = [] if held is None else self._advance(held, len(held))
        return spans + self._spans(self._decoder.finish())

    def _advance(self, frames: np.ndarray, stop: int) -> list[Span]:
        """Search the frames up to `stop`. Links may look at those after it."""
        rows = slice(self._n_context, max(stop, self._n_context))
        self._n_context = min(self._states.lag_range[0], rows.stop)
        self._held = frames[rows.stop - self._n_context :].copy()
        if rows.start == rows.stop:
            return []
        whole = one_sequence(frames)
        scores = score_states(self._states, whole)[rows]
        background = score_states(self._broad, whole)[rows, 0]
        if self._has_silence:
            background = np.maximum(background, scores[:, -1])
        return self._spans(self._decoder.advance(scores, background))

    def _spans(self, settled: list[tuple[int, int, int, int, int]]) -> list[Span]:
        words, spans = self._network.words, []
        for graph, start, end, following, its_end in settled:
            if words[graph] != BACKGROUND:
                is_clear = following >= 0 and words[following] == BACKGROUND
                clear = self._clear_from, its_end if is_clear else end
                spans.append(Span(int(words[graph]), start, end, *clear))
                self._clear_from = end
        return spans


def decode(search: Search, packed: Packed) -> list[list[Span]]:
    """Return the words of each sequence."""
    found = []
    for start, length in zip(packed.starts, packed.lengths, strict=True):
        running = RunningSearch(search)
        spans = running.extend(packed.values[start : start + length])
        found.append(spans + running.finish())
    return found
