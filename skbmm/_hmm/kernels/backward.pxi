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
    # Of a node's occupancy: an odd number of cache lines, so that nodes share no sets.
    STRIDE = SEGMENT_SIZE + 16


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
    cdef float* sent  # for `add_moves`
    cdef float* received
    cdef int n_held
    cdef double* leads  # from `find_leads`
    cdef int[MAX_LANES] nodes_before  # on each lane's path, or -1 at a start
    cdef double* statistics  # if set, receives the statistics of each slot
    cdef double[:, ::1] posteriors  # if set, receives the occupancy of each frame
    cdef double[::1] start_counts, arc_counts

    def __init__(
        self, emitter, graphs, values, starts, lengths, algorithm, word, weights,
        paths, purpose, edges, accumulates=False,
    ):
        require(algorithm != ANY_PATH, "any-path has no paths")
        ForwardPass.__init__(
            self, emitter, graphs, values, starts, lengths, algorithm, word, 1, purpose,
            edges, accumulates,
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
        self.occupancy = self.batch.floats(self.n_nodes * STRIDE)
        self.masses = self.batch.floats((2 * self.n_nodes + 1) * LANES)
        if self.word.dense:
            size = (self.n_nodes + 3) * HELD_STEPS * LANES
            self.sent = self.batch.floats(2 * size)
            self.received = self.sent + <Py_ssize_t> size
            memset(self.sent, 0, 2 * size * sizeof(float))
        if self.word.dense and algorithm == VITERBI:
            self.leads = self.batch.doubles(self.n_nodes)
            find_leads(&self.word, self.leads)
        self.arc_masses = self.batch.floats(self.word.n_arcs * LANES)
        self.start_counts = np.zeros(self.n_nodes)
        self.arc_counts = np.zeros(self.word.n_arcs)

    cdef int run(self) except -1:
        cdef int64_t longest = self.batch.longest_of_all
        cdef int lane
        self.max_positions = 2 * LANES * longest  # stretches are cut to fit
        if self.entered == NULL:
            self.max_positions = max(
                longest, min(self.max_positions, LATTICE_BUDGET // self.n_nodes)
            )
        if not self.told:
            self.lattice = self.batch.doubles(self.max_positions * self.n_nodes)
        with nogil:
            while self.batch.advance(self.max_positions):
                for lane in range(self.batch.count):
                    self.batch.weights[lane] = self.weights[self.batch.first + lane]
                    self.results[self.batch.first + lane, 0] = 0.0
                    self.nodes_before[lane] = -1
                for lane in range(self.batch.width, LANES):
                    self.batch.weights[lane] = self.batch.weights[
                        lane - self.batch.width
                    ]
                if not self.told:
                    self.run_forward()
                    if self.algorithm == VITERBI:
                        self.find_best_paths()
                if self.statistics != NULL or self.paths is None:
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
                memset(self.occupancy + node * STRIDE, 0, size * sizeof(float))
            if self.paths is None:
                self.trace_back(begin, n_frames)
            else:
                self.follow_paths(begin, n_frames)
            if self.statistics != NULL:
                if not laid_out:
                    self.emitter.lay_out(self.batch, begin, n_frames)
                self.accumulate(size)
            elif self.posteriors is not None:
                self.write_posteriors(begin, n_frames)
            begin, laid_out = begin - per_segment, False
        return 0

    cdef void write_posteriors(self, int64_t begin, int n_frames) noexcept nogil:
        """Write rows that sum to 1 in double precision."""
        cdef int width = self.batch.width, n = self.n_nodes, lane, node, p
        cdef double[MAX_TILE * MAX_LANES * 8] factors
        cdef vdouble total
        cdef double* row
        cdef Py_ssize_t t
        for p from 0 <= p < n_frames * width by LANES:
            total = splat_double(1e-300)
            for node in range(n):
                total = plus(total, widen(load(self.occupancy + node * STRIDE + p)))
            store_double(factors + p, total)
        for p in range(n_frames * width):
            factors[p] = 1 / factors[p]
        for lane in range(self.batch.count):
            for t in range(min(n_frames, self.batch.lengths[lane] - begin)):
                row = &self.posteriors[self.batch.outputs[lane] + begin + t, 0]
                p = t * width + lane
                for node in range(n):
                    row[node] = self.occupancy[node * STRIDE + p] * factors[p]

    cdef inline void step_back(
        self, const double* scores, int stride, const float* later, float* earlier
    ) noexcept nogil:
        if not self.word.dense:
            move_back(
                &self.word, scores, stride, later, earlier, self.arc_masses,
                self.terms, self.scratch,
            )
            return
        move_back_densely(
            &self.word, scores, stride, later, earlier,
            self.sent + self.n_held * LANES, self.received + self.n_held * LANES,
            self.scratch,
        )
        self.n_held += self.statistics != NULL
        if self.n_held == HELD_STEPS:
            self.count_held_moves()

    cdef void count_held_moves(self) noexcept nogil:
        if self.n_held:
            add_moves(
                self.sent, self.received, self.n_nodes, self.n_held,
                self.word.probabilities + self.word.arc_offsets[0], self.arc_masses,
            )
        self.n_held = 0

    cdef void leave_from_start(self) noexcept nogil:
        """Count the starts, and hand the other lanes back to the stretch before."""
        cdef Py_ssize_t n = self.n_nodes, node, row
        cdef float* earlier = self.masses + n * LANES
        cdef int lane
        for lane in range(self.batch.count):
            if self.entered == NULL or self.batch.edges.starts(self.batch.first + lane):
                for node in range(n):
                    row = node * LANES + lane
                    self.start_counts[node] += (
                        self.masses[row] * self.batch.weights[lane]
                    )
                    self.masses[row] = 0
        if self.entered == NULL:
            return
        self.step_back(self.entered, LANES, self.masses, earlier)
        for lane in range(self.batch.count):
            row = self.batch.first + lane
            for node in range(n):
                self.batch.edges.started[row, node] = earlier[node * LANES + lane]

    cdef int trace_back(self, int64_t begin, int n_frames) except -1 nogil:
        """Fill in a segment's occupancy from the lattice, last frame first."""
        cdef int width = self.batch.width, n = self.n_nodes, node
        cdef const double* scores
        cdef float* masses
        cdef unsigned ending
        cdef int64_t t
        if self.statistics != NULL or not self.word.dense:
            memset(self.arc_masses, 0, self.word.n_arcs * LANES * sizeof(float))
        for t in range(begin + n_frames - 1, begin - 1, -1):
            scores = self.lattice + t * n * width
            masses = self.masses + (t & 1) * n * LANES
            if t + 1 < self.batch.longest:
                self.step_back(
                    scores, width, self.masses + (~t & 1) * n * LANES, masses
                )
            ending = self.batch.lanes_ending(t)
            if ending:
                self.enter_from_end(scores, ending, masses)
            normalise(masses, n)
            for node in range(n):
                copy_lanes(
                    masses + node * LANES,
                    self.occupancy + node * STRIDE + (t - begin) * width,
                    width,
                )
            self.batch.spend(16 * <int64_t> self.word.n_arcs)
        if begin == 0:
            self.leave_from_start()
        if self.statistics != NULL:
            self.count_held_moves()
            self.count_arcs()
        return 0

    cdef void enter_from_end(
        self, const double* scores, unsigned ending, float* masses
    ) noexcept nogil:
        cdef float[MAX_LANES] entering
        cdef Py_ssize_t row, node
        cdef int k
        for k in range(LANES):
            entering[k], row = ending >> k & 1, self.batch.first + k
            if entering[k] and self.entered != NULL and not self.batch.edges.ends(row):
                entering[k] = 0
                for node in range(self.n_nodes):
                    masses[node * LANES + k] += self.batch.edges.ending[row, node]
        gather_ends(&self.word, scores, self.batch.width, ending, self.terms)
        apportion(self.terms, self.n_nodes, load(entering), self.scratch)
        for k in range(self.n_nodes):
            store(
                masses + k * LANES,
                load(masses + k * LANES) + load(self.scratch + k * LANES),
            )

    cdef void find_best_paths(self) noexcept nogil:
        """Write each lane's best path, following the lattice back from its end."""
        cdef int width = self.batch.width, lane, node
        cdef Py_ssize_t step = <Py_ssize_t> self.n_nodes * width, row
        cdef int[MAX_LANES] nodes
        cdef int* path = &self.paths[0]
        cdef const double* scores
        cdef double[MAX_LANES] tops
        cdef const double* leads = self.leads
        cdef const int64_t* outputs = self.batch.outputs
        cdef int count = self.batch.count
        cdef int64_t t
        for t in range(self.batch.longest - 1, -1, -1):
            scores = self.lattice + t * step
            if leads != NULL and t + 1 < self.batch.shortest:
                # A node that is this near the top came from itself, as most do.
                store_double(tops, largest_of(scores, self.n_nodes, width))
                for lane in range(count):
                    node = nodes[lane]
                    if not scores[node * width + lane] + leads[node] > tops[lane]:
                        node = best_source(&self.word, node, scores + lane, width)
                    nodes[lane] = path[outputs[lane] + t] = node
                continue
            for lane in range(self.batch.count):
                if t + 1 < self.batch.lengths[lane]:
                    node = best_source(&self.word, nodes[lane], scores + lane, width)
                elif t + 1 == self.batch.lengths[lane]:
                    node = self.best_end(scores, lane)
                else:
                    continue
                nodes[lane] = path[self.batch.outputs[lane] + t] = node
        for lane in range(0 if self.entered == NULL else self.batch.count):
            row = self.batch.first + lane
            if not self.batch.edges.starts(row):
                node = best_source(&self.word, nodes[lane], self.entered + lane, LANES)
                self.nodes_before[lane], self.batch.edges.started[row, node] = node, 1

    cdef int best_end(self, const double* scores, int lane) noexcept nogil:
        cdef Py_ssize_t row = self.batch.first + lane
        cdef double* ends = self.terms + lane
        cdef int best = 0, node
        if self.entered == NULL or self.batch.edges.ends(row):
            gather_ends(&self.word, scores, self.batch.width, 1 << lane, self.terms)
        else:
            for node in range(self.n_nodes):
                ends[node * LANES] = self.batch.edges.ending[row, node]
        for node in range(1, self.n_nodes):
            if ends[node * LANES] > ends[best * LANES]:
                best = node
        return best

    cdef void count_arcs(self) noexcept nogil:
        cdef vdouble masses
        cdef double[MAX_LANES] sums
        cdef Py_ssize_t arc
        cdef double total
        cdef int lane
        for arc in range(self.word.n_arcs):
            masses = widen(load(self.arc_masses + arc * LANES))
            store_double(sums, times(masses, load_double(self.batch.weights)))
            total = 0.0
            for lane in range(LANES):  # idle lanes hold anything
                total += sums[lane] if lane < self.batch.count else 0.0
            self.arc_counts[arc] += total

    cdef void follow_paths(self, int64_t begin, int n_frames) noexcept nogil:
        """Fill in a segment's occupancy from the paths, and count their moves.

        Moves that the graph lacks, as in a first guess, are passed over.
        """
        cdef const Word* word = &self.word
        cdef const int* path
        cdef double weight, score
        cdef int lane, node, before, arc
        cdef int64_t t
        for lane in range(self.batch.count):
            path = &self.paths[self.batch.outputs[lane]]
            weight, score = self.batch.weights[lane], 0.0
            for t in range(begin, min(begin + n_frames, self.batch.lengths[lane])):
                node = path[t]
                self.occupancy[
                    node * STRIDE + (t - begin) * self.batch.width + lane
                ] = 1.0
                before = path[t - 1] if t else self.nodes_before[lane]
                if before < 0:
                    if word.log_start[node] > IMPOSSIBLE:
                        self.start_counts[node] += weight
                        score += word.log_start[node]
                    continue
                for arc in range(word.arc_offsets[node], word.arc_offsets[node + 1]):
                    if word.sources[arc] == before:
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
                occupancy = self.occupancy + node * STRIDE + position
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
    paths=None, edges=None,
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
        TRAINING, edges, True,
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


def align(emitter, graphs, values, starts, lengths, word, purpose, edges=None):
    """Return the best paths' nodes, shaped (frames,), for sequences of one word."""
    cdef BackwardPass run = BackwardPass(
        emitter, graphs, values, starts, lengths, VITERBI, word, np.ones(len(starts)),
        None, purpose, edges,
    )
    run.run()
    return np.asarray(run.paths)


def posteriors(
    emitter, graphs, values, starts, lengths, word, purpose, out, edges=None
):
    """Write gamma to `out`, shaped (frames, nodes), for sequences of one word."""
    cdef BackwardPass run = BackwardPass(
        emitter, graphs, values, starts, lengths, FORWARD, word, np.ones(len(starts)),
        None, purpose, edges,
    )
    require(out.shape == (run.batch.n_frames, run.n_nodes), "room for the posteriors")
    run.posteriors = out
    run.run()


def trace(emitter, graphs, values, starts, lengths, algorithm, word, purpose, edges):
    """Go forward and back over some stretches, only to fill in their `edges`."""
    cdef BackwardPass run = BackwardPass(
        emitter, graphs, values, starts, lengths, algorithm, word,
        np.ones(len(starts)), None, purpose, edges,
    )
    run.run()
