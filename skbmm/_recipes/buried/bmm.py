"""The recipe for Buried Markov Models: an HMM, its links, and the linked model.

`fit_buried` runs all three stages. `select_links` stops after the second, for a
`DependencySelector`, and `fit_selected` takes over from there.
"""

from dataclasses import astuple, dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from ..._data.parameters import check_size
from ..._hmm.emissions.gaussian.states import GaussianStates
from ..._hmm.immutable import Immutable
from ..._hmm.model import Model
from ..._hmm.scoring import align
from ..._hmm.training import gather
from ..._hmm.workers import Workers
from ..caching import NO_CACHE, Cache
from ..choosing import finish, may_be_ergodic
from ..fitted import FittedModel
from ..gaussian.hmm import apply_criterion, choose_hmm, hmm_trial, train_gaussian
from ..gaussian.variances import with_residual_prior
from ..held_out import HeldOut, Trial
from ..settings import GAUSSIAN_TOL, Choices, LinkRules, Mixtures, Procedure, Regression
from ..sizing import check_statistics
from ..stages import Trained, maximise_likelihood
from ..survey import survey
from ..task import Task
from .contexts import with_context_classes
from .evidence import Evidence, gather_evidence, unit_confusions
from .links import Links, Thresholds, choose_links, link_table, own_past

# In bits. On speech, links that help rival words more than this hide what tells them.
_USUAL_TAU_C = 0.03
# Of the usual frames in a trial. Ours cost more, and MMI evens out their close choices.
_EFFORT = 0.5
_LINKED_TOL = 0.006  # in nats a value: the least gain for which hasty EM goes on
_OWN_PAST_DETAIL = 0.5  # of the usual states: each can now follow a slope or a bend


class BuriedSettings(NamedTuple):
    """Those of the HMM, of its links, and of the linked model."""

    mixtures: Mixtures
    bootstrap: Procedure
    rules: LinkRules
    regression: Regression
    procedure: Procedure


@dataclass(frozen=True, eq=False)
class Selection(Immutable):
    """Links, the HMM whose states they belong to, and the settings that chose them."""

    bootstrap: FittedModel
    links: Links
    tau_c: float
    choices: Choices
    hmm_parameters: dict[str, Any]
    link_parameters: dict[str, Any]

    @cached_property
    def context_columns(self) -> np.ndarray:
        """The distinct (lag, parent) pairs among the links, sorted."""
        used = self.links.parents >= 0
        pairs = np.column_stack([self.links.lags[used], self.links.parents[used]])
        return np.unique(pairs, axis=0)

    def table(self) -> np.recarray:
        graphs, units = self.bootstrap.model.graphs, self.bootstrap.units
        is_shared = self.hmm_parameters["lexicon"] is not None
        return link_table(self.links, graphs, units, is_shared)


def fit_buried(
    task: Task, settings: BuriedSettings, workers: Workers, cache: Cache
) -> FittedModel:
    judge, trial = _judge(task, workers), linked_trial(settings, cache)
    choices = _choose(task, judge, trial, settings, workers, cache)
    hmm, links = _hmm_and_links(settings, task, choices, workers, cache)
    return _finish_linked(hmm, links, task, judge, trial, choices, settings, workers)


def select_links(
    task: Task,
    settings: BuriedSettings,
    workers: Workers,
    cache: Cache,
    parameters: tuple[dict[str, Any], dict[str, Any]],
) -> Selection:
    judge, trial = _judge(task, workers), linked_trial(settings, cache)
    choices = _choose(task, judge, trial, settings, workers, cache)
    hmm, links = _hmm_and_links(settings, task, choices, workers, cache)
    bootstrap = cache(_finish_hmm, (hmm, task, choices, *settings[:2]), workers)
    return Selection(bootstrap, links, _tau_c(settings, choices), choices, *parameters)


