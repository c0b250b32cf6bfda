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
    PARTS_BUDGET = 1 << 18  # components' scores kept for the E step: a cache's worth
    MOST_UNCOUNTED = 512  # frames, over which a sum in single precision stays good
    # Of a node's occupancy: an odd number of cache lines, so that nodes share no sets.
    STRIDE = SEGMENT_SIZE + 16


@cython.final
cdef class BackwardPass(ForwardPass):
    """Finds which nodes of their words sequences occupy, by recursion or as told."""

    cdef Word word
    cdef int64_t max_positions
    cdef const double[::1] weights
    cdef bint told
    cdef int[::1] paths  # unless all paths count: those that were told, or the best
    cdef float* occupancy  # per node, over the positions of a segment
    cdef float* shares  # per node, for even frames and then for odd ones
    cdef float* arc_masses
    cdef float* sent  # for `add_moves`
    cdef float* received
    cdef int n_held
    cdef int64_t n_uncounted  # frames whose moves are in `arc_masses`
    cdef float* logs_by_source  # of a dense word's arcs
    cdef int[MAX_LANES] nodes_before  # on each lane's path, or -1 at a start
    cdef Counted counted  # if set, receives the E step's results
    cdef double* start_counts  # those of the present word
    cdef double* arc_counts
    cdef double[:, ::1] posteriors  # if set, receives the occupancy of each frame

    def __init__(
        self, emitter, graphs, values, starts, lengths, algorithm, words, weights,
        paths, purpose, edges, gathering=NOTHING,
    ):
        require(algorithm != ANY_PATH and words is not None, "paths through a word")
        ForwardPass.__init__(
            self, emitter, graphs, values, starts, lengths, algorithm, words, purpose,
            edges, gathering,
        )
        cdef Py_ssize_t n = self.most_nodes, size = (n + 3) * HELD_STEPS * LANES
        self.weights = own(weights, np.float64, (len(starts),))
        self.told, self.paths, self.posteriors = paths is not None, None, None
        if self.told:
            self.paths = own(paths, np.intc, (self.batch.n_frames,))
            self.check_paths()
        elif algorithm == VITERBI:
            self.paths = np.zeros(self.batch.n_frames, dtype=np.intc)
        self.occupancy = self.batch.floats(n * STRIDE)
        self.shares = self.batch.floats((2 * n + 1) * LANES)
        self.finals = self.batch.doubles(n * LANES)
        memset(self.finals, 0, n * LANES * sizeof(double))
        self.sent = self.batch.floats(2 * size)
        self.received = self.sent + size
        self.logs_by_source = self.batch.floats(self.most_arcs)
        self.arc_masses = self.batch.floats(self.most_arcs * LANES)
        memset(self.arc_masses, 0, self.most_arcs * LANES * sizeof(float))

    cdef int check_paths(self) except -1:
        cdef Py_ssize_t k, t, end = 0
        cdef unsigned n_nodes, highest
        for k in range(self.words.shape[0]):
            n_nodes, highest = self.graphs.word(self.words[k]).n_nodes, 0
            for t in range(end, end + self.batch.all_lengths[k]):
                highest = max(highest, <unsigned> self.paths[t])
            end += self.batch.all_lengths[k]
            require(highest < n_nodes, "an index of the paths is out of range")
        return 0

    cdef void turn_to(self, Py_ssize_t word) noexcept nogil:
        ForwardPass.turn_to(self, word)
        cdef Py_ssize_t n = self.n_nodes, arc
        self.word = self.graphs.word(word)
        if self.counted is not None:
            self.start_counts = self.counted.starts_of(self.first_node)
            self.arc_counts = self.counted.arcs_of(self.word.arc_offsets[0])
        if not self.word.dense:
            return
        memset(self.sent, 0, 2 * (self.received - self.sent) * sizeof(float))
        for arc in range(n * n if self.algorithm == VITERBI else 0):
            self.logs_by_source[arc % n * n + arc // n] = self.word.rough_logs[
                self.word.arc_offsets[0] + arc
            ]

    cdef int run(self) except -1:
        cdef int64_t longest = self.batch.longest_of_all
        cdef int lane
        self.max_positions = 2 * LANES * longest  # stretches are cut to fit
        if self.entered == NULL:
            self.max_positions = max(
                longest, min(self.max_positions, LATTICE_BUDGET // self.most_nodes)
            )
        if not self.told:
            self.lattice = self.batch.doubles(
                (self.max_positions + LANES) * self.most_nodes
            )
        cdef Py_ssize_t size = self.most_nodes * self.emitter.n_components
        if self.counted is not None and self.emitter.n_components > 1 and not self.told:
            self.most_kept = min(
                round_up(LANES * longest, TILE_SIZE),
                PARTS_BUDGET // (size * TILE_SIZE) * TILE_SIZE,
            )
            self.parts = self.batch.floats(self.most_kept * size)
        with nogil:
            while self.advance(self.max_positions):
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
                if self.counted is not None or self.paths is None:
                    self.run_backward()
        return 0

    cdef int run_backward(self) except -1 nogil:
        cdef int per_segment = SEGMENT_SIZE // self.batch.width
        cdef int64_t begin = (self.batch.longest - 1) // per_segment * per_segment
        cdef bint laid_out = not self.told  # the forward pass ended here
        cdef int n_frames, size, filled, node
        memset(self.shares, 0, 2 * self.n_nodes * LANES * sizeof(float))
        while begin >= 0:
            n_frames = min(per_segment, self.batch.longest - begin)
            size = round_up(n_frames * self.batch.width, HALF_TILE_SIZE)
            filled = n_frames * self.batch.width if self.paths is None else 0
            for node in range(self.n_nodes if filled < size else 0):
                memset(
                    self.occupancy + node * STRIDE + filled, 0,
                    (size - filled) * sizeof(float),
                )
            if self.paths is None:
                self.trace_back(begin, n_frames)
            else:
                self.follow_paths(begin, n_frames)
            if self.counted is not None:
                if not laid_out:
                    self.emitter.lay_out(self.batch, begin, n_frames)
                self.accumulate(begin, size)
            elif self.posteriors is not None:
                self.write_posteriors(begin, n_frames)
            begin, laid_out = begin - per_segment, False
        return 0

    cdef void write_posteriors(self, int64_t begin, int n_frames) noexcept nogil:
        """Write rows that sum to 1 in double precision."""
        cdef int width = self.batch.width, n = self.n_nodes, node = 0, p, k, lane
        cdef float[MAX_TILE * MAX_LANES * 8 + MAX_LANES] shortfalls
        cdef vfloat[MAX_LANES] shares, corrections
        cdef double[MAX_LANES] tail
        cdef vdouble total
        cdef double* target
        cdef Py_ssize_t done, left
        for p from 0 <= p < n_frames * width by LANES:
            total = splat_double(1e-30)
            for k in range(n):
                total = plus(total, load_as_double(self.occupancy + k * STRIDE + p))
            store(
                shortfalls + p,
                divide(
                    difference(splat_double(1.0), total),
                    narrow_halves(total.low, total.high),
                ),
            )
        # A lane's rows follow each other, so they are written LANES values at a time.
        p = 0
        for done from 0 <= done < <Py_ssize_t> n_frames * n by LANES:
            for k in range(LANES):
                shares[k] = load(self.occupancy + node * STRIDE + p)
                corrections[k] = shares[k] * load(shortfalls + p)
                node += 1
                if node == n:
                    node, p = 0, min(p + width, (n_frames - 1) * width)
            transpose(shares)
            transpose(corrections)
            for lane in range(self.batch.count):
                left = min(n_frames, self.batch.lengths[lane] - begin) * n - done
                if left <= 0:
                    continue
                target = &self.posteriors[self.batch.outputs[lane] + begin, 0] + done
                total = plus(widen(shares[lane]), widen(corrections[lane]))
                store_double(target if left >= LANES else <double*> tail, total)
                if left < LANES:
                    memcpy(target, tail, left * sizeof(double))

    cdef inline void step_back_densely(
        self, const int n, const float* row, int width, const float* later,
        float* earlier, float* scratch,
    ) noexcept nogil:
        cdef int held = self.n_held * LANES
        move_back_densely(
            &self.word, n, row, width, later, earlier, self.sent + held,
            self.received + held, scratch,
        )
        self.n_held += self.counted is not None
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
        cdef float* earlier = self.shares + n * LANES
        cdef float* masses = <float*> self.terms
        cdef int lane
        for lane in range(self.batch.count):
            if self.entered == NULL or self.batch.edges.starts(self.batch.first + lane):
                for node in range(n):
                    row = node * LANES + lane
                    if self.counted is not None:
                        self.start_counts[node] += (
                            self.shares[row] * self.batch.weights[lane]
                        )
                    self.shares[row] = 0
        if self.entered == NULL:
            return
        if self.word.dense:
            to_masses(self.entered, n, False, masses)
            move_densely(&self.word, n, False, masses, masses + n * LANES)
            self.step_back_densely(n, masses, LANES, self.shares, earlier, self.scratch)
        else:
            move_back(
                &self.word, self.entered, LANES, self.shares, earlier, self.arc_masses,
                self.terms, self.scratch,
            )
        for lane in range(self.batch.count):
            row = self.batch.first + lane
            for node in range(n):
                self.batch.edges.started[row, node] = earlier[node * LANES + lane]

    cdef int trace_back(self, int64_t begin, int n_frames) except -1 nogil:
        """Fill in a segment's occupancy from the lattice, last frame first."""
        cdef vfloat[FEW_NODES] scratch
        if not self.word.dense:
            self.trace_frames(begin, n_frames, self.n_nodes, False, self.scratch)
        elif self.n_nodes == 2:
            self.trace_frames(begin, n_frames, 2, True, <float*> scratch)
        elif self.n_nodes == 3:
            self.trace_frames(begin, n_frames, 3, True, <float*> scratch)
        elif self.n_nodes == 4:
            self.trace_frames(begin, n_frames, 4, True, <float*> scratch)
        else:
            self.trace_frames(begin, n_frames, self.n_nodes, True, self.scratch)
        if begin == 0:
            self.leave_from_start()
        self.n_uncounted += n_frames
        cdef bint is_due = begin == 0 or self.n_uncounted >= MOST_UNCOUNTED
        if is_due and self.counted is not None:
            self.count_held_moves()
            self.count_arcs()
        return 0

    cdef inline int trace_frames(
        self, int64_t begin, int n_frames, const int n, const bint dense, float* scratch
    ) except -1 nogil:
        cdef int width = self.batch.width, node
        cdef const float* later
        cdef float* shares
        cdef unsigned ending
        cdef int64_t t
        for t in range(begin + n_frames - 1, begin - 1, -1):
            shares = self.shares + (t & 1) * n * LANES
            later = self.shares + (~t & 1) * n * LANES
            if t + 1 < self.batch.longest and dense:
                self.step_back_densely(
                    n, self.dense_row(t), width, later, shares, scratch
                )
            elif t + 1 < self.batch.longest and self.word.ordered:
                move_back_in_order(
                    n, self.ordered_column(t + 1), self.ordered_stride(), later, shares,
                    self.arc_masses,
                )
            elif t + 1 < self.batch.longest:
                move_back(
                    &self.word, self.lattice + t * n * width, width, later, shares,
                    self.arc_masses, self.terms, scratch,
                )
            ending = self.batch.lanes_ending(t)
            if ending:
                self.enter_from_end(ending, shares)
            if ending or t % 8 == 0 or not (dense or self.word.ordered):
                normalise(shares, n)
                self.batch.spend(16 * <int64_t> self.word.n_arcs)
            for node in range(n):
                copy_lanes(
                    shares + node * LANES,
                    self.occupancy + node * STRIDE + (t - begin) * width,
                    width,
                )
        return 0

    cdef void enter_from_end(self, unsigned ending, float* masses) noexcept nogil:
        cdef float[MAX_LANES] entering
        cdef Py_ssize_t row, node
        cdef int k
        for k in range(LANES):
            entering[k], row = ending >> k & 1, self.batch.first + k
            if entering[k] and self.entered != NULL and not self.batch.edges.ends(row):
                entering[k] = 0
                for node in range(self.n_nodes):
                    masses[node * LANES + k] += self.batch.edges.ending[row, node]
        gather_ends(&self.word, self.finals, ending, self.terms)
        apportion(self.terms, self.n_nodes, load(entering), self.scratch)
        for k in range(self.n_nodes):
            store(
                masses + k * LANES,
                load(masses + k * LANES) + load(self.scratch + k * LANES),
            )

    cdef void find_best_paths(self) noexcept nogil:
        """Write each lane's best path, following the lattice back from its end."""
        cdef int width = self.batch.width, n = self.n_nodes, lane, node
        cdef int[MAX_LANES] nodes
        cdef vfloat[MAX_LANES] square  # the nodes at LANES frames
        cdef vint sources = splat_int(0)
        cdef bint is_irregular = not (self.word.dense or self.word.ordered)
        cdef unsigned ending
        cdef Py_ssize_t row
        cdef int64_t t
        memset(square, 0, sizeof(square))
        for t in range(self.batch.longest - 1, -1, -1):
            if self.word.dense and t + 1 < self.batch.longest:
                sources = best_sources(
                    self.logs_by_source, n, self.dense_row(t), width, sources
                )
            elif self.word.ordered and t + 1 < self.batch.longest:
                sources = nodes_before_in_order(
                    n, self.ordered_column(t + 1), self.ordered_stride(), sources,
                    self.batch.count,
                )
            ending = self.batch.lanes_ending(t)
            if ending or is_irregular:
                memcpy(nodes, &sources, sizeof(vint))
                for lane in range(self.batch.count):
                    if ending >> lane & 1:
                        nodes[lane] = self.best_end(lane)
                    elif t < self.batch.lengths[lane] and is_irregular:
                        nodes[lane] = best_source(
                            &self.word, nodes[lane],
                            self.lattice + t * n * width + lane, width,
                        )
                memcpy(&sources, nodes, sizeof(vint))
            square[t % LANES] = from_bits(sources)
            if t % LANES == 0:
                self.write_nodes(square, t)
        memcpy(nodes, &sources, sizeof(vint))
        for lane in range(0 if self.entered == NULL else self.batch.count):
            row = self.batch.first + lane
            if not self.batch.edges.starts(row):
                node = best_source(&self.word, nodes[lane], self.entered + lane, LANES)
                self.nodes_before[lane], self.batch.edges.started[row, node] = node, 1

    cdef inline void write_nodes(self, vfloat* square, int64_t begin) noexcept nogil:
        cdef int* path
        cdef int64_t left
        cdef int lane
        transpose(square)
        for lane in range(self.batch.count):
            path = &self.paths[self.batch.outputs[lane]]
            left = self.batch.lengths[lane] - begin
            if left >= LANES:
                memcpy(path + begin, square + lane, sizeof(vint))
            elif left > 0:
                memcpy(path + begin, square + lane, left * sizeof(int))

    cdef int best_end(self, int lane) noexcept nogil:
        cdef Py_ssize_t row = self.batch.first + lane
        cdef double* ends = self.terms + lane
        cdef int best = 0, node
        if self.entered == NULL or self.batch.edges.ends(row):
            gather_ends(&self.word, self.finals, 1 << lane, self.terms)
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
        self.n_uncounted = 0
        for arc in range(self.word.n_arcs):
            masses = load_as_double(self.arc_masses + arc * LANES)
            store(self.arc_masses + arc * LANES, splat(0.0))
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

    cdef int accumulate(self, int64_t begin, int size) except -1 nogil:
        cdef const float* occupancy
        cdef double* sums
        cdef int node, state, position, p
        for node in range(self.n_nodes):
            state = self.word.states[node]
            sums = self.counted.statistics_of(state)
            for position from 0 <= position < size by HALF_TILE_SIZE:
                occupancy = self.occupancy + node * STRIDE + position
                if not is_occupied(self.batch, occupancy, HALF_TILE_SIZE):
                    continue
                self.keep_parts(self.slots[node], begin * self.batch.width + position)
                self.emitter.accumulate(self.batch, state, position, occupancy, sums)
                self.batch.spend(self.emitter.cost + self.counted.per_state)
                if not self.told:
                    continue
                self.emitter.score(self.batch, state, position, True, self.emissions)
                for p in range(HALF_TILE_SIZE):
                    if occupancy[p] > 0:
                        self.results[
                            self.batch.first + (p & (self.batch.width - 1)), 0
                        ] += self.emissions[p]
            self.emitter.settle(self.batch, state, sums)
        return 0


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
