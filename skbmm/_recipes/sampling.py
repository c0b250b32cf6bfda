"""Draw sequences from a fitted model."""

import numpy as np

from .._data.parameters import check_size
from .._data.sequences import Sequences
from .._hmm.packed import Packed, offsets_of
from .fitted import FittedModel


def check_sample(
    fitted: FittedModel, n_samples: int, n_frames: int | None, n_features: int
) -> None:
    typical = n_frames or np.exp(fitted.calibration.log_lengths[0].max())
    size = typical * (n_samples * n_features + fitted.model.graphs.largest)
    check_size(size, "The sample", "Draw fewer frames at a time.")


def draw_sequences(
    fitted: FittedModel,
    words: np.ndarray,
    n_frames: int | None,
    random: np.random.RandomState,
) -> Sequences:
    """Draw a sequence of each word, by default as long as its training examples."""
    if n_frames is None:
        lengths = random.lognormal(*fitted.calibration.log_lengths[:, words])
        lengths = np.rint(lengths).clip(1).astype(np.int64)
    else:
        lengths = np.full(len(words), n_frames, dtype=np.int64)
    by_word = [
        fitted.model.sample(word, lengths[words == word], random)[0]
        for word in np.unique(words)
    ]
    order = np.argsort(words, kind="stable")
    starts = np.empty_like(lengths)
    starts[order] = offsets_of(lengths[order])
    frames = Packed(np.concatenate(by_word), starts, lengths).frames()
    if fitted.alphabet is not None:
        frames = fitted.alphabet.decode(frames)
    return Sequences.from_lengths(frames, lengths)
