# What Python calls to run a `BackwardPass`.


def collect(
    Emitter emitter, graphs, values, starts, lengths, algorithm, word, weights,
    paths=None, edges=None, Gathering gathering=STATISTICS,
):
    """Gather one word's weighted statistics, along `paths` if they are given.

    `weights` has shape (sequences,), and `paths` holds a node for each frame. The
    other arguments are those of `score`.

    Returns
    -------
    log_likelihoods : (sequences,)
    states : (n,)
        The distinct states of the word.
    statistics : (n, components, statistics)
    start_counts, arc_counts : one count per node and per arc of the word
    """
    cdef BackwardPass run = BackwardPass(
        emitter, graphs, values, starts, lengths, algorithm, word, weights, paths,
        TRAINING, edges, gathering,
    )
    require(run.n_sums > 0, "these states gather no such thing")
    shape = run.n_slots, emitter.n_components, run.n_sums + SLACK
    cdef Py_ssize_t size = shape[0] * shape[1] * shape[2]
    run.statistics = run.batch.doubles(size)
    memset(run.statistics, 0, size * sizeof(double))
    run.run()
    states = np.empty(run.n_slots, dtype=np.intp)
    for node in range(run.n_nodes):
        states[run.slots[node]] = run.word.states[node]
    statistics = np.asarray(<double[:size]> run.statistics).reshape(shape)
    return (
        np.asarray(run.results)[:, 0],
        states,
        statistics[:, :, :run.n_sums].copy(),
        np.asarray(run.start_counts),
        np.asarray(run.arc_counts),
    )


def align(emitter, graphs, values, starts, lengths, word, purpose, edges=None):
    """Return the best paths' nodes, shaped (frames,), for sequences of one word."""
    cdef BackwardPass run = BackwardPass(
        emitter, graphs, values, starts, lengths, VITERBI, word, np.ones(len(starts)),
        None, purpose, edges,
    )
    run.run()
    return np.asarray(run.paths)


def posteriors(
    emitter, graphs, values, starts, lengths, word, purpose, out, edges=None
):
    """Write gamma to `out`, shaped (frames, nodes), for sequences of one word."""
    cdef BackwardPass run = BackwardPass(
        emitter, graphs, values, starts, lengths, FORWARD, word, np.ones(len(starts)),
        None, purpose, edges,
    )
    require(out.shape == (run.batch.n_frames, run.n_nodes), "room for the posteriors")
    run.posteriors = out
    run.run()


def trace(emitter, graphs, values, starts, lengths, algorithm, word, purpose, edges):
    """Go forward and back over some stretches, only to fill in their `edges`."""
    cdef BackwardPass run = BackwardPass(
        emitter, graphs, values, starts, lengths, algorithm, word,
        np.ones(len(starts)), None, purpose, edges,
    )
    run.run()
