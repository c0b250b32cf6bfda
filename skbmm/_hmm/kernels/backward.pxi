# Training and alignment: the occupancy of one word's nodes, and what it adds up to.
#
# The occupancy, or responsibility, gamma_t(j) is the posterior of node j at frame t.
# It is found from the forward scores alpha alone, last frame first:
#
#     xi_t(i, j) = gamma_t+1(j) * alpha_t(i) a(i, j) / sum_k alpha_t(k) a(k, j)
#     gamma_t(i) = sum_j xi_t(i, j)
#
# The E step's counts are the sums of xi over t, and its moments are weighted by gamma.

cdef enum:
    LATTICE_BUDGET = 1 << 20  # scores held at once, unless one sequence needs more


@cython.final
cdef class BackwardPass(ForwardPass):
    """Finds which nodes of one word its sequences occupy, by recursion or as told."""

    cdef Word word
    cdef int64_t max_positions
    cdef const double[::1] weights
    cdef bint told
    cdef int[::1] paths  # unless all paths count: those that were told, or the best
    cdef float* occupancy  # per node, over the positions of a segment
    cdef float* masses  # per node, for even frames and then for odd ones
    cdef float* arc_masses
    cdef double* statistics  # if set, receives the statistics of each slot
    cdef float[:, ::1] posteriors  # if set, receives the occupancy of each frame
    cdef double[::1] start_counts, arc_counts

    def __init__(
        self, emitter, graphs, values, starts, lengths, algorithm, word, weights,
        paths, purpose, accumulates=False,
    ):
        require(algorithm != ANY_PATH, "any-path has no paths")
        ForwardPass.__init__(
            self, emitter, graphs, values, starts, lengths, algorithm, word, 1, purpose,
            accumulates,
        )
        self.weights = own(weights, np.float64, (len(starts),))
        self.word = self.graphs.word(word)
        self.told, self.paths, self.posteriors = paths is not None, None, None
        n_frames = self.batch.n_frames
        if self.told:
            self.paths = paths = own(paths, np.intc, (n_frames,))
            require_within(paths, 0, self.n_nodes - 1)
        elif algorithm == VITERBI:
            self.paths = np.zeros(n_frames, dtype=np.intc)
        self.occupancy = self.batch.floats(self.n_nodes * SEGMENT_SIZE)
        self.masses = self.batch.floats(2 * self.n_nodes * LANES)
        self.arc_masses = self.batch.floats(self.word.n_arcs * LANES)
        self.start_counts = np.zeros(self.n_nodes)
        self.arc_counts = np.zeros(self.word.n_arcs)

    cdef int run(self) except -1:
        cdef int64_t longest = self.batch.longest_of_all
        cdef int lane
        self.max_positions = max(
            longest, min(2 * LANES * longest, LATTICE_BUDGET // self.n_nodes)
        )
        if not self.told:
            self.lattice = self.batch.doubles(self.max_positions * self.n_nodes)
        with nogil:
            while self.batch.advance(self.max_positions):
                for lane in range(self.batch.count):
                    self.batch.weights[lane] = self.weights[self.batch.first + lane]
                    self.results[self.batch.first + lane, 0] = 0.0
                if not self.told:
                    self.run_forward()
                    if self.algorithm == VITERBI:
                        self.find_best_paths()
                if self.statistics != NULL or self.posteriors is not None:
                    self.run_backward()
        return 0

    cdef int run_backward(self) except -1 nogil:
        cdef int per_segment = SEGMENT_SIZE // self.batch.width
        cdef int64_t begin = (self.batch.longest - 1) // per_segment * per_segment
        cdef bint laid_out = not self.told  # the forward pass ended here
        cdef int n_frames, size, node
        memset(self.masses, 0, 2 * self.n_nodes * LANES * sizeof(float))
        while begin >= 0:
            n_frames = min(per_segment, self.batch.longest - begin)
            size = round_up(n_frames * self.batch.width, HALF_TILE_SIZE)
            for node in range(self.n_nodes):
                memset(self.occupancy + node * SEGMENT_SIZE, 0, size * sizeof(float))
            if self.paths is None:
                self.trace_back(begin, n_frames)
            else:
                self.follow_paths(begin, n_frames)
            if self.posteriors is None:
                if not laid_out:
                    self.emitter.lay_out(self.batch, begin, n_frames)
                self.accumulate(size)
            else:
                for node in range(self.n_nodes):
                    self.batch.write_column(
                        self.occupancy + node * SEGMENT_SIZE, begin, n_frames,
                        self.posteriors, node,
                    )
            begin, laid_out = begin - per_segment, False
        return 0

    cdef int trace_back(self, int64_t begin, int n_frames) except -1 nogil:
        """Fill in a segment's occupancy from the lattice, last frame first."""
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
                    &self.word, scores, width,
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
        apportion(self.terms, self.n_nodes, load(entering), self.scratch)
        for k in range(self.n_nodes):
            store(
                masses + k * LANES,
                load(masses + k * LANES) + load(self.scratch + k * LANES),
            )

    cdef void find_best_paths(self) noexcept nogil:
        """Write each lane's best path, following the lattice back from its end."""
        cdef int width = self.batch.width, lane, node, k
        cdef Py_ssize_t step = <Py_ssize_t> self.n_nodes * width
        cdef int[MAX_LANES] nodes
        cdef const double* ends
        cdef const double* scores
        cdef int64_t t
        for t in range(self.batch.longest - 1, -1, -1):
            scores = self.lattice + t * step
            for lane in range(self.batch.count):
                if t + 1 < self.batch.lengths[lane]:
                    node = best_source(&self.word, nodes[lane], scores + lane, width)
                elif t + 1 == self.batch.lengths[lane]:
                    gather_ends(&self.word, scores, width, 1 << lane, self.terms)
                    node, ends = 0, self.terms + lane
                    for k in range(1, self.n_nodes):
                        if ends[k * LANES] > ends[node * LANES]:
                            node = k
                else:
                    continue
                nodes[lane] = self.paths[self.batch.outputs[lane] + t] = node

    cdef void add_lanes(self, const float* masses, double[::1] counts) noexcept nogil:
        cdef Py_ssize_t k, lane
        for k in range(counts.shape[0]):
            for lane in range(self.batch.count):
                counts[k] += masses[k * LANES + lane] * self.batch.weights[lane]

    cdef void follow_paths(self, int64_t begin, int n_frames) noexcept nogil:
        """Fill in a segment's occupancy from the paths, and count their moves.

        Moves that the graph lacks, as in a first guess, are passed over.
        """
        cdef const Word* word = &self.word
        cdef const int* path
        cdef double weight, score
        cdef int lane, node, arc
        cdef int64_t t
        for lane in range(self.batch.count):
            path = &self.paths[self.batch.outputs[lane]]
            weight, score = self.batch.weights[lane], 0.0
            for t in range(begin, min(begin + n_frames, self.batch.lengths[lane])):
                node = path[t]
                self.occupancy[
                    node * SEGMENT_SIZE + (t - begin) * self.batch.width + lane
                ] = 1.0
                if t == 0:
                    if word.log_start[node] > IMPOSSIBLE:
                        self.start_counts[node] += weight
                        score += word.log_start[node]
                    continue
                for arc in range(word.arc_offsets[node], word.arc_offsets[node + 1]):
                    if word.sources[arc] == path[t - 1]:
                        self.arc_counts[arc - word.arc_offsets[0]] += weight
                        score += word.log_probabilities[arc]
            if self.told:
                self.results[self.batch.first + lane, 0] += score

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
                if not self.told:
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
    cdef vfloat total = splat(1e-20), mass  # an idle lane must not divide by zero
    cdef int k
    for k in range(count):
        total = total + load(masses + k * LANES)
    total = divide(splat(1.0), total)
    for k in range(count):
        mass = load(masses + k * LANES)
        store(masses + k * LANES, where_at_least(mass, splat(1e-10), mass * total))


cdef inline void copy_lanes(
    const float* source, float* target, int width
) noexcept nogil:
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

    `weights` has shape (sequences,), and `paths` holds a node for each frame. The
    other arguments are those of `score`.

    Returns
    -------
    log_likelihoods : (sequences,)
    states : (n,)
        The distinct states of the word.
    statistics : (n, components, statistics)
    start_counts, arc_counts : one count per node and per arc of the word
    """
    cdef BackwardPass run = BackwardPass(
        emitter, graphs, values, starts, lengths, algorithm, word, weights, paths,
        TRAINING, True,
    )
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


def align(emitter, graphs, values, starts, lengths, word, purpose):
    """Return the best paths' nodes, shaped (frames,), for sequences of one word."""
    cdef BackwardPass run = BackwardPass(
        emitter, graphs, values, starts, lengths, VITERBI, word, np.ones(len(starts)),
        None, purpose,
    )
    run.run()
    return np.asarray(run.paths)


def posteriors(emitter, graphs, values, starts, lengths, word, purpose):
    """Return gamma, shaped (frames, nodes), for sequences of one word."""
    cdef BackwardPass run = BackwardPass(
        emitter, graphs, values, starts, lengths, FORWARD, word, np.ones(len(starts)),
        None, purpose,
    )
    run.posteriors = np.empty((run.batch.n_frames, run.n_nodes), dtype=np.float32)
    run.run()
    return np.asarray(run.posteriors)
