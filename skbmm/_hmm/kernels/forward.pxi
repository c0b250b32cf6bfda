# Scoring: a tile of frames is scored, the recursion runs over it, and it is dropped.
#
# a(i, j) is the probability of an arc, and b_t(j) the likelihood of frame t in node j.
#
#     forward    alpha_t(j) = b_t(j) * sum_i alpha_t-1(i) a(i, j)
#     Viterbi    the same, with max for sum
#     any-path   x_t(j) = sum_i x_t-1(i) a(i, j),  score = prod_t sum_j x_t(j) b_t(j)
#
# alpha_0(j) is start(j) b_0(j), and a sequence's score is sum_j alpha_T-1(j) end(j).


cdef class ForwardPass:
    """Scores batches of sequences against all words, or each against its own."""

    cdef Batch batch
    cdef Emitter emitter
    cdef Graphs graphs
    cdef Algorithm algorithm
    cdef const int[::1] words
    cdef Py_ssize_t most_nodes, most_arcs  # at one time
    cdef Py_ssize_t first_word, n_words, first_node, n_nodes, n_slots  # at present
    cdef int* slots  # nodes that share a state share a row of `emissions`
    cdef int* slot_of_state
    cdef float* emissions
    # Per slot, the frames at either end of a sequence in which no path can be there.
    cdef int* unused_first
    cdef int* unused_last
    cdef int fewest_frames  # under which a sequence may have to stop anywhere
    cdef double* scores  # per node, for even frames and then for odd ones
    cdef float* masses  # per node: a dense word's scores, or an ordered word's m
    cdef double* entered  # with edges: per node, the scores before the first frame
    cdef double* totals  # per word: its score so far by any-path, or its masses' scale
    cdef double* lattice  # if set, receives the scores of every frame
    cdef double* finals  # and this, those of each lane's last
    cdef float* parts  # and this, the components' scores of a batch
    cdef int64_t most_kept  # if it has no more positions
    cdef double* terms
    cdef float* scratch
    cdef double[:, ::1] results

    def __init__(
        self,
        Emitter emitter not None,
        Graphs graphs not None,
        values,
        starts,
        lengths,
        Algorithm algorithm,
        words,
        Purpose purpose,
        Edges edges,
        Gathering gathering=NOTHING,
    ):
        require(graphs.n_states <= emitter.n_states, "a node has no state")
        self.emitter, self.graphs, self.algorithm = emitter, graphs, algorithm
        self.batch = batch = Batch(values, starts, lengths, purpose, gathering, edges)
        self.first_word, self.n_words, self.most_nodes = -1, 1, 0
        if words is None:
            self.n_words, self.most_nodes = graphs.n_words, graphs.n_nodes
        else:
            self.take_words(words, len(starts))
        emitter.prepare(batch, values)

        cdef Py_ssize_t n = self.most_nodes, n_rows = min(n, graphs.n_states)
        if edges is not None:
            require(edges.entering.shape[1] == n, "an edge for each node")
            self.entered = batch.doubles(n * LANES)
        self.slot_of_state = batch.integers(graphs.n_states)
        self.slots, self.unused_first = batch.integers(n), batch.integers(2 * n)
        self.unused_last = self.unused_first + n
        self.emissions = batch.floats(n_rows * TILE_SIZE)
        memset(self.emissions, 0, (n_rows * TILE_SIZE + LANES) * sizeof(float))
        self.masses = batch.floats(n * LANES)
        self.scores = batch.doubles(2 * n * LANES)
        self.totals = batch.doubles(self.n_words * LANES)
        self.terms = batch.doubles(graphs.largest * LANES)
        self.scratch = batch.floats((2 * graphs.largest + 1) * LANES)
        self.results = np.empty((len(starts), self.n_words))

    @cython.final
    cdef int take_words(self, words, Py_ssize_t n_sequences) except -1:
        """Keep one word for all sequences, or one for each in rising order."""
        cdef Word word
        cdef Py_ssize_t k
        require(n_sequences > 0, "some sequences")
        copy = np.empty(n_sequences, np.intc)
        copy[:] = words
        self.words = copy
        self.batch.words = &self.words[0]
        for k in range(n_sequences):
            require(
                (self.words[k - 1] if k else 0) <= self.words[k] < self.graphs.n_words,
                "words in rising order",
            )
            word = self.graphs.word(self.words[k])
            self.most_nodes = max(self.most_nodes, <Py_ssize_t> word.n_nodes)
            self.most_arcs = max(self.most_arcs, <Py_ssize_t> word.n_arcs)
        return 0

    @cython.final
    cdef bint advance(self, int64_t max_positions) noexcept nogil:
        """Move to the next batch, and to its word."""
        if not self.batch.advance(max_positions):
            return False
        cdef int word = 0 if self.batch.words == NULL else self.words[self.batch.first]
        if word != self.first_word:
            self.turn_to(word)
        return True

    cdef void turn_to(self, Py_ssize_t word) noexcept nogil:
        self.first_word, self.first_node = word, self.graphs.node_offsets[word]
        self.n_nodes = self.graphs.node_offsets[word + self.n_words] - self.first_node
        cdef const int* states = &self.graphs.states[self.first_node]
        cdef Py_ssize_t node
        self.n_slots = number_states(states, self.n_nodes, self.slot_of_state)
        for node in range(self.n_nodes):
            self.slots[node] = self.slot_of_state[states[node]]
        self.find_unused_frames()

    @cython.final
    cdef void find_unused_frames(self) noexcept nogil:
        cdef int* first = self.unused_first
        cdef int* last = self.unused_last
        cdef bint is_whole = self.entered == NULL
        cdef Py_ssize_t k, slot
        for slot in range(self.n_slots):
            first[slot] = NEVER * is_whole
            last[slot] = NEVER * (is_whole and self.algorithm != ANY_PATH)
        for k in range(self.n_nodes):
            slot = self.slots[k]
            first[slot] = min(first[slot], self.graphs.before[self.first_node + k])
            last[slot] = min(last[slot], self.graphs.after[self.first_node + k])
        self.fewest_frames = 0
        for k in range(self.first_word, self.first_word + self.n_words):
            self.fewest_frames = max(self.fewest_frames, self.graphs.fewest_frames[k])

    @cython.final
    cdef int run_forward(self) except -1 nogil:
        """Score the current batch."""
        cdef int per_segment = SEGMENT_SIZE // self.batch.width
        cdef int per_tile = TILE_SIZE // self.batch.width
        cdef int64_t begin = 0
        cdef int n_frames, t
        if self.entered != NULL:
            self.enter()
        while begin < self.batch.longest:
            n_frames = min(per_segment, self.batch.longest - begin)
            self.emitter.lay_out(self.batch, begin, n_frames)
            t = 0
            while t < n_frames:
                self.run_tile(
                    begin + t, t * self.batch.width, min(per_tile, n_frames - t)
                )
                t += per_tile
            begin += per_segment
        return 0

    @cython.final
    cdef void enter(self) noexcept nogil:
        cdef Py_ssize_t node, row
        cdef int lane
        memset(self.entered, 0, self.n_nodes * LANES * sizeof(double))
        for lane in range(self.batch.count):
            row = self.batch.first + lane
            for node in range(0 if self.batch.edges.starts(row) else self.n_nodes):
                self.entered[node * LANES + lane] = self.batch.edges.entering[row, node]

    @cython.final
    cdef void begin_word(
        self, const Word* word, Py_ssize_t first, double* current
    ) noexcept nogil:
        """Write the scores of being in each node at the first frame."""
        cdef int node, lane
        if self.entered == NULL:
            for node in range(word.n_nodes):
                store_double(current + node * LANES, splat_double(word.log_start[node]))
            return
        move(
            word, self.algorithm == VITERBI, self.entered + first * LANES, current,
            self.terms, self.scratch,
        )
        for lane in range(self.batch.count):
            if self.batch.edges.starts(self.batch.first + lane):
                for node in range(word.n_nodes):
                    current[node * LANES + lane] = word.log_start[node]

    @cython.final
    cdef int run_tile(self, int64_t begin, int position, int n_frames) except -1 nogil:
        cdef unsigned[MAX_TILE * MAX_LANES] ending
        cdef int n_scored = 0, t, stop, last, node
        cdef Py_ssize_t index, first
        cdef Word word
        for t in range(n_frames):
            ending[t] = self.batch.lanes_ending(begin + t)
        for index in range(self.n_words):
            word = self.graphs.word(self.first_word + index)
            first = self.graphs.node_offsets[self.first_word + index] - self.first_node
            for node in range(word.n_nodes):
                if self.slots[first + node] == n_scored:
                    self.score_slot(n_scored, word.states[node], begin, position)
                    n_scored += 1
            t = 0
            while t < n_frames:
                stop = t + 1
                if self.takes_runs(&word) and begin + t > 0:
                    last = n_frames
                    if word.ordered:
                        last = t + ORDERED_STEPS - (begin + t) % ORDERED_STEPS
                    while stop < min(last, n_frames) and not ending[stop - 1]:
                        stop += 1
                    self.steps(&word, index, first, begin + t, t, stop - t)
                else:
                    self.step(&word, index, first, begin + t, t)
                if ending[stop - 1]:
                    self.finish(&word, index, first, begin + stop - 1, ending[stop - 1])
                t = stop
            self.batch.spend(8 * <int64_t> n_frames * word.n_arcs)
        return 0

    @cython.final
    cdef inline int score_slot(
        self, int slot, int state, int64_t begin, int position
    ) except -1 nogil:
        """Score the halves of a tile in which a path can be in this state."""
        cdef int64_t first = self.unused_first[slot], stop = self.batch.longest
        cdef int64_t per_half = HALF_TILE_SIZE >> self.batch.shift
        cdef int64_t middle = begin + per_half
        if self.batch.shortest >= self.fewest_frames:
            stop -= self.unused_last[slot]
        cdef bint early = first < middle and stop > begin
        cdef bint late = first < middle + per_half and stop > middle
        cdef int skipped = 0 if early else HALF_TILE_SIZE
        if early or late:
            self.keep_parts(slot, begin * self.batch.width + skipped)
            self.emitter.score(
                self.batch, state, position + skipped, early != late,
                self.emissions + slot * TILE_SIZE + skipped,
            )
        return self.batch.spend(self.emitter.cost)

    @cython.final
    cdef inline void keep_parts(self, int slot, int64_t position) noexcept nogil:
        """Tell the emitter where a slot's components are, at a place in the batch."""
        cdef Py_ssize_t tile = position // TILE_SIZE * self.n_slots + slot
        self.batch.kept = NULL
        if self.batch.longest * self.batch.width <= self.most_kept:
            self.batch.kept = self.parts + position % TILE_SIZE
            self.batch.kept += tile * self.emitter.n_components * TILE_SIZE

    @cython.final
    cdef inline bint is_dense(self, const Word* word) noexcept nogil:
        return word.dense and self.algorithm != ANY_PATH

    @cython.final
    cdef inline bint takes_runs(self, const Word* word) noexcept nogil:
        """Tell whether a recursion made for the word's shape does several steps."""
        return (word.dense or word.ordered) and self.algorithm != ANY_PATH

    @cython.final
    cdef inline float* ordered_column(self, int64_t t) noexcept nogil:
        """Return where frame t is in the lattice's first row."""
        return <float*> self.lattice + t * self.batch.width

    @cython.final
    cdef inline Py_ssize_t ordered_stride(self) noexcept nogil:
        return self.batch.longest * self.batch.width + LANES

    @cython.final
    cdef inline double* scores_at(self, int64_t t) noexcept nogil:
        return self.scores + (t & 1) * self.n_nodes * LANES

    @cython.final
    cdef inline float* dense_row(self, int64_t t) noexcept nogil:
        """Return the lattice's row for the step from frame t to the next."""
        cdef Py_ssize_t size = self.n_nodes * self.batch.width
        return <float*> self.lattice + t * size * (1 + (self.algorithm != VITERBI))

    @cython.final
    cdef inline void steps(
        self, const Word* word, Py_ssize_t index, Py_ssize_t first, int64_t t,
        int t_in_tile, int count,
    ) noexcept nogil:
        cdef Steps steps
        steps.count, steps.width = count, self.batch.width
        steps.emissions = self.emissions + t_in_tile * steps.width
        steps.slots, steps.masses = self.slots + first, self.masses + first * LANES
        if word.ordered:
            steps.scores = self.scores + first * LANES
            steps.lattice = NULL if self.lattice == NULL else self.ordered_column(t)
            steps.stride = self.ordered_stride()
            run_in_order(word, &steps, t, self.algorithm == VITERBI)
        else:
            steps.scores = self.totals + index * LANES
            steps.lattice = NULL if self.lattice == NULL else self.dense_row(t - 1)
            run_densely(word, steps, self.algorithm == VITERBI, self.scratch)

    @cython.final
    cdef inline void step(
        self, const Word* word, Py_ssize_t index, Py_ssize_t first, int64_t t,
        int t_in_tile,
    ) noexcept nogil:
        cdef bint best_only = self.algorithm == VITERBI
        cdef int width = self.batch.width, n = word.n_nodes, node
        cdef double* current = self.scores_at(t) + first * LANES
        cdef double* total = self.totals + index * LANES
        cdef const float* emissions = self.emissions + t_in_tile * width
        cdef const int* slots = self.slots + first
        cdef vdouble shift
        if t == 0:
            store_double(total, splat_double(0.0))
            self.begin_word(word, first, current)
        else:
            move(
                word, best_only, self.scores_at(t + 1) + first * LANES, current,
                self.terms, self.scratch,
            )

        if self.algorithm == ANY_PATH:  # rounding must not build up in a distribution
            shift = combine(current, n, False, self.scratch)
            shift = pair(-shift.low, -shift.high)
            for node in range(n):
                store_double(
                    current + node * LANES,
                    plus(load_double(current + node * LANES), shift),
                )

        # Any-path differs in one thing: the frame does not feed back into the nodes.
        cdef double* observed = self.terms if self.algorithm == ANY_PATH else current
        for node in range(n):
            store_double(
                observed + node * LANES,
                plus(
                    load_double(current + node * LANES),
                    load_as_double(emissions + slots[node] * TILE_SIZE),
                ),
            )
        if self.algorithm == ANY_PATH:
            store_double(
                total, plus(load_double(total), combine(observed, n, 0, self.scratch))
            )
        elif word.dense:
            shift = to_masses(current, n, best_only, self.masses + first * LANES)
            store_double(total, shift)
        elif word.ordered:
            reset_masses(self.masses + first * LANES, n)
        elif self.lattice != NULL:
            for node in range(n):
                store_double(
                    self.lattice + (t * n + node) * width,
                    load_double(current + node * LANES),
                )

    @cython.final
    cdef void finish(
        self, const Word* word, Py_ssize_t index, Py_ssize_t first, int64_t t,
        unsigned ending,
    ) noexcept nogil:
        """Write the results of the lanes whose last frame is t."""
        cdef bint best_only = self.algorithm == VITERBI
        cdef double* current = self.scores_at(t) + first * LANES
        cdef vdouble total = load_double(self.totals + index * LANES)
        cdef double[MAX_LANES] totals
        cdef int n = word.n_nodes, lane, node
        cdef Py_ssize_t row
        if self.is_dense(word):
            to_scores(self.masses + first * LANES, n, best_only, total, current)
        elif self.takes_runs(word):
            current = self.scores_at(1) + first * LANES  # s stays in the other half
            add_masses(
                self.scores + first * LANES, self.masses + first * LANES, n, current
            )
        if self.algorithm != ANY_PATH:
            gather_ends(word, current, ending, self.terms)
            total = combine(self.terms, n, best_only, self.scratch)
        store_double(totals, total)
        for lane in range(self.batch.count):
            if not ending >> lane & 1:
                continue
            row = self.batch.first + lane
            self.results[row, index] = totals[lane]
            for node in range(0 if self.entered == NULL else n):
                self.batch.edges.left[row, first + node] = current[node * LANES + lane]
            for node in range(0 if self.finals == NULL else n):
                self.finals[node * LANES + lane] = current[node * LANES + lane]


def score(
    Emitter emitter, Graphs graphs not None, values, starts, lengths, algorithm,
    purpose, edges=None, words=None,
):
    """Return log-likelihoods, shaped (sequences, words), or with one column.

    Parameters
    ----------
    values : (rows, features), C-contiguous, of the emitter's type
    starts, lengths : (sequences,), int64
        Sequence k is ``values[starts[k] : starts[k] + lengths[k]]``.
    edges : Edges, if the sequences are stretches of longer ones
    words : int, or (sequences,) in rising order
        If given, the only word that scores each sequence.
    """
    cdef ForwardPass scorer = ForwardPass(
        emitter, graphs, values, starts, lengths, algorithm, words, purpose, edges
    )
    with nogil:
        while scorer.advance(INT64_MAX):
            scorer.run_forward()
    return scorer.results.base