def _finish_hmm(
    hmm: Trained,
    task: Task,
    choices: Choices,
    mixtures: Mixtures,
    procedure: Procedure,
    workers: Workers,
) -> FittedModel:
    trial = hmm_trial(mixtures, procedure)
    return finish(hmm, task, _judge(task, workers), trial, choices, workers)


def fit_selected(
    task: Task, selection: Selection, settings: BuriedSettings, workers: Workers
) -> FittedModel:
    bootstrap = selection.bootstrap
    if len(task.priors) != len(bootstrap.classes):
        raise ValueError(
            f"The DependencySelector was fitted on the classes {bootstrap.classes}, "
            f"but y has {task.vocabulary.classes}. Fit both on the same data, as a "
            "pipeline does."
        )
    hmm = Trained(bootstrap.model, bootstrap.history)
    judge, trial = _judge(task, workers), linked_trial(settings)
    return _finish_linked(
        hmm, selection.links, task, judge, trial, selection.choices, settings, workers
    )


def _judge(task: Task, workers: Workers) -> HeldOut:
    return HeldOut(task, workers, _EFFORT)


def _choose(
    task: Task,
    judge: HeldOut,
    trial: Trial,
    settings: BuriedSettings,
    workers: Workers,
    cache: Cache,
) -> Choices:
    """Settle the HMM by itself, which is cheap, and then the kind of its links."""
    rules = settings.rules
    choices = cache(_choose_hmm, (task, settings.mixtures, settings.bootstrap), workers)
    can_look_back = rules.n_links > 0 and _window(task, rules)[0] > 0
    if rules.tau_c is not None or not can_look_back:
        return choices
    # What is left after a signal's own past has a shape of its own, so the HMM's
    # choices do not carry over.
    plain = replace(task.layout.plain_choices, trust_all=choices.trust_all)
    own = replace(plain, detail=_OWN_PAST_DETAIL, pooling="state", autoregressive=True)
    kinds = [own, replace(own, topology="ergodic")] if may_be_ergodic(task) else [own]
    if choices.is_ergodic and may_be_ergodic(task):
        # Links often give an ordered model what a plain HMM gained by having no order.
        choices, kinds = plain, [choices, *kinds]
    # These are no more complex than the usual kind, so the lower loss wins.
    return judge.best(trial, choices, kinds, n_errors=0.0)


def _choose_hmm(
    task: Task, mixtures: Mixtures, procedure: Procedure, workers: Workers
) -> Choices:
    trial = hmm_trial(mixtures, procedure)
    return choose_hmm(task, _judge(task, workers), trial, mixtures, workers)


def _tau_c(settings: BuriedSettings, choices: Choices) -> float:
    if settings.rules.tau_c is not None:
        return settings.rules.tau_c
    return np.inf if choices.autoregressive else _USUAL_TAU_C


def linked_trial(settings: BuriedSettings, cache: Cache = NO_CACHE) -> Trial:
    settings = settings._replace(
        bootstrap=settings.bootstrap.no_finer_than(GAUSSIAN_TOL),
        procedure=settings.procedure.no_finer_than(GAUSSIAN_TOL),
    )
    return Trial(partial(_train_buried, settings, cache), settings.procedure.algorithm)


def _train_buried(
    settings: BuriedSettings,
    cache: Cache,
    task: Task,
    choices: Choices,
    workers: Workers,
) -> Trained[GaussianStates]:
    hmm, links = _hmm_and_links(settings, task, choices, workers, cache)
    return _train_linked(hmm, links, task, choices, settings, workers)


def _window(task: Task, rules: LinkRules) -> tuple[int, int]:
    """Return how many frames back and ahead a link may reach."""
    before = min(rules.max_lag, int(task.corpus.packed.lengths.max()) - 1)
    return before, before if rules.context == "all" else 0


