# In a graph with every arc, a step is a product of a matrix and each lane's vector.
#
# The best node feeds every other, so one scale suits all and none underflows. Nodes
# then hold masses in single precision: probabilities as shares of that scale, or for
# Viterbi their logarithms. A step's row of the lattice has the masses before it, and
# then what they bring to each node.

cdef enum:
    FEW_NODES = 4  # up to which a loop is compiled for each number
    MOVE_ROWS = TILE - 4  # of four counts each, that are summed in registers
    HELD_STEPS = 16  # whose moves are added to the arcs' counts at once


cdef inline void multiply_rows(
    const float* matrix, int row_step, int column_step, int n, const float* x,
    float* out, const int n_rows, const bint best_only,
) noexcept nogil:
    cdef vfloat[MAX_TILE] totals
    cdef vfloat value, entry
    cdef int row, k
    for row in range(n_rows):
        totals[row] = splat(LOWEST_SCORE if best_only else 0.0)
    for k in range(n):
        value = load(x + k * LANES)
        for row in range(n_rows):
            entry = splat(matrix[row * row_step + k * column_step])
            if best_only:
                totals[row] = maximum(entry + value, totals[row])
            else:
                totals[row] = entry * value + totals[row]
    for row in range(n_rows):
        store(out + row * LANES, totals[row])


cdef inline void multiply(
    const float* matrix, int row_step, int column_step, int n, const float* x,
    float* out, const bint best_only,
) noexcept nogil:
    """Write ``matrix @ x`` for (n, LANES) values, or its like with max and plus.

    Several rows at once share each load of x, and keep the multipliers busy.
    """
    cdef int row = 0
    while row + TILE <= n:
        multiply_rows(
            matrix + row * row_step, row_step, column_step, n, x, out + row * LANES,
            TILE, best_only,
        )
        row += TILE
    while row < n:
        row = max(min(row, n - 2), 0)  # an odd last row is done with the one before
        multiply_rows(
            matrix + row * row_step, row_step * (n > 1), column_step, n, x,
            out + row * LANES, 2, best_only,
        )
        row += 2


cdef inline vdouble to_masses(
    const double* scores, int n, bint best_only, float* masses
) noexcept nogil:
    """Write the nodes' masses, and return the logarithm of their scale."""
    cdef vdouble top = largest_of(scores, n, LANES)
    cdef vfloat gap
    cdef int node
    for node in range(n):
        gap = difference(load_double(scores + node * LANES), top)
        gap = maximum(gap, splat(LOWEST_SCORE))
        store(masses + node * LANES, gap if best_only else exp_nonpositive(gap))
    return top


cdef inline void to_scores(
    const float* masses, int n, bint best_only, vdouble scale, double* scores
) noexcept nogil:
    cdef vfloat mass, least = splat(0.0)
    cdef int node
    for node in range(n):
        least = maximum(load(masses + node * LANES), least)
    least = least * splat(5e-18)  # over the steps' floor, which varies with the scale
    for node in range(n):
        mass = load(masses + node * LANES)
        mass = mass if best_only else log_positive(maximum(mass, least))
        store_double(scores + node * LANES, plus(scale, widen(mass)))


cdef inline void move_densely(
    const Word* word, int n, bint best_only, const float* masses, float* inflows
) noexcept nogil:
    if best_only:
        multiply(word.rough_logs + word.arc_offsets[0], n, 1, n, masses, inflows, True)
    else:
        multiply(
            word.probabilities + word.arc_offsets[0], n, 1, n, masses, inflows, False
        )


cdef inline void take_steps(
    const Word* word, Steps steps, const int n, const bint best_only, float* masses,
    float* inflows,
) noexcept nogil:
    cdef vdouble scale = load_double(steps.scores)
    cdef vint exponent
    cdef vfloat peak, top, mass
    cdef int node, _step
    for node in range(n):
        store(masses + node * LANES, load(steps.masses + node * LANES))
    for _step in range(steps.count):
        move_densely(word, n, best_only, masses, inflows)
        if steps.lattice != NULL:
            for node in range(n):
                store(steps.lattice + node * steps.width, load(masses + node * LANES))
            steps.lattice += n * steps.width
            for node in range(0 if best_only else n):
                store(steps.lattice + node * steps.width, load(inflows + node * LANES))
            steps.lattice += 0 if best_only else n * steps.width
        peak = top = splat(LOWEST_SCORE)
        for node in range(n):
            peak = maximum(load(steps.emissions + steps.slots[node] * TILE_SIZE), peak)
        for node in range(n):
            mass = load(steps.emissions + steps.slots[node] * TILE_SIZE) - peak
            if best_only:
                mass = mass + load(inflows + node * LANES)
            else:  # a lower floor than usual, as the peak's node may get little inflow
                mass = exp_moderate(maximum(mass, splat(-62.0)))
                mass = mass * load(inflows + node * LANES)
            store(masses + node * LANES, mass)
            top = maximum(mass, top)
        scale = plus(scale, widen(peak))
        if best_only:
            scale = plus(scale, widen(top))
        else:  # a power of two rounds nothing, and needs no logarithm
            exponent = (bits_of(top) >> 23) - splat_int(127)
            scale = plus(scale, times(widen(to_float(exponent)), splat_double(M_LN2)))
            top = from_bits((splat_int(127) - exponent) << 23)
        for node in range(n):
            mass = load(masses + node * LANES)
            mass = mass - top if best_only else maximum(mass * top, splat(4e-18))
            store(masses + node * LANES, mass)
        steps.emissions += steps.width
    for node in range(n):
        store(steps.masses + node * LANES, load(masses + node * LANES))
    store_double(steps.scores, scale)


