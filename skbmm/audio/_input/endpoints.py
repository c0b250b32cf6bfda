"""Finding where the speech starts and ends, from each frame's power in some bands.

Every threshold is relative, and none depends on how much of the recording is
silence, so neither gain nor padding moves the endpoints.
"""

import numpy as np
from scipy import ndimage

_SILENT = 1e-4  # 40 dB below the level
_LOUDEST_BACKGROUND = 0.03  # 15 dB below it, unless it surrounds the word
_STEADY = 0.2  # seconds at one level that mark it as background
_RIPPLE = 3.0  # the most that its power varies, as a ratio
_OVER_NOISE = 2.0  # times the noise's power, in the average band, that is a sound
_PAUSE = 0.25  # seconds; the closure of a stop consonant is shorter
_MINOR = 0.2  # of the main sound's summed amplitude
_CLICK = 0.05  # seconds; a syllable is louder for longer
_CREST = 10.0  # the most by which a word's loudest frame exceeds what it sustains


def strip_silence(samples: np.ndarray) -> np.ndarray:
    """Drop digital silence from both ends, so that it does not shift the frames."""
    for _ in range(2):
        # Under a DC offset, the silence is constant but not zero.
        if len(samples) > 1 and samples[0] == samples[1]:
            samples = samples[(samples != samples[0]).argmax() :]
        samples = samples[::-1]
    return samples


def level(power: np.ndarray, hop: float) -> float:
    """Return the power of the loudest frame, unless that is a click beside a sound.

    `hop` is the time between frames, in seconds.
    """
    peak, lasting = float(power.max()), _lasting(power, hop)
    if peak <= _CREST * lasting.max():
        return peak
    is_alone = lasting.max() <= _CREST * lasting.min() or lasting.max() < 1e-9 * peak
    return peak if is_alone else float(lasting.max())


def _lasting(power: np.ndarray, hop: float) -> np.ndarray:
    """Return the power with every peak shorter than a click cut off."""
    return ndimage.grey_opening(power, _odd_frames(_CLICK + 0.02, hop))


def _odd_frames(seconds: float, hop: float) -> int:
    return 2 * round(seconds / hop / 2 - 0.25) + 1


def find_speech(
    bands: np.ndarray, power: np.ndarray, hop: float, n_padded: int
) -> tuple[int, int]:
    """Return the first frame of the first major sound, and the last of the last.

    `bands` has shape (frames, bands), and `power` is their weighted sum. The first
    and last `n_padded` frames reach past the recording.
    """
    loudest = level(power, hop)
    is_sound = _is_sound(power, loudest, hop)
    inner = slice(n_padded, len(power) - n_padded)
    if (clear := _clear_of_noise(bands[inner], hop)) is not None:
        clear = np.pad(clear, n_padded) & is_sound
        is_sound = clear if clear.any() else is_sound
    active = is_sound.nonzero()[0]
    first, last = active[0], active[-1]
    pauses = (active[1:] - active[:-1] > _PAUSE / hop).nonzero()[0]
    if len(pauses):
        # A click or breath on its own is dropped, but a phrase keeps all its words.
        bounds = np.concatenate([[0], pauses + 1, [len(active)]])
        amplitudes = np.sqrt(np.minimum(power[active], loudest))
        sizes = np.add.reduceat(amplitudes, bounds[:-1])
        major = (sizes >= _MINOR * sizes.max()).nonzero()[0]
        first, last = active[bounds[major[0]]], active[bounds[major[-1] + 1] - 1]
    return int(first), int(last)


def _is_sound(power: np.ndarray, loudest: float, hop: float) -> np.ndarray:
    """Mark the frames that are neither silent nor part of a quiet, steady stretch."""
    width = _odd_frames(_STEADY + 0.01, hop)
    # A stretch must lie wholly inside the recording.
    high = ndimage.maximum_filter1d(power, width, mode="constant", cval=np.inf)
    low = ndimage.minimum_filter1d(power, width)
    centres = high < np.minimum(_RIPPLE * low, _LOUDEST_BACKGROUND * loudest)
    return (power >= _SILENT * loudest) & ~ndimage.maximum_filter1d(centres, width)


def _clear_of_noise(bands: np.ndarray, hop: float) -> np.ndarray | None:
    """Mark what stands out from a steady noise, if the recording starts and ends in it.

    Loud noise hides a word's power, but not the bands in which the word is strongest.
    """
    width, brief = _odd_frames(_STEADY, hop), _odd_frames(_CLICK, hop)
    if len(bands) < 2 * width:
        return None
    inner = slice(width // 2, len(bands) - width // 2)
    means = ndimage.uniform_filter1d(bands, width, axis=0)[inner]
    means = np.maximum(means, 1e-12 * means.max() + 1e-30)
    noise = means[np.log(means).sum(axis=1).argmin()]
    ratios = ndimage.uniform_filter1d(bands @ (1 / noise / len(noise)), brief)
    # A word's own steady sound stops, at the ends or in some band. Noise goes on.
    ends = np.array([np.median(ratios[: 2 * brief]), np.median(ratios[-2 * brief :])])
    surrounds = (abs(np.log(ends + 1e-30)) < np.log(_OVER_NOISE)).all()
    underlies = (_OVER_NOISE**2 * means.min(axis=0) > noise).all()
    if surrounds and underlies and ratios.max() > _OVER_NOISE**2:
        return ratios > _OVER_NOISE
    return None