def _hmm_and_links(
    settings: BuriedSettings,
    task: Task,
    choices: Choices,
    workers: Workers,
    cache: Cache,
) -> tuple[Trained[GaussianStates], Links]:
    mixtures, procedure, rules = settings[:3]
    window, by_confusion = _window(task, rules), rules.confusable == "confused"
    hmm, evidence, confusions = cache(
        _measure, (task, choices, mixtures, procedure, window, by_confusion), workers
    )
    if choices.autoregressive:
        return hmm, own_past(evidence, hmm.model.graphs, rules.n_links)
    tau_c = _tau_c(settings, choices)
    return hmm, choose_links(
        evidence,
        hmm.model.graphs,
        n_links=rules.n_links,
        # A full covariance already links the features of a frame.
        same_frame=rules.context != "past" and not mixtures.full,
        thresholds=Thresholds(rules.tau_u, rules.tau_q, rules.tau_g, tau_c),
        rivals=rules.confusable if confusions is None else confusions,
        debias=rules.debias,
    )


def _measure(
    task: Task,
    choices: Choices,
    mixtures: Mixtures,
    procedure: Procedure,
    window: tuple[int, int],
    by_confusion: bool,
    workers: Workers,
) -> tuple[Trained[GaussianStates], Evidence, np.ndarray | None]:
    """Do all the work that no threshold changes."""
    check_size(
        2 * (task.corpus.n_features * (1 + sum(window))) ** 2,
        "The candidates' correlations",
        "Lower max_lag, or reduce the features with Framewise(PCA()).",
    )
    hmm = train_gaussian(mixtures, procedure, task, choices, workers)
    model, corpus = hmm.model, task.corpus
    check_size(
        model.graphs.n_states * corpus.n_features**2 * (1 + sum(window)),
        "The candidates' information",
        "Lower max_lag or n_states, or reduce the features with Framewise(PCA()).",
    )
    workers.report("measuring the candidate links")
    evidence = gather_evidence(model, corpus, workers, *window)
    confusions = unit_confusions(model, corpus, workers) if by_confusion else None
    return hmm, evidence, confusions


def _train_linked(
    hmm: Trained[GaussianStates],
    links: Links,
    task: Task,
    choices: Choices,
    settings: BuriedSettings,
    workers: Workers,
) -> Trained[GaussianStates]:
    graphs, states, corpus = hmm.model.graphs, hmm.model.states, task.corpus
    procedure, (ridge, n_contexts) = settings.procedure, astuple(settings.regression)
    workers.report(f"{(links.parents >= 0).sum()} links chosen")
    check_statistics(
        states.weights.size * n_contexts,
        corpus.n_features,
        links.parents.shape[-1],
        states.is_full,
    )
    if not links.parents.size and n_contexts == 1:
        return apply_criterion(hmm, task, procedure, workers)
    is_fixed = procedure.training == "fixed-alignment"
    paths = align(hmm.model, corpus, workers) if is_fixed else None
    states = states.with_links(links.parents, links.lags, ridge)
    if choices.autoregressive:
        model = Model(graphs, states)
        statistics = gather(model, corpus, workers, procedure.e_step, paths).states
        features = survey(corpus, workers, trust_all=choices.trust_all)
        is_auto = settings.mixtures.floor is None
        states = with_residual_prior(model, statistics, features, is_auto)
        states = states.updated(statistics)
    if n_contexts > 1:
        states = with_context_classes(states, n_contexts, corpus, workers)
    if procedure.is_hasty:
        procedure = procedure.no_finer_than(_LINKED_TOL * corpus.n_features)
    trained = maximise_likelihood(
        Model(graphs, states), corpus, procedure, workers, paths
    )
    return apply_criterion(trained, task, procedure, workers)


def _finish_linked(
    hmm: Trained[GaussianStates],
    links: Links,
    task: Task,
    judge: HeldOut,
    trial: Trial,
    choices: Choices,
    settings: BuriedSettings,
    workers: Workers,
) -> FittedModel:
    trained = _train_linked(hmm, links, task, choices, settings, workers)
    vocabulary = task.vocabulary
    table = link_table(links, hmm.model.graphs, vocabulary.units, vocabulary.is_shared)
    return replace(finish(trained, task, judge, trial, choices, workers), links=table)
