# Short gaps in a feature, as its own later values see them.
#
# A smooth signal is told by its links to its own past, and each missing value would
# cost several frames those links. So they read a copy of the feature, in which a
# straight line spans each short gap. The missing value itself is still left out.

cpdef enum:
    LONGEST_BRIDGE = 4  # frames; over more, a line says little of the signal


cdef void bridge_gaps(float* row, Py_ssize_t size, int width) noexcept nogil:
    """Fill the short runs of NaN in each of `width` interleaved lanes."""
    cdef Py_ssize_t p, k, first
    cdef float slope
    for p in range(width, size):
        if isnan(row[p]) or not isnan(row[p - width]):
            continue
        first = p - width
        while first >= 0 and isnan(row[first]) and p - first <= LONGEST_BRIDGE * width:
            first -= width
        if first >= 0 and not isnan(row[first]):
            slope = (row[p] - row[first]) / ((p - first) // width)
            for k in range(1, (p - first) // width):
                row[first + k * width] = row[first] + slope * k
