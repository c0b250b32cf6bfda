# The innermost loops of Gaussian states: scores, and the sums of their statistics.
#
# A component's log-density is its constant minus a sum of squares, one square per
# feature, each of a bias plus a few weighted terms. One term is a diagonal
# Gaussian, more are links, and a triangle of them is a full covariance.

cdef enum:
    MAX_LAG = 1000
    # Statistics are summed in registers, this many vectors for this many components.
    SPAN_VECTORS = TILE - 4
    SPAN = SPAN_VECTORS * HALF_LANES
    GROUP = 4
    FEW_STATISTICS = 32  # which would leave those vectors mostly empty

# Keeps squares within float32, and real scores clear of impossible ones.
cdef float FARTHEST = 1e12
cdef float LOWEST_SCORE = -1e36

cdef struct Term:
    int row  # feature * stride
    int lag

# One feature of one component, beyond its terms. Without its links, the feature's
# residual is `plain_weight * x + plain_bias`. An offset corrects the constant.
cdef struct Safeguards:
    float limit  # of the residual: where the density meets its floor
    float plain_limit
    float plain_weight
    float plain_bias
    float plain_offset
    float missing_offset

cdef struct Component:
    Py_ssize_t n_features, max_terms
    const int* n_terms  # (features,)
    const Term* terms  # (features, max_terms)
    const float* coefficients  # (features, 1 + max_terms): the bias, then the weights
    const Safeguards* safeguards  # (features,)
    float constant


cdef inline void sum_squares(
    const Component* component,
    const float* rows,
    int width,
    float* out,
    const int n_vectors,
    const bint floored,
    const bint has_gaps,
) noexcept nogil:
    """Write constant - sum_i (bias_i + sum_k weight_ik * term_ik)**2.

    The last three arguments are constants, so each use compiles to its own loop. A
    missing value makes its residuals NaN. Its own feature is then left out, and a
    feature that links to it is scored without links.
    """
    cdef const Term* terms = component.terms
    cdef const float* coefficients = component.coefficients
    cdef const Safeguards* guard = component.safeguards
    cdef vfloat[MAX_TILE] total, residual
    cdef vfloat weight, bias, limit, x, plain, offset
    cdef const float* own
    cdef const float* row
    cdef Py_ssize_t i, k
    cdef int v
    for v in range(n_vectors):
        total[v] = splat(0.0)
    for i in range(component.n_features):
        bias, weight = splat(coefficients[0]), splat(coefficients[1])
        own = rows + terms[0].row + terms[0].lag * width
        for v in range(n_vectors):
            residual[v] = weight * load(own + v * LANES) + bias
        for k in range(1, component.n_terms[i]):
            weight = splat(coefficients[k + 1])
            row = rows + terms[k].row + terms[k].lag * width
            for v in range(n_vectors):
                residual[v] = weight * load(row + v * LANES) + residual[v]
        for v in range(n_vectors):
            limit = splat(guard.limit)
            if has_gaps:
                x = load(own + v * LANES)
                plain = splat(guard.plain_weight) * x + splat(guard.plain_bias)
                offset = unless_nan(
                    x, splat(guard.plain_offset), splat(guard.missing_offset)
                )
                total[v] = total[v] + unless_nan(residual[v], splat(0.0), offset)
                limit = unless_nan(residual[v], limit, splat(guard.plain_limit))
                plain = unless_nan(x, plain, splat(0.0))
                residual[v] = unless_nan(residual[v], residual[v], plain)
            if floored:
                residual[v] = limited(residual[v], limit)
            total[v] = residual[v] * residual[v] + total[v]
        terms += component.max_terms
        coefficients += component.max_terms + 1
        guard += 1
    for v in range(n_vectors):
        x = splat(component.constant) - total[v]
        store(out + v * LANES, maximum(x, splat(LOWEST_SCORE)))


