"""Short stretches of a signal, at one scale: the local shapes that it is made of."""

import numpy as np

from ..._hmm.packed import Packed, offsets_of, ranks_within, unevenly
from .pyramid import Pyramid

_REACH = 3  # values on either side of a patch's middle
# Of a sequence's usual size of step. Flat stretches then keep their noise small.
_LEAST_SIZE = 0.05


def patches(pyramid: Pyramid, level: int, stride: float) -> tuple[Packed, Packed]:
    """Describe about one frame in `stride` by the steps around it, in two ways.

    The first has each channel's level and steps. The second has its level, its steps
    as shares of all channels' size, and its own size.
    """
    lengths = np.maximum(pyramid.lengths / stride, 1).astype(np.int64)
    times, lasts = ranks_within(lengths), np.repeat(pyramid.lengths - 1, lengths)
    times = np.minimum(unevenly(times, stride), lasts)
    firsts, starts = np.repeat(pyramid.starts, lengths), offsets_of(lengths)
    around = times[:, None] + (np.arange(-_REACH, _REACH + 1) << level)
    values = pyramid.smooth(level)[firsts[:, None] + around.clip(0, lasts[:, None])].mT

    middles, steps = values[..., _REACH, None], np.diff(values)
    squares = np.einsum("ijk,ijk->ij", steps, steps)
    overall = np.sqrt(squares.sum(axis=1))
    usual = np.repeat(np.add.reduceat(overall, starts) / lengths, lengths)
    shares = steps / (overall + _LEAST_SIZE * usual + 1e-12)[:, None, None]
    plain = np.dstack([middles, steps])
    shaped = np.dstack([middles, shares, np.sqrt(squares)])
    for frames in (plain, shaped):
        pyramid.hide_gaps(frames, level, firsts + times)
    return (
        Packed(plain.reshape(len(times), -1), starts, lengths),
        Packed(shaped.reshape(len(times), -1), starts, lengths),
    )
