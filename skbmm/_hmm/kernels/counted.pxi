# Where an E step's results for some words are added up.


@cython.final
cdef class Counted:
    """Holds the statistics of the states of words `first` to `last`, and their counts.

    The counts are of all those words' nodes and arcs, in their order.
    """

    cdef Py_ssize_t n_components, n_sums, per_state, n_used, first_node, first_arc
    cdef int* rows  # of `statistics`, for each state that is used
    cdef double* statistics
    cdef object states, counts
    cdef double* start_counts
    cdef double* arc_counts

    def __cinit__(
        self, Batch batch, Emitter emitter, Graphs graphs, Py_ssize_t first,
        Py_ssize_t last,
    ):
        cdef bint slopes = batch.gathering == SLOPES
        self.n_sums = emitter.n_slopes if slopes else emitter.n_statistics
        require(self.n_sums > 0, "these states gather no such thing")
        self.n_components = emitter.n_components
        self.per_state = self.n_components * (self.n_sums + SLACK)
        self.first_node = graphs.node_offsets[first]
        self.first_arc = graphs.arc_offsets[self.first_node]
        cdef Py_ssize_t stop = graphs.node_offsets[last + 1], node
        cdef Py_ssize_t n_nodes = stop - self.first_node
        counts = np.zeros(n_nodes + graphs.arc_offsets[stop] - self.first_arc)
        cdef double[::1] view = counts
        self.counts = counts[:n_nodes], counts[n_nodes:]
        self.start_counts, self.arc_counts = &view[0], &view[0] + n_nodes

        cdef const int* states = &graphs.states[self.first_node]
        self.rows = batch.integers(graphs.n_states)
        self.n_used = number_states(states, n_nodes, self.rows)
        self.states = np.empty(self.n_used, dtype=np.intp)
        cdef Py_ssize_t[::1] used = self.states
        for node in range(n_nodes):
            used[self.rows[states[node]]] = states[node]
        self.statistics = batch.doubles(self.n_used * self.per_state)
        memset(self.statistics, 0, self.n_used * self.per_state * sizeof(double))

    cdef inline double* statistics_of(self, int state) noexcept nogil:
        return self.statistics + self.rows[state] * self.per_state

    cdef inline double* starts_of(self, Py_ssize_t node) noexcept nogil:
        return self.start_counts + node - self.first_node

    cdef inline double* arcs_of(self, Py_ssize_t arc) noexcept nogil:
        return self.arc_counts + arc - self.first_arc

    cdef tuple results(self):
        statistics = np.empty((self.n_used, self.n_components, self.n_sums))
        cdef double[:, :, ::1] out = statistics
        cdef Py_ssize_t k
        for k in range(self.n_used * self.n_components):
            memcpy(
                &out[0, 0, 0] + k * self.n_sums,
                self.statistics + k * (self.n_sums + SLACK),
                self.n_sums * sizeof(double),
            )
        return (
            (self.states, statistics),
            (self.first_node, self.counts[0]),
            (self.first_arc, self.counts[1]),
        )