cdef inline void score_component(
    const Component* component, Batch batch, int position, bint half, float* out
) noexcept nogil:
    """Score a tile, or half of one, by the loop that suits the batch."""
    cdef const float* rows = batch.rows + position
    cdef bint floored = batch.purpose == DECIDING
    cdef int p, width = batch.width
    if batch.has_gaps:  # by halves, as this loop needs more registers
        for p from 0 <= p < TILE_SIZE >> half by HALF_TILE_SIZE:
            if floored:
                sum_squares(component, rows + p, width, out + p, TILE // 2, True, True)
            else:
                sum_squares(component, rows + p, width, out + p, TILE // 2, False, True)
    elif floored and half:
        sum_squares(component, rows, width, out, TILE // 2, True, False)
    elif floored:
        sum_squares(component, rows, width, out, TILE, True, False)
    elif half:
        sum_squares(component, rows, width, out, TILE // 2, False, False)
    else:
        sum_squares(component, rows, width, out, TILE, False, False)


cdef inline vfloat log_sum_parts(float* parts, int count, bint share) noexcept nogil:
    """Return the log of the parts' sum. With `share`, turn them into posteriors."""
    cdef vfloat top = load(parts), total = splat(0.0), part
    cdef int c
    for c in range(1, count):
        top = maximum(top, load(parts + c * TILE_SIZE))
    for c in range(count):
        part = exp_nonpositive(load(parts + c * TILE_SIZE) - top)
        total = total + part
        if share:
            store(parts + c * TILE_SIZE, part)
    if share:
        part = divide(splat(1.0), total)
        for c in range(count):
            store(parts + c * TILE_SIZE, load(parts + c * TILE_SIZE) * part)
    return top + log_positive(total)


cdef inline void add_products(
    const double** frames,
    const double* weights,
    int n_frames,
    Py_ssize_t first,
    Py_ssize_t shift,
    double* sums,
    Py_ssize_t stride,
    const int n_components,
) noexcept nogil:
    """Add a span of ``u[i] * u[i + shift]``, or of ``u[i]`` if `shift` is negative."""
    cdef vhalf[GROUP][4] totals
    cdef vhalf product
    cdef const double* u
    cdef double* target
    cdef int k, c, v
    for c in range(n_components):
        for v in range(SPAN_VECTORS):
            totals[c][v] = splat_half(0.0)
    for k in range(n_frames):
        u = frames[k] + first
        for v in range(SPAN_VECTORS):
            product = load_half(u + v * HALF_LANES)
            if shift >= 0:
                product = product * load_half(u + shift + v * HALF_LANES)
            for c in range(n_components):
                totals[c][v] += splat_half(weights[k * GROUP + c]) * product
    for c in range(n_components):
        for v in range(SPAN_VECTORS):
            target = sums + c * stride + v * HALF_LANES
            store_half(target, load_half(target) + totals[c][v])


cdef inline void add_spans(
    const double** frames,
    const double* weights,
    int n_frames,
    Py_ssize_t first,
    Py_ssize_t length,
    Py_ssize_t shift,
    double* sums,
    Py_ssize_t stride,
    int size,
) noexcept nogil:
    """Add `length` products for 1, 2 or GROUP components.

    A span that runs past the end adds zeros, since the frames are padded with them.
    """
    cdef Py_ssize_t i
    cdef double* at
    for i from first <= i < first + length by SPAN:
        at = sums + i - first
        if size == GROUP:
            add_products(frames, weights, n_frames, i, shift, at, stride, GROUP)
        elif size == 2:
            add_products(frames, weights, n_frames, i, shift, at, stride, 2)
        else:
            add_products(frames, weights, n_frames, i, shift, at, stride, 1)


cdef inline void add_along_positions(
    Batch batch,
    const Term* terms,
    Py_ssize_t n_terms,
    Py_ssize_t step,
    int position,
    const float* occupancy,
    double* sums,
) noexcept nogil:
    """Add half a tile to a lone component's few statistics, one after another."""
    cdef double[MAX_TILE * HALF_MAX_LANES] shares, weighted
    cdef double[FEW_STATISTICS][MAX_TILE * HALF_MAX_LANES] u
    cdef const float* row
    cdef Py_ssize_t i, shift, at
    cdef vdouble share, x
    cdef vfloat masses
    cdef int p
    for p from 0 <= p < HALF_TILE_SIZE by LANES:
        masses = load(occupancy + p)
        share = widen(where_at_least(masses, splat(NEGLIGIBLE), masses))
        store_double(shares + p, times(share, load_double(batch.weights)))
        store_double(weighted + p, splat_double(1.0))
    sums[0] += dot(shares, weighted, HALF_TILE_SIZE)
    for i in range(n_terms):
        row = batch.rows + position + terms[i].row + terms[i].lag * batch.width
        for p from 0 <= p < HALF_TILE_SIZE by LANES:
            store_double(u[i] + p, widen(load(row + p)))
        sums[1 + i] += dot(shares, u[i], HALF_TILE_SIZE)
    for i in range(n_terms):
        for p from 0 <= p < HALF_TILE_SIZE by LANES:
            x = times(load_double(shares + p), load_double(u[i] + p))
            store_double(weighted + p, x)
        at = 1 + n_terms + i
        for shift from 0 <= shift < n_terms - i by step:
            sums[at] += dot(weighted, u[i + shift], HALF_TILE_SIZE)
            at += n_terms - shift
