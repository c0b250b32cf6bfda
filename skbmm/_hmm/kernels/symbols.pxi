# States that emit symbols, in one or several independent streams.


@cython.final
cdef class Symbols(Emitter):
    """Discrete states, compiled.

    Parameters
    ----------
    log_emissions : (S, n_symbols)
        The streams' alphabets side by side. A frame holds a column of this per
        stream. Any other code is unknown, and scores 0 in every state.
    n_streams : int
    """

    cdef Py_ssize_t n_streams
    cdef const float[:, ::1] table

    def __cinit__(self, log_emissions, Py_ssize_t n_streams):
        self.n_states, self.n_statistics = log_emissions.shape
        require(min(self.n_states, self.n_statistics, n_streams) > 0, "an empty model")
        self.n_components, self.n_streams = 1, n_streams
        self.cost = TILE_SIZE * n_streams
        table = np.zeros((self.n_states, self.n_statistics + LANES), dtype=np.float32)
        table[:, :-LANES] = np.maximum(log_emissions, LOWEST_SCORE)
        self.table = table

    cdef int prepare(self, Batch batch, object values) except -1:
        require(
            values.shape[1] == self.n_streams and values.dtype == np.intc,
            "the frames do not fit the model",
        )
        batch.codes = batch.integers(self.n_streams * SEGMENT_SIZE)
        return 0

    cdef void lay_out(self, Batch batch, int64_t begin, int n_frames) noexcept nogil:
        cdef unsigned unknown = self.n_statistics, code
        cdef Py_ssize_t stream, t, n_streams = self.n_streams
        cdef int width = batch.width, lane, p
        cdef const unsigned* frames
        cdef int* codes
        cdef int done = 0
        if n_streams == 1 and batch.count == LANES:
            while done + LANES <= min(n_frames, batch.shortest - begin):
                self.lay_out_square(batch, begin + done, batch.codes + done * LANES)
                done += LANES
        for stream in range(n_streams):
            codes = batch.codes + stream * SEGMENT_SIZE
            for p in range(done * width, round_up(n_frames * width, HALF_TILE_SIZE)):
                codes[p] = unknown
            for lane in range(batch.count):
                frames = <const unsigned*> batch.frame(lane, begin)
                for t in range(done, min(n_frames, batch.lengths[lane] - begin)):
                    code = frames[t * n_streams + stream]
                    codes[t * width + lane] = min(code, unknown)

    cdef inline void lay_out_square(
        self, Batch batch, int64_t t, int* codes
    ) noexcept nogil:
        """Lay out LANES frames of every lane."""
        cdef unsigned unknown = self.n_statistics
        cdef vfloat[MAX_LANES] square
        cdef const float* frames
        cdef int k
        for k in range(LANES):
            frames = <const float*> batch.values + batch.starts[k] + t
            prefetch(<const char*> frames + BYTES_AHEAD)
            square[k] = load(frames)
        transpose(square)
        memcpy(codes, square, LANES * sizeof(vfloat))
        for k in range(LANES * LANES):
            codes[k] = min(<unsigned> codes[k], unknown)

    cdef void score(
        self, Batch batch, int state, int position, bint half, float* out
    ) noexcept nogil:
        cdef const float* table = &self.table[state, 0]
        cdef const float* codes = <const float*> batch.codes + position
        cdef int p, size = self.n_statistics + 1
        cdef Py_ssize_t stream
        cdef vfloat score
        for stream in range(self.n_streams):
            for p from 0 <= p < TILE_SIZE >> half by LANES:
                score = look_up(table, size, bits_of(load(codes + p)))
                if stream:
                    score = maximum(score + load(out + p), splat(LOWEST_SCORE))
                store(out + p, score)
            codes += SEGMENT_SIZE

    cdef void accumulate(
        self,
        Batch batch,
        int state,
        int position,
        const float* occupancy,
        double* statistics,
    ) noexcept nogil:
        cdef const int* codes = batch.codes + position
        cdef Py_ssize_t _stream
        cdef double[MAX_TILE * HALF_MAX_LANES] shares
        cdef vdouble masses
        cdef int p
        # Unknown symbols fall in the slack after the statistics.
        for p from 0 <= p < HALF_TILE_SIZE by LANES:
            masses = load_as_double(occupancy + p)
            store_double(shares + p, times(masses, load_double(batch.weights)))
        for _stream in range(self.n_streams):
            for p in range(HALF_TILE_SIZE):
                statistics[codes[p]] += shares[p]
            codes += SEGMENT_SIZE


def sum_table(
    const float[:, :, ::1] table,
    const int[:, ::1] codes,
    const int64_t[:] starts,
    const int64_t[:] lengths,
):
    """Return each sequence's sum of ``table[t, code]``, a row of scores per frame.

    The table's last symbol stands for every unknown code, and its rows are padded
    to a multiple of 16 words.
    """
    check_sequences(codes.shape[0], starts, lengths)
    require(np.max(lengths, initial=0) <= table.shape[0], "a sequence is too long")
    require(min(codes.shape[1], table.shape[1]) > 0, "an empty table")
    require(table.shape[2] % MAX_LANES == 0, "table rows must be padded")
    result = np.empty((starts.shape[0], table.shape[2]))
    cdef double[:, ::1] out = result
    cdef unsigned unknown = table.shape[1] - 1, code
    cdef vdouble total
    cdef Py_ssize_t k, t, word
    with nogil:
        for k in range(starts.shape[0]):
            for word from 0 <= word < table.shape[2] by LANES:
                total = splat_double(0.0)
                for t in range(lengths[k]):
                    code = min(<unsigned> codes[starts[k] + t, 0], unknown)
                    total = plus(total, load_as_double(&table[t, code, word]))
                store_double(&out[k, word], total)
    return result
