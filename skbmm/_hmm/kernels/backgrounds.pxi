# Scores under all states with no graph, against which a word's score is judged.


def score_backgrounds(Emitter emitter not None, values, starts, lengths, purpose):
    """Return two log-likelihoods for each sequence, shaped (sequences, 2).

    All states are equally likely. In the first, each frame draws its own state. In the
    second, one state is drawn for the whole sequence.
    """
    cdef Batch batch = Batch(values, starts, lengths, purpose, NOTHING)
    emitter.prepare(batch, values)
    cdef Py_ssize_t n = emitter.n_states, k
    cdef double[:, ::1] out = np.empty((len(starts), 2))
    # These have a row for each state, and then one for the mixture of all.
    cdef float* scores = batch.floats((n + 1) * TILE_SIZE)
    cdef double* totals = batch.doubles((n + 1) * LANES)
    cdef float* scratch = batch.floats(n * LANES)
    cdef double[MAX_LANES] steady
    cdef int64_t begin
    cdef int n_frames, position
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
            for k in range((n + 1) * LANES):  # a narrow batch repeats along a vector
                if k % LANES >= batch.width:
                    totals[k - k % LANES + k % batch.width] += totals[k]
            store_double(steady, combine(totals, n, False, scratch))
            for k in range(batch.count):
                out[batch.first + k, 0] = totals[n * LANES + k]
                out[batch.first + k, 0] -= batch.lengths[k] * log(n)
                out[batch.first + k, 1] = steady[k] - log(n)
    return out.base


cdef int add_tile(
    Emitter emitter, Batch batch, int64_t begin, int position, float* scores,
    double* totals,
) except -1 nogil:
    """Add each state's scores, and their mixture's, to its totals in each lane."""
    cdef Py_ssize_t n = emitter.n_states, state
    cdef int64_t first = begin + (position >> batch.shift)
    cdef bint half = (batch.longest - first) * batch.width <= HALF_TILE_SIZE
    cdef float[MAX_TILE * MAX_LANES] is_frame
    cdef int size = TILE_SIZE >> half, p, lane
    for p in range(size):
        lane = p & (batch.width - 1)
        is_frame[p] = (
            lane < batch.count and first + (p >> batch.shift) < batch.lengths[lane]
        )
    for state in range(n):
        emitter.score(batch, state, position, half, scores + state * TILE_SIZE)
        add_frames(scores + state * TILE_SIZE, is_frame, size, totals + state * LANES)
        batch.spend(emitter.cost)
    for p from 0 <= p < size by HALF_TILE_SIZE:
        log_sum_parts(scores + p, n, scores + p, scores + n * TILE_SIZE + p, False)
    add_frames(scores + n * TILE_SIZE, is_frame, size, totals + n * LANES)
    return 0


cdef inline void add_frames(
    const float* scores, const float* is_frame, int size, double* totals
) noexcept nogil:
    cdef vfloat score
    cdef int p
    for p from 0 <= p < size by LANES:
        score = where_at_least(load(is_frame + p), splat(1.0), load(scores + p))
        add_to(totals, widen(score))
