"""Words with times, from samples as they arrive."""

from typing import Any

import numpy as np

from .._data.grammar import Slots
from .._hmm.decoding import RunningSearch, Span
from .._recipes.segmenting import Segment
from ._cepstra.running import HOP, RunningCepstra
from ._input.jobs import progress_bar
from ._input.recordings import Recording, Waveform, as_samples, checked_floats
from ._input.running import RunningMono, RunningResampler
from ._words.finder import PATIENCE
from ._words.recognition import Recognition
from ._words.sounds import RATE

_LEAST_STEP = 0.06  # seconds that gather before any work is done
_MOST_STEP = 20.0  # and that are worked on at once
_SURROUNDINGS = 20  # frames of background on each side that the recogniser also hears


class Listener:
    """Finds words in one stream of audio, at a constant cost in time and memory.

    Get one from `WordRecognizer.listen`. It keeps the model that it started with. How
    the samples are cut into chunks changes no result.
    """

    def __init__(
        self,
        steps: Recognition,
        sample_rate: float,
        slots: Slots | None,
        name: str = "the stream",
        least_step: float = _LEAST_STEP,
    ) -> None:
        self._steps, self._slots, self._name = steps, slots and [*slots], name
        self._least_step = least_step * sample_rate
        self._most_step = round(_MOST_STEP * sample_rate)
        self._search = RunningSearch(steps.finder.search())
        self._longest = steps.finder.longest
        self._mono = RunningMono()
        self._resampler = RunningResampler(sample_rate, RATE)
        self._cepstra = RunningCepstra(steps.finder.top)
        self._waiting: list[np.ndarray] = []
        self._n_waiting = 0
        self._recent, self._n_dropped = np.empty(0, dtype=np.float32), 0  # at 16 kHz
        self._is_finished = False

    def update(self, samples: Any) -> list[Segment]:
        """Take in the next samples.

        Parameters
        ----------
        samples : array-like of shape (n_samples,) or (n_samples, n_channels)
            Any number of them, as floats or integer PCM.

        Returns
        -------
        list of Segment
            The words that have been decided since the last call, in seconds from the
            first sample.
        """
        if self._is_finished:
            raise ValueError("This listener has finished. Call listen for a new one.")
        samples = checked_floats(as_samples(samples, self._name), self._name)
        size = self._most_step
        found = []
        for first in range(0, len(samples), size):
            mono = self._mono.extend(samples[first : first + size])
            self._waiting.append(mono.copy())  # a sound card fills its buffer again
            self._n_waiting += len(mono)
            if self._n_waiting >= self._least_step:
                found += self._step(is_last=False)
        return found

    def finish(self) -> list[Segment]:
        """End the stream.

        Returns
        -------
        list of Segment
            The words that were still undecided.
        """
        if self._is_finished:
            return []
        self._is_finished = True
        self._waiting.append(self._mono.extend(np.empty(0, np.float32), is_last=True))
        return self._step(is_last=True)

    def _step(self, is_last: bool) -> list[Segment]:
        samples = self._resampler.extend(np.concatenate(self._waiting), is_last)
        self._waiting, self._n_waiting = [], 0
        self._recent = np.concatenate([self._recent, samples])
        spans = self._search.extend(self._cepstra.extend(samples, is_last))
        found = self._name_words(spans + (self._search.finish() if is_last else []))
        n_kept = HOP * (2 * self._longest + 2 * PATIENCE + _SURROUNDINGS)
        self._n_dropped += max(len(self._recent) - n_kept, 0)
        self._recent = self._recent[-n_kept:]
        return found

    def _name_words(self, spans: list[Span]) -> list[Segment]:
        """Have the recogniser hear each stretch, and leave out what it rejects.

        Only a word that is accepted takes a place in the grammar. The finder cannot
        tell a stranger from a word, so it is not given the grammar.
        """
        steps, slots = self._steps, self._slots
        spans = [span for span in spans if span.end - span.start <= self._longest]
        if not spans or slots == []:
            return []
        waveforms = [Waveform(self._clip(span), RATE, self._name) for span in spans]
        clips, seconds = steps.describe(waveforms), HOP / self._resampler.rate
        found = []
        # With a grammar, each verdict settles which words the next clip may be.
        size = len(spans) if slots is None else 1
        for first in range(0, len(spans), size):
            lot = slice(first, first + size)
            words, scores = steps.judge(clips[lot], slots and slots[:1])
            for k in np.flatnonzero(scores >= steps.threshold):
                span, label = spans[first + k], steps.classifier.classes_.item(words[k])
                times = round(span.start * seconds, 6), round(span.end * seconds, 6)
                found.append(Segment(label, *times, float(scores[k])))
                if slots:
                    del slots[0]
            if slots == []:
                break
        return found

    def _clip(self, span: Span) -> np.ndarray:
        first = max(span.start - _SURROUNDINGS, span.clear_from) * HOP - self._n_dropped
        stop = min(span.end + _SURROUNDINGS, span.clear_until) * HOP - self._n_dropped
        return self._recent[first:stop]


def transcribe(
    steps: Recognition, recording: Recording, slots: Slots | None, verbose: bool
) -> list[Segment]:
    found = []
    with (
        recording.open() as (rate, n_samples, blocks),
        progress_bar(
            recording.name if verbose else None, n_samples and n_samples / rate, "s"
        ) as advance,
    ):
        listener = Listener(steps, rate, slots, recording.name, least_step=_MOST_STEP)
        for block in blocks:
            found += listener.update(block)
            advance(len(block) / rate)
    return found + listener.finish()
