"""Viterbi beam search through a network of small graphs, by token passing.

See S. J. Young, N. H. Russell and J. H. S. Thornton, "Token passing: a simple
conceptual model for connected speech recognition systems". A token is the best path
into a node. Of its past it keeps a record of the last graph that it left, which points
to the record before. A record that all tokens share is settled, and is handed over.
"""

cimport cython
from libc.math cimport INFINITY

import numpy as np

include "bounds.pxi"

cdef enum:
    FRAMES_PER_CHECK = 4  # for settled records
    ROOT = 0  # the record that was settled last

cdef double LEAST_SCORE = -1e6  # of a frame, so that some token always survives

cdef struct Record:
    int64_t before
    int64_t graph
    int64_t end  # the frame after its last

cdef struct Token:
    double score  # less that of the frame's best
    int64_t record

cdef Token NO_TOKEN = Token(-INFINITY, ROOT)
RECORD = np.dtype([("before", "i8"), ("graph", "i8"), ("end", "i8")])
TOKEN = np.dtype([("score", "f8"), ("record", "i8")])


cdef indices(array, Py_ssize_t size, int64_t low, int64_t high):
    array = np.array(array, dtype=np.int64)
    require(array.shape == (size,), "the network's sizes")
    require(((low <= array) & (array <= high)).all(), "an index of the network")
    return array


cdef logarithms(array, Py_ssize_t size):
    array = np.array(array, dtype=float)
    require(array.shape == (size,) and (array < np.inf).all(), "the network's weights")
    return array


