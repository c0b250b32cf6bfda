# In a graph with every arc, a step is a product of a matrix and each lane's vector.

cdef enum:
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


cdef void add_moves(
    const float* sent, const float* received, int n, int n_steps, const float* matrix,
    float* arc_masses,
) noexcept nogil:
    """Add ``matrix[j, i] * sum_t received[t, j] * sent[t, i]`` to each arc i to j.

    Both have shape (n, HELD_STEPS, LANES), with three more rows of any finite numbers.
    """
    cdef vfloat[2][4] totals
    cdef vfloat value
    cdef float* target
    cdef int i, j, t, a, b, stride = HELD_STEPS * LANES
    for j from 0 <= j < n by 2:
        for i from 0 <= i < n by 4:
            for a in range(2):
                for b in range(4):
                    totals[a][b] = splat(0.0)
            for t from 0 <= t < n_steps * LANES by LANES:
                for b in range(4):
                    value = load(sent + (i + b) * stride + t)
                    for a in range(2):
                        totals[a][b] += load(received + (j + a) * stride + t) * value
            for a in range(2):
                for b in range(4):
                    if j + a < n and i + b < n:
                        target = arc_masses + ((j + a) * n + i + b) * LANES
                        value = splat(matrix[(j + a) * n + i + b])
                        store(target, load(target) + value * totals[a][b])


cdef void find_leads(const Word* word, double* leads) noexcept nogil:
    """Write by how much each node's arc from itself beats its best other one."""
    cdef const double* logs = word.log_probabilities + word.arc_offsets[0]
    cdef int n = word.n_nodes, node, other
    cdef double best
    for node in range(n):
        best = LOG_ZERO
        for other in range(n):
            best = max(best, LOG_ZERO if other == node else logs[node * n + other])
        leads[node] = logs[node * n + node] - best
