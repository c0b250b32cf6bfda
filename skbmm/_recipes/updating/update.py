"""The recipe behind `partial_fit`: maximum a posteriori EM, from the present model."""

from dataclasses import replace

import numpy as np

from ..._data.tables import record_array
from ..._hmm.corpus import Corpus
from ..._hmm.emissions.gaussian.scaler import Scaler
from ..._hmm.model import Model, Purpose
from ..._hmm.scoring import best_paths, log_likelihoods
from ..._hmm.training import Paths, gather
from ..._hmm.workers import Workers
from .. import first_paths
from ..buried.links import state_names
from ..calibration import Calibration
from ..fitted import FittedModel
from ..held_out import score_own_data
from ..lengths import fit_lengths
from ..scaling import cautious_scale, joined
from ..segmenting import leaving_of
from ..task import Task
from .gaussians import GaussianLearner
from .growing import Grown, grow
from .symbols import SymbolLearner

# What `fit` learned of a word counts as at most so many examples for each new one.
# Otherwise a few takes by a new speaker would be lost among hundreds. Examples that
# were added keep their full weight, so a long run of small calls forgets little.
_PAST_PER_EXAMPLE = 4.0
_ASSUMED_EXAMPLES = 50.0  # a word, where a file of release 0.1.0 does not say
_N_PASSES = 4  # of EM


def examples_of(fitted: FittedModel) -> np.ndarray:
    """Return three rows, with a column for each word.

    They hold its examples, those of them that it will not forget, and the share of its
    model that comes from updates.
    """
    if fitted.examples is not None:
        return fitted.examples
    priors = fitted.calibration.priors
    return np.outer([_ASSUMED_EXAMPLES, 0.0, 0.0], priors / priors.mean())


def update(
    fitted: FittedModel, task: Task, alpha: float | None, workers: Workers
) -> FittedModel:
    """Learn from a task whose vocabulary holds the model's. `alpha` is for symbols."""
    corpus, n_words = task.corpus, len(task.priors)
    grown = graphs, old_words, old_states = grow(fitted, task)
    seen, held, relearned = np.where(
        old_words < 0, 0.0, examples_of(fitted)[:, old_words]
    )
    n_new = np.bincount(corpus.words, minlength=n_words)
    added = np.bincount(corpus.words, corpus.weights, n_words)
    past = np.minimum(seen, np.maximum(held, _PAST_PER_EXAMPLE * n_new))
    past = np.where(n_new > 0, past, seen)

    share = added / np.maximum(past + added, 1e-300)
    relearned = 1 - (1 - relearned) * (1 - share)
    examples = np.array(
        [seen + added, np.where(n_new > 0, past + added, held), relearned]
    )

    sizes = np.diff(graphs.node_offsets)
    lengths = np.exp(fitted.calibration.log_lengths[0, old_words])
    node_frames = np.repeat(past * lengths / sizes, sizes)
    state_frames = np.bincount(graphs.states, node_frames, graphs.n_states)
    starts, arcs = graphs.expected_counts(past, node_frames)

    learner = (
        GaussianLearner(fitted, grown, state_frames, corpus, workers)
        if task.alphabet is None
        else SymbolLearner(fitted, grown, state_frames, task.alphabet, alpha)
    )
    model = Model(graphs, learner.states)
    if (old_states < 0).any():
        paths = _first_paths(fitted, grown, corpus, learner.scaler, workers)
        model = Model(graphs, learner.started(model, corpus, paths, workers))
    left_before = state_frames * leaving_of(fitted)[old_states]
    for _ in range(_N_PASSES):
        counts = gather(model, corpus, workers)
        left, frames = graphs.leaving_counts(counts.starts, counts.arcs)
        moved = graphs.updated(starts + counts.starts, arcs + counts.arcs)
        model = Model(
            replace(moved, leaving=(left_before + left) / (state_frames + frames)),
            learner.updated(counts.states),
        )
    links = fitted.links
    if links is not None:
        links = _link_table(fitted, task, grown, learner.sources)
    model = learner.finished(model, corpus, workers)
    calibration = _calibration(fitted, task, old_words, share, examples)
    if calibration.is_flat:  # which the new examples may change
        scored = score_own_data(model, task, "forward", workers)
        scale, doubt = cautious_scale(joined([scored]))
        if scale > calibration.scale:
            calibration = replace(calibration, scale=scale, prior_weight=doubt)
    return replace(
        fitted,
        model=model,
        classes=task.vocabulary.classes,
        units=task.vocabulary.units,
        calibration=calibration,
        examples=examples,
        alphabet=task.alphabet,
        links=links,
    )


def _first_paths(
    fitted: FittedModel,
    grown: Grown,
    corpus: Corpus,
    scaler: Scaler | None,
    workers: Workers,
) -> Paths:
    """Guess at an alignment, in which the old model finds the silence."""
    graphs, model = grown.graphs, fitted.model
    if graphs.is_ergodic:
        return first_paths.clusters(graphs, corpus, scaler)
    if not graphs.silence:
        return first_paths.equal_stretches(graphs, corpus)
    places, lasts = [], np.diff(model.graphs.node_offsets) - 1
    for _, chunk in corpus.chunks:
        scores = log_likelihoods(
            model, chunk.packed, "viterbi", Purpose.DECIDING, workers
        )
        words = scores.argmax(axis=1)
        paths = best_paths(model, chunk.packed, words, workers)
        last_nodes = lasts[words].repeat(chunk.packed.lengths)
        places.append(first_paths.places_of(np.concatenate(paths), last_nodes))
    return first_paths.even_between_silences(graphs, corpus, places)


def _calibration(
    fitted: FittedModel,
    task: Task,
    old_words: np.ndarray,
    share: np.ndarray,
    examples: np.ndarray,
) -> Calibration:
    old = fitted.calibration
    log_lengths = share * fit_lengths(task.corpus, len(share))[0]
    log_lengths += (1 - share) * old.log_lengths[:, old_words]
    biases, rates = old.biases, old.wild_rates
    if biases is not None:
        # They follow the words' numbers of examples. An update also wins back the
        # likelihood that discriminative training gave up, which would favour its word.
        (before, _, relearned), cost = examples_of(fitted), fitted.history.given_up
        order, by_size = np.argsort(before), biases + cost * relearned
        biases = np.interp(examples[0], before[order], by_size[order])
        biases -= cost * examples[2]
    if rates is not None:
        usual = rates.rates.mean(axis=1, keepdims=True)
        rates = replace(
            rates, rates=np.where(old_words < 0, usual, rates.rates[:, old_words])
        )
    return replace(
        old,
        priors=task.priors,
        log_lengths=log_lengths,
        biases=biases,
        wild_rates=rates,
    )


def _link_table(
    fitted: FittedModel, task: Task, grown: Grown, sources: np.ndarray
) -> np.recarray:
    """Give each state the rows of the old one that it comes from."""
    table, old = fitted.links, fitted.model.states
    assert table is not None
    states, *where = np.nonzero(old.parents[sources] >= 0)
    rows = (np.cumsum(old.parents >= 0) - 1).reshape(old.parents.shape)
    picked = table[rows[sources[states], *where]]
    columns = {name: picked[name] for name in table.dtype.names or ()}
    vocabulary = task.vocabulary
    names = state_names(grown.graphs, states, vocabulary.units, vocabulary.is_shared)
    return record_array(**columns | names)
