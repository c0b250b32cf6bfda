# What Python calls to run a `BackwardPass`.


def collect(
    Emitter emitter, graphs, values, starts, lengths, algorithm, words, weights,
    paths=None, edges=None, Gathering gathering=STATISTICS,
):
    """Gather the words' weighted statistics, along `paths` if they are given.

    `weights` has shape (sequences,), and `paths` holds a node for each frame. The
    other arguments are those of `score`.

    Returns
    -------
    log_likelihoods : (sequences,)
    (states, statistics) : (n,) and (n, components, statistics)
        For the distinct states of all words from the first to the last.
    (first node, start counts), (first arc, arc counts)
        One count for each node and each arc of those words.
    """
    cdef BackwardPass run = BackwardPass(
        emitter, graphs, values, starts, lengths, algorithm, words, weights, paths,
        TRAINING, edges, gathering,
    )
    run.counted = Counted(
        run.batch, emitter, graphs, run.words[0], run.words[len(starts) - 1]
    )
    run.run()
    return run.results.base[:, 0], *run.counted.results()


def align(emitter, graphs, values, starts, lengths, word, purpose, edges=None):
    """Return the best paths' nodes, shaped (frames,), for sequences of one word."""
    cdef BackwardPass run = BackwardPass(
        emitter, graphs, values, starts, lengths, VITERBI, word, np.ones(len(starts)),
        None, purpose, edges,
    )
    run.run()
    return run.paths.base


def posteriors(
    emitter, graphs, values, starts, lengths, word, purpose, out, edges=None
):
    """Write gamma to `out`, shaped (frames, nodes), for sequences of one word."""
    cdef BackwardPass run = BackwardPass(
        emitter, graphs, values, starts, lengths, FORWARD, word, np.ones(len(starts)),
        None, purpose, edges,
    )
    require(out.shape == (run.batch.n_frames, run.most_nodes), "room for the result")
    run.posteriors = out
    run.run()


def trace(emitter, graphs, values, starts, lengths, algorithm, word, purpose, edges):
    """Go forward and back over some stretches, only to fill in their `edges`."""
    cdef BackwardPass run = BackwardPass(
        emitter, graphs, values, starts, lengths, algorithm, word,
        np.ones(len(starts)), None, purpose, edges,
    )
    run.run()
