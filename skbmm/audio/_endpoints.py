"""Finding where the speech starts and ends, mostly from each frame's power.

Every threshold is relative, and none depends on how much of the recording is
silence, so neither gain nor padding moves the endpoints.
"""

import numpy as np
from scipy import ndimage

_MARGIN = 0.02  # seconds kept on each side, for weak onsets and releases
_SILENT = 1e-4  # 40 dB below the loudest frame
_LOUDEST_BACKGROUND = 0.03  # 15 dB below it
_STEADY = 0.2  # seconds at one level that mark it as background
_RIPPLE = 3.0  # the most that its power varies, as a ratio
_PAUSE = 0.25  # seconds; the closure of a stop consonant is shorter
_MINOR = 0.2  # of the main sound's summed amplitude


def strip_silence(samples: np.ndarray) -> np.ndarray:
    """Drop digital silence from both ends, so that it does not shift the frames."""
    for _ in range(2):
        # Under a DC offset, the silence is constant but not zero.
        if len(samples) > 1 and samples[0] == samples[1]:
            samples = samples[(samples != samples[0]).argmax() :]
        samples = samples[::-1]
    return samples


def find_speech(power: np.ndarray, hop: float) -> slice:
    """Return the frames from the first major sound to the last, with a margin.

    `hop` is the time between frames, in seconds.
    """
    active = _is_sound(power, hop).nonzero()[0]
    first, last = active[0], active[-1]
    pauses = (active[1:] - active[:-1] > _PAUSE / hop).nonzero()[0]
    if len(pauses):
        # A click or breath on its own is dropped, but a phrase keeps all its words.
        bounds = np.concatenate([[0], pauses + 1, [len(active)]])
        sizes = np.add.reduceat(np.sqrt(power[active]), bounds[:-1])
        major = (sizes >= _MINOR * sizes.max()).nonzero()[0]
        first, last = active[bounds[major[0]]], active[bounds[major[-1] + 1] - 1]
    margin = round(_MARGIN / hop)
    return slice(max(first - margin, 0), last + margin + 1)


def _is_sound(power: np.ndarray, hop: float) -> np.ndarray:
    """Mark the frames that are neither silent nor part of a quiet, steady stretch."""
    peak = power.max()
    width = 2 * round(_STEADY / hop / 2) + 1
    # A stretch must lie wholly inside the recording.
    high = ndimage.maximum_filter1d(power, width, mode="constant", cval=np.inf)
    low = ndimage.minimum_filter1d(power, width)
    centres = high < np.minimum(_RIPPLE * low, _LOUDEST_BACKGROUND * peak)
    return (power >= _SILENT * peak) & ~ndimage.maximum_filter1d(centres, width)
