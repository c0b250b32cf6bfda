# Frames of real numbers, standardised and laid out as a row for each feature.

# For a vector of features.
cdef struct Scaling:
    vdouble center, factor
    vfloat low, high


cdef inline vfloat standardise(
    const char* source, const Scaling* scaling, const bint is_single, bint is_exact
) noexcept nogil:
    """Read a vector of floats or doubles. Unless `is_exact`, wild ones become NaN."""
    cdef vdouble x
    prefetch(source + BYTES_AHEAD)
    if is_single:
        x = load_as_double(<const float*> source)
    else:
        prefetch(source + BYTES_AHEAD + CACHE_LINE)
        x = load_double(<const double*> source)
    cdef vfloat z = narrow_halves(
        (x.low - scaling.center.low) * scaling.factor.low,
        (x.high - scaling.center.high) * scaling.factor.high,
    )
    if is_exact:
        return minimum(splat(FARTHEST), maximum(splat(-FARTHEST), z))
    return nan_outside(z, scaling.low, scaling.high)


cdef inline void standardise_four(
    const char** frames, Py_ssize_t offset, const Scaling* scaling,
    const bint is_single, vfloat* out,
) noexcept nogil:
    cdef int k
    for k in range(4):
        out[k] = standardise(frames[k] + offset, scaling, is_single, False)


cdef inline void standardise_all(
    const char** frames, Py_ssize_t offset, const Scaling* scaling,
    const bint is_single, vfloat* out,
) noexcept nogil:
    """Do a vector of each lane's frame. Written out, they stay in registers."""
    standardise_four(frames, offset, scaling, is_single, out)
    if LANES >= 8:
        standardise_four(frames + 4, offset, scaling, is_single, out + 4)
    if LANES == 16:
        standardise_four(frames + 8, offset, scaling, is_single, out + 8)
        standardise_four(frames + 12, offset, scaling, is_single, out + 12)


