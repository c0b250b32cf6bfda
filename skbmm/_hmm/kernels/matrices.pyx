"""Thousands of tiny positive definite matrices, which LAPACK is slow to set up for."""

from libc.math cimport sqrt

import numpy as np

include "bounds.pxi"


cdef void whiten(double* matrix, double* targets, int n, int m) noexcept nogil:
    """Make `matrix` its Cholesky factor L, and `targets`, (n, m), ``L^-1 targets``.

    The diagonal holds reciprocals. A row that the earlier ones explain is left out.
    """
    cdef double* row
    cdef double value
    cdef int i, j, k
    for i in range(n):
        row = matrix + i * n
        for j in range(i + 1):
            value = row[j]
            for k in range(j):
                value -= row[k] * matrix[j * n + k]
            if j < i:
                row[j] = value * matrix[j * n + j]
            else:
                row[i] = 0.0 if value <= 0 else 1 / sqrt(value)
        for j in range(m):
            value = targets[i * m + j]
            for k in range(i):
                value -= row[k] * targets[k * m + j]
            targets[i * m + j] = value * row[i]


cdef object stacked(matrices):
    """Return a copy of shape (count, n, n)."""
    n = matrices.shape[matrices.ndim - 1]
    require(0 < n == matrices.shape[matrices.ndim - 2], "square matrices")
    return np.array(matrices, dtype=np.float64, order="C").reshape(-1, n, n)


def inverse_roots(matrices):
    """Return the inverse of each one's Cholesky factor."""
    cdef double[:, :, ::1] factors = stacked(matrices)
    cdef Py_ssize_t n = factors.shape[1], k
    result = np.tile(np.eye(n), (factors.shape[0], 1, 1))
    cdef double[:, :, ::1] roots = result
    with nogil:
        for k in range(factors.shape[0]):
            whiten(&factors[k, 0, 0], &roots[k, 0, 0], n, n)
    return result.reshape(matrices.shape)


def solve(matrices, targets):
    """Return x with ``matrix @ x == target``, for shapes (..., n, n) and (..., n)."""
    cdef double[:, :, ::1] factors = stacked(matrices)
    cdef Py_ssize_t n = factors.shape[1], k, i, j
    result = np.array(targets, dtype=np.float64, order="C")
    cdef double[:, ::1] x = result.reshape(factors.shape[0], n)
    with nogil:
        for k in range(factors.shape[0]):
            whiten(&factors[k, 0, 0], &x[k, 0], n, 1)
            for i in range(n - 1, -1, -1):
                for j in range(i + 1, n):
                    x[k, i] -= factors[k, j, i] * x[k, j]
                x[k, i] *= factors[k, i, i]
    return result
