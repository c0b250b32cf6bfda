# The words' graphs, as the recursions read them.

# Finite, so that a difference of two impossible scores is not NaN.
cdef double LOG_ZERO = -1e300
cdef double IMPOSSIBLE = -1e290  # any score below it has LOG_ZERO in it
# The dense recursion takes exp(-40) as its least mass, which must vanish beside an arc.
cdef double LEAST_DENSE_LOG = log(1e-9)

cdef enum:
    NEVER = 1 << 30  # in frames

cdef struct Word:
    int n_nodes, n_arcs
    bint dense  # from every node, an arc to every node and an end are likely enough
    bint ordered  # several nodes, each with an arc from itself and from the one before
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
    cdef const int[::1] node_offsets, states, arc_offsets, sources
    cdef int[::1] dense, ordered
    cdef const double[::1] log_start, log_end, log_probabilities
    cdef const float[::1] probabilities, rough_logs
    # The fewest frames that a path has before a node, and after it.
    cdef int[::1] before, after
    cdef int[::1] fewest_frames  # from which on a word has a path of every length

    def __cinit__(
        self, node_offsets, states, start, end, arc_offsets, sources, probabilities
    ):
        cdef Py_ssize_t W = len(node_offsets) - 1, N = len(states), A = len(sources)
        require(min(W, N, A) > 0, "an empty graph")
        require(max(N, A) <= 2**26, "too many states")
        self.n_words, self.n_nodes = W, N
        self.node_offsets = own(node_offsets, np.intc, (W + 1,))
        self.arc_offsets = own(arc_offsets, np.intc, (N + 1,))
        self.states = own(states, np.intc, (N,))
        self.sources = own(sources, np.intc, (A,))
        self.check()

        probabilities = own(probabilities, np.float64, (A,))
        self.log_start = finite_log(own(start, np.float64, (N,)))
        self.log_end = finite_log(own(end, np.float64, (N,)))
        self.log_probabilities = logs = finite_log(probabilities)
        self.probabilities = probabilities.astype(np.float32)
        self.rough_logs = np.maximum(logs, LEAST_DENSE_LOG).astype(np.float32)
        self.before, self.after = np.empty((2, N), np.intc)
        self.fewest_frames, self.dense, self.ordered = np.zeros((3, W), np.intc)
        cdef Py_ssize_t index, first
        cdef Word word
        for index in range(W):
            word, first = self.word(index), self.node_offsets[index]
            self.dense[index], self.ordered[index] = is_dense(&word), is_ordered(&word)
            self.fewest_frames[index] = find_distances(
                &word, &self.before[first], &self.after[first]
            )

    cdef int check(self) except -1:
        """Check every index, and find `n_states` and `largest`."""
        cdef const int[::1] nodes = self.node_offsets, arcs = self.arc_offsets
        cdef Py_ssize_t index, node, arc, size
        check_offsets(nodes, self.n_nodes)
        check_offsets(arcs, self.sources.shape[0])
        for index in range(self.n_words):
            size = nodes[index + 1] - nodes[index]
            require(size > 0, "every word has states")
            require(size <= 2**18, "too many states")
            self.largest = max(self.largest, size)
            for node in range(nodes[index], nodes[index + 1]):
                require(self.states[node] >= 0, "a negative state")
                require(arcs[node + 1] - arcs[node] <= size, "too many arcs")
                self.n_states = max(self.n_states, <Py_ssize_t> self.states[node] + 1)
                for arc in range(arcs[node], arcs[node + 1]):
                    require(0 <= self.sources[arc] < size, "a stray arc")
        return 0

    cdef inline Word word(self, Py_ssize_t index) noexcept nogil:
        cdef Word word
        cdef int first = self.node_offsets[index]
        word.n_nodes = self.node_offsets[index + 1] - first
        word.dense, word.ordered = self.dense[index], self.ordered[index]
        word.states = &self.states[first]
        word.log_start, word.log_end = &self.log_start[first], &self.log_end[first]
        word.arc_offsets = &self.arc_offsets[first]
        word.n_arcs = word.arc_offsets[word.n_nodes] - word.arc_offsets[0]
        word.sources = &self.sources[0]
        word.log_probabilities = &self.log_probabilities[0]
        word.probabilities = &self.probabilities[0]
        word.rough_logs = &self.rough_logs[0]
        return word


cdef int check_offsets(const int[::1] offsets, Py_ssize_t total) except -1:
    cdef Py_ssize_t last = offsets.shape[0] - 1, k
    for k in range(last):
        require(offsets[k] <= offsets[k + 1], "offsets must rise")
    return require(offsets[0] == 0 and offsets[last] == total, "offsets cover all")


cdef bint is_dense(const Word* word) noexcept nogil:
    cdef int n = word.n_nodes, first = word.arc_offsets[0], k
    cdef bint dense = word.n_arcs == <int64_t> n * n
    for k in range(word.n_arcs if dense else 0):
        dense &= word.sources[first + k] == k % n
        dense &= word.log_probabilities[first + k] > LEAST_DENSE_LOG
        dense &= word.log_end[k % n] > LEAST_DENSE_LOG
    return dense


cdef bint is_ordered(const Word* word) noexcept nogil:
    """Node j's arc from itself is then number 2 j, after that from the node before."""
    cdef int n = word.n_nodes, first = word.arc_offsets[0], k
    cdef bint ordered = n > 1 and word.n_arcs == 2 * n - 1
    for k in range(word.n_arcs if ordered else 0):
        ordered &= word.sources[first + k] == k // 2
        ordered &= word.arc_offsets[k // 2 + 1] == first + (k | 1)
    return ordered


cdef int number_states(const int* states, Py_ssize_t n, int* numbers) noexcept nogil:
    """Number the distinct ones of n states in their order, and count them."""
    cdef Py_ssize_t k
    cdef int count = 0
    for k in range(n):
        numbers[states[k]] = -1
    for k in range(n):
        if numbers[states[k]] < 0:
            numbers[states[k]] = count
            count += 1
    return count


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
