# A transformer's self-attention, within each of several sequences.

cdef enum:
    QUERIES = 4  # handled at once, so that each key and value is loaded once for all


cdef void mix_rows(
    const float* weights, Py_ssize_t stride, const float* rows, Py_ssize_t n_rows,
    Py_ssize_t width, float* out
) noexcept nogil:
    """Write ``weights @ rows`` for QUERIES rows of weights. PANEL divides `width`."""
    cdef vfloat[QUERIES] low, high
    cdef vfloat first, second
    cdef Py_ssize_t column, k
    cdef int query
    for column from 0 <= column < width by PANEL:
        for query in range(QUERIES):
            low[query] = high[query] = splat(0)
        for k in range(n_rows):
            first = load(rows + k * width + column)
            second = load(rows + k * width + column + LANES)
            for query in range(QUERIES):
                low[query] += splat(weights[query * stride + k]) * first
                high[query] += splat(weights[query * stride + k]) * second
        for query in range(QUERIES):
            store(out + query * width + column, low[query])
            store(out + query * width + column + LANES, high[query])


cdef float to_numerators(float* scores, Py_ssize_t n, Py_ssize_t width) noexcept nogil:
    """Make `n` scores, padded to `width`, softmax's numerators. Return their sum."""
    cdef float[MAX_LANES] tops
    cdef vfloat top = splat(scores[0]), total = splat(0)
    cdef Py_ssize_t k
    for k in range(n, width):
        scores[k] = -1e30
    for k from 0 <= k < width by LANES:
        top = maximum(top, load(scores + k))
    store(tops, top)
    for k in range(LANES):
        top = maximum(top, splat(tops[k]))
    for k from 0 <= k < width by LANES:
        store(scores + k, exp_nonpositive(load(scores + k) - top))
        total += load(scores + k)
    return sum_of_lanes(total)


def attend(
    const float[:, ::1] rows, const int64_t[:] starts, const int64_t[:] lengths,
    Py_ssize_t n_heads, const float[:, ::1] shared, float bonus
):
    """Return (frames, d), for rows of d scaled queries, d keys and d values.

    Every sequence also attends to the `shared` rows, whose scores gain `bonus`.
    """
    cdef Py_ssize_t d = rows.shape[1] // 3, n_shared = shared.shape[0]
    require(0 < n_heads <= d and rows.shape[1] % (3 * n_heads) == 0, "whole heads")
    require(shared.shape[1] == 3 * d, "the shared rows are like the others")
    check_sequences(rows.shape[0], starts, lengths)
    cdef Py_ssize_t size = d // n_heads, wide = (size + PANEL - 1) // PANEL * PANEL
    cdef Py_ssize_t most = n_shared + np.max(lengths, initial=0) + PANEL
    cdef float[:, ::1] out = np.zeros((rows.shape[0], d), np.float32)
    cdef float[::1] keys = np.zeros(size * most, np.float32)  # a row for each feature
    cdef float[:, ::1] values = np.zeros((most, wide), np.float32)
    cdef float[:, ::1] queries = np.zeros((QUERIES, size), np.float32)
    cdef float[:, ::1] mixed = np.zeros((QUERIES, wide), np.float32)
    cdef float[::1] scores = np.zeros(QUERIES * most, np.float32)
    cdef float[QUERIES] shares
    cdef const float* row
    cdef Py_ssize_t sequence, head, first, start, stop, n, width, count, t, k
    with nogil:
        for sequence in range(starts.shape[0]):
            start, stop = starts[sequence], starts[sequence] + lengths[sequence]
            n = n_shared + stop - start
            width = (n + PANEL - 1) // PANEL * PANEL
            for head from 0 <= head < d by size:
                for t in range(n):
                    row = &shared[t, 0] if t < n_shared else &rows[stop - n + t, 0]
                    for k in range(size):
                        keys[k * width + t] = row[d + head + k]
                    memcpy(&values[t, 0], row + 2 * d + head, size * sizeof(float))
                for first from start <= first < stop by QUERIES:
                    count = min(QUERIES, stop - first)
                    for t in range(count):
                        row = &rows[first + t, head]
                        memcpy(&queries[t, 0], row, size * sizeof(float))
                    mix_rows(&queries[0, 0], size, &keys[0], size, width, &scores[0])
                    for t in range(count):
                        for k in range(n_shared):
                            scores[t * width + k] += bonus
                        shares[t] = 1 / to_numerators(&scores[t * width], n, width)
                    mix_rows(&scores[0], width, &values[0, 0], n, wide, &mixed[0, 0])
                    for t in range(count):
                        for k in range(size):
                            out[first + t, head + k] = mixed[t, k] * shares[t]
    return np.asarray(out)
