# Gaussian mixtures whose means depend on other features and frames.


@cython.final
cdef class Gaussians(RealEmitter):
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
        The slopes are 1, and each residual times 1 and then times its links.
    is_full : bool
        Whether the terms are those of full covariances, as in ``marginals.pxi``.
    """

    cdef Py_ssize_t max_terms
    cdef Regressors shape
    cdef int n_gates
    cdef bint is_full
    cdef const float[:, ::1] constants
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
        self.n_gates, self.shape.size, self.shape.step = n_gates, D, step
        self.n_statistics = 1 + D + sum(range(D, 0, -step)) + step
        self.is_full = is_full
        if not is_full and step == d and D == d * self.max_terms:
            self.n_slopes = 1 + D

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

        self.plan_rows(center, inverse_scale, low, high)
        terms[..., 0] *= self.stride
        regressors[..., 0] *= self.stride
        self.n_terms, self.terms, self.regressors = n_terms, terms, regressors
        self.shape.flags = round_up(D + max(<int> SPAN, <int> LANES), 16)
        self.shape.stride = 16 + round_up(self.shape.flags + step + SPAN + LANES, 32)
        self.coefficients = own(coefficients, np.float32, (S, C, d, n_coefficients))
        self.safeguards = own(safeguards, np.float32, (S, C, d, 6))
        constants = own(constants, np.float32, (S, C))
        self.n_used = (C - np.argmax(constants[:, ::-1] > -np.inf, 1)).astype(np.intc)
        self.constants = constants
        self.cost = C * TILE * (n_terms.sum() // S + d)

    cdef int prepare(self, Batch batch, object values) except -1:
        RealEmitter.prepare(self, batch, values)
        batch.parts = batch.floats(self.n_components * TILE_SIZE)
        batch.gates = batch.floats(self.n_gates * SEGMENT_SIZE)
        if self.is_full:
            size = (2 * self.n_features + 3) * self.n_features
            batch.workspace = batch.doubles(size + self.shape.size)
        if batch.gathering != NOTHING:
            size = HELD_FRAMES * self.shape.stride
            batch.held.rows = batch.floats(size)
            memset(batch.held.rows, 0, size * sizeof(float))
            batch.held.shares = batch.floats(self.n_components * HELD_FRAMES)
            batch.held.weights = batch.doubles(HELD_FRAMES)
            batch.held.scratch = batch.floats((2 * self.max_terms + 1) * LANES)
        return 0

    cdef void lay_out(self, Batch batch, int64_t begin, int n_frames) noexcept nogil:
        RealEmitter.lay_out(self, batch, begin, n_frames)
        if self.n_gates > 1:
            self.score_gates(batch, round_up(n_frames * batch.width, HALF_TILE_SIZE))

    cdef void score_gates(self, Batch batch, int size) noexcept nogil:
        cdef int position, p, v
        cdef float[MAX_TILE * HALF_MAX_LANES] totals
        for position from 0 <= position < size by HALF_TILE_SIZE:
            self.score_parts(batch, self.n_states, self.n_gates, position, True)
            log_sum_parts(batch.parts, self.n_gates, totals, False)
            for p from 0 <= p < HALF_TILE_SIZE by LANES:
                for v in range(self.n_gates):
                    store(
                        batch.gates + v * SEGMENT_SIZE + position + p,
                        load(batch.parts + v * TILE_SIZE + p) - load(totals + p),
                    )

    cdef inline Component component(self, Batch batch, int state, int c) noexcept nogil:
        cdef Component component
        component.n_features, component.max_terms = self.n_features, self.max_terms
        component.n_terms = &self.n_terms[state, 0]
        component.terms = <const Term*> &self.terms[batch.has_gaps, state, 0, 0, 0]
        component.coefficients = &self.coefficients[state, c, 0, 0]
        component.safeguards = <const Safeguards*> &self.safeguards[state, c, 0, 0]
        component.constant = &self.constants[state, c]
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
        cdef int c = 0, p
        while c < count:
            out = batch.parts + c * TILE_SIZE
            component = self.component(batch, state, c)
            if batch.purpose == DECIDING:
                c += score_components(
                    &component, count - c, batch, position, half, out, True
                )
            else:
                c += score_components(
                    &component, count - c, batch, position, half, out, False
                )
            if batch.has_gaps and self.is_full and state < self.n_states:
                marginal = marginal_in(batch.workspace, self.n_features)
                for p in range(TILE_SIZE >> half):
                    if reads_a_gap(&component, rows + p, batch.width):
                        out[p] = marginalise(
                            &component, rows + p, batch.width,
                            batch.purpose == DECIDING, &marginal,
                        )
        for c in range(count if self.n_gates > 1 and state < self.n_states else 0):
            out = batch.parts + c * TILE_SIZE
            gate = batch.gates + c % self.n_gates * SEGMENT_SIZE + position
            for p from 0 <= p < TILE_SIZE >> half by LANES:
                store(out + p, load(out + p) + load(gate + p))

    cdef void score(
        self, Batch batch, int state, int position, bint half, float* out
    ) noexcept nogil:
        cdef int count = self.n_used[state], p
        self.score_parts(batch, state, count, position, half)
        for p from 0 <= p < TILE_SIZE >> half by HALF_TILE_SIZE:
            if count == 1:
                memcpy(out + p, batch.parts + p, HALF_TILE_SIZE * sizeof(float))
            else:
                log_sum_parts(batch.parts + p, count, out + p, False)

    cdef void read_regressors(
        self, Batch batch, int state, int position, float** out
    ) noexcept nogil:
        """Write u for a vector of positions, each to its row."""
        cdef const Term* terms = <const Term*> &self.regressors[
            batch.has_gaps, state, 0, 0
        ]
        cdef const float* rows = batch.rows + position
        cdef vfloat[MAX_LANES] square
        cdef Py_ssize_t i
        cdef int k, width = batch.width
        for i from 0 <= i < self.shape.size by LANES:
            for k in range(LANES):
                square[k] = load(rows + terms[i + k].row + terms[i + k].lag * width)
            transpose(square)
            for k in range(LANES):
                store(out[k] + i, square[k])

    cdef void accumulate(
        self,
        Batch batch,
        int state,
        int position,
        const float* occupancy,
        double* statistics,
    ) noexcept nogil:
        cdef int count = self.n_used[state], p
        if count > 1:
            self.score_parts(batch, state, count, position, True)
            log_sum_parts(batch.parts, count, NULL, True)
        elif (
            self.n_statistics <= FEW_STATISTICS
            and batch.gathering == STATISTICS
            and not batch.has_gaps
        ):
            add_along_positions(
                batch, <const Term*> &self.regressors[0, state, 0, 0],
                self.shape.size, self.shape.step, position, occupancy, statistics,
            )
            return
        for p from 0 <= p < HALF_TILE_SIZE by LANES:
            if not is_occupied(batch, occupancy + p, LANES):
                continue
            if count == 1:
                store(batch.parts + p, splat(1.0))
            if batch.held.count + LANES >= HELD_FRAMES:
                self.settle(batch, state, statistics)
            self.hold(batch, state, position, p, occupancy, statistics)

    cdef inline void hold(
        self, Batch batch, int state, int position, int first, const float* occupancy,
        double* statistics,
    ) noexcept nogil:
        """Hold the frames that matter, of a vector of positions in half a tile."""
        cdef int n_held = batch.held.count, count = self.n_used[state], n = 0, k, c, p
        cdef float* shares = batch.held.shares + n_held + 1
        cdef const float* parts = batch.parts
        cdef float* rows[MAX_LANES]
        cdef int[MAX_LANES] chosen
        cdef bint matters
        for k in range(LANES):
            matters, chosen[n] = occupancy[first + k] > batch.negligible, first + k
            n += matters
            rows[k] = batch.held.rows + matters * (n_held + n) * self.shape.stride
        self.read_regressors(batch, state, position + first, rows)
        for k in range(n):
            p = chosen[k]
            batch.held.weights[n_held + 1 + k] = batch.weights[p - first]
            for c in range(count):
                shares[c * HELD_FRAMES + k] = occupancy[p] * parts[c * TILE_SIZE + p]
        batch.held.count += n
        for k in range(n if batch.has_gaps else 0):
            p = chosen[k]
            if not self.is_full:
                leave_out_gaps(&self.shape, rows[p - first])
            elif self.accumulate_gap(
                batch, state, position, p, occupancy[p], rows[p - first], statistics
            ):
                for c in range(count):
                    shares[c * HELD_FRAMES + k] = 0.0

    cdef void settle(self, Batch batch, int state, double* statistics) noexcept nogil:
        cdef int count = self.n_used[state] if batch.held.count else 0, c = 0, size
        cdef Py_ssize_t stride = self.n_statistics + SLACK
        while c < count:
            if batch.gathering == SLOPES:
                size = 1
                add_slopes(
                    batch, &self.shape, c, &self.coefficients[state, c, 0, 0],
                    statistics + c * (self.n_slopes + SLACK),
                )
            else:
                size = GROUP if count - c >= GROUP else min(count - c, 2)
                add_moments(
                    batch, &self.shape, c, size, batch.has_gaps and not self.is_full,
                    statistics + c * stride, stride,
                )
            c += size
        batch.held.count = 0

    cdef bint accumulate_gap(
        self, Batch batch, int state, int position, int p, double occupancy,
        const float* u, double* statistics,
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
                for i in range(self.shape.size):
                    filled[i] = 0.0 if isnan(u[i]) else u[i]
                component = self.component(batch, state, c)
                marginalise(&component, rows, batch.width, False, &marginal)
                add_expected_moments(
                    &marginal, d, filled, self.shape.size,
                    share * batch.weights[p & (batch.width - 1)],
                    statistics + c * (self.n_statistics + SLACK),
                )
        return True
