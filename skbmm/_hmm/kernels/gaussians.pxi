# Gaussian mixtures whose means depend on other features and frames.


@cython.final
cdef class Gaussians(Emitter):
    """Gaussian states, compiled.

    Parameters
    ----------
    center, inverse_scale, low, high : (d,)
        Frames are standardised first, and are then wild outside ``[low, high]``.
    n_terms : (S, d)
    term_features, term_lags : (S, d, max_terms)
    coefficients : (S, C, d, 1 + max_terms)
        The bias, then the terms' weights.
    safeguards : (S, C, d, 6)
        The fields of `Safeguards`.
    constants : (S, C)
        Minus infinity marks an unused component.
    n_gates : int
        If above 1, the last state is no state: the posterior of its component
        ``c % n_gates`` weights component ``c`` of the others.
    regressor_features, regressor_lags : (S, D)
        The vector u whose moments are gathered. Feature -1 reads zero.
    step : int
        The statistics are 1, u, and ``u[:D - k] * u[k:]`` for k = 0, step, ...
        Each of `step` groups takes every step-th value of u. A frame is left out of a
        group that has a missing value, and the last statistics count such frames.
    is_full : bool
        Whether the terms are those of full covariances, as in ``marginals.pxi``.
    """

    cdef Py_ssize_t n_features, padded, max_terms, n_regressors, step
    cdef Py_ssize_t stride, regressor_stride, flags
    cdef int before, after, n_gates
    cdef int bridge  # the further frames that bridging needs, if any link is to bridge
    cdef int n_joined  # frames that fit in one vector
    cdef bint is_full
    cdef const double[:, ::1] scaling
    cdef const float[:, ::1] limits, constants
    cdef const float[:, :, :, ::1] coefficients, safeguards
    cdef const int[::1] n_used
    cdef const int[:, ::1] n_terms
    # On their first axis, as read without gaps and as read with them.
    cdef const int[:, :, :, :, ::1] terms
    cdef const int[:, :, :, ::1] regressors

    def __cinit__(
        self, center, inverse_scale, low, high, n_terms, term_features, term_lags,
        coefficients, safeguards, constants, int n_gates, regressor_features,
        regressor_lags, Py_ssize_t step, bint is_full,
    ):
        S, C, d, n_coefficients = coefficients.shape
        D = regressor_features.shape[1]
        require(min(S, C, d, n_coefficients - 1, D, step) > 0, "an empty model")
        require(0 < n_gates <= C and D % step == 0 and D >= d, "gates or step")
        self.n_states, self.n_components = S - (n_gates > 1), C
        self.n_features, self.max_terms = d, n_coefficients - 1
        self.n_gates, self.n_regressors, self.step = n_gates, D, step
        self.n_statistics = 1 + D + sum(range(D, 0, -step)) + step
        self.is_full = is_full

        n_terms = own(n_terms, np.intc, (S, d))
        terms = own(
            np.stack([term_features, term_lags], axis=-1),
            np.intc,
            (S, d, self.max_terms, 2),
        )
        regressors = own(
            np.stack([regressor_features, regressor_lags], axis=-1),
            np.intc,
            (self.n_states, D, 2),
        )
        require_within(n_terms, 1, self.max_terms)
        if is_full:
            sizes = self.max_terms // d * np.arange(1, d + 1)
            require(step == 1 and D == self.max_terms == sizes[d - 1], "full terms")
            require((n_terms[:self.n_states] == sizes).all(), "a triangle of terms")
        require_within(terms[..., 0], 0, d - 1)
        require_within(regressors[..., 0], -1, d - 1)
        lags = np.concatenate([terms[..., 1].ravel(), regressors[..., 1].ravel(), [0]])
        require_within(lags, -MAX_LAG, MAX_LAG)
        self.before, self.after = -lags.min(), lags.max()

        # The rows are the features, padded; then zeros; then the features bridged.
        self.padded = round_up(d, LANES)
        regressors[..., 0][regressors[..., 0] < 0] = self.padded
        zeros = np.full((self.n_states, LANES, 2), [self.padded, 0], dtype=np.intc)
        regressors = np.array([np.concatenate([regressors, zeros], axis=1)] * 2)
        terms = np.array([terms] * 2)
        if not is_full:
            features = np.arange(D + LANES)
            own_links = terms[1, :, :, 1:, 0] == features[:d, None]
            own_links &= np.arange(1, self.max_terms) < n_terms[..., None]
            terms[1, :, :, 1:, 0] += own_links * (self.padded + 1)
            self.bridge = LONGEST_BRIDGE * own_links.any()
            own_links = (regressors[1, ..., 0] == features % d) & (features >= d)
            regressors[1, ..., 0] += own_links * (self.padded + 1) * (self.bridge > 0)

        # An odd number of cache lines, so that rows do not share cache sets.
        self.stride = 16 + round_up(
            SEGMENT_SIZE + (self.before + self.after + 2 * self.bridge + 2) * LANES, 32
        )
        require((2 * self.padded + 1) * self.stride < 2**31, "too many features")
        terms[..., 0] *= self.stride
        regressors[..., 0] *= self.stride
        self.n_terms, self.terms, self.regressors = n_terms, terms, regressors
        # A row holds u, and then a 1 for each group that it is left out of.
        self.flags = round_up(D + SPAN, 16)
        self.regressor_stride = self.flags + round_up(step + SPAN, 16) + 8

        scaling, limits = np.zeros((2, self.padded)), np.zeros((2, self.padded), "f")
        self.n_joined = n = max(LANES // d, 1)
        scaling[:, : n * d] = np.tile([center, inverse_scale], n)
        limits[:, : n * d] = np.tile(np.clip([low, high], -FARTHEST, FARTHEST), n)
        self.scaling, self.limits = scaling, limits
        self.coefficients = own(coefficients, np.float32, (S, C, d, n_coefficients))
        self.safeguards = own(safeguards, np.float32, (S, C, d, 6))
        constants = own(constants, np.float32, (S, C))
        self.n_used = (C - np.argmax(constants[:, ::-1] > -np.inf, 1)).astype(np.intc)
        self.constants = constants
        self.cost = C * TILE * (n_terms.sum() // S + d)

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
        batch.parts = batch.floats(self.n_components * TILE_SIZE)
        batch.gates = batch.floats(self.n_gates * SEGMENT_SIZE)
        if self.is_full:
            size = (2 * self.n_features + 3) * self.n_features
            batch.workspace = batch.doubles(size + self.n_regressors)
        if batch.accumulates:
            size = (1 + HALF_TILE_SIZE) * self.regressor_stride
            batch.regressors = batch.doubles(size)
            memset(batch.regressors, 0, size * sizeof(double))
        return 0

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
        if self.n_gates > 1:
            self.score_gates(batch, size)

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

    cdef void score_gates(self, Batch batch, int size) noexcept nogil:
        cdef int position, p, v
        cdef vfloat total
        for position from 0 <= position < size by HALF_TILE_SIZE:
            self.score_parts(batch, self.n_states, self.n_gates, position, True)
            for p from 0 <= p < HALF_TILE_SIZE by LANES:
                total = log_sum_parts(batch.parts + p, self.n_gates, False)
                for v in range(self.n_gates):
                    store(
                        batch.gates + v * SEGMENT_SIZE + position + p,
                        load(batch.parts + v * TILE_SIZE + p) - total,
                    )

    cdef inline Component component(self, Batch batch, int state, int c) noexcept nogil:
        cdef Component component
        component.n_features, component.max_terms = self.n_features, self.max_terms
        component.n_terms = &self.n_terms[state, 0]
        component.terms = <const Term*> &self.terms[batch.has_gaps, state, 0, 0, 0]
        component.coefficients = &self.coefficients[state, c, 0, 0]
        component.safeguards = <const Safeguards*> &self.safeguards[state, c, 0, 0]
        component.constant = self.constants[state, c]
        return component

    cdef void score_parts(
        self, Batch batch, int state, int count, int position, bint half
    ) noexcept nogil:
        """Write the scores of a state's first components to `batch.parts`."""
        cdef const float* rows = batch.rows + position
        cdef const float* gate
        cdef Component component
        cdef Marginal marginal
        cdef float* out
        cdef int c, p
        for c in range(count):
            out = batch.parts + c * TILE_SIZE
            component = self.component(batch, state, c)
            score_component(&component, batch, position, half, out)
            if batch.has_gaps and self.is_full and state < self.n_states:
                marginal = marginal_in(batch.workspace, self.n_features)
                for p in range(TILE_SIZE >> half):
                    if reads_a_gap(&component, rows + p, batch.width):
                        out[p] = marginalise(
                            &component, rows + p, batch.width,
                            batch.purpose == DECIDING, &marginal,
                        )
            if self.n_gates > 1 and state < self.n_states:
                gate = batch.gates + c % self.n_gates * SEGMENT_SIZE + position
                for p from 0 <= p < TILE_SIZE >> half by LANES:
                    store(out + p, load(out + p) + load(gate + p))

    cdef void score(
        self, Batch batch, int state, int position, bint half, float* out
    ) noexcept nogil:
        cdef int count = self.n_used[state], p
        self.score_parts(batch, state, count, position, half)
        for p from 0 <= p < TILE_SIZE >> half by LANES:
            if count == 1:
                store(out + p, load(batch.parts + p))
            else:
                store(out + p, log_sum_parts(batch.parts + p, count, False))

    cdef void read_regressors(
        self, Batch batch, int state, int position, double** out
    ) noexcept nogil:
        """Write u for a vector of positions, each to its row."""
        cdef const Term* terms = <const Term*> &self.regressors[
            batch.has_gaps, state, 0, 0
        ]
        cdef const float* rows = batch.rows + position
        cdef vfloat[MAX_LANES] square
        cdef Py_ssize_t i
        cdef int k, width = batch.width
        for i from 0 <= i < self.n_regressors by LANES:
            for k in range(LANES):
                square[k] = load(rows + terms[i + k].row + terms[i + k].lag * width)
            transpose(square)
            for k in range(LANES):
                store_double(out[k] + i, widen(square[k]))

    cdef void accumulate(
        self,
        Batch batch,
        int state,
        int position,
        const float* occupancy,
        double* statistics,
    ) noexcept nogil:
        cdef int count = self.n_used[state], first = 0, n_rows = 0, size, p, k, row
        cdef bint matters
        cdef float[MAX_TILE * MAX_LANES] complete
        cdef double* rows[MAX_TILE * MAX_LANES]
        if count > 1:
            self.score_parts(batch, state, count, position, True)
        elif self.n_statistics <= FEW_STATISTICS and not batch.has_gaps:
            add_along_positions(
                batch, <const Term*> &self.regressors[0, state, 0, 0],
                self.n_regressors, self.step, position, occupancy, statistics,
            )
            return
        for p from 0 <= p < HALF_TILE_SIZE by LANES:
            if count > 1:
                log_sum_parts(batch.parts + p, count, True)
            else:
                store(batch.parts + p, splat(1.0))
            if is_occupied(occupancy + p, LANES):
                # Positions that do not matter share row 0, to spare the cache.
                for k in range(p, p + LANES):
                    matters = occupancy[k] > NEGLIGIBLE
                    n_rows += matters
                    row = matters * n_rows
                    rows[k] = batch.regressors + row * self.regressor_stride
                self.read_regressors(batch, state, position + p, rows + p)
        if batch.has_gaps and self.is_full:
            for p in range(HALF_TILE_SIZE):
                complete[p] = occupancy[p]
                if occupancy[p] > NEGLIGIBLE and self.accumulate_gap(
                    batch, state, position, p, occupancy[p], rows[p], statistics
                ):
                    complete[p] = 0.0
            occupancy = complete
        elif batch.has_gaps:
            for row in range(1, n_rows + 1):
                self.leave_out_gaps(batch.regressors + row * self.regressor_stride)
        while first < count:
            size = GROUP if count - first >= GROUP else min(count - first, 2)
            self.accumulate_group(
                batch, rows, occupancy, batch.parts + first * TILE_SIZE, size,
                statistics + first * (self.n_statistics + SLACK),
            )
            first += size

    cdef void leave_out_gaps(self, double* u) noexcept nogil:
        """Zero each group of u that has a missing value, and flag it."""
        cdef Py_ssize_t first, i, step = self.step
        cdef double* lost = u + self.flags
        for i in range(step):
            lost[i] = 0.0
        for first from 0 <= first < self.n_regressors by step:
            for i in range(step):
                lost[i] = 1.0 if isnan(u[first + i]) else lost[i]
        for first from 0 <= first < self.n_regressors by step:
            for i in range(step):
                u[first + i] = 0.0 if lost[i] else u[first + i]

    cdef bint accumulate_gap(
        self, Batch batch, int state, int position, int p, double occupancy,
        const double* u, double* statistics,
    ) noexcept nogil:
        """Add a frame to full covariances if it reads a missing value, and say so."""
        cdef const float* rows = batch.rows + position + p
        cdef Py_ssize_t d = self.n_features, i
        cdef Component component = self.component(batch, state, 0)
        cdef Marginal marginal = marginal_in(batch.workspace, d)
        cdef double* filled = batch.workspace + (2 * d + 3) * d
        cdef double share
        cdef int c
        if not reads_a_gap(&component, rows, batch.width):
            return False
        for c in range(self.n_used[state]):
            share = occupancy * batch.parts[c * TILE_SIZE + p]
            if share > NEGLIGIBLE:
                for i in range(self.n_regressors):
                    filled[i] = 0.0 if isnan(u[i]) else u[i]
                component = self.component(batch, state, c)
                marginalise(&component, rows, batch.width, False, &marginal)
                add_expected_moments(
                    &marginal, d, filled, self.n_regressors,
                    share * batch.weights[p & (batch.width - 1)],
                    statistics + c * (self.n_statistics + SLACK),
                )
        return True

    cdef void accumulate_group(
        self,
        Batch batch,
        double** rows,
        const float* occupancy,
        const float* posteriors,
        int size,
        double* sums,
    ) noexcept nogil:
        """Add the positions that matter to any of 1, 2 or GROUP components."""
        cdef const double* frames[MAX_TILE * MAX_LANES]
        cdef double[MAX_TILE * MAX_LANES * GROUP] weights
        cdef Py_ssize_t stride = self.n_statistics + SLACK, shift = -self.step
        cdef Py_ssize_t i, length
        cdef int[MAX_TILE * MAX_LANES] chosen
        cdef int n = 0, p, c
        cdef double count
        cdef float total
        for p in range(HALF_TILE_SIZE):
            total = 0
            for c in range(size):
                total += posteriors[c * TILE_SIZE + p]
            chosen[n] = p
            n += (occupancy[p] > NEGLIGIBLE) & (total * occupancy[p] > NEGLIGIBLE)
        if n == 0:
            return
        for i in range(n):
            frames[i] = rows[chosen[i]]
        for c in range(size):
            count = 0.0
            for i in range(n):
                p = chosen[i]
                weights[i * GROUP + c] = (
                    batch.weights[p & (batch.width - 1)]
                    * (occupancy[p] * posteriors[c * TILE_SIZE + p])
                )
                count += weights[i * GROUP + c]
            sums[c * stride] += count
        sums += 1
        while shift < self.n_regressors:
            length = self.n_regressors - max(shift, 0)
            add_spans(frames, weights, n, 0, length, shift, sums, stride, size)
            sums += length
            shift += self.step
        if batch.has_gaps and not self.is_full:
            add_spans(frames, weights, n, self.flags, self.step, -1, sums, stride, size)
