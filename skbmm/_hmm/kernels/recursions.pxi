# One step of each recursion over a word's graph, for all lanes at once.
#
# Path scores are logarithms in double precision, so no sequence is too long or too
# unlikely. Only their differences pass through single precision.

cpdef enum Algorithm:
    FORWARD
    VITERBI
    ANY_PATH

# Finite, so that a difference of two impossible scores is not NaN.
cdef double LOG_ZERO = -1e300
cdef double IMPOSSIBLE = -1e290

cdef struct Word:
    int n_nodes, n_arcs
    bint dense  # every node has a likely enough arc from every node
    const int* states
    const double* log_start
    const double* log_end
    const int* arc_offsets  # the arcs into node j start at arc_offsets[j]
    const int* sources
    const double* log_probabilities
    const float* probabilities


@cython.final
cdef class Graphs:
    """The graphs of all words, compiled.

    Nodes are numbered across words, and arcs are sorted by the node that they
    enter. `sources` counts from the word's first node.
    """

    cdef readonly Py_ssize_t n_words, n_nodes, n_states, largest
    cdef const int[::1] node_offsets, states, arc_offsets, sources, dense
    cdef const double[::1] log_start, log_end, log_probabilities
    cdef const float[::1] probabilities

    def __cinit__(
        self, node_offsets, states, start, end, arc_offsets, sources, probabilities
    ):
        W, N, A = len(node_offsets) - 1, len(states), len(sources)
        require(min(W, N, A) > 0, "an empty graph")
        node_offsets = own(node_offsets, np.intc, (W + 1,))
        arc_offsets = own(arc_offsets, np.intc, (N + 1,))
        states, sources = own(states, np.intc, (N,)), own(sources, np.intc, (A,))
        probabilities = own(probabilities, np.float64, (A,))
        require_within(node_offsets, 0, N)
        require_within(arc_offsets, 0, A)
        require(node_offsets[0] == arc_offsets[0] == 0, "offsets start at 0")
        require(node_offsets[W] == N and arc_offsets[N] == A, "offsets cover all")
        sizes, degrees = np.diff(node_offsets), np.diff(arc_offsets)
        require(max(N, A) <= 2**26 and sizes.max() <= 2**18, "too many states")
        word_size = np.repeat(sizes, sizes.clip(0))
        require(sizes.min() > 0 and states.min() >= 0, "every word has states")
        require(((0 <= degrees) & (degrees <= word_size)).all(), "too many arcs")
        word_size = np.repeat(word_size, degrees)
        require(((0 <= sources) & (sources < word_size)).all(), "a stray arc")

        rank = np.arange(A) - np.repeat(arc_offsets[:N], degrees)
        regular = np.cumsum(np.append(0, (sources == rank) & (probabilities > 1e-9)))
        n_regular = np.diff(regular[arc_offsets[node_offsets]])
        self.dense = (n_regular == sizes.astype(np.int64) ** 2).astype(np.intc)

        self.n_words, self.n_nodes = W, N
        self.n_states, self.largest = int(states.max()) + 1, sizes.max()
        self.node_offsets, self.states = node_offsets, states
        self.arc_offsets, self.sources = arc_offsets, sources
        self.log_start = finite_log(own(start, np.float64, (N,)))
        self.log_end = finite_log(own(end, np.float64, (N,)))
        self.log_probabilities = finite_log(probabilities)
        self.probabilities = probabilities.astype(np.float32)

    cdef inline Word word(self, Py_ssize_t index) noexcept nogil:
        cdef Word word
        cdef int first = self.node_offsets[index]
        word.n_nodes = self.node_offsets[index + 1] - first
        word.dense = self.dense[index]
        word.states = &self.states[first]
        word.log_start, word.log_end = &self.log_start[first], &self.log_end[first]
        word.arc_offsets = &self.arc_offsets[first]
        word.n_arcs = word.arc_offsets[word.n_nodes] - word.arc_offsets[0]
        word.sources = &self.sources[0]
        word.log_probabilities = &self.log_probabilities[0]
        word.probabilities = &self.probabilities[0]
        return word


