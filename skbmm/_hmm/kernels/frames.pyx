"""Single passes over raw frames, in double precision. NaN is a missing value."""

from cython cimport floating
from libc.math cimport NAN, isnan

import numpy as np

include "bounds.pxi"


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
    cdef double weight, value
    # A missing value counts as one that no frame is likely to have.
    cdef double[::1] gap = np.e / np.asarray(factor)
    with nogil:
        for k in range(starts.shape[0]):
            sums[:], state = 0.0, 1
            for t in range(starts[k], starts[k] + lengths[k]):
                state = state * 6364136223846793005ULL + 1442695040888963407ULL
                weight = <int> (state >> 32) * 1e-10
                for i in range(d):
                    value = values[t, i]
                    sums[i] += weight * (gap[i] if isnan(value) else value - origin[i])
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
    cdef floating a, b
    with nogil:
        for k in range(starts.shape[0]):
            for t in range(lengths[k]):
                for i in range(values.shape[1]):
                    a, b = values[starts[k] + t, i], values[other_starts[k] + t, i]
                    equal[k] &= a == b or (isnan(a) and isnan(b))
    return np.asarray(equal).view(bool)


def fill_deltas(
    floating[:, ::1] values,
    const int64_t[:] starts,
    const int64_t[:] lengths,
    Py_ssize_t n_features,
    Py_ssize_t width,
):
    """Fill each block of `n_features` columns with the slopes of the one before.

    Where values are missing, a slope is that of the line through the others.
    """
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
                    for i in range(n_features):
                        if isnan(out[i]):
                            out[i] = slope_across_gaps(
                                &values[first, block * n_features + i],
                                values.shape[1], t - first, lengths[k], width,
                            )


cdef double slope_across_gaps(
    const floating* column, Py_ssize_t stride, Py_ssize_t t, Py_ssize_t length,
    Py_ssize_t width,
) noexcept nogil:
    """Return the least-squares slope of the values around t, or NaN for under two."""
    cdef double n = 0, s = 0, ss = 0, x = 0, sx = 0, value, origin = NAN
    cdef Py_ssize_t step
    for step in range(-width, width + 1):
        value = column[min(max(t + step, 0), length - 1) * stride]
        if not isnan(value):
            origin = value if isnan(origin) else origin  # so that no digits cancel
            n, s, ss = n + 1, s + step, ss + step * step
            x, sx = x + value - origin, sx + step * (value - origin)
    return (n * sx - s * x) / (n * ss - s * s) if n > 1 else NAN


def look_up(const int[::1] table, const int64_t[:] numbers):
    """Return ``table[numbers + 1]``, with the table's first entry for any outside."""
    cdef int[::1] found = np.empty(numbers.shape[0], dtype=np.intc)
    cdef size_t size = table.shape[0], place
    cdef Py_ssize_t k
    require(size > 0, "an empty table")
    with nogil:
        for k in range(numbers.shape[0]):
            place = <size_t> numbers[k] + 1
            found[k] = table[place if place < size else 0]
    return np.asarray(found)
