# Sequences, or stretches of a long one, are worked on side by side, one to a lane.
#
# A batch is `width` lanes wide, and frame t of lane l has position t * width + l.
# Emissions are computed along positions, so they fill the vectors whether a batch
# has one sequence or sixteen, and a link is a row read at an offset. Recursions
# run along lanes, so they follow any graph with no gather.

from cpython.exc cimport PyErr_CheckSignals
from cpython.mem cimport PyMem_RawFree, PyMem_RawMalloc

cdef enum:
    TILE_SIZE = TILE * LANES  # positions scored against every state at a time
    HALF_TILE_SIZE = TILE_SIZE // 2
    SEGMENT_SIZE = 8 * TILE_SIZE  # positions laid out at a time
    SLACK = 2 * LANES  # spare numbers after each component's statistics
    MAX_BUFFERS = 32  # more than any kernel allocates
    CACHE_LINE = 64  # in bytes
    BYTES_AHEAD = 512  # fetched early: processors do not follow so many lanes
    # A lane may be twice as long as its batch's first, plus this many frames. More
    # would leave the other lanes idle for most of the batch.
    SPARE_FRAMES = 8
    WORK_BETWEEN_INTERRUPTS = 50_000_000  # roughly in cycles

# What scores are for. A missing value, NaN, is left out of all three.
cpdef enum Purpose:
    EXACT  # the model's density
    TRAINING  # a wild value counts as missing
    DECIDING  # so too, and no feature's density falls below a floor

# What states gather of the frames that they are given.
cpdef enum Gathering:
    NOTHING
    STATISTICS  # all that an M step needs
    SLOPES  # only a rough gradient

# Frames whose statistics are yet to be added. See `moments.pxi`.
cdef struct Held:
    int count
    float* rows
    float* shares  # (components, HELD_FRAMES), each frame's occupancy
    double* weights  # of each frame's sequence
    float* scratch
    int* positions  # instead of rows, of whole vectors. See `deviations.pxi`.

# Occupancies below this are left out of the statistics, which spares most states the
# work on most frames, and moves an estimate far less than its standard error.
cdef float NEGLIGIBLE = 1e-4
cdef float NEGLIGIBLE_IN_SLOPES = 1e-2