cdef object finite_log(object values):
    return np.log(values, out=np.full(len(values), LOG_ZERO), where=values > 0)


cdef inline vdouble largest_of(
    const double* terms, int count, int stride
) noexcept nogil:
    cdef vdouble top = splat_double(LOG_ZERO)
    cdef int k
    for k in range(count):
        top = larger(top, load_double(terms + k * stride))
    return top


cdef inline vfloat exponentiate(
    const double* terms, int count, int stride, vdouble top, float* out
) noexcept nogil:
    """Write exp(term - top) for each term, and return their sum."""
    cdef vfloat total = splat(1e-30), part
    cdef int k
    for k in range(count):
        part = exp_nonpositive(difference(load_double(terms + k * stride), top))
        store(out + k * LANES, part)
        total = total + part
    return total


cdef inline vdouble combine(
    const double* terms, int count, bint best_only, float* scratch
) noexcept nogil:
    """Return the largest term, or the log of the terms' sum."""
    cdef vdouble top = largest_of(terms, count, LANES)
    if best_only or count < 2:
        return top
    return plus(
        top, widen(log_positive(exponentiate(terms, count, LANES, top, scratch)))
    )


cdef inline void apportion(
    const double* terms, int count, vfloat mass, float* shares
) noexcept nogil:
    """Share `mass` among the terms by their probabilities."""
    cdef vdouble top = largest_of(terms, count, LANES)
    cdef int k
    mass = divide(mass, exponentiate(terms, count, LANES, top, shares))
    for k in range(count):
        store(shares + k * LANES, load(shares + k * LANES) * mass)


cdef inline vdouble along_arc(
    const Word* word, int arc, const double* scores, int stride
) noexcept nogil:
    return plus(
        load_double(scores + word.sources[arc] * stride),
        splat_double(word.log_probabilities[arc]),
    )


cdef inline int gather_arcs(
    const Word* word, int node, const double* scores, int stride, double* terms
) noexcept nogil:
    """Write the score of arriving by each arc into `node`, and count them."""
    cdef int first = word.arc_offsets[node], k
    cdef int count = word.arc_offsets[node + 1] - first
    for k in range(count):
        store_double(terms + k * LANES, along_arc(word, first + k, scores, stride))
    return count


cdef inline vfloat dense_inflow(
    const Word* word, int node, const float* masses
) noexcept nogil:
    cdef const float* probabilities = word.probabilities + word.arc_offsets[node]
    cdef vfloat even = splat(0.0), odd = splat(0.0)
    cdef int k, last = word.n_nodes - 1
    for k in range(0, last, 2):
        even = splat(probabilities[k]) * load(masses + k * LANES) + even
        odd = splat(probabilities[k + 1]) * load(masses + (k + 1) * LANES) + odd
    if last % 2 == 0:
        even = splat(probabilities[last]) * load(masses + last * LANES) + even
    return even + odd


cdef inline void move(
    const Word* word,
    bint best_only,
    const double* previous,
    double* current,
    double* terms,
    float* scratch,
) noexcept nogil:
    """Carry the nodes' scores along the arcs, to the next frame."""
    cdef vdouble a, b, top
    cdef vfloat gap
    cdef int node, arc, count
    if word.dense and not best_only:
        # The best node feeds every other, so one scale suits all and none underflows.
        top = largest_of(previous, word.n_nodes, LANES)
        exponentiate(previous, word.n_nodes, LANES, top, scratch)
        for node in range(word.n_nodes):
            a = widen(log_positive(dense_inflow(word, node, scratch)))
            store_double(current + node * LANES, plus(top, a))
        return
    for node in range(word.n_nodes):
        arc = word.arc_offsets[node]
        if word.arc_offsets[node + 1] - arc == 2:  # the usual case needs one exp
            a = along_arc(word, arc, previous, LANES)
            b = along_arc(word, arc + 1, previous, LANES)
            top = larger(a, b)
            if not best_only:
                gap = difference(a, b)
                gap = exp_nonpositive(-maximum(gap, -gap))
                top = plus(top, widen(log_positive(splat(1.0) + gap)))
        elif best_only:
            top = splat_double(LOG_ZERO)
            for arc in range(arc, word.arc_offsets[node + 1]):
                top = larger(top, along_arc(word, arc, previous, LANES))
        else:
            count = gather_arcs(word, node, previous, LANES, terms)
            top = combine(terms, count, False, scratch)
        store_double(current + node * LANES, top)


