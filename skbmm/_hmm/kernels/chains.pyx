"""Random paths through a Markov chain."""

import numpy as np

include "bounds.pxi"


def draw_paths(
    const double[::1] start,
    const double[:, ::1] transitions,
    const double[::1] end,
    const int64_t[:] lengths,
    const double[::1] uniforms,
):
    """Draw joined paths of these lengths, given that each stops at an end state.

    A path too short for that goes as far as it can.
    """
    cdef Py_ssize_t n = start.shape[0], k, left, i, j, chosen, position = 0
    require(0 < n == end.shape[0] == transitions.shape[0] == transitions.shape[1], "n")
    check_sequences(uniforms.shape[0], np.cumsum(lengths) - lengths, lengths)
    # In proportion to the chance of being at an end state after so many steps.
    cdef double[:, ::1] chances = np.zeros((np.max(lengths), n))
    cdef Py_ssize_t[::1] path = np.empty(uniforms.shape[0], dtype=np.intp)
    cdef const double* row
    cdef double total
    chances[0, :] = end
    with nogil:
        for left in range(1, chances.shape[0]):
            total = 1e-300
            for i in range(n):
                for j in range(n):
                    chances[left, i] += transitions[i, j] * chances[left - 1, j]
                total += chances[left, i]
            for i in range(n):
                chances[left, i] /= total

        for k in range(lengths.shape[0]):
            row = &start[0]
            for left in range(lengths[k] - 1, -1, -1):
                total, chosen = 0.0, 0
                for j in range(n):
                    total += row[j] * chances[left, j]
                    if row[j] > 0:
                        chosen = j
                total *= uniforms[position]
                for j in range(n):
                    total -= row[j] * chances[left, j]
                    if total < 0:
                        chosen = j
                        break
                path[position], row = chosen, &transitions[chosen, 0]
                position += 1
    return np.asarray(path)
