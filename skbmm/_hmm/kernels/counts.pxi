# States that emit counts, each by a Poisson distribution.
#
#     log p(x) = x log(rate) - rate - log(x!)
#
# The terms of large counts nearly cancel, so they are summed in double precision.

cdef enum:
    TABULATED_FACTORIALS = 256

cdef double[TABULATED_FACTORIALS] log_factorials
for count in range(TABULATED_FACTORIALS):
    log_factorials[count] = lgamma(count + 1)


cdef inline double log_factorial(double x) noexcept nogil:
    if x < TABULATED_FACTORIALS:
        return log_factorials[<int> x]
    return x * log(x) - x + 0.5 * log(2 * M_PI * x) + 1 / (12 * x)  # by Stirling


@cython.final
cdef class Counts(Emitter):
    """Poisson states, compiled, for `rates` of shape (S, d).

    The statistics are each feature's sum, and then its frames. NaN is left out.
    """

    cdef Py_ssize_t n_features
    cdef const double[:, ::1] weights  # of the laid out rows

    def __cinit__(self, rates):
        self.n_states, self.n_features = rates.shape
        require(rates.size > 0 and (rates >= 0).all(), "some rates")
        self.n_components, self.n_statistics = 1, 2 * self.n_features
        self.cost = 4 * TILE * self.n_features
        logs = np.log(rates, out=np.full(rates.shape, LOWEST_SCORE), where=rates > 0)
        self.weights = np.ascontiguousarray(np.hstack([logs, -rates]), dtype=float)

    cdef int prepare(self, Batch batch, object values) except -1:
        require(
            values.shape[1] == self.n_features and values.dtype == np.float64,
            "the frames do not fit the model",
        )
        batch.workspace = batch.doubles((self.n_statistics + 1) * SEGMENT_SIZE)
        return 0

    cdef void lay_out(self, Batch batch, int64_t begin, int n_frames) noexcept nogil:
        """Make rows of the counts, of 1 where each is there, and of -sum log(x!)."""
        cdef Py_ssize_t d = self.n_features, i, t, p
        cdef double* rows = batch.workspace
        cdef const double* frame
        cdef int lane
        memset(rows, 0, (2 * d + 1) * SEGMENT_SIZE * sizeof(double))
        for lane in range(batch.count):
            for t in range(min(n_frames, batch.lengths[lane] - begin)):
                frame = <const double*> batch.frame(lane, begin + t)
                p = t * batch.width + lane
                for i in range(d):
                    if frame[i] >= 0:
                        rows[i * SEGMENT_SIZE + p] = frame[i]
                        rows[(d + i) * SEGMENT_SIZE + p] = 1
                        rows[2 * d * SEGMENT_SIZE + p] -= log_factorial(frame[i])

    cdef void score(
        self, Batch batch, int state, int position, bint half, float* out
    ) noexcept nogil:
        cdef const double* rows = batch.workspace + position
        cdef vdouble total, x
        cdef Py_ssize_t i
        cdef int p
        for p from 0 <= p < TILE_SIZE >> half by LANES:
            total = load_double(rows + self.n_statistics * SEGMENT_SIZE + p)
            for i in range(self.n_statistics):
                x = load_double(rows + i * SEGMENT_SIZE + p)
                total = plus(total, times(splat_double(self.weights[state, i]), x))
            total = larger(total, splat_double(LOWEST_SCORE))
            store(out + p, narrow_halves(total.low, total.high))

    cdef void accumulate(
        self,
        Batch batch,
        int state,
        int position,
        const float* occupancy,
        double* statistics,
    ) noexcept nogil:
        cdef double[MAX_TILE * MAX_LANES] shares
        cdef Py_ssize_t i
        cdef int p
        for p in range(HALF_TILE_SIZE):
            shares[p] = occupancy[p] * batch.weights[p % LANES]
        for i in range(self.n_statistics):
            statistics[i] += dot(
                shares, batch.workspace + i * SEGMENT_SIZE + position, HALF_TILE_SIZE
            )
