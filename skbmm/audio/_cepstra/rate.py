"""Choosing the rate at which to analyse a set of recordings."""

import math
from itertools import islice

import numpy as np

from .._input.recordings import Recording
from .._input.resampling import resample
from .._input.spectra import emphasize, power_spectra

LOWEST_FREQUENCY = 100.0  # above mains hum and rumble
USABLE_BAND = 0.46  # of a sampling rate; anti-aliasing filters differ above it
_NARROW, _WIDE = 8000, 16000  # telephone and wide-band speech
_N_PROBED = 16
# Hz. Conversion from 8 kHz leaves images of the band up to about here.
_UPPER_BAND = 4800
# A converter leaves images of the lower band in the upper one, at least 40 dB weaker.
_IMAGE_POWER = 1e-4
_MASKED = 10**-4.8  # of the loudest frame: under the front end's usual floor


def choose_rate(recordings: list[Recording], lowest_rate: float | None = None) -> int:
    """Return the highest rate useful for speech that these recordings fill.

    Telephone speech is often stored at a higher rate. Its empty upper band would
    waste filters, and tie the model to one converter's artefacts. Without
    `lowest_rate`, every file is opened to find it.
    """
    lowest_rate = lowest_rate or min(item.sample_rate() for item in recordings)
    rate = int(np.clip(lowest_rate, _NARROW, _WIDE))
    if rate <= 2 * _UPPER_BAND:
        return rate
    probed = recordings[:: math.ceil(len(recordings) / _N_PROBED)]
    wide = (recording for recording in probed if _has_upper_band(recording, rate))
    enough = math.ceil(len(probed) / 4)
    return rate if len(list(islice(wide, enough))) == enough else _NARROW


def _has_upper_band(recording: Recording, rate: int) -> bool:
    samples = emphasize(resample(*recording.read(), rate), 0.95, 0)
    window = np.hanning(256).astype(np.float32)
    power = power_spectra(samples, window, 128, 256).astype(float)
    bins = np.arange(power.shape[1])
    upper = bins[bins * rate / 256 > _UPPER_BAND]
    mirrored = np.rint(abs(_NARROW * 256 / rate - upper)).astype(int)
    own = power[:, upper] - _IMAGE_POWER * power[:, mirrored]
    return bool(own.mean(axis=1).max() > _MASKED * power.mean(axis=1).max())
