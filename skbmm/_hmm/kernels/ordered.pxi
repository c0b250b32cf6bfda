# In a left-right word, a path either stays in a node or enters it from the one before.
#
# A node's score is then held as s + log(m). s follows the Viterbi recursion, and m is
# what the other paths add to the best. So a step needs no logarithm, and nothing waits
# for its exp. The lattice has a row for each node. At each position it holds the share
# of the node's mass that has just entered, or for Viterbi by how much entering won.

cdef enum:
    # m can double with each step, so it is taken into s at every so many frames. These
    # are the same in any batch, and so is the rounding.
    ORDERED_STEPS = 16


cdef inline void take_ordered_steps(
    const Word* word, const Steps* steps, const bint best_only, const bint has_lattice
) noexcept nogil:
    """Take one node at a time through up to ORDERED_STEPS steps."""
    cdef vdouble[ORDERED_STEPS] s_before  # of the node before, at each step
    cdef vfloat[ORDERED_STEPS] m_before
    cdef const double* logs = word.log_probabilities + word.arc_offsets[0]
    cdef int width = steps.width, count = steps.count, first = 0, node, t
    cdef double* scores = steps.scores
    cdef float* masses = steps.masses
    cdef float* row = steps.lattice
    cdef const float* emissions
    cdef vdouble s, stay, enter, stayed, entered
    cdef vfloat m, one = splat(1.0), inflow = one, gap, odds, enters
    while not (has_lattice or is_possible(scores + first * LANES)):
        first += 1
        if first == word.n_nodes:
            return
    for node in range(first, word.n_nodes):
        s, m = load_double(scores + node * LANES), load(masses + node * LANES)
        stay = splat_double(logs[2 * node])
        emissions = steps.emissions + steps.slots[node] * TILE_SIZE
        if node == first:
            for t in range(count):
                s_before[t], m_before[t] = s, m
                s = plus(plus(s, stay), load_as_double(emissions + t * width))
            store_double(scores + node * LANES, s)
            continue
        enter = splat_double(logs[2 * node - 1])
        if has_lattice:
            row += steps.stride
        for t in range(count):
            stayed, entered = plus(s, stay), plus(s_before[t], enter)
            s_before[t], gap = s, difference(entered, stayed)
            s = plus(larger(stayed, entered), load_as_double(emissions + t * width))
            if not best_only:
                odds = exp_nonpositive(minimum(gap, -gap))
                enters = where_at_least(gap, splat(0.0), one)
                inflow, m_before[t] = maximum(enters, odds) * m_before[t], m
                m = maximum(one - enters, odds) * m + inflow
            if has_lattice:
                store(row + t * width, gap if best_only else divide(inflow, m))
        store_double(scores + node * LANES, s)
        store(masses + node * LANES, m)


cdef inline void add_masses(
    const double* s, const float* m, int n, double* scores
) noexcept nogil:
    """Write s + log(m) for n nodes."""
    cdef int k
    for k from 0 <= k < n * LANES by LANES:
        store_double(
            scores + k, plus(load_double(s + k), widen(log_positive(load(m + k))))
        )


cdef inline void reset_masses(float* m, int n) noexcept nogil:
    cdef int node
    for node in range(n):
        store(m + node * LANES, splat(1.0))


cdef inline bint is_possible(const double* scores) noexcept nogil:
    """Tell whether a path is in a node in any lane."""
    cdef vfloat margin = difference(load_double(scores), splat_double(IMPOSSIBLE))
    return any_greater(margin, splat(0.0))


cdef void run_in_order(
    const Word* word, const Steps* steps, int64_t t, bint best_only
) noexcept nogil:
    """Take the steps from frame t on."""
    if t % ORDERED_STEPS == 0 and not best_only:
        add_masses(steps.scores, steps.masses, word.n_nodes, steps.scores)
        reset_masses(steps.masses, word.n_nodes)
    if best_only and steps.lattice == NULL:
        take_ordered_steps(word, steps, True, False)
    elif best_only:
        take_ordered_steps(word, steps, True, True)
    elif steps.lattice == NULL:
        take_ordered_steps(word, steps, False, False)
    else:
        take_ordered_steps(word, steps, False, True)


cdef inline vint nodes_before_in_order(
    int n, const float* gaps, Py_ssize_t stride, vint nodes, int n_lanes
) noexcept nogil:
    """Step each lane's best path back, given the lattice at its present frame."""
    cdef int[MAX_LANES] places
    cdef vfloat at = to_float(nodes), gap = splat(-1.0)
    cdef int lane, node
    if n <= 2 * n_lanes:  # then all nodes cost less than each lane's own
        for node in range(1, n):
            gap = from_bits(
                pick_at_least(
                    at, splat(node), bits_of(load(gaps + node * stride)), bits_of(gap)
                )
            )
        return pick_at_least(gap, splat(0.0), nodes - splat_int(1), nodes)
    memcpy(places, &nodes, sizeof(vint))
    for lane in range(n_lanes):
        if places[lane]:
            places[lane] -= gaps[places[lane] * stride + lane] >= 0
    memcpy(&nodes, places, sizeof(vint))
    return nodes


cdef inline void move_back_in_order(
    int n, const float* entered, Py_ssize_t stride, const float* later, float* earlier,
    float* arc_masses,
) noexcept nogil:
    """As `move_back`, given the lattice at the later frame."""
    cdef vfloat mass, stayed, moved, handed = splat(0.0)
    cdef float* counts
    cdef int node
    for node in range(n - 1, -1, -1):
        stayed, moved = load(later + node * LANES), splat(0.0)
        counts = arc_masses + 2 * node * LANES
        if node:
            moved = stayed * load(entered + node * stride)
            stayed = stayed - moved
            store(counts - LANES, load(counts - LANES) + moved)
        store(counts, load(counts) + stayed)
        mass, handed = stayed + handed, moved
        store(earlier + node * LANES, where_at_least(mass, splat(LEAST_MASS), mass))
