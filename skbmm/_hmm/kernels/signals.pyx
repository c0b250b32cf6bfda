"""Filters and tables that turn a sampled signal into frames, in double precision."""

from libc.math cimport NAN, isnan

import numpy as np

include "bounds.pxi"


def dilated_filter(
    const double[:, ::1] values,
    const int64_t[:] starts,
    const int64_t[:] lengths,
    const double[::1] taps,
    Py_ssize_t spacing,
):
    """Return ``sum_k taps[k] * x[t + (k - middle) * spacing]`` for each column.

    The first and last frames of a sequence are repeated past its ends.
    """
    check_sequences(values.shape[0], starts, lengths)
    require(0 < spacing < 2**31 and values.shape[1] > 0, "a spacing and a column")
    cdef double[:, ::1] out = np.zeros((values.shape[0], values.shape[1]))
    cdef Py_ssize_t d = values.shape[1], s, k, t, i, shift, length, begin, end
    cdef const double* x
    cdef double* y
    cdef double tap
    with nogil:
        for s in range(starts.shape[0]):
            x, y, length = &values[starts[s], 0], &out[starts[s], 0], lengths[s]
            for k in range(taps.shape[0]):
                tap, shift = taps[k], (k - taps.shape[0] // 2) * spacing
                begin = min(max(-shift, 0), length)
                end = max(min(length - shift, length), begin)
                for t in range(begin):
                    for i in range(d):
                        y[t * d + i] += tap * x[i]
                for i in range(begin * d, end * d):
                    y[i] += tap * x[i + shift * d]
                for t in range(end, length):
                    for i in range(d):
                        y[t * d + i] += tap * x[(length - 1) * d + i]
    return np.asarray(out)


def fill_gaps(double[:, ::1] values, const int64_t[:] starts, const int64_t[:] lengths):
    """Replace NaN by straight lines, by the nearest value at an end, or else by 0."""
    check_sequences(values.shape[0], starts, lengths)
    cdef Py_ssize_t s, i, t, u, last, stop
    cdef double before, after, slope
    with nogil:
        for s in range(starts.shape[0]):
            stop = starts[s] + lengths[s]
            for i in range(values.shape[1]):
                last, before = starts[s] - 1, NAN
                for t in range(starts[s], stop + 1):
                    if t < stop and isnan(values[t, i]):
                        continue
                    after = values[t, i] if t < stop else 0 if isnan(before) else before
                    before = after if isnan(before) else before
                    slope = (after - before) / (t - last)
                    for u in range(last + 1, t):
                        values[u, i] = before + slope * (u - last)
                    last, before = t, after


def interpolate(
    const double[:, ::1] values, const double[:, ::1] knots, const double[:, ::1] levels
):
    """Map each column through its rising `knots` to their `levels`, both (columns, k).

    k is one more than a power of two. Values beyond the knots take the nearest level.
    """
    cdef Py_ssize_t d = values.shape[1], k = knots.shape[1], t, i, low, step
    require(knots.shape[0] == levels.shape[0] == d and levels.shape[1] == k, "knots")
    require(k > 1 and (k - 1) & (k - 2) == 0, "one more than a power of two")
    cdef float[:, ::1] out = np.empty((values.shape[0], d), dtype=np.float32)
    cdef const double* at
    cdef double x, share
    with nogil:
        for t in range(values.shape[0]):
            for i in range(d):
                x, at, low, step = values[t, i], &knots[i, 0], 0, (k - 1) // 2
                while step:
                    low += step * (at[low + step] <= x)
                    step //= 2
                share = (x - at[low]) / (at[low + 1] - at[low] + 1e-300)
                share = 0.0 if share < 0 else 1.0 if share > 1 else share
                at = &levels[i, low]
                out[t, i] = at[0] + share * (at[1] - at[0])
    return np.asarray(out)
