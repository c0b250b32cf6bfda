"""Cut the encoder's wide frames down to their principal components."""

import numpy as np
from scipy import fft, linalg

from .whisper import Dense, dense

# Each component is divided by this power of its variance. Whitening, at 1/2, would
# give the weakest ones the same say, and those fit the few training frames alone.
_WHITENING = 0.25
_LEAST_VARIANCE = 0.01  # of the average component's, for those that no frame has


def fit_reduction(frames: np.ndarray, n_components: int) -> Dense:
    """Return the map to at most so many features.

    The classifiers scale each feature by itself, which would finish the whitening.
    So the components are mixed by a rotation, until all features spread alike.
    """
    width, mean = frames.shape[1], frames.mean(axis=0, dtype=float)
    centred = frames - mean.astype(np.float32)
    variances, axes = linalg.eigh(
        (centred.T @ centred).astype(float) / len(frames),
        subset_by_index=[max(width - n_components, 0), width - 1],
    )
    variances = variances.clip(0) + _LEAST_VARIANCE * variances.mean() + 1e-12
    axes *= np.sign(axes.sum(axis=0)) * variances**-_WHITENING
    weights = fft.dct(axes, type=4, norm="ortho").T
    return dense(weights, -weights @ mean)
