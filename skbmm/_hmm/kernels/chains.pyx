"""Markov chains without emissions: random paths, and how long they take."""

from libc.math cimport fabs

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
    cdef double total, chance, change, gap
    cdef Py_ssize_t settled = chances.shape[0]  # from where on the rows are alike
    chances[0, :] = end
    with nogil:
        for left in range(1, chances.shape[0]):
            total, change = 1e-300, 0.0
            for i in range(n):
                chance = 0.0
                for j in range(n):
                    chance += transitions[i, j] * chances[left - 1, j]
                chances[left, i], total = chance, total + chance
            for i in range(n):
                chances[left, i] /= total
                gap = fabs(chances[left, i] - chances[left - 1, i])
                change = max(change, gap - 1e-14 * chances[left, i])
            if change == 0:
                settled = left
                break

        for k in range(lengths.shape[0]):
            row = &start[0]
            for left in range(lengths[k] - 1, -1, -1):
                total, chosen = 0.0, 0
                for j in range(n):
                    total += row[j] * chances[min(left, settled), j]
                    if row[j] > 0:
                        chosen = j
                total *= uniforms[position]
                for j in range(n):
                    total -= row[j] * chances[min(left, settled), j]
                    if total < 0:
                        chosen = j
                        break
                path[position], row = chosen, &transitions[chosen, 0]
                position += 1
    return np.asarray(path)


def stopping_chances(
    const double[::1] start,
    const double[::1] end,
    const int64_t[::1] sources,
    const int64_t[::1] targets,
    const double[::1] probabilities,
    Py_ssize_t max_frames,
):
    """Return the probability that a path may stop after 1, 2, ... frames.

    That is in an end state, or before it can reach one, in the furthest that it can.
    The result stops early once the probability is all but 1.
    """
    cdef Py_ssize_t n = start.shape[0], n_arcs = sources.shape[0], t = 0, j, arc
    require(0 < n == end.shape[0], "a start and an end for each node")
    require(n_arcs == targets.shape[0] == probabilities.shape[0], "whole arcs")
    for arc in range(n_arcs):
        require(0 <= sources[arc] < n and 0 <= targets[arc] < n, "a stray arc")
    cdef double[:, ::1] masses = np.array([start, start])
    cdef double[::1] result = np.empty(max_frames)
    cdef double total = 0.0, furthest, least = 1e-300
    cdef double* now
    cdef double* following
    with nogil:
        while t < max_frames and total < 0.999:
            now, following = &masses[t & 1, 0], &masses[~t & 1, 0]
            total, furthest = 0.0, least
            for j in range(n):
                if now[j] > 0:  # it must not underflow, or it would seem out of reach
                    furthest = now[j] = max(now[j], 1e-280)
                total += now[j] * end[j]
                following[j] = 0.0
            result[t] = total if total > 0 else furthest
            for arc in range(n_arcs):
                following[targets[arc]] += now[sources[arc]] * probabilities[arc]
            t += 1
    return np.array(result[:t])