cdef inline void move_back(
    const Word* word,
    const double* earlier_scores,
    int stride,
    const float* later,
    float* earlier,
    float* arc_counts,
    double* terms,
    float* shares,
) noexcept nogil:
    """Hand each node's occupancy back along its arcs, by their forward scores.

    This is the backward pass without its own scores: nothing is subtracted from
    a sequence's total, so long and unlikely sequences lose no precision.
    """
    cdef bint dense = word.dense
    cdef vfloat mass, share, gap, odds, first_wins
    cdef int node, arc, k, count = word.n_nodes
    cdef float* target
    if dense:
        exponentiate(
            earlier_scores, count, stride, largest_of(earlier_scores, count, stride),
            shares,
        )
    for node in range(word.n_nodes):
        store(earlier + node * LANES, splat(0.0))
    for node in range(word.n_nodes):
        arc, mass = word.arc_offsets[node], load(later + node * LANES)
        if dense:
            mass = divide(mass, dense_inflow(word, node, shares))
        elif word.arc_offsets[node + 1] - arc == 2:
            count, gap = 2, difference(
                along_arc(word, arc, earlier_scores, stride),
                along_arc(word, arc + 1, earlier_scores, stride),
            )
            odds = exp_nonpositive(-maximum(gap, -gap))
            mass = divide(mass, splat(1.0) + odds)
            first_wins = where_at_least(gap, splat(0.0), splat(1.0))
            store(shares, mass * maximum(first_wins, odds))
            store(shares + LANES, mass * maximum(splat(1.0) - first_wins, odds))
        else:
            count = gather_arcs(word, node, earlier_scores, stride, terms)
            apportion(terms, count, mass, shares)
        for k in range(count):
            share = load(shares + k * LANES)
            if dense:
                share = share * (mass * splat(word.probabilities[arc + k]))
            target = earlier + word.sources[arc + k] * LANES
            store(target, load(target) + share)
            target = arc_counts + (arc + k - word.arc_offsets[0]) * LANES
            store(target, load(target) + share)


cdef inline int best_source(
    const Word* word, int node, const double* scores, int stride
) noexcept nogil:
    """Return where the best arc into `node` comes from, for a single lane."""
    cdef double best = LOG_ZERO, score
    cdef int arc, source = 0
    for arc in range(word.arc_offsets[node], word.arc_offsets[node + 1]):
        score = scores[word.sources[arc] * stride] + word.log_probabilities[arc]
        if score > best:
            best, source = score, word.sources[arc]
    return source


cdef inline void gather_ends(
    const Word* word, const double* scores, int stride, unsigned lanes, double* terms
) noexcept nogil:
    """Write the score of stopping at each node.

    A lane that cannot reach an end stops at the furthest node that it can reach.
    """
    cdef double[MAX_LANES] best
    cdef int node, lane
    for node in range(word.n_nodes):
        store_double(
            terms + node * LANES,
            plus(load_double(scores + node * stride), splat_double(word.log_end[node])),
        )
    store_double(best, largest_of(terms, word.n_nodes, LANES))
    for lane in range(LANES):
        if lanes >> lane & 1 and best[lane] < IMPOSSIBLE:
            node = word.n_nodes - 1
            while node > 0 and scores[node * stride + lane] < IMPOSSIBLE:
                node -= 1
            terms[node * LANES + lane] = scores[node * stride + lane]
