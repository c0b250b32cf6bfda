# Single passes over raw frames, in double precision. NaN is a missing value.
#
# They take a vector of features at a time through a block of a sequence's frames.

cdef enum:
    FRAMES_PER_BLOCK = 64  # which stay in the cache for the other features


@cython.final
cdef class Blocks:
    """Walks over sequences, their blocks of frames, and the vectors of features."""

    cdef Batch batch
    cdef Py_ssize_t n_features, padded
    cdef Py_ssize_t sequence, feature
    cdef int64_t begin, stop  # the block's frames

    def __cinit__(self, values, starts, lengths):
        require(values.dtype == np.float32 or values.dtype == np.float64, "floats")
        self.batch = Batch(values, starts, lengths, EXACT, NOTHING)
        self.n_features = values.shape[1]
        self.feature = self.padded = round_up(self.n_features, LANES)
        self.sequence = -1

    cdef inline bint advance(self) noexcept nogil:
        cdef Py_ssize_t k = self.sequence
        self.feature += LANES
        if self.feature < self.padded:
            return True
        self.feature, self.begin = 0, self.stop
        if k < 0 or self.begin == self.batch.all_lengths[k]:
            self.sequence, self.begin, k = k + 1, 0, k + 1
            if k == self.batch.all_lengths.shape[0]:
                return False
        self.stop = min(self.begin + FRAMES_PER_BLOCK, self.batch.all_lengths[k])
        return True

    cdef inline vdouble read(self, int64_t t) noexcept nogil:
        """Return the features of frame t. Lanes past the last hold anything."""
        cdef Py_ssize_t row = self.batch.all_starts[self.sequence] + t
        cdef Py_ssize_t item = self.batch.item_size
        cdef const char* source = self.batch.values + row * self.batch.row_size
        cdef double[MAX_LANES] tail
        source = readable(source + self.feature * item, self.batch.end, item, tail)
        prefetch(source + 2 * BYTES_AHEAD)
        if item == sizeof(float):
            return load_as_double(<const float*> source)
        return load_double(<const double*> source)

    cdef object pad(self, arrays):
        """Return arrays with a value for each feature as padded rows."""
        rows = np.zeros((len(arrays), self.padded))
        rows[:, : self.n_features] = own(arrays, float, (len(arrays), self.n_features))
        return rows


def extremes(values, starts, lengths):
    """Return each feature's least and greatest value."""
    cdef Blocks blocks = Blocks(values, starts, lengths)
    result = np.full((2, blocks.padded), -np.inf)
    cdef double[:, ::1] found = result
    cdef vdouble x, minus_least, greatest, minus = splat_double(-1.0)
    cdef int64_t t
    with nogil:
        while blocks.advance():
            minus_least = load_double(&found[0, blocks.feature])
            greatest = load_double(&found[1, blocks.feature])
            for t in range(blocks.begin, blocks.stop):
                x = blocks.read(t)
                minus_least = larger(times(minus, x), minus_least)
                greatest = larger(x, greatest)
            store_double(&found[0, blocks.feature], minus_least)
            store_double(&found[1, blocks.feature], greatest)
    result[0] *= -1
    return result[:, : blocks.n_features]


def raw_moments(values, starts, lengths, weights, origin, factor):
    """Return weighted sums of 1, z and z**2, and of 1 and (z - previous z)**2.

    ``z = (value - origin) * factor``, and values with ``|z| > 1`` are left out. The
    result has shape (5, features).
    """
    cdef Blocks blocks = Blocks(values, starts, lengths)
    cdef const double[::1] each = own(weights, float, (len(starts),))
    cdef const double[:, ::1] scaling = blocks.pad([-origin, factor])
    result = np.zeros((6, blocks.padded))
    cdef double[:, ::1] sums = result  # and in the last row, the previous z
    cdef vdouble[5] totals
    cdef vdouble z, usable, previous, change, shift, scale
    cdef vdouble zero = splat_double(0.0), one = splat_double(1.0)
    cdef vdouble minus = splat_double(-1.0), nan = splat_double(NAN)
    cdef vdouble low = splat_double(-4.0), high = splat_double(4.0)
    cdef Py_ssize_t i, k
    cdef int64_t t
    with nogil:
        while blocks.advance():
            i = blocks.feature
            shift, scale = load_double(&scaling[0, i]), load_double(&scaling[1, i])
            previous = load_double(&sums[5, i]) if blocks.begin else nan
            for k in range(5):
                totals[k] = zero
            for t in range(blocks.begin, blocks.stop):
                z = times(plus(blocks.read(t), shift), scale)
                usable = within(z, minus, one, z, nan)
                change = plus(usable, times(minus, previous))
                previous = within(z, minus, one, z, previous)
                totals[0] = plus(totals[0], within(z, minus, one, one, zero))
                z = within(z, minus, one, z, zero)
                totals[1], totals[2] = plus(totals[1], z), plus(totals[2], times(z, z))
                totals[3] = plus(totals[3], within(change, low, high, one, zero))
                change = within(change, low, high, change, zero)
                totals[4] = plus(totals[4], times(change, change))
            store_double(&sums[5, i], previous)
            scale = splat_double(each[blocks.sequence])
            for k in range(5):
                add_to(&sums[k, i], times(scale, totals[k]))
    return result[:5, : blocks.n_features]


def count_outside(values, starts, lengths, low, high):
    """Count values outside [low, high], and missing ones: (2, sequences, features)."""
    cdef Blocks blocks = Blocks(values, starts, lengths)
    cdef const double[:, ::1] limits = blocks.pad([low, high])
    result = np.zeros((2, len(starts), blocks.n_features), dtype=np.int64)
    cdef int64_t[:, :, ::1] counts = result
    cdef vdouble x, least, most, others, missing
    cdef vdouble zero = splat_double(0.0), one = splat_double(1.0)
    cdef double[MAX_LANES] n_others, n_missing
    cdef Py_ssize_t i, k
    cdef int64_t t
    with nogil:
        while blocks.advance():
            i, others, missing = blocks.feature, zero, zero
            least, most = load_double(&limits[0, i]), load_double(&limits[1, i])
            for t in range(blocks.begin, blocks.stop):
                x = blocks.read(t)
                others = plus(others, within(x, least, most, zero, one))
                missing = plus(missing, within(x, x, x, zero, one))
            store_double(n_others, others)
            store_double(n_missing, missing)
            for k in range(min(blocks.n_features - i, <Py_ssize_t> LANES)):
                counts[0, blocks.sequence, i + k] += <int> (n_others[k] - n_missing[k])
                counts[1, blocks.sequence, i + k] += <int> n_missing[k]
    return result
