"""The recipe for recordings that are labelled frame by frame.

A run of one label may be a single gesture, or any length of a repeated movement. For
the second kind, a model of a part of a run that follows itself is far better. Held-out
runs, joined up, decide how finely to cut, and how much a change of class should cost.
"""

from dataclasses import dataclass, replace

import numpy as np

from .._data.frame_labels import Runs
from .._hmm import networks
from .._hmm.corpus import Corpus, make_corpus
from .._hmm.decoding import Search, Span
from .._hmm.immutable import Immutable
from .._hmm.packed import Packed, one_sequence, scrambled
from .._hmm.workers import Workers
from .fitted import FittedModel, Recipe
from .folds import make_folds
from .segmenting import BEAM, find_spans, patience_for, pieces_of, usual_weight
from .task import Task

_CUTS = 32, 8, 1  # parts of a typical run, from the cheapest to train
_SHORTEST_PART = 8  # frames
_WEIGHTS = np.geomspace(1, 1024, 11)  # tried, for `Segmenter.weight`
# Coarser parts must leave only this share of the held-out errors, and a point less.
_CLEARLY_FEWER, _POINT = 0.8, 0.01
# Too low a weight costs little. Past some weight, whole runs are swallowed, and sooner
# in new data. So it stays this many times under where the error has risen so much.
_SAFETY, _STEEP = 4.0, 0.05


@dataclass(frozen=True, eq=False)
class Segmenter(Immutable):
    """A model of each class, and which class follows which."""

    fitted: FittedModel
    # (1 + classes, classes): how often each class came first, and after each class.
    counts: np.ndarray
    repeats: np.ndarray  # (classes,), the chance that a model follows itself in a run
    weight: float  # the power of the chance of a change, against the frames' scores

    @property
    def chances(self) -> np.ndarray:
        """Each change counts once more than it was seen, so that none is ruled out."""
        counts = self.counts + 1
        return counts / counts.sum(axis=1, keepdims=True)

    def runs(self, packed: Packed, workers: Workers) -> list[list[Span]]:
        """Return the runs of one class that make up each sequence."""
        # Halved, or two classes that always alternate could swap for free.
        entries = self.weight * np.log(self.chances / 2)
        entries[1:] += np.log1p(-self.repeats)[:, None]
        with np.errstate(divide="ignore"):
            staying = np.logaddexp(np.log(self.repeats), entries[1:].diagonal())
        np.fill_diagonal(entries[1:], staying)
        network = networks.word_chain(pieces_of(self.fitted), entries)
        beam = BEAM * self.weight - entries.min()
        patience = patience_for(self.fitted) * max(_CUTS)
        search = Search(self.fitted.model, network, beam, patience)
        return [*map(_merged, find_spans(search, packed, workers))]


def _merged(spans: list[Span]) -> list[Span]:
    runs = spans[:1]
    for span in spans[1:]:
        is_same = span.word == runs[-1].word
        runs.append(runs.pop()._replace(end=span.end) if is_same else span)
    return runs


def count_successions(
    runs: Runs, words: np.ndarray, weights: np.ndarray, n_words: int
) -> np.ndarray:
    """Return `Segmenter.counts`. Unlabelled frames hide what came before a run."""
    is_first = np.diff(runs.owners, prepend=-1) > 0
    previous_ends = np.roll(runs.starts + runs.sequences.lengths, 1)
    follows = ~is_first & (runs.starts == previous_ends)
    counts, known = np.zeros((1 + n_words, n_words)), is_first | follows
    before = np.where(follows, 1 + np.roll(words, 1), 0)
    np.add.at(counts, (before[known], words[known]), weights[known])
    return counts


def recordings_as_groups(runs: Runs) -> np.ndarray | None:
    """Return the runs' recordings, if every class can spare a third of its own."""
    words = np.unique_inverse(runs.labels).inverse_indices
    pairs = np.unique([words, runs.owners], axis=1)
    return runs.owners if np.bincount(pairs[0]).min() >= 3 else None


def fit_segmenter(
    task: Task, counts: np.ndarray, recipe: Recipe, workers: Workers
) -> Segmenter:
    """Learn from a task whose examples are whole runs."""
    typical = float(np.median(task.corpus.packed.lengths))
    sizes = sorted(
        {max(typical / n, _SHORTEST_PART) if n > 1 else np.inf for n in _CUTS}
    )
    size, weight, least = sizes[0], None, np.inf
    for fold in make_folds(task)[:1]:
        # Each edge may be off by a part, which among a few runs is more than a point.
        lengths = fold.held_out.packed.lengths
        luck = max(_SHORTEST_PART * len(lengths) ** 0.5 / lengths.sum(), _POINT)
        for candidate in sizes:
            trial = _trained(fold.training, candidate, recipe, workers)
            errors = _errors(trial, fold.held_out, workers)
            workers.report(f"parts of {candidate:.0f} frames: {errors.min():.1%} wrong")
            if errors.min() < _CLEARLY_FEWER * least - luck:
                size, least = candidate, errors.min()
                weight = max(_WEIGHTS[errors <= least + _STEEP].max() / _SAFETY, 1.0)
            elif errors.min() > least:
                break
    model = _trained(task, size, recipe, workers)
    return replace(model, counts=counts, weight=float(weight or model.weight))


def _trained(task: Task, size: float, recipe: Recipe, workers: Workers) -> Segmenter:
    """Train on parts of about `size` frames, with every order of classes alike."""
    corpus, n_words = task.corpus, len(task.priors)
    if corpus.groups is None and np.unique_counts(corpus.words).counts.min() > 1:
        # A part would be told by the rest of its run, and flatter the largest models.
        corpus = replace(corpus, groups=np.arange(len(corpus)))
    parts = corpus.cut(size)
    parts = make_corpus(parts.packed, parts.words, parts.weights, workers, parts.groups)
    fitted = recipe(replace(task, corpus=parts), workers)
    n_runs, totals = (np.bincount(c.words, c.weights, n_words) for c in (corpus, parts))
    repeats = np.divide(
        totals - n_runs, totals, out=np.zeros(n_words), where=totals > n_runs
    )
    return Segmenter(
        fitted, np.zeros((1 + n_words, n_words)), repeats, usual_weight(fitted)
    )


def _errors(model: Segmenter, runs: Corpus, workers: Workers) -> np.ndarray:
    """Return the share of frames that are wrong at each weight, in the joined runs."""
    runs = runs.take(scrambled(len(runs)))
    truth = runs.words.repeat(runs.packed.lengths)
    log = one_sequence(runs.packed.frames())
    errors = []
    for weight in _WEIGHTS:
        (found,) = replace(model, weight=weight).runs(log, workers)
        guesses = np.repeat([s.word for s in found], [s.end - s.start for s in found])
        errors.append(np.mean(guesses != truth))
    return np.array(errors)
