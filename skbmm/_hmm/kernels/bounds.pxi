# Kernels index raw memory, so every entry point first checks what it was given.

from libc.stdint cimport int64_t


cdef int require(bint condition, str what) except -1:
    if not condition:
        raise ValueError(f"Inconsistent arrays: {what}.")
    return 0


cdef int check_sequences(
    Py_ssize_t n_rows, const int64_t[:] starts, const int64_t[:] lengths
) except -1:
    cdef Py_ssize_t k
    cdef bint inside = True
    require(starts.shape[0] == lengths.shape[0], "one start per sequence")
    for k in range(starts.shape[0]):
        inside &= 0 <= starts[k] < n_rows and 0 < lengths[k] <= n_rows - starts[k]
    return require(inside, "sequences must lie within their frames")
