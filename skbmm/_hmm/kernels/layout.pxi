# Frames of real numbers, standardised and laid out as a row for each feature.


cdef class RealEmitter(Emitter):
    """States that read such rows: the features, padded; zeros; the features bridged."""

    cdef Py_ssize_t n_features, padded, stride
    cdef int before, after  # the frames that links reach
    cdef int bridge  # the further frames that bridging needs, if any link is to bridge
    cdef int n_joined  # frames that fit in one vector
    cdef const double[:, ::1] scaling
    cdef const float[:, ::1] limits

    cdef int plan_rows(self, center, inverse_scale, low, high) except -1:
        d, reach = self.n_features, self.before + self.after + 2 * self.bridge
        # An odd number of cache lines, so that rows do not share cache sets.
        self.stride = 16 + round_up(SEGMENT_SIZE + (reach + 2) * LANES, 32)
        require((2 * self.padded + 1) * self.stride < 2**31, "too many features")
        scaling, limits = np.zeros((2, self.padded)), np.zeros((2, self.padded), "f")
        self.n_joined = n = max(LANES // d, 1)
        scaling[:, : n * d] = np.tile([center, inverse_scale], n)
        limits[:, : n * d] = np.tile(np.clip([low, high], -FARTHEST, FARTHEST), n)
        self.scaling, self.limits = scaling, limits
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
        batch.staging = batch.floats(LANES * self.padded)
        return 0

    @cython.final
    cdef inline void standardise(
        self, Batch batch, const char* frame, float* out, vfloat* sums
    ) noexcept nogil:
        """Write a frame's standardised values, and add them to `sums` by lane."""
        cdef const double* center = &self.scaling[0, 0]
        cdef const double* factor = &self.scaling[1, 0]
        cdef double[MAX_LANES] tail
        cdef const char* source
        cdef vdouble x
        cdef vfloat z, total = splat(0.0)
        cdef Py_ssize_t i
        for i from 0 <= i < self.padded by LANES:
            source = frame + i * batch.item_size
            prefetch(source + BYTES_AHEAD)
            prefetch(source + BYTES_AHEAD + CACHE_LINE)
            if source + LANES * batch.item_size > batch.end:
                memset(tail, 0, sizeof(tail))
                memcpy(tail, source, batch.end - source)
                source = <const char*> tail
            if batch.item_size == sizeof(float):
                x = widen(load(<const float*> source))
            else:
                x = load_double(<const double*> source)
            z = narrow_halves(
                (x.low - load_half(center + i)) * load_half(factor + i),
                (x.high - load_half(center + i + HALF_LANES))
                * load_half(factor + i + HALF_LANES),
            )
            if batch.purpose == EXACT:
                z = minimum(splat(FARTHEST), maximum(splat(-FARTHEST), z))
            else:
                z = nan_outside(z, load(&self.limits[0, i]), load(&self.limits[1, i]))
            store(out + i, z)
            total = total + z
        sums[0] = sums[0] + total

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
        cdef int width = batch.width, shift = batch.shift, p, k
        cdef const char* frame
        cdef float* staged
        cdef vfloat[MAX_LANES] square
        cdef vfloat total = splat(0.0)  # NaN once any value is
        cdef Py_ssize_t i
        while position < last:
            if (
                self.n_joined > 1
                and 0 <= position <= last - self.n_joined * LANES
                and begin + (position >> shift) + self.n_joined <= batch.all_until + 1
            ):
                self.fill_joined(batch, begin + (position >> shift), position, &total)
                position += self.n_joined * LANES
                continue
            for k in range(LANES):
                p, staged = position + k, batch.staging + k * self.padded
                frame = batch.frame(p & (width - 1), begin + (p >> shift))
                if frame != NULL:
                    self.standardise(batch, frame, staged, &total)
                else:  # context outside the sequence is the training mean
                    for i from 0 <= i < self.padded by LANES:
                        store(staged + i, splat(0.0))
            for i from 0 <= i < self.padded by LANES:
                for k in range(LANES):
                    square[k] = load(batch.staging + k * self.padded + i)
                transpose(square)
                for k in range(LANES):
                    store(batch.rows + (i + k) * self.stride + position, square[k])
            position += LANES

        store(batch.staging, total)
        for k in range(LANES):
            if isnan(batch.staging[k]):
                return True
        return False

    @cython.final
    cdef inline void fill_joined(
        self, Batch batch, int64_t t, int position, vfloat* total
    ) noexcept nogil:
        """Lay out `n_joined` narrow frames of every lane, as if they were one."""
        cdef vfloat[MAX_LANES] square
        cdef float* rows = batch.rows + position
        cdef int k, i
        for k in range(LANES):
            self.standardise(
                batch, batch.values + (batch.starts[k] + t) * batch.row_size,
                batch.staging, total,
            )
            square[k] = load(batch.staging)
        transpose(square)
        for k in range(self.n_joined):
            for i in range(self.n_features):
                store(
                    rows + i * self.stride + k * LANES, square[k * self.n_features + i]
                )
