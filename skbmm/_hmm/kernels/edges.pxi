# A long sequence is worked on as stretches, which fill the lanes. This joins them.


@cython.final
cdef class Edges:
    """What lies on either side of some stretches, with a row for each.

    Parameters
    ----------
    context : (stretches, 2), int64
        The frames before and after a stretch that links may read.
    entering : (stretches, nodes)
        The forward scores of the frame before. A row of NaN starts a sequence.
    ending : (stretches, nodes), float32
        The occupancy of the last frame. A row of NaN ends a sequence.

    Attributes
    ----------
    leaving : (stretches, nodes)
        Receives the forward scores of the last frame.
    starting : (stretches, nodes), float32
        Receives the occupancy of the frame before.
    """

    cdef const int64_t[:, ::1] context
    cdef const double[:, ::1] entering
    cdef const float[:, ::1] ending
    cdef double[:, ::1] left
    cdef float[:, ::1] started

    def __cinit__(self, context, entering, ending):
        shape = np.shape(entering)
        require(len(shape) == 2 and min(shape) > 0, "a row for each stretch")
        self.context = own(context, np.int64, (shape[0], 2))
        self.entering = own(entering, np.float64, shape)
        self.ending = own(ending, np.float32, shape)
        self.left, self.started = np.zeros(shape), np.zeros(shape, np.float32)

    @property
    def leaving(self):
        return np.asarray(self.left)

    @property
    def starting(self):
        return np.asarray(self.started)

    cdef inline bint starts(self, Py_ssize_t row) noexcept nogil:
        return isnan(self.entering[row, 0])

    cdef inline bint ends(self, Py_ssize_t row) noexcept nogil:
        return isnan(self.ending[row, 0])
