# The innermost loops that score Gaussian states.
#
# A component's log-density is its constant minus a sum of squares, one square per
# feature, each of a bias plus a few weighted terms. One term is a diagonal
# Gaussian, more are links, and a triangle of them is a full covariance.

cdef enum:
    MAX_LAG = 1000
    HALF = TILE // 2
    BLOCK = 4  # the most components that share each load of their terms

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
    const float* constant


cdef inline void sum_squares(
    const Component* component,
    const float* rows,
    int width,
    float* out,
    const int n_vectors,
    const int n_components,
    const bint floored,
    const bint has_gaps,
) noexcept nogil:
    """Write constant - sum_i (bias_i + sum_k weight_ik * term_ik)**2.

    The last four arguments are constants, so each use compiles to its own loop. Further
    components follow this one, and write a tile further on. A missing value makes its
    residuals NaN. Its own feature is then left out, and a feature that links to it is
    scored without links.
    """
    cdef const Term* terms = component.terms
    cdef const float* coefficients = component.coefficients
    cdef const Safeguards* guard = component.safeguards
    cdef Py_ssize_t d = component.n_features, apart = d * (component.max_terms + 1)
    cdef vfloat[BLOCK][MAX_TILE] total, residual
    cdef vfloat weight, bias, limit, x, plain, offset, r
    cdef const float* own
    cdef const float* row
    cdef Py_ssize_t i, k
    cdef int v, c
    for c in range(n_components):
        for v in range(n_vectors):
            total[c][v] = splat(0.0)
    for i in range(d):
        own = rows + terms[0].row + terms[0].lag * width
        for c in range(n_components):
            bias = splat(coefficients[c * apart])
            weight = splat(coefficients[c * apart + 1])
            for v in range(n_vectors):
                residual[c][v] = weight * load(own + v * LANES) + bias
        for k in range(1, component.n_terms[i]):
            row = rows + terms[k].row + terms[k].lag * width
            for c in range(n_components):
                weight = splat(coefficients[c * apart + k + 1])
                for v in range(n_vectors):
                    residual[c][v] = weight * load(row + v * LANES) + residual[c][v]
        for c in range(n_components):
            for v in range(n_vectors):
                r, limit = residual[c][v], splat(guard[c * d].limit)
                if has_gaps:
                    x = load(own + v * LANES)
                    plain = splat(guard.plain_weight) * x + splat(guard.plain_bias)
                    offset = unless_nan(
                        x, splat(guard.plain_offset), splat(guard.missing_offset)
                    )
                    total[c][v] = total[c][v] + unless_nan(r, splat(0.0), offset)
                    limit = unless_nan(r, limit, splat(guard.plain_limit))
                    r = unless_nan(r, r, unless_nan(x, plain, splat(0.0)))
                if floored:
                    r = limited(r, limit)
                total[c][v] = r * r + total[c][v]
        terms += component.max_terms
        coefficients += component.max_terms + 1
        guard += 1
    for c in range(n_components):
        for v in range(n_vectors):
            x = splat(component.constant[c]) - total[c][v]
            store(out + c * TILE_SIZE + v * LANES, maximum(x, splat(LOWEST_SCORE)))


cdef inline int score_components(
    const Component* component, int count, Batch batch, int position, bint half,
    float* out, const bint floored,
) noexcept nogil:
    """Score a tile, or half of one, for up to `count` components. Return how many."""
    cdef const float* rows = batch.rows + position
    cdef const float* at
    cdef float* to
    cdef int p, width = batch.width
    if batch.has_gaps:  # by halves, as this loop needs more registers
        for p from 0 <= p < TILE_SIZE >> half by HALF_TILE_SIZE:
            sum_squares(component, rows + p, width, out + p, HALF, 1, floored, True)
    elif count > 2 and component.max_terms > 1:
        for p from 0 <= p < TILE_SIZE >> half by HALF_TILE_SIZE:
            at, to = rows + p, out + p
            if count == 3:
                sum_squares(component, at, width, to, HALF, 3, floored, False)
            else:
                sum_squares(component, at, width, to, HALF, BLOCK, floored, False)
        return min(count, <int> BLOCK)
    elif count > 1 and half:
        sum_squares(component, rows, width, out, HALF, 2, floored, False)
        return 2
    elif count > 1 and component.max_terms > 1:
        sum_squares(component, rows, width, out, TILE, 2, floored, False)
        return 2
    elif half:
        sum_squares(component, rows, width, out, HALF, 1, floored, False)
    else:
        sum_squares(component, rows, width, out, TILE, 1, floored, False)
    return 1


cdef inline void log_sum_parts(
    const float* parts, int count, float* work, float* out, const bint share
) noexcept nogil:
    """Write the log of the parts' sum over half a tile, or their shares to `work`.

    `work` is shaped like `parts`, and may be the same.
    """
    cdef vfloat[MAX_TILE] top, total
    cdef vfloat part
    cdef Py_ssize_t c, at
    cdef int v
    for v in range(HALF):
        top[v], total[v] = load(parts + v * LANES), splat(0.0 if share else 1.0)
    for c in range(1, count):
        for v in range(HALF):
            at = c * TILE_SIZE + v * LANES
            part = load(parts + at)
            if not share:  # the top one needs no exp, so only the others are kept
                store(work + at, minimum(top[v], part))
            top[v] = maximum(top[v], part)
    for c in range(0 if share else 1, count):
        for v in range(HALF):
            at = c * TILE_SIZE + v * LANES
            part = exp_nonpositive(load((parts if share else work) + at) - top[v])
            total[v] = total[v] + part
            if share:
                store(work + at, part)
    for v in range(HALF):
        if share:
            total[v] = divide(splat(1.0), total[v])
        else:
            store(out + v * LANES, top[v] + log_positive(total[v]))
    for c in range(count if share else 0):
        for v in range(HALF):
            at = c * TILE_SIZE + v * LANES
            store(work + at, load(work + at) * total[v])
