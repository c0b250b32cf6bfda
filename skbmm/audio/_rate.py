"""Choosing the rate at which to analyse a set of recordings."""

import math
from itertools import islice

import numpy as np

from ._reading import Recording
from ._resampling import resample
from ._spectra import emphasize, power_spectra

_NARROW, _WIDE = 8000, 16000  # telephone and wide-band speech
_N_PROBED = 16
# Hz. Conversion from 8 kHz leaves images of the band up to about here.
_UPPER_BAND = 4800
# After pre-emphasis, wide-band speech is typically 15 dB weaker in the upper band
# than below it, and converted telephone speech 55 dB weaker.
_LEAST_UPPER_POWER = 1e-3


def choose_rate(recordings: list[Recording], lowest_rate: float) -> int:
    """Return the highest rate useful for speech that these recordings fill.

    Telephone speech is often stored at a higher rate. Its empty upper band would
    waste filters, and tie the model to one converter's artefacts.
    """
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
    power = power_spectra(samples, window, 128, 256).mean(axis=0, dtype=float)
    frequencies = np.linspace(0, rate / 2, len(power))
    lower = power[frequencies < _NARROW / 2].mean()
    return power[frequencies > _UPPER_BAND].mean() >= _LEAST_UPPER_POWER * lower
