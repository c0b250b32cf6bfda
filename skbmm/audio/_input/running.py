"""Bring arriving samples to one channel and one rate, however they are cut up."""

import numpy as np

from .recordings import channel_weights
from .resampling import HALF_TAPS, ratio_of, resample

_BLOCK = 256  # samples, after each of which the channels' signs are judged anew


class RunningMono:
    """Averages float32 channels, with signs that follow all the samples so far."""

    def __init__(self) -> None:
        self._rest: np.ndarray | None = None
        self._products: np.ndarray | float = 0.0

    def extend(self, samples: np.ndarray, is_last: bool = False) -> np.ndarray:
        samples = samples[:, None] if samples.ndim == 1 else samples
        if self._rest is None or is_last:
            self._rest = samples[:0] if self._rest is None else self._rest
            samples = samples.reshape(-1, self._rest.shape[1])
        if (n_channels := self._rest.shape[1]) != samples.shape[1]:
            raise ValueError(
                f"These samples have {samples.shape[1]} channels, but the earlier ones "
                f"had {n_channels}."
            )
        if n_channels == 1:
            return samples[:, 0]
        samples = np.concatenate([self._rest, samples])
        n = len(samples) if is_last else len(samples) // _BLOCK * _BLOCK
        self._rest = samples[n:].copy()
        if not n:
            return samples[:0, 0]
        blocks = np.pad(samples[:n], [(0, -n % _BLOCK), (0, 0)])
        blocks = np.ascontiguousarray(blocks.reshape(-1, _BLOCK, n_channels).mT)
        centred = blocks - blocks.mean(axis=2, keepdims=True)
        products = np.einsum("bit,bjt->bij", centred, centred).astype(float)
        products[0] += self._products
        totals = products.cumsum(axis=0)
        self._products = totals[-1]
        return (blocks * channel_weights(totals)[..., None]).sum(axis=1).ravel()[:n]


class RunningResampler:
    """Gives the samples that `resample` would give for the whole."""

    def __init__(self, rate: float, new_rate: int) -> None:
        self._rates = rate, new_rate
        self._up, self._down = ratio_of(rate, new_rate)
        self.rate = rate * self._up / self._down  # exactly
        reach = HALF_TAPS * max(self._up, self._down) // self._up + 1
        self._reach = -(-reach // self._down) * self._down
        self._held, self._n_context = np.empty(0, dtype=np.float32), 0

    def extend(self, samples: np.ndarray, is_last: bool = False) -> np.ndarray:
        up, down = self._up, self._down
        if up == down:
            return samples
        held = self._held = np.concatenate([self._held, samples])
        stop = len(held) if is_last else (len(held) - self._reach) // down * down
        if stop <= self._n_context:
            return held[:0]
        rows = slice(self._n_context * up // down, -(-stop * up // down))
        self._n_context = min(self._reach, stop)
        self._held = held[stop - self._n_context :].copy()
        return resample(held, *self._rates)[rows]