cdef inline void take_steps_by_size(
    const Word* word, Steps steps, const bint best_only, float* scratch
) noexcept nogil:
    cdef vfloat[FEW_NODES] masses, inflows  # which stay in registers
    if word.n_nodes == 2:
        take_steps(word, steps, 2, best_only, <float*> masses, <float*> inflows)
    elif word.n_nodes == 3:
        take_steps(word, steps, 3, best_only, <float*> masses, <float*> inflows)
    elif word.n_nodes == 4:
        take_steps(word, steps, 4, best_only, <float*> masses, <float*> inflows)
    else:
        take_steps(word, steps, word.n_nodes, best_only, steps.masses, scratch)


cdef void run_densely(
    const Word* word, Steps steps, bint best_only, float* scratch
) noexcept nogil:
    if best_only:
        take_steps_by_size(word, steps, True, scratch)
    else:
        take_steps_by_size(word, steps, False, scratch)


cdef inline void move_back_densely(
    const Word* word,
    const int n,
    const float* row,
    int width,
    const float* later,
    float* earlier,
    float* sent,
    float* received,
    float* scratch,
) noexcept nogil:
    """As `move_back`, but leave the arcs' counts to `add_moves`."""
    cdef vfloat mass
    cdef int node
    for node in range(n):
        mass = divide(splat(1.0), load(row + (n + node) * width))
        mass = mass * load(later + node * LANES)
        store(scratch + node * LANES, mass)
        store(received + node * HELD_STEPS * LANES, mass)
    multiply(word.probabilities + word.arc_offsets[0], 1, n, n, scratch, earlier, False)
    for node in range(n):
        mass = load(row + node * width)
        store(sent + node * HELD_STEPS * LANES, mass)
        mass = mass * load(earlier + node * LANES)
        store(earlier + node * LANES, where_at_least(mass, splat(LEAST_MASS), mass))


cdef inline vint best_sources(
    const float* logs_by_source, int n, const float* row, int width, vint nodes
) noexcept nogil:
    """Return where the best arc into each lane's node comes from."""
    cdef vfloat best = splat(2 * LOWEST_SCORE), score
    cdef vint sources = splat_int(0)
    cdef int source
    for source in range(n):
        score = look_up(logs_by_source + source * n, n, nodes)
        score = score + load(row + source * width)
        sources = pick_at_least(best, score, sources, splat_int(source))
        best = maximum(score, best)
    return sources


cdef void add_moves(
    const float* sent, const float* received, int n, int n_steps, const float* matrix,
    float* arc_masses,
) noexcept nogil:
    """Add ``matrix[j, i] * sum_t received[t, j] * sent[t, i]`` to each arc i to j.

    Both have shape (n, HELD_STEPS, LANES), with three more rows of any finite numbers.
    """
    cdef vfloat[4][4] totals
    cdef vfloat value
    cdef float* target
    cdef int i, j, t, a, b, stride = HELD_STEPS * LANES
    for j from 0 <= j < n by MOVE_ROWS:
        for i from 0 <= i < n by 4:
            for a in range(MOVE_ROWS):
                for b in range(4):
                    totals[a][b] = splat(0.0)
            for t from 0 <= t < n_steps * LANES by LANES:
                for b in range(4):
                    value = load(sent + (i + b) * stride + t)
                    for a in range(MOVE_ROWS):
                        totals[a][b] += load(received + (j + a) * stride + t) * value
            for a in range(MOVE_ROWS):
                for b in range(4):
                    if j + a < n and i + b < n:
                        target = arc_masses + ((j + a) * n + i + b) * LANES
                        value = splat(matrix[(j + a) * n + i + b])
                        store(target, load(target) + value * totals[a][b])
