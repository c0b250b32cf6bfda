# Training and alignment: the occupancy of one word's nodes, and what it adds up to.

cdef enum:
    LATTICE_BUDGET = 1 << 20  # scores held at once, unless one sequence needs more


@cython.final
cdef class BackwardPass(ForwardPass):
    """Finds which nodes of one word its sequences occupy, by recursion or as told."""

    cdef Word word
    cdef int64_t max_positions
    cdef const double[::1] weights
    cdef const int[::1] given_paths
    cdef int[::1] found_paths
    cdef int64_t[MAX_LANES] path_starts
    cdef float* occupancy  # per node, over the positions of a segment
    cdef float* masses  # per node, for even frames and then for odd ones
    cdef float* arc_masses
    cdef double* statistics  # if set, receives the statistics of each slot
    cdef double[::1] start_counts, arc_counts

    def __init__(
        self, emitter, graphs, values, starts, lengths, algorithm, word, weights,
        training,
    ):
        require(algorithm != ANY_PATH, "any-path has no paths")
        ForwardPass.__init__(
            self, emitter, graphs, values, starts, lengths, algorithm, word, 1, training
        )
        self.weights = own(weights, np.float64, (len(starts),))
        self.word = self.graphs.word(word)
        self.found_paths = self.given_paths = None
        self.occupancy = self.batch.floats(self.n_nodes * SEGMENT_SIZE)
        self.masses = self.batch.floats(2 * self.n_nodes * LANES)
        self.arc_masses = self.batch.floats(self.word.n_arcs * LANES)
        self.start_counts = np.zeros(self.n_nodes)
        self.arc_counts = np.zeros(self.word.n_arcs)

    cdef int run(self) except -1:
        cdef int64_t longest = np.max(self.batch.all_lengths), n_frames = 0
        cdef int lane
        self.max_positions = max(
            longest, min(2 * LANES * longest, LATTICE_BUDGET // self.n_nodes)
        )
        if self.given_paths is None:
            self.lattice = self.batch.doubles(self.max_positions * self.n_nodes)
        with nogil:
            while self.batch.advance(self.max_positions):
                for lane in range(self.batch.count):
                    self.batch.weights[lane] = self.weights[self.batch.first + lane]
                    self.results[self.batch.first + lane, 0] = 0.0
                    self.path_starts[lane] = n_frames
                    n_frames += self.batch.lengths[lane]
                if self.lattice != NULL:
                    self.run_forward()
                self.run_backward()
        return 0

    cdef int run_backward(self) except -1 nogil:
        cdef int per_segment = SEGMENT_SIZE // self.batch.width
        cdef int64_t begin = (self.batch.longest - 1) // per_segment * per_segment
        cdef bint laid_out = self.lattice != NULL  # the forward pass ended here
        cdef int n_frames, size, node
        memset(self.masses, 0, 2 * self.n_nodes * LANES * sizeof(float))
        while begin >= 0:
            n_frames = min(per_segment, self.batch.longest - begin)
            size = round_up(n_frames * self.batch.width, HALF_TILE_SIZE)
            for node in range(self.n_nodes):
                memset(self.occupancy + node * SEGMENT_SIZE, 0, size * sizeof(float))
            if self.lattice != NULL:
                self.trace_back(begin, n_frames)
            else:
                self.follow_paths(begin, n_frames)
            if self.statistics != NULL:
                if not laid_out:
                    self.emitter.lay_out(self.batch, begin, n_frames)
                self.accumulate(size)
            begin, laid_out = begin - per_segment, False
        return 0

    cdef int trace_back(self, int64_t begin, int n_frames) except -1 nogil:
        """Fill in a segment's occupancy from the lattice, last frame first."""
        cdef bint best_only = self.algorithm == VITERBI
        cdef int width = self.batch.width, n = self.n_nodes, node
        cdef const double* scores
        cdef float* masses
        cdef unsigned ending
        cdef int64_t t
        memset(self.arc_masses, 0, self.word.n_arcs * LANES * sizeof(float))
        for t in range(begin + n_frames - 1, begin - 1, -1):
            scores = self.lattice + t * n * width
            masses = self.masses + (t & 1) * n * LANES
            if t + 1 < self.batch.longest:
                move_back(
                    &self.word, best_only, scores, width,
                    self.masses + (~t & 1) * n * LANES, masses, self.arc_masses,
                    self.terms, self.scratch,
                )
            ending = self.batch.lanes_ending(t)
            if ending:
                self.enter_from_end(scores, ending, masses)
            normalise(masses, n)
            for node in range(n):
                copy_lanes(
                    masses + node * LANES,
                    self.occupancy + node * SEGMENT_SIZE + (t - begin) * width,
                    width,
                )
            if self.found_paths is not None:
                self.note_nodes(t, masses)
            self.batch.spend(16 * <int64_t> self.word.n_arcs)
        self.add_lanes(self.arc_masses, self.arc_counts)
        if begin == 0:
            self.add_lanes(self.masses, self.start_counts)
        return 0

    cdef void enter_from_end(
        self, const double* scores, unsigned ending, float* masses
    ) noexcept nogil:
        cdef float[MAX_LANES] entering
        cdef int k
        for k in range(LANES):
            entering[k] = ending >> k & 1
        gather_ends(&self.word, scores, self.batch.width, ending, self.terms)
        apportion(
            self.terms, self.n_nodes, self.algorithm == VITERBI, load(entering),
            self.scratch,
        )
        for k in range(self.n_nodes):
            store(
                masses + k * LANES,
                load(masses + k * LANES) + load(self.scratch + k * LANES),
            )

    cdef void note_nodes(self, int64_t t, const float* masses) noexcept nogil:
        cdef float[MAX_LANES] nodes
        cdef vfloat occupied = splat(0.0)
        cdef int k
        for k in range(self.n_nodes):
            occupied = splat(k) * load(masses + k * LANES) + occupied
        store(nodes, occupied)
        for k in range(LANES):
            if k < self.batch.count and t < self.batch.lengths[k]:
                self.found_paths[self.path_starts[k] + t] = <int> nodes[k]

    cdef void add_lanes(self, const float* masses, double[::1] counts) noexcept nogil:
        cdef Py_ssize_t k, lane
        for k in range(counts.shape[0]):
            for lane in range(self.batch.count):
                counts[k] += masses[k * LANES + lane] * self.batch.weights[lane]

    cdef void follow_paths(self, int64_t begin, int n_frames) noexcept nogil:
        """Fill in a segment's occupancy from the given paths, and score their moves.

        Moves that the graph lacks, as in a first guess, are passed over.
        """
        cdef const Word* word = &self.word
        cdef const int* path
        cdef double* result
        cdef double weight
        cdef int lane, node, arc
        cdef int64_t t
        for lane in range(self.batch.count):
            path = &self.given_paths[self.path_starts[lane]]
            result = &self.results[self.batch.first + lane, 0]
            weight = self.batch.weights[lane]
            for t in range(begin, min(begin + n_frames, self.batch.lengths[lane])):
                node = path[t]
                self.occupancy[
                    node * SEGMENT_SIZE + (t - begin) * self.batch.width + lane
                ] = 1.0
                if t == 0:
                    if word.log_start[node] > IMPOSSIBLE:
                        self.start_counts[node] += weight
                        result[0] += word.log_start[node]
                    continue
                for arc in range(word.arc_offsets[node], word.arc_offsets[node + 1]):
                    if word.sources[arc] == path[t - 1]:
                        self.arc_counts[arc - word.arc_offsets[0]] += weight
                        result[0] += word.log_probabilities[arc]

    cdef int accumulate(self, int size) except -1 nogil:
        cdef Py_ssize_t per_slot = self.emitter.n_components * (
            self.emitter.n_statistics + SLACK
        )
        cdef const float* occupancy
        cdef int node, state, position, p
        for node in range(self.n_nodes):
            state = self.word.states[node]
            for position from 0 <= position < size by HALF_TILE_SIZE:
                occupancy = self.occupancy + node * SEGMENT_SIZE + position
                if not is_occupied(occupancy, HALF_TILE_SIZE):
                    continue
                self.emitter.accumulate(
                    self.batch, state, position, occupancy,
                    self.statistics + self.slots[node] * per_slot,
                )
                self.batch.spend(self.emitter.cost + per_slot)
                if self.lattice != NULL:
                    continue
                self.emitter.score(self.batch, state, position, True, self.emissions)
                for p in range(HALF_TILE_SIZE):
                    if occupancy[p] > 0:
                        self.results[
                            self.batch.first + (p & (self.batch.width - 1)), 0
                        ] += self.emissions[p]
        return 0


cdef inline void normalise(float* masses, int count) noexcept nogil:
    """Undo the drift of rounding, and drop masses on their way to denormals."""
    cdef vfloat total = splat(1e-20), mass
    cdef int k
    for k in range(count):
        total = total + load(masses + k * LANES)
    total = divide(splat(1.0), total)
    for k in range(count):
        mass = load(masses + k * LANES)
        store(masses + k * LANES, where_at_least(mass, splat(1e-10), mass * total))


cdef inline void copy_lanes(const float* source, float* target, int width) noexcept nogil:
    cdef int lane
    if width == LANES:
        store(target, load(source))
    elif width == 1:
        target[0] = source[0]
    else:
        for lane in range(width):
            target[lane] = source[lane]


def collect(
    Emitter emitter, graphs, values, starts, lengths, algorithm, word, weights,
    paths=None,
):
    """Gather one word's weighted statistics, along `paths` if they are given.

    Returns
    -------
    log_likelihoods : (sequences,)
    states : (n,)
        The distinct states of the word.
    statistics : (n, components, statistics)
    start_counts, arc_counts : one count per node and per arc of the word
    """
    cdef BackwardPass run = BackwardPass(
        emitter, graphs, values, starts, lengths, algorithm, word, weights, True
    )
    if paths is not None:
        paths = own(paths, np.intc, (np.sum(run.batch.all_lengths),))
        require_within(paths, 0, run.n_nodes - 1)
        run.given_paths = paths
    shape = run.n_slots, emitter.n_components, emitter.n_statistics + SLACK
    cdef Py_ssize_t size = shape[0] * shape[1] * shape[2]
    run.statistics = run.batch.doubles(size)
    memset(run.statistics, 0, size * sizeof(double))
    run.run()
    states = np.empty(run.n_slots, dtype=np.intp)
    for node in range(run.n_nodes):
        states[run.slots[node]] = run.word.states[node]
    statistics = np.asarray(<double[:size]> run.statistics).reshape(shape)
    return (
        np.asarray(run.results)[:, 0],
        states,
        statistics[:, :, :emitter.n_statistics].copy(),
        np.asarray(run.start_counts),
        np.asarray(run.arc_counts),
    )


def align(emitter, graphs, values, starts, lengths, word, bint training):
    """Return the best path's node at every frame, for sequences of one word."""
    cdef BackwardPass run = BackwardPass(
        emitter, graphs, values, starts, lengths, VITERBI, word, np.ones(len(starts)),
        training,
    )
    run.found_paths = np.zeros(np.sum(run.batch.all_lengths), dtype=np.intc)
    run.run()
    return np.asarray(run.found_paths)
