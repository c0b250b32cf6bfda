"""Single passes over raw frames, in double precision."""

from cython cimport floating

import numpy as np

include "bounds.pxi"


def extremes(
    const floating[:, ::1] values, const int64_t[:] starts, const int64_t[:] lengths
):
    """Return each feature's least and greatest value, per sequence."""
    check_sequences(values.shape[0], starts, lengths)
    cdef Py_ssize_t k, t, i, d = values.shape[1]
    result = np.empty((2, starts.shape[0], d), dtype=np.asarray(values).dtype)
    result[0], result[1] = np.inf, -np.inf
    cdef floating[:, ::1] low = result[0], high = result[1]
    with nogil:
        for k in range(starts.shape[0]):
            for t in range(starts[k], starts[k] + lengths[k]):
                for i in range(d):
                    low[k, i] = min(low[k, i], values[t, i])
                    high[k, i] = max(high[k, i], values[t, i])
    return result.astype(np.float64)


def moments(
    const floating[:, ::1] values,
    const int64_t[:] starts,
    const int64_t[:] lengths,
    const double[:] weights,
    const double[::1] origin,
    const double[::1] factor,
    double limit,
):
    """Return weighted sums of 1, z, z**2 and (z - previous z)**2, per feature.

    ``z = (value - origin) * factor``, and values with ``|z| > limit`` are left out.
    """
    check_sequences(values.shape[0], starts, lengths)
    cdef Py_ssize_t k, t, i, d = values.shape[1]
    require(origin.shape[0] == factor.shape[0] == d, "one scale per feature")
    require(weights.shape[0] == starts.shape[0], "one weight per sequence")
    cdef double[:, ::1] sums = np.zeros((5, d))
    cdef double z, weight, step_weight
    with nogil:
        for k in range(starts.shape[0]):
            weight, step_weight = weights[k], 0.0
            for t in range(starts[k], starts[k] + lengths[k]):
                for i in range(d):
                    z = (values[t, i] - origin[i]) * factor[i]
                    if not -limit <= z <= limit:
                        continue
                    sums[0, i] += weight
                    sums[1, i] += weight * z
                    sums[2, i] += weight * z * z
                    sums[3, i] += step_weight * (z - sums[4, i]) * (z - sums[4, i])
                    sums[4, i] = z
                step_weight = weight
    return np.asarray(sums)[:4]


def signatures(
    const floating[:, ::1] values,
    const int64_t[:] starts,
    const int64_t[:] lengths,
    const double[::1] origin,
    const double[::1] factor,
):
    """Return a number per sequence that is equal for equal sequences.

    It is linear in the frames, so its order does not depend on their units.
    """
    check_sequences(values.shape[0], starts, lengths)
    cdef Py_ssize_t k, t, i, d = values.shape[1]
    require(origin.shape[0] == factor.shape[0] == d, "one scale per feature")
    cdef double[::1] result = np.zeros(starts.shape[0]), sums = np.empty(d)
    cdef unsigned long long state
    cdef double weight
    with nogil:
        for k in range(starts.shape[0]):
            sums[:], state = 0.0, 1
            for t in range(starts[k], starts[k] + lengths[k]):
                state = state * 6364136223846793005ULL + 1442695040888963407ULL
                weight = <int> (state >> 32) * 1e-10
                for i in range(d):
                    sums[i] += weight * (values[t, i] - origin[i])
            for i in range(d):
                result[k] += sums[i] * factor[i]
    return np.asarray(result)


def equal_pairs(
    const floating[:, ::1] values,
    const int64_t[:] starts,
    const int64_t[:] other_starts,
    const int64_t[:] lengths,
):
    """Tell, for pairs of equally long sequences, whether their frames are equal."""
    check_sequences(values.shape[0], starts, lengths)
    check_sequences(values.shape[0], other_starts, lengths)
    cdef unsigned char[::1] equal = np.ones(starts.shape[0], dtype=np.uint8)
    cdef Py_ssize_t k, t, i
    with nogil:
        for k in range(starts.shape[0]):
            for t in range(lengths[k]):
                for i in range(values.shape[1]):
                    equal[k] &= (
                        values[starts[k] + t, i] == values[other_starts[k] + t, i]
                    )
    return np.asarray(equal).view(bool)


def fill_deltas(
    floating[:, ::1] values,
    const int64_t[:] starts,
    const int64_t[:] lengths,
    Py_ssize_t n_features,
    Py_ssize_t width,
):
    """Fill each block of `n_features` columns with the slopes of the one before."""
    check_sequences(values.shape[0], starts, lengths)
    require(n_features > 0 and values.shape[1] % n_features == 0, "whole blocks")
    cdef double total = width * (width + 1.0) * (2.0 * width + 1.0) / 3.0
    cdef Py_ssize_t k, t, i, block, step, first, last
    cdef const floating* later
    cdef const floating* earlier
    cdef floating* out
    cdef floating weight
    with nogil:
        for k in range(starts.shape[0]):
            first, last = starts[k], starts[k] + lengths[k] - 1
            for block in range(values.shape[1] // n_features - 1):
                for t in range(first, last + 1):
                    out = &values[t, (block + 1) * n_features]
                    for i in range(n_features):
                        out[i] = 0
                    for step in range(1, width + 1):
                        later = &values[min(t + step, last), block * n_features]
                        earlier = &values[max(t - step, first), block * n_features]
                        weight = step / total
                        for i in range(n_features):
                            out[i] += weight * (later[i] - earlier[i])
