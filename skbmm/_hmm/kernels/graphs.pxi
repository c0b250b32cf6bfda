# The words' graphs, as the recursions read them.

# Finite, so that a difference of two impossible scores is not NaN.
cdef double LOG_ZERO = -1e300
cdef double IMPOSSIBLE = -1e290  # any score below it has LOG_ZERO in it
# The dense recursion takes exp(-40) as its least mass, which must vanish beside an arc.
cdef double LEAST_DENSE_ARC = 1e-9

cdef enum:
    NEVER = 1 << 30  # in frames

cdef struct Word:
    int n_nodes, n_arcs
    bint dense  # from every node, an arc to every node and an end are likely enough
    const int* states
    const double* log_start
    const double* log_end
    const int* arc_offsets  # the arcs into node j start at arc_offsets[j]
    const int* sources
    const double* log_probabilities
    const float* probabilities
    const float* rough_logs  # of the probabilities, in single precision


@cython.final
cdef class Graphs:
    """The graphs of all words, compiled.

    Parameters
    ----------
    node_offsets : (words + 1,)
        Nodes are numbered across words. This is where each word's begin.
    states, start, end : (nodes,)
        Each node's state, and its probabilities of starting and of ending a path.
    arc_offsets : (nodes + 1,)
        Arcs are sorted by the node that they enter. This is where each node's begin.
    sources, probabilities : (arcs,)
        `sources` counts from the word's first node.
    """

    cdef readonly Py_ssize_t n_words, n_nodes, n_states, largest
    cdef const int[::1] node_offsets, states, arc_offsets, sources, dense
    cdef const double[::1] log_start, log_end, log_probabilities
    cdef const float[::1] probabilities, rough_logs
    # The fewest frames that a path has before a node, and after it.
    cdef int[::1] before, after
    cdef int[::1] fewest_frames  # from which on a word has a path of every length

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
        is_regular = (sources == rank) & (probabilities > LEAST_DENSE_ARC)
        regular = np.cumsum(np.append(0, is_regular))
        n_regular = np.diff(regular[arc_offsets[node_offsets]])
        end = own(end, np.float64, (N,))
        n_regular += np.add.reduceat(end > LEAST_DENSE_ARC, node_offsets[:W], dtype=int)
        self.dense = (n_regular == sizes * (sizes + np.int64(1))).astype(np.intc)

        self.n_words, self.n_nodes = W, N
        self.n_states, self.largest = int(states.max()) + 1, sizes.max()
        self.node_offsets, self.states = node_offsets, states
        self.arc_offsets, self.sources = arc_offsets, sources
        self.log_start = finite_log(own(start, np.float64, (N,)))
        self.log_end = finite_log(end)
        self.log_probabilities = finite_log(probabilities)
        self.probabilities = probabilities.astype(np.float32)
        self.rough_logs = np.log(probabilities.clip(LEAST_DENSE_ARC), dtype=np.float32)
        self.before, self.after = np.empty((2, N), np.intc)
        self.fewest_frames = np.empty(W, np.intc)
        cdef Py_ssize_t index, first
        cdef Word word
        for index in range(W):
            word, first = self.word(index), self.node_offsets[index]
            self.fewest_frames[index] = find_distances(
                &word, &self.before[first], &self.after[first]
            )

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
        word.rough_logs = &self.rough_logs[0]
        return word


cdef int find_distances(const Word* word, int* before, int* after) noexcept nogil:
    """Write `Graphs.before` and `Graphs.after`, and return `fewest_frames`."""
    cdef int n = word.n_nodes, n_loops = 0, fewest = NEVER, k, node, arc, source
    cdef bint changed = True
    for node in range(n):
        before[node] = 0 if word.log_start[node] > IMPOSSIBLE else NEVER
        after[node] = 0 if word.log_end[node] > IMPOSSIBLE else NEVER
    while changed:
        changed, n_loops = False, 0
        for k in range(2 * n):  # there and back, which settles an ordered graph
            node = min(k, 2 * n - 1 - k)
            for arc in range(word.arc_offsets[node], word.arc_offsets[node + 1]):
                source = word.sources[arc]
                if word.log_probabilities[arc] > IMPOSSIBLE:
                    n_loops += source == node
                    if before[source] + 1 < before[node]:
                        before[node], changed = before[source] + 1, True
                    if after[node] + 1 < after[source]:
                        after[source], changed = after[node] + 1, True
    for node in range(n if n_loops == 2 * n else 0):
        if after[node] == 0:
            fewest = min(fewest, before[node] + 1)
    return fewest


cdef object finite_log(object values):
    return np.log(values, out=np.full(len(values), LOG_ZERO), where=values > 0)
