# One step of each recursion over a word's graph, for all lanes at once.
#
# Path scores are logarithms in double precision, so no sequence is too long or too
# unlikely. Only their differences pass through single precision.

cpdef enum Algorithm:
    FORWARD
    VITERBI
    ANY_PATH

# Some frames of one word's recursion.
cdef struct Steps:
    int count, width
    const float* emissions
    const int* slots
    float* masses
    double* scores  # a dense word's one scale, or an ordered word's s of each node
    float* lattice  # or NULL
    Py_ssize_t stride  # between the rows of an ordered word's lattice

cdef float LEAST_MASS = 1e-10
cdef float NO_RIVAL = 1e3  # a gap in scores at which the weaker arc adds nothing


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


cdef inline bint has_two_arcs(const Word* word, int node) noexcept nogil:
    return word.arc_offsets[node + 1] - word.arc_offsets[node] == 2


# Most nodes have two arcs, and need a single exp. The recursions take them through
# several short loops, which the processor overlaps far better than one long one.

cdef inline void move(
    const Word* word,
    bint best_only,
    const double* previous,
    double* current,
    double* terms,
    float* scratch,
) noexcept nogil:
    """Carry the nodes' scores, shaped (nodes, LANES), along the arcs by one frame.

    For two arcs, log(exp(a) + exp(b)) = max(a, b) + log(1 + exp(-|a - b|)).
    """
    cdef float* gaps = scratch + word.n_nodes * LANES
    cdef vdouble a, b, top
    cdef vfloat gap
    cdef int node, arc, count
    if word.dense:
        top = to_masses(previous, word.n_nodes, best_only, scratch)
        move_densely(word, word.n_nodes, best_only, scratch, gaps)
        to_scores(gaps, word.n_nodes, best_only, top, current)
        return
    for node in range(word.n_nodes):
        arc, gap = word.arc_offsets[node], splat(NO_RIVAL)
        if has_two_arcs(word, node):
            a = along_arc(word, arc, previous, LANES)
            b = along_arc(word, arc + 1, previous, LANES)
            top, gap = larger(a, b), difference(a, b)
        elif best_only:
            top = splat_double(LOG_ZERO)
            for arc in range(arc, word.arc_offsets[node + 1]):
                top = larger(top, along_arc(word, arc, previous, LANES))
        else:
            count = gather_arcs(word, node, previous, LANES, terms)
            top = combine(terms, count, False, scratch)
        store_double(current + node * LANES, top)
        store(gaps + node * LANES, gap)
    if best_only:
        return
    weaker_odds(gaps, word.n_nodes, scratch)
    for node in range(word.n_nodes):
        gap = log_positive(splat(1.0) + load(scratch + node * LANES))
        store(gaps + node * LANES, gap)
    for node in range(word.n_nodes):
        a = load_as_double(gaps + node * LANES)
        b = load_double(current + node * LANES)
        store_double(current + node * LANES, plus(a, b))


cdef inline void weaker_odds(const float* gaps, int count, float* odds) noexcept nogil:
    cdef vfloat gap
    cdef int k
    for k in range(count):
        gap = load(gaps + k * LANES)
        store(odds + k * LANES, exp_nonpositive(-maximum(gap, -gap)))


cdef inline void hand_back(
    const Word* word, int arc, vfloat share, float* earlier, float* arc_counts
) noexcept nogil:
    cdef float* target = earlier + word.sources[arc] * LANES
    store(target, load(target) + share)
    target = arc_counts + (arc - word.arc_offsets[0]) * LANES
    store(target, load(target) + share)


cdef inline void move_back(
    const Word* word,
    const double* earlier_scores,
    int stride,
    const float* later,
    float* earlier,
    float* arc_counts,
    double* terms,
    float* scratch,
) noexcept nogil:
    """Hand each node's occupancy back along its arcs, by their forward scores.

    This is the backward pass without its own scores: nothing is subtracted from
    a sequence's total, so long and unlikely sequences lose no precision.
    """
    cdef int n = word.n_nodes, node, arc, k, count
    cdef float* gaps = scratch + n * LANES
    cdef vfloat mass, share, odds, first_wins
    for node in range(n):
        store(earlier + node * LANES, splat(0.0))
    for node in range(n):
        arc, share = word.arc_offsets[node], splat(0.0)
        if has_two_arcs(word, node):
            share = difference(
                along_arc(word, arc, earlier_scores, stride),
                along_arc(word, arc + 1, earlier_scores, stride),
            )
        elif word.arc_offsets[node + 1] == arc + 1:
            hand_back(word, arc, load(later + node * LANES), earlier, arc_counts)
        else:
            count = gather_arcs(word, node, earlier_scores, stride, terms)
            apportion(terms, count, load(later + node * LANES), scratch)
            for k in range(count):
                hand_back(word, arc + k, load(scratch + k * LANES), earlier, arc_counts)
        store(gaps + node * LANES, share)
    weaker_odds(gaps, n, scratch)
    for node in range(n):
        if has_two_arcs(word, node):
            arc, odds = word.arc_offsets[node], load(scratch + node * LANES)
            mass = divide(load(later + node * LANES), splat(1.0) + odds)
            first_wins = where_at_least(load(gaps + node * LANES), splat(0), splat(1))
            hand_back(word, arc, mass * maximum(first_wins, odds), earlier, arc_counts)
            share = mass * maximum(splat(1.0) - first_wins, odds)
            hand_back(word, arc + 1, share, earlier, arc_counts)


cdef inline int best_source(
    const Word* word, int node, const double* scores, int stride
) noexcept nogil:
    """Return where the best arc into `node` comes from, for a single lane."""
    cdef double best = LOG_ZERO, score
    cdef int arc, source = 0
    for arc in range(word.arc_offsets[node], word.arc_offsets[node + 1]):
        score = scores[word.sources[arc] * stride] + word.log_probabilities[arc]
        source = word.sources[arc] if score > best else source
        best = max(best, score)
    return source


cdef inline void gather_ends(
    const Word* word, const double* scores, unsigned lanes, double* terms
) noexcept nogil:
    """Write the score of stopping at each node.

    A lane that cannot reach an end stops at the furthest node that it can reach.
    """
    cdef double[MAX_LANES] best
    cdef int node, lane
    for node in range(word.n_nodes):
        store_double(
            terms + node * LANES,
            plus(load_double(scores + node * LANES), splat_double(word.log_end[node])),
        )
    store_double(best, largest_of(terms, word.n_nodes, LANES))
    for lane in range(LANES):
        if lanes >> lane & 1 and best[lane] < IMPOSSIBLE:
            node = word.n_nodes - 1
            while node > 0 and scores[node * LANES + lane] < IMPOSSIBLE:
                node -= 1
            terms[node * LANES + lane] = scores[node * LANES + lane]


cdef inline void normalise(float* masses, int count) noexcept nogil:
    """Undo the drift of rounding, and drop masses on their way to denormals."""
    cdef vfloat total = splat(1e-20), mass  # an idle lane must not divide by zero
    cdef int k
    for k in range(count):
        total = total + load(masses + k * LANES)
    total = divide(splat(1.0), total)
    for k in range(count):
        mass = load(masses + k * LANES)
        store(masses + k * LANES, where_at_least(mass, splat(LEAST_MASS), mass * total))
