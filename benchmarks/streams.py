"""Long recordings, put together from the corpora's clips."""

from typing import NamedTuple

import numpy as np

from .sounds import RATE, loudest_power, spoken, strangers

LEVEL = 0.1**2  # the power of a word's loudest tenth of a second


class Event(NamedTuple):
    label: str | None  # None for a word that is no command
    start: float
    end: float


def phrases(rows, n_phrases, gap, random):
    """Yield four of a speaker's FSDD clips, as rows, and joined with such gaps."""
    X = spoken("fsdd").X
    for _ in range(n_phrases):
        picked = random.choice(rows, 4)
        parts = [np.pad(X[row], (0, round(gap * RATE))) for row in picked[:-1]]
        yield picked, np.pad(np.concatenate([*parts, X[picked[-1]]]), RATE // 4)


def word_errors(truth, found):
    """Count the substitutions, insertions and deletions."""
    row = np.arange(len(found) + 1)
    for k, word in enumerate(truth, 1):
        steps = np.minimum(row[1:] + 1, row[:-1] + [word != other for other in found])
        along = np.arange(len(row))
        row = along + np.minimum.accumulate(np.r_[k, steps] - along)
    return int(row[-1])


def long_noise(seconds, random):
    """Return real noise 25 dB below the words, which changes every second or so."""
    clips, noise = strangers("silence"), np.zeros(round((seconds + 1) * RATE))
    fade = np.sqrt(np.minimum(1, np.minimum(*[np.arange(RATE) / 1600] * 2)))
    for start in range(0, round(seconds * RATE), RATE - 1600):
        clip = np.resize(clips[random.integers(len(clips))], RATE)
        noise[start : start + RATE] += clip / clip.std() * np.minimum(fade, fade[::-1])
    return (noise[: round(seconds * RATE)] * np.sqrt(LEVEL * 10**-2.5)).astype("f4")


def commands_in_noise(rows, random, seconds=600):
    """Return a recording, a third of whose words are no commands, and its events."""
    X, y, *_ = spoken("speech_commands")
    samples, events, start = long_noise(seconds, random), [], RATE
    commands = [(y[row], X[row]) for row in random.permutation(rows)]
    others = strangers("unknown")
    others = [(None, others[k]) for k in random.permutation(len(others))]
    while start + 2 * RATE < len(samples):
        label, clip = (others if random.random() < 1 / 3 else commands).pop()
        samples[start : start + len(clip)] += clip * np.sqrt(
            LEVEL / loudest_power(clip)
        )
        # The word is where the clip's 10 ms frames are within 25 dB of the loudest.
        powers = np.resize(clip, (len(clip) // 160, 160)).var(axis=1)
        first, last = np.flatnonzero(powers > powers.max() * 10**-2.5)[[0, -1]]
        events.append(Event(label, *start / RATE + np.array([first, last + 1]) / 100))
        start += len(clip) + round(random.uniform(0, 1.5) * RATE)
    return samples, events


def tally(events, segments):
    """Return the shares of commands found and of other words that fire, and the rest.

    The rest are alarms on no word at all, and those beyond the first on a command.
    """
    found, fired, n_used = [], [], 0
    for label, start, end in events:
        heard = [
            s.label for s in segments if start - 0.2 < (s.start + s.end) / 2 < end + 0.2
        ]
        (fired if label is None else found).append(
            label in heard if label else bool(heard)
        )
        n_used += min(len(heard), 1) if label else len(heard)
    return np.mean(found), np.mean(fired), len(segments) - n_used
