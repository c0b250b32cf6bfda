# Gaussian mixtures whose means depend on other features and frames.


@cython.final
cdef class Gaussians(RealEmitter):
    """Gaussian states, compiled.

    Parameters
    ----------
    center, inverse_scale, low, high : (d,)
        Frames are standardised first, and are then wild outside ``[low, high]``.
    parents, lags : (states, d, K)
        Each feature's links. Unused ones come last, and have the parent -1.
    coefficients : (S, C, d, 1 + max_terms)
        The bias, then the weights of the terms: a feature and its links. Under a full
        covariance, those of each feature in turn, as in ``marginals.pxi``.
    safeguards : (S, C, d, 6)
        The fields of `Safeguards`.
    constants : (S, C)
        Minus infinity marks an unused component.
    n_gates : int
        If above 1, the last state is no state: the posterior of its component
        ``c % n_gates`` at the previous frame weights the others' component ``c``.
    is_full : bool

    Notes
    -----
    The vector u holds the features and then, link by link, what they link to. The
    statistics are 1, u, and ``u[:len(u) - k] * u[k:]`` for k = 0, step, ... The step is
    1 for a full covariance, and otherwise d. Each of `step` groups takes every step-th
    value of u. A frame is left out of a group that has a missing value, and the last
    statistics count such frames. The slopes are 1, and each residual times 1 and then
    times its links.
    """

    cdef Py_ssize_t max_terms
    cdef Regressors shape
    cdef int n_gates
    cdef bint is_full
    cdef const float[:, ::1] constants
    cdef const float[:, :, :, ::1] coefficients, safeguards
    cdef int[::1] n_used
    cdef int[:, ::1] n_terms
    # On their first axis, as read without gaps and as read with them.
    cdef int[:, :, :, :, ::1] terms
    cdef int[:, :, :, ::1] regressors

    def __cinit__(
        self, center, inverse_scale, low, high, parents, lags, coefficients, safeguards,
        constants, int n_gates, bint is_full,
    ):
        cdef Py_ssize_t S, C, d, D, step, state, c
        S, C, d, _ = coefficients.shape
        shape = S - (n_gates > 1), d, parents.shape[2]
        require(min(shape[0], C, d) > 0, "an empty model")
        require(0 < n_gates <= C, "too many gates")
        D, step = d * (1 + shape[2]), 1 if is_full else d
        self.n_states, self.n_components, self.n_features = shape[0], C, d
        self.max_terms, self.is_full, self.n_gates = D // step, is_full, n_gates
        self.n_statistics = 1 + D + D * (self.max_terms + 1) // 2 + step
        self.n_slopes = 0 if is_full else 1 + D
        self.shape.size, self.shape.step = D, step
        self.shape.flags = round_up(D + max(<int> SPAN, <int> LANES), 16)
        self.shape.stride = 16 + round_up(self.shape.flags + step + SPAN + LANES, 32)
        self.coefficients = own(coefficients, np.float32, (S, C, d, self.max_terms + 1))
        self.safeguards = own(safeguards, np.float32, (S, C, d, 6))
        self.constants = own(constants, np.float32, (S, C))
        self.n_used = np.full(S, C, np.intc)
        for state in range(S):
            for c in range(C):
                if self.constants[state, c] > -INFINITY:
                    self.n_used[state] = c + 1

        parents, lags = own(parents, np.intc, shape), own(lags, np.intc, shape)
        self.check_links(parents, lags)
        self.plan_rows(center, inverse_scale, low, high)
        self.n_terms = np.ones((S, d), np.intc)
        self.terms = np.zeros((2, S, d, self.max_terms, 2), np.intc)
        self.regressors = np.zeros((2, self.n_states, D + LANES, 2), np.intc)
        self.place_terms(parents, lags)

    cdef int check_links(
        self, const int[:, :, ::1] parents, const int[:, :, ::1] lags
    ) except -1:
        """Check the links, and find how far they reach."""
        cdef Py_ssize_t state, i, k
        cdef int parent, lag
        self.before = self.n_gates > 1
        for state in range(self.n_states):
            for i in range(self.n_features):
                for k in range(parents.shape[2]):
                    parent, lag = parents[state, i, k], lags[state, i, k]
                    require(
                        -1 <= parent < self.n_features and -MAX_LAG <= lag <= MAX_LAG,
                        "an index of the model is out of range",
                    )
                    self.before = max(self.before, -lag)
                    self.after = max(self.after, lag)
                    if parent == i and not self.is_full:
                        self.bridge = LONGEST_BRIDGE
        return 0

    cdef void place_terms(
        self, const int[:, :, ::1] parents, const int[:, :, ::1] lags
    ) noexcept:
        """Find the row and the lag of every term and regressor."""
        cdef Py_ssize_t d = self.n_features, width = 1 + parents.shape[2]
        cdef Py_ssize_t bridged, state, i, k, feature, total = 0
        cdef Term* terms
        cdef Term* regressors
        cdef Term term
        for bridged in range(2):
            for state in range(self.n_states):
                terms = <Term*> &self.terms[bridged, state, 0, 0, 0]
                regressors = <Term*> &self.regressors[bridged, state, 0, 0]
                for k in range(self.shape.size + LANES):
                    regressors[k].row = self.padded * self.stride  # that of zeros
                for i in range(d):
                    for k in range(width):
                        feature = parents[state, i, k - 1] if k else i
                        if k and feature == i and bridged and self.bridge:
                            feature += self.padded + 1
                        term.row = max(feature, 0) * self.stride
                        term.lag = lags[state, i, k - 1] if k else 0
                        terms[i * width + k] = term
                        if feature >= 0:
                            regressors[k * d + i], self.n_terms[state, i] = term, k + 1
                    if self.is_full:
                        self.n_terms[state, i] = width * (i + 1)
                    total += self.n_terms[state, i] * bridged
                for i in range(1, d if self.is_full else 0):
                    memcpy(terms + i * d * width, terms, d * width * sizeof(Term))
            for i in range(d if self.n_gates > 1 else 0):
                terms = <Term*> &self.terms[bridged, self.n_states, i, 0, 0]
                terms.row, terms.lag = i * self.stride, -1
        self.cost = self.n_components * TILE * (total // self.n_states + d)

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
            size = max(<int> HELD_FRAMES, <int> SEGMENT_SIZE)
            batch.held.shares = batch.floats(self.n_components * size)
            batch.held.positions = batch.integers(SEGMENT_VECTORS)
            batch.held.weights = batch.doubles(HELD_FRAMES)
            batch.held.scratch = batch.floats((2 * self.max_terms + 1) * LANES)
        return 0

    cdef void lay_out(self, Batch batch, int64_t begin, int n_frames) noexcept nogil:
        RealEmitter.lay_out(self, batch, begin, n_frames)
        if self.n_gates > 1:
            self.score_gates(batch, round_up(n_frames * batch.width, HALF_TILE_SIZE))

    cdef void score_gates(self, Batch batch, int size) noexcept nogil:
        cdef int n = self.n_gates, position, p, v
        cdef float[MAX_TILE * HALF_MAX_LANES] totals
        for position from 0 <= position < size by HALF_TILE_SIZE:
            self.score_parts(batch, self.n_states, n, position, True, batch.parts)
            log_sum_parts(batch.parts, n, batch.parts + HALF_TILE_SIZE, totals, False)
            for p from 0 <= p < HALF_TILE_SIZE by LANES:
                for v in range(n):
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
        self, Batch batch, int state, int count, int position, bint half, float* parts
    ) noexcept nogil:
        """Write the scores of a state's first components, a tile apart."""
        cdef const float* rows = batch.rows + position
        cdef const float* gate
        cdef Component component
        cdef Marginal marginal
        cdef float* out
        cdef int c = 0, p
        while c < count:
            out = parts + c * TILE_SIZE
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
            out = parts + c * TILE_SIZE
            gate = batch.gates + c % self.n_gates * SEGMENT_SIZE + position
            for p from 0 <= p < TILE_SIZE >> half by LANES:
                store(out + p, load(out + p) + load(gate + p))

    cdef void score(
        self, Batch batch, int state, int position, bint half, float* out
    ) noexcept nogil:
        cdef int count = self.n_used[state], p
        cdef float* parts = batch.parts if batch.kept == NULL else batch.kept
        if count == 1:
            self.score_parts(batch, state, 1, position, half, out)
            return
        self.score_parts(batch, state, count, position, half, parts)
        for p from 0 <= p < TILE_SIZE >> half by HALF_TILE_SIZE:
            log_sum_parts(parts + p, count, batch.parts + p, out + p, False)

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
        cdef float* parts = batch.parts if batch.kept == NULL else batch.kept
        if count > 1:
            if batch.kept == NULL:
                self.score_parts(batch, state, count, position, True, parts)
            log_sum_parts(parts, count, batch.parts, NULL, True)
        if self.needs_only_deviations(batch):
            for p from 0 <= p < HALF_TILE_SIZE by LANES:
                if is_occupied(batch, occupancy + p, LANES):
                    hold_vector(
                        batch, position + p, load(occupancy + p), batch.parts + p, count
                    )
            return
        if (
            count == 1
            and self.n_statistics <= FEW_STATISTICS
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

    cdef inline bint needs_only_deviations(self, Batch batch) noexcept nogil:
        return (
            self.max_terms == 1 and batch.gathering == STATISTICS and not batch.has_gaps
        )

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
            elif self.needs_only_deviations(batch):
                size = count
                add_deviations(
                    batch, count, self.n_features, self.stride, statistics, stride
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