cdef class RealEmitter(Emitter):
    """States that read such rows: the features, padded; zeros; the features bridged."""

    cdef Py_ssize_t n_features, padded, stride
    cdef int before, after  # the frames that links reach
    cdef int bridge  # the further frames that bridging needs, if any link is to bridge
    cdef int n_joined  # frames that fit in one vector
    cdef double[:, ::1] scaling
    cdef float[:, ::1] limits

    cdef int plan_rows(self, center, inverse_scale, low, high) except -1:
        cdef Py_ssize_t d, reach
        d, reach = self.n_features, self.before + self.after + 2 * self.bridge
        self.padded = round_up(d, LANES)
        # An odd number of cache lines, so that rows do not share cache sets.
        self.stride = 16 + round_up(SEGMENT_SIZE + (reach + 2) * LANES, 32)
        require((2 * self.padded + 1) * self.stride < 2**31, "too many features")
        self.n_joined = max(LANES // d, 1)
        self.scaling = np.zeros((2, self.padded))
        self.limits = np.zeros((2, self.padded), np.float32)
        cdef const double[:, ::1] given = own(
            [center, inverse_scale, low, high], np.float64, (4, d)
        )
        cdef Py_ssize_t i, k
        for k in range(2):
            for i in range(self.n_joined * d):
                self.scaling[k, i] = given[k, i % d]
                self.limits[k, i] = min(max(given[2 + k, i % d], -FARTHEST), FARTHEST)
        return 0

    cdef int prepare(self, Batch batch, object values) except -1:
        require(
            values.shape[1] == self.n_features
            and (values.dtype == np.float32 or values.dtype == np.float64),
            "the frames do not fit the model",
        )
        batch.rows = batch.floats((2 * self.padded + 1) * self.stride)
        memset(batch.rows + self.padded * self.stride, 0, self.stride * sizeof(float))
        batch.rows += (self.before + self.bridge) * LANES
        return 0

    @cython.final
    cdef inline Scaling scaling_at(self, Py_ssize_t i) noexcept nogil:
        cdef Scaling scaling
        scaling.center = load_double(&self.scaling[0, i])
        scaling.factor = load_double(&self.scaling[1, i])
        scaling.low, scaling.high = load(&self.limits[0, i]), load(&self.limits[1, i])
        return scaling

    cdef void lay_out(self, Batch batch, int64_t begin, int n_frames) noexcept nogil:
        cdef int width = batch.width, size = round_up(n_frames * width, HALF_TILE_SIZE)
        cdef int first = -round_up(self.before * width, LANES)
        cdef int last = size + self.after * width
        cdef float* bridged
        cdef Py_ssize_t i
        batch.has_gaps = self.fill_rows(batch, begin, first, last)
        if batch.has_gaps and self.bridge:
            first = -round_up((self.before + self.bridge) * width, LANES)
            last += self.bridge * width
            self.fill_rows(batch, begin, first, last)
            for i in range(self.n_features):
                bridged = batch.rows + (self.padded + 1 + i) * self.stride + first
                memcpy(
                    bridged, batch.rows + i * self.stride + first,
                    (last - first) * sizeof(float),
                )
                bridge_gaps(bridged, last - first, width)

    @cython.final
    cdef bint fill_rows(
        self, Batch batch, int64_t begin, int position, int last
    ) noexcept nogil:
        """Lay out the positions up to `last`, and tell whether a value is missing."""
        cdef int width = batch.width, shift = batch.shift, n_frames, p, k
        cdef const char* frames[MAX_LANES]
        cdef float[MAX_LANES] totals
        cdef vfloat total = splat(0.0)  # NaN once any value is
        cdef int64_t t
        while position < last:
            t, n_frames = begin + (position >> shift), self.n_joined
            if (
                0 <= position <= last - n_frames * LANES
                and t + n_frames <= batch.all_until + 1
            ):
                for k in range(LANES):
                    frames[k] = batch.values + (batch.starts[k] + t) * batch.row_size
            else:
                n_frames = 1
                for k in range(LANES):
                    p = position + k
                    frames[k] = batch.frame(p & (width - 1), begin + (p >> shift))
            if batch.item_size == sizeof(float):
                total += self.fill_squares(batch, frames, position, n_frames, True)
            else:
                total += self.fill_squares(batch, frames, position, n_frames, False)
            position += n_frames * LANES
        store(totals, total)
        for k in range(LANES):
            if isnan(totals[k]):
                return True
        return False

    @cython.final
    cdef inline vfloat fill_squares(
        self, Batch batch, const char** frames, int position, int n_frames,
        const bint is_single,
    ) noexcept nogil:
        """Lay out a vector of positions, or several if their frames are narrow.

        Return the sum of the values. Context outside a sequence is the training mean.
        """
        cdef Py_ssize_t item = sizeof(float) if is_single else sizeof(double), i
        cdef Py_ssize_t d = self.n_features
        cdef bint is_exact = batch.purpose == EXACT
        cdef float* rows = batch.rows + position
        cdef vfloat[MAX_LANES] square, plain
        cdef double[MAX_LANES] tail
        cdef vfloat total = splat(0.0)
        cdef const char* source
        cdef Scaling scaling
        cdef int k
        cdef size_t last = <size_t> batch.end - self.padded * item
        cdef bint is_plain = not is_exact
        for k in range(LANES):
            is_plain &= (frames[k] != NULL) & (<size_t> frames[k] <= last)
        for i from 0 <= i < d by LANES:
            scaling = self.scaling_at(i)
            if is_plain:
                standardise_all(frames, i * item, &scaling, is_single, plain)
                total += self.store_rows(plain, rows, i, n_frames)
                continue
            for k in range(LANES):
                if frames[k] == NULL:
                    square[k] = splat(0.0)
                    continue
                source = readable(frames[k] + i * item, batch.end, item, tail)
                square[k] = standardise(source, &scaling, is_single, is_exact)
            total += self.store_rows(square, rows, i, n_frames)
        return total

    @cython.final
    cdef inline vfloat store_rows(
        self, vfloat* square, float* rows, Py_ssize_t first, int n_frames
    ) noexcept nogil:
        """Write the lanes' features from `first` on to their rows. Return their sum."""
        cdef Py_ssize_t d = self.n_features, stride = self.stride, feature = 0
        cdef float* row = rows + first * stride
        cdef vfloat total = splat(0.0)
        cdef int k
        transpose(square)
        for k in range(LANES):
            if k >= n_frames * d - first:
                break
            store(row, square[k])
            total = total + square[k]
            row, feature = row + stride, feature + 1
            if feature == d:  # the next of several narrow frames
                row, feature = row - d * stride + LANES, 0
        return total
