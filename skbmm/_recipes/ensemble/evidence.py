"""Which channels and parts of a sequence decided, found by hiding each in turn."""

import numpy as np

from ..._hmm.packed import Packed, offsets_of, one_sequence, split_by_size
from ..._hmm.workers import Workers
from .ensemble import Ensemble

_VALUES_AT_ONCE = 1 << 22


def evidence(
    ensemble: Ensemble, frames: np.ndarray, word: int, n_parts: int, workers: Workers
) -> np.ndarray:
    """Return the log-odds that a word loses without each part and channel.

    The odds are against its closest rival, and have shape (parts, channels).
    """
    length, d = frames.shape
    parts = np.arange(length) * n_parts // length
    votes = ensemble.votes(one_sequence(frames), workers)[0]
    ranking = np.argsort(-votes - ensemble.offsets, kind="stable")
    rival = next((other for other in ranking if other != word), word)
    cells, losses = np.arange(n_parts * d), []
    for batch in split_by_size(np.full(len(cells), frames.size), _VALUES_AT_ONCE):
        part, channel = np.divmod(cells[batch, None, None], d)
        copies = np.where(
            (parts[:, None] == part) & (np.arange(d) == channel), np.nan, frames
        )
        lengths = np.full(len(copies), length)
        hidden = ensemble.votes(
            Packed(copies.reshape(-1, d), offsets_of(lengths), lengths), workers
        )
        losses.append(hidden[:, rival] - hidden[:, word])
    return np.concatenate(losses).reshape(n_parts, d) + votes[word] - votes[rival]
