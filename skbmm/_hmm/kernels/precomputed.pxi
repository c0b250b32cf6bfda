# Scores of every state at every frame: as an output, and as the recursions' input.


@cython.final
cdef class Precomputed(Emitter):
    """States whose frames are their scores: float32 rows of `n_states`."""

    def __cinit__(self, Py_ssize_t n_states):
        require(0 < n_states < 2**31 // SEGMENT_SIZE, "an empty or oversized model")
        self.n_states, self.n_components, self.cost = n_states, 1, TILE

    cdef int prepare(self, Batch batch, object values) except -1:
        require(
            values.shape[1] == self.n_states and values.dtype == np.float32,
            "the frames do not fit the model",
        )
        batch.rows = batch.floats(self.n_states * SEGMENT_SIZE)
        memset(batch.rows, 0, self.n_states * SEGMENT_SIZE * sizeof(float))
        return 0

    cdef void lay_out(self, Batch batch, int64_t begin, int n_frames) noexcept nogil:
        cdef const float* frame
        cdef Py_ssize_t state, t
        cdef int lane
        for lane in range(batch.count):
            for t in range(min(n_frames, batch.lengths[lane] - begin)):
                frame = <const float*> batch.frame(lane, begin + t)
                for state in range(self.n_states):
                    batch.rows[state * SEGMENT_SIZE + t * batch.width + lane] = max(
                        frame[state], LOWEST_SCORE
                    )

    cdef void score(
        self, Batch batch, int state, int position, bint half, float* out
    ) noexcept nogil:
        cdef const float* row = batch.rows + <Py_ssize_t> state * SEGMENT_SIZE
        memcpy(out, row + position, (TILE_SIZE >> half) * sizeof(float))


def score_states(Emitter emitter not None, values, starts, lengths, purpose):
    """Return every state's log-likelihood at every frame, shaped (frames, states)."""
    cdef Batch batch = Batch(values, starts, lengths, purpose, NOTHING)
    emitter.prepare(batch, values)
    cdef float[:, ::1] out = np.empty((batch.n_frames, emitter.n_states), np.float32)
    cdef float* scores = batch.floats(SEGMENT_SIZE)
    cdef int64_t begin
    cdef int n_frames, size, state, position
    with nogil:
        while batch.advance(INT64_MAX):
            begin = 0
            while begin < batch.longest:
                n_frames = min(SEGMENT_SIZE // batch.width, batch.longest - begin)
                size = n_frames * batch.width
                emitter.lay_out(batch, begin, n_frames)
                for state in range(emitter.n_states):
                    for position from 0 <= position < size by TILE_SIZE:
                        emitter.score(
                            batch, state, position, size - position <= HALF_TILE_SIZE,
                            scores + position,
                        )
                        batch.spend(emitter.cost)
                    batch.write_column(scores, begin, n_frames, out, state)
                begin += n_frames
    return np.asarray(out)