@cython.final
cdef class Decoder:
    """The search of a `decoding.Network`, which describes these arrays."""

    cdef const int64_t[::1] node_offsets, targets, link_offsets, link_sources
    cdef const int64_t[::1] states, arc_offsets, arc_sources, owners
    cdef const double[::1] starts, exits, arcs, links, finals
    cdef Token[::1] tokens, following, junctions
    cdef Record[::1] records
    cdef unsigned char[::1] is_active  # for each graph, whether it holds a token
    cdef Py_ssize_t n_records, n_states, best, patience
    cdef double beam
    cdef bint is_cut, is_busy
    cdef readonly Py_ssize_t n_frames
    cdef readonly double score  # of the best path

    def __cinit__(self, network, double beam, Py_ssize_t patience):
        cdef Py_ssize_t n_graphs = len(network.targets), n = len(network.states)
        cdef Py_ssize_t n_arcs = len(network.arcs), n_links = len(network.links)
        cdef Py_ssize_t last_junction = len(network.finals) - 1
        self.node_offsets = offsets = indices(network.node_offsets, n_graphs + 1, 0, n)
        self.owners = indices(np.arange(n_graphs).repeat(np.diff(offsets)), n, 0, n)
        self.targets = indices(network.targets, n_graphs, 0, last_junction)
        self.link_offsets = indices(network.link_offsets, n_graphs + 1, 0, n_links)
        self.link_sources = indices(network.link_sources, n_links, 0, last_junction)
        self.states = indices(network.states, n, -1, 1 << 40)
        self.arc_offsets = indices(network.arc_offsets, n + 1, 0, n_arcs)
        self.arc_sources = indices(network.arc_sources, n_arcs, 0, n - 1)
        self.starts = logarithms(network.starts, n)
        self.exits = logarithms(network.exits, n)
        self.arcs = logarithms(network.arcs, n_arcs)
        self.links = logarithms(network.links, n_links)
        self.finals = logarithms(network.finals, last_junction + 1)
        require(n > 0 and beam > 0, "some nodes, and a beam")
        self.n_states, self.is_cut = np.max(network.states) + 1, network.is_cut
        self.beam, self.patience = beam, patience

        empty = np.array((-np.inf, ROOT), dtype=TOKEN)
        self.tokens, self.following = np.full(n, empty), np.full(n, empty)
        self.junctions = np.full(last_junction + 1, empty)
        self.junctions[0].score = 0
        self.is_active = np.zeros(n_graphs, dtype=np.uint8)
        self.records, self.n_records = np.zeros(1, dtype=RECORD), 1

    @property
    def capacity(self):
        """The records that there is room for."""
        return self.records.shape[0]

    def advance(self, const float[:, ::1] scores, const float[::1] background):
        """Take in frames, and return the graphs that were settled, as from `finish`.

        A node emits the column of `scores` that its state names, or at -1 `background`.
        """
        cdef Py_ssize_t t = 0, n = scores.shape[0]
        require(scores.shape[1] >= max(self.n_states, 1), "a score for each state")
        require(background.shape[0] == n, "a background for each frame")
        settled = []
        self.claim()
        try:
            while t < n:
                if not self.has_room():
                    self.collect_garbage()
                with nogil:
                    while t < n and self.has_room() and not self.is_due():
                        self.step(&scores[t, 0], background[t])
                        t += 1
                while self.is_due():
                    settled.append(self.settle())
        finally:
            self.release()
        return settled

    def finish(self):
        """Return the rest of the best path that may end here, or else of the best.

        Each graph on it is (graph, first frame, end, next graph or -1, that one's end).
        """
        self.claim()
        try:
            return self.trace_back()
        finally:
            self.release()

    cdef int claim(self) except -1:
        """Keep other threads out, since collecting garbage moves the records."""
        cdef bint was_busy
        with cython.critical_section(self):
            was_busy = self.is_busy
            self.is_busy = True
        if was_busy:
            raise RuntimeError("Two threads cannot feed one decoder at once.")
        return 0

    cdef int release(self) except -1:
        with cython.critical_section(self):
            self.is_busy = False
        return 0

    cdef list trace_back(self):
        cdef Token last = NO_TOKEN
        cdef Py_ssize_t k
        for k in range(0 if self.is_cut else self.junctions.shape[0]):
            if self.junctions[k].score + self.finals[k] > last.score:
                last = self.junctions[k]
                last.score += self.finals[k]
        steps = []
        if last.score == -INFINITY:
            last = self.tokens[self.best]
            steps.append((self.owners[self.best], self.n_frames))
        if not self.n_frames:
            return []
        self.score += last.score
        while last.record != ROOT:
            k = last.record
            steps.append((self.records[k].graph, self.records[k].end))
            last.record = self.records[k].before
        steps = [(-1, self.records[ROOT].end), *steps[::-1], (-1, self.n_frames)]
        return [
            (steps[k][0], steps[k - 1][1], steps[k][1], *steps[k + 1])
            for k in range(1, len(steps) - 1)
        ]

    cdef inline bint has_room(self) noexcept nogil:
        return self.n_records + self.junctions.shape[0] <= self.records.shape[0]

    cdef void step(self, const float* scores, float background) noexcept nogil:
        cdef Py_ssize_t graph, node, k
        cdef Token entry, token, source
        cdef double score, top = -INFINITY
        cdef bint is_open = self.is_cut and self.n_frames == 0
        for graph in range(self.targets.shape[0]):
            entry = NO_TOKEN
            for k in range(self.link_offsets[graph], self.link_offsets[graph + 1]):
                source = self.junctions[self.link_sources[k]]
                if source.score + self.links[k] > entry.score:
                    entry = Token(source.score + self.links[k], source.record)
            if entry.score > -INFINITY:
                self.is_active[graph] = True
            if not self.is_active[graph]:
                continue
            for node in range(self.node_offsets[graph], self.node_offsets[graph + 1]):
                token = entry
                token.score += 0 if is_open else self.starts[node]
                for k in range(self.arc_offsets[node], self.arc_offsets[node + 1]):
                    source = self.tokens[self.arc_sources[k]]
                    score = source.score + self.arcs[k]
                    if score >= token.score:  # at a tie, the graph goes on
                        token = Token(score, source.record)
                k = self.states[node]
                score = scores[k] if k >= 0 else background
                token.score += score if LEAST_SCORE < score < INFINITY else LEAST_SCORE
                self.following[node] = token
                if token.score > top:
                    top, self.best = token.score, node
        self.score += top
        self.n_frames += 1
        self.prune_and_leave(top)

    cdef void prune_and_leave(self, double top) noexcept nogil:
        """Keep the tokens within the beam, and pass the best ones to the junctions."""
        cdef Py_ssize_t graph, node, k
        cdef Token token, leaving
        cdef Token* junction
        for k in range(self.junctions.shape[0]):
            self.junctions[k] = NO_TOKEN
        for graph in range(self.targets.shape[0]):
            if not self.is_active[graph]:
                continue
            leaving, self.is_active[graph] = NO_TOKEN, False
            for node in range(self.node_offsets[graph], self.node_offsets[graph + 1]):
                token = self.following[node]
                token.score -= top
                if not token.score > -self.beam:
                    self.tokens[node] = NO_TOKEN
                    continue
                self.tokens[node], self.is_active[graph] = token, True
                if token.score + self.exits[node] > leaving.score:
                    leaving = Token(token.score + self.exits[node], token.record)
            junction = &self.junctions[self.targets[graph]]
            if leaving.score > junction.score:
                if junction.record == ROOT:
                    junction.record = self.n_records
                    self.n_records += 1
                junction.score = leaving.score
                k = junction.record
                self.records[k] = Record(leaving.record, graph, self.n_frames)

    cdef inline int64_t oldest(self, int64_t record) noexcept nogil:
        """Return the first record after the root on the way to this one."""
        while self.records[record].before != ROOT:
            record = self.records[record].before
        return record

    cdef bint is_due(self) noexcept nogil:
        """Tell if the best token's oldest record is shared by all, or is overdue."""
        if self.n_frames % FRAMES_PER_CHECK:
            return False
        cdef int64_t record = self.oldest(self.tokens[self.best].record)
        cdef Py_ssize_t node
        if record == ROOT:
            return False
        if self.n_frames - self.records[record].end >= self.patience:
            return True
        for node in range(self.tokens.shape[0]):
            if self.tokens[node].score > -INFINITY:
                if self.oldest(self.tokens[node].record) != record:
                    return False
        return True

    cdef tuple settle(self):
        """Make the best token's oldest record the root, and drop tokens without it."""
        cdef int64_t record = self.tokens[self.best].record, k
        after = self.owners[self.best], self.n_frames
        while self.records[record].before != ROOT:
            after = self.records[record].graph, self.records[record].end
            record = self.records[record].before
        cdef Record done = self.records[record]
        self.keep_descendants(self.tokens, record)
        self.keep_descendants(self.junctions, record)
        for k in range(record + 1, self.n_records):
            if self.records[k].before == record:
                self.records[k].before = ROOT
        settled = done.graph, self.records[ROOT].end, done.end, *after
        self.records[ROOT].end = done.end
        return settled

    cdef void keep_descendants(self, Token[::1] tokens, int64_t record) noexcept:
        cdef Py_ssize_t k
        for k in range(tokens.shape[0]):
            if self.oldest(tokens[k].record) != record:
                tokens[k] = NO_TOKEN
            elif tokens[k].record == record:
                tokens[k].record = ROOT

    cdef collect_garbage(self):
        """Keep the records that a token leads back to, in order, and make room."""
        holders = [np.asarray(self.tokens), np.asarray(self.junctions)]
        cdef unsigned char[::1] is_used = np.zeros(self.n_records, dtype=np.uint8)
        cdef Py_ssize_t k
        for tokens in holders:
            np.asarray(is_used)[tokens["record"]] = is_used[ROOT] = True
        for k in range(self.n_records - 1, 0, -1):  # each comes after the one before
            is_used[self.records[k].before] |= is_used[k]
        kept = np.asarray(self.records)[np.flatnonzero(is_used)]
        places = np.cumsum(is_used, dtype=np.int64) - 1
        kept["before"] = places[kept["before"]]
        for tokens in holders:
            tokens["record"] = places[tokens["record"]]
        self.n_records = len(kept)
        spare = np.zeros(len(kept) + 1024 * self.junctions.shape[0], dtype=RECORD)
        self.records = np.concatenate([kept, spare])
