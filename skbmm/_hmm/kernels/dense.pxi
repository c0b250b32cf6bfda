# A neural network's dense layers, in 16-bit integers.
#
# A processor multiplies twice as many of those as floats. Each row of the weights and
# of the input is scaled to a length of ROW_LENGTH and rounded, so by Cauchy-Schwarz no
# sum overflows 32 bits. The sums are exact: a row's result does not depend on the rest.

cdef enum:
    ROW_LENGTH = 32000
    PANEL = 2 * LANES  # outputs computed at once
    ROWS_AT_ONCE = 24 * TILE  # so that they stay in the cache while the weights pass


def round_rows(const float[:, ::1] rows):
    """Return int16 rows, and the factor that restores each."""
    cdef Py_ssize_t n = rows.shape[0], width = rows.shape[1], k
    cdef short[:, ::1] rounded = np.empty((n, width), np.int16)
    cdef float[::1] factors = np.empty(n, np.float32)
    require(width > 0, "rows must not be empty")
    for k in range(n):
        factors[k] = round_row(&rows[k, 0], width, False, &rounded[k, 0])
    return np.asarray(rounded), np.asarray(factors)


cdef inline float sum_of_lanes(vfloat v) noexcept nogil:
    cdef float[MAX_LANES] lanes
    cdef float total = 0
    cdef int k
    store(lanes, v)
    for k in range(LANES):
        total += lanes[k]
    return total


cdef inline float power_sum(
    const float* row, Py_ssize_t n, float centre, bint squared
) noexcept nogil:
    cdef vfloat v, sums = splat(0)
    cdef float rest = 0
    cdef Py_ssize_t k, whole = n - n % LANES
    for k from 0 <= k < whole by LANES:
        v = load(row + k) - splat(centre)
        sums += v * v if squared else v
    for k in range(whole, n):
        rest += (row[k] - centre) * (row[k] - centre) if squared else row[k] - centre
    return sum_of_lanes(sums) + rest


cdef float round_row(
    const float* row, Py_ssize_t n, bint standardise, short* out
) noexcept nogil:
    """Round a row, less its mean and over its deviation if `standardise`."""
    cdef float mean = power_sum(row, n, 0, False) / n if standardise else 0
    cdef float squares = power_sum(row, n, mean, True)
    cdef float scale = ROW_LENGTH / sqrt(squares + 1e-30)
    cdef Py_ssize_t k
    for k in range(n):  # the conversion truncates, which rounds what is positive
        out[k] = <short> (<int> ((row[k] - mean) * scale + <float> 32768.5) - 32768)
    return 1 / (scale * sqrt(squares / n + 1e-5)) if standardise else 1 / scale


cdef inline vfloat gelu(vfloat x) noexcept nogil:
    """Return x P(Z < x), by formula 26.2.17 of Abramowitz and Stegun."""
    cdef vfloat size = maximum(x, -x)
    cdef vfloat t = divide(splat(1.0), size * splat(0.2316419) + splat(1.0))
    cdef vfloat p = splat(0.530702714) * t + splat(-0.726576013)
    p = p * t + splat(0.710706871)
    p = p * t + splat(-0.142248368)
    p = p * t + splat(0.127414796)
    cdef vfloat tail = p * t * exp_nonpositive(x * x * splat(-0.5))
    return maximum(x, splat(0)) - size * tail


