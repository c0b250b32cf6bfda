"""The greedy choice among a feature's candidate links."""

from libc.math cimport rintf

import numpy as np

include "bounds.pxi"

cdef struct Candidate:
    int index
    float utility  # rounded, so that a tie is not broken by the features' units
    float most_redundancy


def pick(
    const float[:, ::1] own,
    const float[:, ::1] rival,
    const unsigned char[:, ::1] is_open,
    const float[:, ::1] redundancy,
    float redundancy_share,
    Py_ssize_t n_links,
):
    """Return up to `n_links` candidates for each row, best first, and then -1.

    The first three arguments have shape (rows, candidates). A candidate's utility is
    its `own` information less the `rival` one. It is out once it has `redundancy_share`
    of its information in common with a chosen one.
    """
    cdef Py_ssize_t n_rows = own.shape[0], n = own.shape[1], row, k, i, left, kept, best
    require(n_rows == rival.shape[0] == is_open.shape[0], "the same rows")
    require(n == rival.shape[1] == is_open.shape[1], "the same candidates")
    require(0 < n == redundancy.shape[0] == redundancy.shape[1], "all pairs")
    cdef Py_ssize_t[:, ::1] chosen = np.full((n_rows, n_links), -1, dtype=np.intp)
    cdef unsigned char[::1] memory = np.empty(n * sizeof(Candidate), dtype=np.uint8)
    cdef Candidate* candidates = <Candidate*> &memory[0]
    cdef Candidate candidate
    with nogil:
        for row in range(n_rows):
            left = 0
            for i in range(n):
                candidate.index = i
                candidate.utility = rintf((own[row, i] - rival[row, i]) * <float> 1e6)
                candidate.most_redundancy = redundancy_share * own[row, i]
                candidates[left] = candidate
                left += is_open[row, i] != 0
            for k in range(n_links):
                if left == 0:
                    break
                best, kept = most_useful(candidates, left), 0
                chosen[row, k] = best
                for i in range(left):
                    candidate = candidates[kept] = candidates[i]
                    kept += (candidate.index != best) & (
                        redundancy[best, candidate.index] < candidate.most_redundancy
                    )
                left = kept
    return np.asarray(chosen)


cdef inline int most_useful(const Candidate* candidates, Py_ssize_t n) noexcept nogil:
    cdef Candidate best = candidates[0]
    cdef Py_ssize_t i
    for i in range(1, n):
        if candidates[i].utility > best.utility:
            best = candidates[i]
    return best.index
