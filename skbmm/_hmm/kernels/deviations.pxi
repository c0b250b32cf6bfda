# The statistics of diagonal Gaussians without links: sums of 1, x and x**2.
#
# They need no rows of regressors, and are summed where the frames lie. Single precision
# is enough for the deviations t = x - c, if c is the frame that counts most. Then, in
# double precision, with n for the sum of 1:
#
#     sum x = sum t + n c        sum x**2 = sum t**2 + c (2 sum t + n c)

cdef enum:
    FEATURES_AT_ONCE = TILE // 2
    SEGMENT_VECTORS = 8 * MAX_TILE

# The vectors of positions that a state occupies, and one component's shares of them.
cdef struct Occupied:
    int count
    const int* positions
    vfloat[SEGMENT_VECTORS] shares  # times their sequences' weights, over the greatest
    int centre  # the position with the largest share
    double total  # of the shares


cdef inline void hold_vector(
    Batch batch, int position, vfloat occupancy, const float* parts, int count
) noexcept nogil:
    """Keep a vector of positions for `add_deviations`, and its components' shares."""
    cdef float* shares = batch.held.shares + batch.held.count * LANES
    cdef vfloat share
    cdef int c
    occupancy = where_at_least(occupancy, splat(NEGLIGIBLE), occupancy)
    for c in range(count):
        share = occupancy * load(parts + c * TILE_SIZE) if count > 1 else occupancy
        store(shares + c * SEGMENT_SIZE, share)
    batch.held.positions[batch.held.count] = position
    batch.held.count += 1


cdef inline void find_occupied(
    Batch batch, const float* shares, vfloat weights, Occupied* out
) noexcept nogil:
    cdef vfloat share, best = splat(0.0), total = splat(0.0)
    cdef vint places = splat_int(0)
    cdef int[MAX_LANES] positions
    cdef float[MAX_LANES] largest, totals
    cdef int k, lane = 0
    out.count, out.positions, out.total = batch.held.count, batch.held.positions, 0.0
    for k in range(out.count):
        out.shares[k] = share = load(shares + k * LANES) * weights
        total, share = total + share, maximum(share, -share)
        places = pick_at_least(best, share, places, splat_int(out.positions[k]))
        best = maximum(share, best)
    store(largest, best)
    store(totals, total)
    memcpy(positions, &places, sizeof(vint))
    for k in range(LANES):
        lane = k if largest[k] > largest[lane] else lane
        out.total += totals[k]
    out.centre = positions[lane] + lane


cdef inline void sum_deviations(
    const Occupied* occupied, const float** rows, vfloat* firsts, vfloat* seconds
) noexcept nogil:
    """Sum t and t**2 in each lane, for FEATURES_AT_ONCE features."""
    cdef vfloat[MAX_TILE] first, second, centre
    cdef vfloat t, weighted
    cdef int i, k
    for i in range(FEATURES_AT_ONCE):
        first[i], second[i] = splat(0.0), splat(0.0)
        centre[i] = splat(rows[i][occupied.centre])
    for k in range(occupied.count):
        for i in range(FEATURES_AT_ONCE):
            t = load(rows[i] + occupied.positions[k]) - centre[i]
            weighted = occupied.shares[k] * t
            first[i], second[i] = first[i] + weighted, weighted * t + second[i]
    for i in range(FEATURES_AT_ONCE):
        firsts[i], seconds[i] = first[i], second[i]


cdef inline void add_features(
    const Occupied* occupied, const float* first_row, Py_ssize_t stride, int n,
    double scale, double* sums, double* squares,
) noexcept nogil:
    """Add up to LANES features to their sums, and zeros to what follows those."""
    cdef const float* rows[MAX_TILE]
    cdef float[MAX_LANES] centres
    cdef vfloat[MAX_LANES + MAX_TILE] firsts, seconds
    cdef vdouble centre, first, total
    cdef int k, i
    store(centres, splat(0.0))
    for k in range(n):
        centres[k] = first_row[k * stride + occupied.centre]
    for k from 0 <= k < n by FEATURES_AT_ONCE:
        for i in range(FEATURES_AT_ONCE):
            rows[i] = first_row + min(k + i, n - 1) * stride
        sum_deviations(occupied, rows, firsts + k, seconds + k)
    for k in range(n, LANES):
        firsts[k], seconds[k] = splat(0.0), splat(0.0)
    centre, first = load_as_double(centres), widen(sums_of_rows(firsts))
    total = plus(first, times(splat_double(occupied.total), centre))
    add_to(sums, times(splat_double(scale), total))
    total = plus(widen(sums_of_rows(seconds)), times(centre, plus(first, total)))
    add_to(squares, times(splat_double(scale), total))


cdef void add_deviations(
    Batch batch, int n_components, Py_ssize_t d, Py_ssize_t stride, double* sums,
    Py_ssize_t sums_stride,
) noexcept nogil:
    """Add the held vectors to each component. The features' rows are `stride` apart."""
    cdef float[MAX_LANES] weights
    cdef Occupied occupied
    cdef double greatest = 1e-300
    cdef Py_ssize_t i, c
    cdef int k
    for k in range(batch.count):
        greatest = max(greatest, fabs(batch.weights[k]))
    for k in range(LANES):
        weights[k] = batch.weights[k] / greatest
    for k in range(LANES if batch.count < batch.width else 0):
        if k & (batch.width - 1) >= batch.count:
            weights[k] = 0.0
    for c in range(n_components):
        find_occupied(
            batch, batch.held.shares + c * SEGMENT_SIZE, load(weights), &occupied
        )
        sums[0] += greatest * occupied.total
        for i from 0 <= i < d by LANES:
            add_features(
                &occupied, batch.rows + i * stride, stride,
                min(d - i, <Py_ssize_t> LANES), greatest, sums + 1 + i,
                sums + 1 + d + i,
            )
        sums += sums_stride