cdef void multiply_tile(
    const short* rows, const short* panel, const short* ahead, Py_ssize_t n_pairs,
    float* out
) noexcept nogil:
    """Multiply TILE rows by a panel of weights, while more come into the cache."""
    cdef vint[MAX_TILE] low, high
    cdef vint first, second, both
    cdef Py_ssize_t k
    cdef int row
    for row in range(TILE):
        low[row] = high[row] = bits_of(splat(0))
    for k in range(n_pairs):
        first = load_pairs(panel + 2 * PANEL * k)
        second = load_pairs(panel + 2 * PANEL * k + PANEL)
        prefetch(ahead + PANEL // 2 * k)
        for row in range(TILE):
            both = splat_pair(rows + 2 * (row * n_pairs + k))
            low[row] = add_pair_products(low[row], both, first)
            high[row] = add_pair_products(high[row], both, second)
    for row in range(TILE):
        store(out + row * PANEL, to_float(low[row]))
        store(out + row * PANEL + LANES, to_float(high[row]))


@cython.final
cdef class Dense:
    """The map ``x @ (weights * factors[:, None]).T + biases``, for int16 weights."""

    cdef const short[:, ::1] panels  # each (pairs of inputs, PANEL outputs, 2)
    cdef const float[::1] factors, biases
    cdef Py_ssize_t n_inputs, n_outputs, n_pairs

    def __cinit__(self, weights, factors, biases):
        self.n_outputs, self.n_inputs = weights.shape
        require(weights.size and weights.dtype == np.int16, "int16 weights")
        require(factors.shape == biases.shape == (self.n_outputs,), "one per output")
        self.n_pairs, spare = (self.n_inputs + 1) // 2, (-weights.shape[0]) % PANEL
        pairs = np.pad(weights, [(0, spare), (0, self.n_inputs % 2)])
        pairs = np.ascontiguousarray(pairs).view(np.int32)
        pairs = pairs.reshape(-1, PANEL, self.n_pairs).mT
        pairs = np.ascontiguousarray(pairs).reshape(len(pairs), -1)
        self.panels = pairs.view(np.int16)
        self.factors = np.pad(factors, (0, spare)).astype(np.float32)
        self.biases = np.pad(biases, (0, spare)).astype(np.float32)

    def apply(
        self, const float[:, ::1] x, *, bint standardise=False, bint activate=False
    ):
        """Map rows, each standardised first or passed through GELU after, if asked."""
        require(x.shape[1] == self.n_inputs, "the rows do not fit the layer")
        cdef float[:, ::1] out = np.empty((x.shape[0], self.factors.shape[0]), "f4")
        cdef short[:, ::1] rows = np.zeros(
            (min(x.shape[0] + TILE, ROWS_AT_ONCE), 2 * self.n_pairs), np.int16
        )
        cdef float[ROWS_AT_ONCE] scales
        cdef Py_ssize_t begin, n, k
        with nogil:
            for begin from 0 <= begin < x.shape[0] by ROWS_AT_ONCE:
                n = min(x.shape[0] - begin, ROWS_AT_ONCE)
                for k in range(n):
                    scales[k] = round_row(
                        &x[begin + k, 0], self.n_inputs, standardise, &rows[k, 0]
                    )
                self.multiply(&rows[0, 0], scales, n, activate, &out[begin, 0])
        return np.ascontiguousarray(out[:, : self.n_outputs])

    cdef void multiply(
        self, const short* rows, const float* scales, Py_ssize_t n, bint activate,
        float* out
    ) noexcept nogil:
        cdef float[2 * MAX_LANES * MAX_TILE] sums
        cdef Py_ssize_t n_panels = self.panels.shape[0], panel, first, row, half, at
        cdef const short* ahead
        cdef vfloat v
        for panel in range(n_panels):
            for first from 0 <= first < n by TILE:
                # Each of four tiles fetches a quarter of the next panel.
                ahead = &self.panels[min(panel + 1, n_panels - 1), 0]
                ahead += first // TILE % 4 * (PANEL // 2) * self.n_pairs
                multiply_tile(
                    rows + 2 * self.n_pairs * first, &self.panels[panel, 0], ahead,
                    self.n_pairs, sums,
                )
                for row in range(first, min(first + TILE, n)):
                    for half in range(2):
                        at = panel * PANEL + half * LANES
                        v = load(sums + (row - first) * PANEL + half * LANES)
                        v = v * splat(scales[row]) * load(&self.factors[at])
                        v += load(&self.biases[at])
                        if activate:
                            v = gelu(v)
                        store(out + row * n_panels * PANEL + at, v)
