# The innermost loops that sum the statistics of Gaussian states.
#
# A frame's regressors u are its features and then, link by link, what they link to. The
# frames that matter to a state are held as rows of u, and added several at a time.

cdef enum:
    # Statistics are summed in registers, this many vectors for this many components.
    SPAN_VECTORS = TILE - 4
    SPAN = SPAN_VECTORS * HALF_LANES
    GROUP = 4
    FEW_STATISTICS = 32  # which would leave those vectors mostly empty
    HELD_FRAMES = 160  # row 0 is no frame, and takes those that do not matter

cdef struct Regressors:
    Py_ssize_t size  # of u
    Py_ssize_t step  # the number of groups, each of every step-th value
    Py_ssize_t flags  # where a row has a 1 for each group that it is left out of
    Py_ssize_t stride  # between rows


cdef void leave_out_gaps(const Regressors* shape, float* u) noexcept nogil:
    """Zero each group of u that has a missing value, and flag it."""
    cdef Py_ssize_t first, i, step = shape.step
    cdef float* lost = u + shape.flags
    for i in range(step):
        lost[i] = 0.0
    for first from 0 <= first < shape.size by step:
        for i in range(step):
            lost[i] = 1.0 if isnan(u[first + i]) else lost[i]
    for first from 0 <= first < shape.size by step:
        for i in range(step):
            u[first + i] = 0.0 if lost[i] else u[first + i]


cdef inline int choose_frames(
    Batch batch, const Regressors* shape, int first, int size, const float** frames,
    double* weights, double* sums, Py_ssize_t stride,
) noexcept nogil:
    """List the held frames that matter to some components, and add up their counts."""
    cdef const float* shares = batch.held.shares + first * HELD_FRAMES
    cdef int[HELD_FRAMES] chosen
    cdef int n = 0, row, c, k
    cdef double count, weight
    cdef float total
    for row in range(1, batch.held.count + 1):
        total = 0
        for c in range(size):
            total += shares[c * HELD_FRAMES + row]
        chosen[n] = row
        n += total > batch.negligible
    for k in range(n):
        frames[k] = batch.held.rows + chosen[k] * shape.stride
    for c in range(size):
        count = 0.0
        for k in range(n):
            row = chosen[k]
            weight = batch.held.weights[row] * shares[c * HELD_FRAMES + row]
            weights[k * GROUP + c], count = weight, count + weight
        sums[c * stride] += count
    return n


cdef void add_moments(
    Batch batch, const Regressors* shape, int first, int size, bint has_flags,
    double* sums, Py_ssize_t stride,
) noexcept nogil:
    """Add the held frames to 1, 2 or GROUP components, from `first` on."""
    cdef const float* frames[HELD_FRAMES]
    cdef double[HELD_FRAMES * GROUP] weights
    cdef Py_ssize_t length, shift = -shape.step
    cdef int n = choose_frames(batch, shape, first, size, frames, weights, sums, stride)
    if n == 0:
        return
    sums += 1
    while shift < shape.size:
        length = shape.size - max(shift, 0)
        add_spans(frames, weights, n, 0, length, shift, sums, stride, size)
        sums += length
        shift += shape.step
    if has_flags:
        add_spans(frames, weights, n, shape.flags, shape.step, -1, sums, stride, size)


cdef void add_slopes(
    Batch batch, const Regressors* shape, int c, const float* coefficients, double* sums
) noexcept nogil:
    """Add the held frames' residuals under one component, and those times each link.

    Residuals are small, so unlike moments these need no more than single precision.
    """
    cdef const float* frames[HELD_FRAMES + MAX_TILE]
    cdef double[(HELD_FRAMES + MAX_TILE) * GROUP] weights
    cdef Py_ssize_t d = shape.step, n_terms = shape.size // d, i, k
    cdef float* by_term = batch.held.scratch  # coefficients, for LANES features
    cdef float* totals = by_term + (n_terms + 1) * LANES
    cdef int n = choose_frames(batch, shape, c, 1, frames, weights, sums, 0), f
    if n == 0:
        return
    for f in range(n, n + TILE):
        frames[f], weights[f * GROUP] = frames[0], 0.0
    for i from 0 <= i < d by LANES:
        memset(by_term, 0, (2 * n_terms + 1) * sizeof(vfloat))
        for f in range(min(d - i, <Py_ssize_t> LANES)):
            for k in range(n_terms + 1):
                by_term[k * LANES + f] = coefficients[(i + f) * (n_terms + 1) + k]
        for f from 0 <= f < n by TILE:
            add_residuals(
                shape, frames + f, weights + f * GROUP, i, batch.has_gaps, by_term,
                totals,
            )
        for k in range(n_terms):
            add_to(sums + 1 + k * d + i, load_as_double(totals + k * LANES))


cdef inline void add_residuals(
    const Regressors* shape, const float** frames, const double* weights, Py_ssize_t i,
    bint has_flags, const float* by_term, float* totals,
) noexcept nogil:
    """Do TILE frames and LANES features of `add_slopes`."""
    cdef vfloat[MAX_TILE] residuals
    cdef vfloat weight, total = load(totals)
    cdef Py_ssize_t at
    cdef int f
    for f in range(TILE):
        residuals[f] = load(by_term)
    for at from i <= at < shape.size by shape.step:
        by_term += LANES
        weight = load(by_term)
        for f in range(TILE):
            residuals[f] = weight * load(frames[f] + at) + residuals[f]
    for f in range(TILE):
        residuals[f] = residuals[f] * splat(weights[f * GROUP])
        if has_flags:
            residuals[f] -= residuals[f] * load(frames[f] + shape.flags + i)
        total = total + residuals[f]
    store(totals, total)
    for at from i + shape.step <= at < shape.size by shape.step:
        totals += LANES
        total = load(totals)
        for f in range(TILE):
            total = residuals[f] * load(frames[f] + at) + total
        store(totals, total)


cdef inline void add_products(
    const float** frames,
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
    cdef const float* u
    cdef double* target
    cdef int k, c, v
    for c in range(n_components):
        for v in range(SPAN_VECTORS):
            totals[c][v] = splat_half(0.0)
    for k in range(n_frames):
        u = frames[k] + first
        for v in range(SPAN_VECTORS):
            product = load_widened(u + v * HALF_LANES)
            if shift >= 0:
                product = product * load_widened(u + shift + v * HALF_LANES)
            for c in range(n_components):
                totals[c][v] += splat_half(weights[k * GROUP + c]) * product
    for c in range(n_components):
        for v in range(SPAN_VECTORS):
            target = sums + c * stride + v * HALF_LANES
            store_half(target, load_half(target) + totals[c][v])


cdef inline void add_spans(
    const float** frames,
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
            store_double(u[i] + p, load_as_double(row + p))
        sums[1 + i] += dot(shares, u[i], HALF_TILE_SIZE)
    for i in range(n_terms):
        for p from 0 <= p < HALF_TILE_SIZE by LANES:
            x = times(load_double(shares + p), load_double(u[i] + p))
            store_double(weighted + p, x)
        at = 1 + n_terms + i
        for shift from 0 <= shift < n_terms - i by step:
            sums[at] += dot(weighted, u[i + shift], HALF_TILE_SIZE)
            at += n_terms - shift