@cython.final
cdef class Batch:
    """Walks over sequences, and owns the scratch memory of one kernel call."""

    cdef object owner
    cdef const char* values
    cdef const char* end
    cdef Py_ssize_t item_size, row_size
    cdef const int64_t[:] all_starts, all_lengths
    cdef int64_t n_frames, longest_of_all
    cdef const int* words  # if set, each sequence's. Those of a batch are the same.
    cdef Edges edges  # if the sequences are stretches of longer ones
    cdef Purpose purpose
    cdef Gathering gathering
    cdef float negligible

    cdef Py_ssize_t first  # the index of the sequence in lane 0
    cdef int count, width, shift  # width is 1 << shift
    cdef int64_t longest, shortest
    cdef int64_t[MAX_LANES] starts, lengths
    cdef int64_t[MAX_LANES] earliest, latest  # the times that links can read
    cdef int64_t all_until  # the last time that every one of LANES lanes has
    cdef int64_t[MAX_LANES] outputs  # each lane's first row in a result per frame
    cdef int64_t n_passed  # frames of this batch and the earlier ones
    cdef double[MAX_LANES] weights  # repeated, if the batch is narrower than a vector

    # If set, where `score` keeps its components' scores, and `accumulate` finds them.
    cdef float* kept

    # Laid out by the emitter.
    cdef float* rows
    cdef float* gates
    cdef float* parts
    cdef Held held
    cdef double* workspace
    cdef int* codes
    cdef bint has_gaps  # whether the segment has a missing value

    cdef void* buffers[MAX_BUFFERS]
    cdef int n_buffers
    cdef int64_t work

    def __cinit__(
        self, values, starts, lengths, Purpose purpose, Gathering gathering,
        Edges edges=None,
    ):
        self.purpose, self.gathering, self.edges = purpose, gathering, edges
        self.negligible = NEGLIGIBLE_IN_SLOPES if gathering == SLOPES else NEGLIGIBLE
        require(values.ndim == 2 and values.flags.c_contiguous, "contiguous frames")
        cdef const unsigned char[:, ::1] raw = values.view(np.uint8)
        cdef Py_ssize_t k
        # Copies, so that no other thread can change them after the check.
        self.all_starts, self.all_lengths = starts.copy(), lengths.copy()
        check_sequences(raw.shape[0], self.all_starts, self.all_lengths)
        if edges is not None:
            context = np.asarray(edges.context)
            require(len(context) == len(starts), "edges for each stretch")
            require_within(context, 0, raw.shape[0])
            check_sequences(
                raw.shape[0], self.all_starts - context[:, 0],
                self.all_lengths + context.sum(axis=1),
            )
        for k in range(self.all_lengths.shape[0]):
            self.n_frames += self.all_lengths[k]
            self.longest_of_all = max(self.longest_of_all, self.all_lengths[k])
        require(raw.shape[0] > 0 and raw.shape[1] > 0, "at least one value")
        self.owner, self.values = raw, <const char*> &raw[0, 0]
        self.item_size, self.row_size = values.itemsize, raw.shape[1]
        self.end = self.values + raw.shape[0] * self.row_size

    def __dealloc__(self):
        for k in range(self.n_buffers):
            PyMem_RawFree(self.buffers[k])

    cdef void* allocate(self, Py_ssize_t n_bytes) except NULL:
        """Return aligned memory, with room to read or write one vector past it."""
        require(self.n_buffers < MAX_BUFFERS, "too many buffers")
        cdef void* memory = PyMem_RawMalloc(n_bytes + CACHE_LINE + sizeof(vdouble))
        if memory == NULL:
            raise MemoryError(f"Cannot allocate {n_bytes} bytes of working memory.")
        self.buffers[self.n_buffers] = memory
        self.n_buffers += 1
        return <void*> ((<size_t> memory // CACHE_LINE + 1) * CACHE_LINE)

    cdef float* floats(self, Py_ssize_t size) except NULL:
        return <float*> self.allocate(size * sizeof(float))

    cdef int* integers(self, Py_ssize_t size) except NULL:
        return <int*> self.allocate(size * sizeof(int))

    cdef double* doubles(self, Py_ssize_t size) except NULL:
        return <double*> self.allocate(size * sizeof(double))

    cdef bint advance(self, int64_t max_positions) noexcept nogil:
        """Move to the next batch. Sequences sorted by length batch best."""
        self.first += self.count
        cdef Py_ssize_t left = self.all_lengths.shape[0] - self.first
        cdef int count = 0, lane
        cdef int64_t longest = 0
        while count < min(left, <Py_ssize_t> LANES):
            longest = max(longest, self.all_lengths[self.first + count])
            if count and self.words != NULL:
                if self.words[self.first + count] != self.words[self.first]:
                    break
            if count and (
                longest > 2 * self.all_lengths[self.first] + SPARE_FRAMES
                or 2 * count * longest > max_positions
            ):
                break
            count += 1
        self.width, self.shift = 1, 0
        while 3 * self.width <= 2 * count:  # rather two batches than idle lanes
            self.width, self.shift = 2 * self.width, self.shift + 1
        self.count, self.longest = min(count, self.width), 0
        self.shortest = INT64_MAX
        self.all_until = INT64_MAX if self.count == LANES else -1
        for lane in range(self.count):
            self.starts[lane] = self.all_starts[self.first + lane]
            self.lengths[lane] = self.all_lengths[self.first + lane]
            self.longest = max(self.longest, self.lengths[lane])
            self.shortest = min(self.shortest, self.lengths[lane])
            self.earliest[lane], self.latest[lane] = 0, self.lengths[lane] - 1
            if self.edges is not None:
                self.earliest[lane] -= self.edges.context[self.first + lane, 0]
                self.latest[lane] += self.edges.context[self.first + lane, 1]
            self.all_until = min(self.all_until, self.latest[lane])
            self.outputs[lane] = self.n_passed
            self.n_passed += self.lengths[lane]
        return count > 0

    cdef inline const char* frame(self, int lane, int64_t t) noexcept nogil:
        """Return a frame, or NULL outside the sequence."""
        if lane < self.count and self.earliest[lane] <= t <= self.latest[lane]:
            return self.values + (self.starts[lane] + t) * self.row_size
        return NULL

    cdef void write_column(
        self, const float* segment, int64_t begin, int n_frames, float[:, ::1] out,
        int column,
    ) noexcept nogil:
        """Copy a value per position to a column of `out`, which has a row per frame."""
        cdef Py_ssize_t t
        cdef int lane
        for lane in range(self.count):
            for t in range(min(n_frames, self.lengths[lane] - begin)):
                out[self.outputs[lane] + begin + t, column] = (
                    segment[t * self.width + lane]
                )

    cdef inline unsigned lanes_ending(self, int64_t t) noexcept nogil:
        """Return a bit for each lane whose last frame is t."""
        cdef unsigned mask = 0
        cdef int lane
        if t + 1 < self.shortest:
            return 0
        for lane in range(self.count):
            mask |= <unsigned> (self.lengths[lane] == t + 1) << lane
        return mask

    cdef inline int spend(self, int64_t work) except -1 nogil:
        """Count work done, and now and then let Ctrl-C through."""
        self.work += work
        if self.work > WORK_BETWEEN_INTERRUPTS:
            self.work = 0
            with gil:
                PyErr_CheckSignals()
        return 0


cdef class Emitter:
    """A pool of states that score frames and gather statistics."""

    cdef readonly Py_ssize_t n_states, n_components, n_statistics, n_slopes
    cdef int64_t cost  # cycles to score one tile against one state, roughly

    @property
    def cost_of_frame(self):
        return self.cost / <double> TILE_SIZE

    cdef int prepare(self, Batch batch, object values) except -1:
        """Check the frames' type and allocate the batch's buffers."""
        raise NotImplementedError

    cdef void lay_out(self, Batch batch, int64_t begin, int n_frames) noexcept nogil:
        """Make a segment current. Positions then count from frame `begin`."""

    cdef void score(
        self, Batch batch, int state, int position, bint half, float* out
    ) noexcept nogil:
        """Write the log-likelihoods of a tile, or of half a tile."""

    cdef void accumulate(
        self,
        Batch batch,
        int state,
        int position,
        const float* occupancy,
        double* statistics,
    ) noexcept nogil:
        """Add half a tile to one state's statistics, now or in `settle`."""

    cdef void settle(self, Batch batch, int state, double* statistics) noexcept nogil:
        """Add what `accumulate` has put off, before another state or segment."""


cdef inline bint is_occupied(
    Batch batch, const float* occupancy, int size
) noexcept nogil:
    cdef vfloat most = splat(0.0)
    cdef int p
    for p from 0 <= p < size by LANES:
        most = maximum(load(occupancy + p), most)
    return any_greater(most, splat(batch.negligible))


cdef inline const char* readable(
    const char* source, const char* end, Py_ssize_t item_size, double* spare
) noexcept nogil:
    """Return where to load a vector of items from: a copy, if it would pass `end`."""
    if end - source >= LANES * item_size:
        return source
    memset(spare, 0, LANES * sizeof(double))
    memcpy(spare, source, end - source)
    return <const char*> spare


cdef inline Py_ssize_t round_up(Py_ssize_t size, Py_ssize_t multiple) noexcept nogil:
    return (size + multiple - 1) // multiple * multiple


cdef object own(object array, object dtype, tuple shape):
    """Return a private copy, which nothing can change after it is checked."""
    copy = np.array(array, dtype=dtype, order="C")
    require(copy.shape == shape, "the shapes of a model's parts must agree")
    return copy


cdef int require_within(object array, object low, object high) except -1:
    return require(
        array.size == 0 or (array.min() >= low and array.max() <= high),
        "an index of the model is out of range",
    )
