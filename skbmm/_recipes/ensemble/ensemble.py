"""The recipe for an ensemble: a linear head and a few HMMs, and their weights."""

from dataclasses import dataclass, replace

import numpy as np

from ..._hmm.corpus import Corpus
from ..._hmm.packed import Packed
from ..._hmm.workers import Workers
from ..calibration import is_guessing
from ..folds import make_folds
from ..held_out import HeldOut, is_lower
from ..lengths import fit_lengths, weigh_lengths
from ..scaling import Scored, joined
from ..signals.features import FeatureView, fit_features
from ..signals.pyramid import fit_gauge
from ..size_bias import log_sizes
from ..task import Task
from ..wild_rates import WildRates, fit_wild_rates
from .head import Head, fit_head
from .members import KINDS, Member, compressed, gaps_of, member_inputs
from .stacking import stack

HEAD = "linear head"
# The weights that most data end up with. A vote of 1 is a clear one.
_USUAL_HEAD_WEIGHT, _USUAL_MEMBER_WEIGHT = 6.0, 0.4
_BLIND_SHARE = 0.1  # of those, where no voter does better than guessing
_LEAST_LOG_PRIOR = -30.0  # stands in for a prior of zero while weighing


@dataclass(frozen=True, eq=False)
class Ensemble:
    classes: np.ndarray
    priors: np.ndarray  # (words,)
    view: FeatureView
    head: Head
    members: list[Member]  # the first is the ordered one, which aligns
    weights: np.ndarray  # (1 + members,), the head's first
    errors: np.ndarray  # (1 + members,), on held-out sequences, or NaN without any
    offsets: np.ndarray  # (words,), added to the logits
    log_lengths: np.ndarray  # (2, words), the mean and the deviation
    length_weight: float
    wild_rates: WildRates | None
    is_guessing: bool

    def votes(self, packed: Packed, workers: Workers) -> np.ndarray:
        """Return the logits less the `offsets`, of shape (sequences, words)."""
        votes = self.weights[0] * self.head.outputs(self.view, packed, workers)
        if self.wild_rates is not None:
            counts = self.view.gauge.scaler.count_gaps(packed)[0]
            votes += self.wild_rates.log_likelihoods(counts, packed.lengths)
        inputs = (
            member_inputs(self.view, packed, workers) if self.weights[1:].any() else {}
        )
        for member, weight in zip(self.members, self.weights[1:], strict=True):
            if weight:
                votes += weight * member.votes(inputs, workers)
        return weigh_lengths(
            votes, packed.lengths, self.log_lengths, self.length_weight
        )


def fit_ensemble(task: Task, workers: Workers) -> Ensemble:
    corpus, n_words = task.corpus, len(task.priors)
    workers.report(f"fitting the {HEAD}")
    view, head, outputs = _fit_view_and_head(corpus, n_words, workers)
    inputs, members, held_out = member_inputs(view, corpus.packed, workers), [], []
    for name, (reads, trial, choices) in KINDS.items():
        workers.report(f"fitting the {name}")
        own = replace(task, corpus=replace(corpus, packed=inputs[reads]))
        folds = HeldOut(own, workers).scores(trial, choices)
        held_out += [joined(folds)] if folds else []
        gap = _typical_gap(held_out[-1]) if folds else 1.0
        members.append(Member(name, trial.train(own, choices, workers).model, gap))

    counts = view.gauge.scaler.count_gaps(corpus.packed)[0]
    with np.errstate(divide="ignore"):
        log_priors = np.log(task.priors)
    log_lengths, length_weight = fit_lengths(corpus, n_words)
    # With nothing held out, nothing tells how far the members can be believed.
    unweighed = Ensemble(
        task.vocabulary.classes,
        task.priors,
        view,
        head,
        members,
        weights=np.array([_USUAL_HEAD_WEIGHT, *[0.0] * len(members)]),
        errors=np.full(1 + len(members), np.nan),
        offsets=log_priors,
        log_lengths=log_lengths,
        length_weight=length_weight,
        wild_rates=fit_wild_rates(counts, corpus, n_words),
        is_guessing=False,
    )
    if len(held_out) < len(members):
        return unweighed
    return _weighed(unweighed, task, outputs, counts, held_out)


def _fit_view_and_head(
    corpus: Corpus, n_words: int, workers: Workers
) -> tuple[FeatureView, Head, np.ndarray]:
    """Take wild values as faults, unless the head does clearly better with them."""
    gauge, fits, losses = fit_gauge(corpus, workers), [], []
    for keeps_wild in sorted({False, gauge.keeps_wild}):
        view = fit_features(corpus, replace(gauge, keeps_wild=keeps_wild))
        head, outputs = fit_head(corpus, view, n_words, workers)
        fits.append((view, head, outputs))
        losses.append(1.0 * (outputs.argmax(axis=1) != corpus.words))
    return fits[-1] if is_lower(losses[-1], losses[0]) else fits[0]


def _weighed(
    ensemble: Ensemble,
    task: Task,
    outputs: np.ndarray,
    wild: np.ndarray,
    held_out: list[Scored],
) -> Ensemble:
    """Set the weights, by the head's `outputs` and the members' held-out scores."""
    corpus, scored = task.corpus, held_out[0]
    rows = np.concatenate([fold.rows for fold in make_folds(task)])
    words, absent = scored.words, np.isinf(scored.scores)
    votes = [outputs[rows][:, words]]
    for own, member in zip(held_out, ensemble.members, strict=True):
        gaps = np.where(absent, 0, gaps_of(own.scores, own.lengths))
        votes.append(compressed(gaps, member.typical_gap))
    fixed, lengths = np.where(absent, -np.inf, 0.0), corpus.packed.lengths[rows]
    if ensemble.wild_rates is not None:
        fixed += ensemble.wild_rates.log_likelihoods(wild[rows], lengths)[:, words]
    weigh_lengths(
        fixed, lengths, ensemble.log_lengths[:, words], ensemble.length_weight
    )
    picks = np.where(absent, -np.inf, votes).argmax(axis=2)

    # Members favour a word for its many examples. One more vote, by size, undoes that.
    sizes = log_sizes(task, weighted=True)
    votes.append(np.broadcast_to(sizes[words], absent.shape))
    usual = np.array([_USUAL_HEAD_WEIGHT, *[_USUAL_MEMBER_WEIGHT] * len(held_out), 0.0])
    all_guess = all(is_guessing(guesses, scored) for guesses in picks)
    is_blind = all_guess and ensemble.wild_rates is None
    if is_blind:  # then these are not the usual data
        usual *= _BLIND_SHARE
    priors = ensemble.offsets[words].clip(_LEAST_LOG_PRIOR)
    weights = stack(
        np.array(votes), fixed + priors, scored.truth, scored.weights, usual
    )
    return replace(
        ensemble,
        weights=weights[:-1],
        errors=np.average(picks != scored.truth, axis=1, weights=scored.weights),
        offsets=ensemble.offsets + weights[-1] * sizes,
        is_guessing=is_blind,
    )


def _typical_gap(scored: Scored) -> float:
    seconds = np.sort(gaps_of(scored.scores, scored.lengths), axis=1)[:, 1]
    return max(float(np.median(seconds)), 1e-9)
