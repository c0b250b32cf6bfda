# Scores under all states with no graph, against which a word's score is judged.


def score_backgrounds(Emitter emitter not None, values, starts, lengths, purpose):
    """Return two log-likelihoods for each sequence, shaped (sequences, 2).

    All states are equally likely. In the first, each frame draws its own state. In the
    second, one state is drawn for the whole sequence.
    """
    cdef Batch batch = Batch(values, starts, lengths, purpose, NOTHING)
    emitter.prepare(batch, values)
    cdef int n = emitter.n_states, n_frames, position, k
    cdef double[:, ::1] out = np.empty((len(starts), 2))
    cdef float* scores = batch.floats((n + 1) * TILE_SIZE)  # the last row: the mixture's
    cdef double* totals = batch.doubles((n + 1) * LANES)
    cdef float* scratch = batch.floats(n * LANES)
    cdef double[MAX_LANES] steady
    cdef int64_t begin
    with nogil:
        while batch.advance(INT64_MAX):
            memset(totals, 0, (n + 1) * LANES * sizeof(double))
            begin = 0
            while begin < batch.longest:
                n_frames = min(SEGMENT_SIZE // batch.width, batch.longest - begin)
                emitter.lay_out(batch, begin, n_frames)
                for position from 0 <= position < n_frames * batch.width by TILE_SIZE:
                    add_tile(emitter, batch, begin, position, scores, totals)
                begin += n_frames
            for k in range((n + 1) * LANES):
                if k % LANES >= batch.width:
                    totals[k - k % LANES + k % batch.width] += totals[k]
            store_double(steady, combine(totals, n, False, scratch))
            for k in range(batch.count):
                out[batch.first + k, 0] = totals[n * LANES + k] - batch.lengths[k] * log(n)
                out[batch.first + k, 1] = steady[k] - log(n)
    return out.base


cdef int add_tile(
    Emitter emitter, Batch batch, int64_t begin, int position, float* scores,
    double* totals,
) except -1 nogil:
    """Add each state's scores, and their mixture's, to its totals in each lane."""
    cdef int n = emitter.n_states, state, p, lane
    cdef int64_t first = begin + (position >> batch.shift)
    cdef bint half = (batch.longest - first) * batch.width <= HALF_TILE_SIZE
    cdef float[MAX_TILE * MAX_LANES] spare  # of its sequence's frames, at each position
    cdef vfloat score
    for p in range(TILE_SIZE >> half):
        lane = p & (batch.width - 1)
        spare[p] = batch.lengths[lane] - first - (p >> batch.shift) if lane < batch.count else 0
    for state in range(n + 1):
        if state < n:
            emitter.score(batch, state, position, half, scores + state * TILE_SIZE)
            batch.spend(emitter.cost)
        for p from 0 <= p < (TILE_SIZE >> half) * (state == n) by HALF_TILE_SIZE:
            log_sum_parts(scores + p, n, scores + p, scores + n * TILE_SIZE + p, False)
        for p from 0 <= p < TILE_SIZE >> half by LANES:
            score = load(scores + state * TILE_SIZE + p)
            score = where_at_least(load(spare + p), splat(1.0), score)
            add_to(totals + state * LANES, widen(score))
    return 0
