"""The recipe for Buried Markov Models: an HMM, its links, and the linked model.

`fit_buried` runs all three stages. `select_links` stops after the second, for a
`DependencySelector`, and `fit_selected` takes over from there.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ..._data.parameters import check_size
from ..._hmm.emissions.gaussian.states import GaussianStates
from ..._hmm.immutable import Immutable
from ..._hmm.model import Model
from ..._hmm.scoring import align
from ..._hmm.workers import Workers
from ..caching import Cache
from ..fitted import FittedModel
from ..gaussian.hmm import apply_criterion, calibrated, train_gaussian
from ..settings import Layout, LinkRules, Mixtures, Procedure, Regression
from ..sizing import check_statistics
from ..stages import Trained, maximise_likelihood
from ..task import Task
from .contexts import with_context_classes
from .evidence import Evidence, gather_evidence, unit_confusions
from .links import Links, Thresholds, choose_links, link_table
from .shared_links import USUAL_CONFUSION, needs_shared_links


@dataclass(frozen=True, eq=False)
class Selection(Immutable):
    """Links, the HMM whose states they belong to, and the settings that chose them."""

    bootstrap: FittedModel
    links: Links
    tau_c: float
    hmm_parameters: dict[str, Any]
    link_parameters: dict[str, Any]

    @cached_property
    def context_columns(self) -> np.ndarray:
        """The distinct (lag, parent) pairs among the links, sorted."""
        used = self.links.parents >= 0
        pairs = np.column_stack([self.links.lags[used], self.links.parents[used]])
        return np.unique(pairs, axis=0)

    def table(self) -> np.recarray:
        bootstrap, is_shared = (
            self.bootstrap,
            self.hmm_parameters["lexicon"] is not None,
        )
        return link_table(
            self.links, bootstrap.model.graphs, bootstrap.units, is_shared
        )


def fit_buried(
    task: Task,
    layout: Layout,
    mixtures: Mixtures,
    rules: LinkRules,
    regression: Regression,
    procedure: Procedure,
    workers: Workers,
    cache: Cache,
) -> FittedModel:
    training = "viterbi" if procedure.training == "viterbi" else "baum-welch"
    plain = replace(procedure, training=training, criterion="ml")
    hmm, links, _ = _hmm_and_links(task, layout, mixtures, rules, plain, workers, cache)
    return _fit_linked(hmm, links, task, regression, procedure, workers)


def select_links(
    task: Task,
    layout: Layout,
    mixtures: Mixtures,
    rules: LinkRules,
    procedure: Procedure,
    workers: Workers,
    cache: Cache,
    parameters: tuple[dict[str, Any], dict[str, Any]],
) -> Selection:
    hmm, links, tau_c = _hmm_and_links(
        task, layout, mixtures, rules, procedure, workers, cache
    )
    bootstrap = calibrated(hmm, task, procedure, workers)
    return Selection(bootstrap, links, tau_c, *parameters)


def fit_selected(
    task: Task,
    selection: Selection,
    regression: Regression,
    procedure: Procedure,
    workers: Workers,
) -> FittedModel:
    bootstrap = selection.bootstrap
    if len(task.priors) != len(bootstrap.classes):
        raise ValueError(
            f"The DependencySelector was fitted on the classes {bootstrap.classes}, "
            f"but y has {task.vocabulary.classes}. Fit both on the same data, as a "
            "pipeline does."
        )
    hmm = Trained(bootstrap.model, bootstrap.history)
    return _fit_linked(hmm, selection.links, task, regression, procedure, workers)


def _hmm_and_links(
    task: Task,
    layout: Layout,
    mixtures: Mixtures,
    rules: LinkRules,
    procedure: Procedure,
    workers: Workers,
    cache: Cache,
) -> tuple[Trained[GaussianStates], Links, float]:
    before = min(rules.max_lag, int(task.corpus.packed.lengths.max()) - 1)
    window = before, before if rules.context == "all" else 0
    check_size(
        8 * (task.corpus.n_features * (1 + sum(window))) ** 2,
        "The candidates' correlations",
        "Lower max_lag, or reduce the features with Framewise(PCA()).",
    )
    hmm, evidence, confusions, auto_tau_c = cache(
        _measure,
        (task, layout, mixtures, procedure, window, rules.confusable == "confused"),
        workers,
    )
    tau_c = auto_tau_c if rules.tau_c is None else rules.tau_c
    links = choose_links(
        evidence,
        hmm.model.graphs,
        n_links=rules.n_links,
        # A full covariance already links the features of a frame.
        same_frame=rules.context != "past" and not mixtures.full,
        thresholds=Thresholds(rules.tau_u, rules.tau_q, rules.tau_g, tau_c),
        rivals=rules.confusable if confusions is None else confusions,
        debias=rules.debias,
    )
    return hmm, links, tau_c


class _Measured(NamedTuple):
    hmm: Trained[GaussianStates]
    evidence: Evidence
    confusions: np.ndarray | None
    tau_c: float


def _measure(
    task: Task,
    layout: Layout,
    mixtures: Mixtures,
    procedure: Procedure,
    window: tuple[int, int],
    with_confusions: bool,
    workers: Workers,
) -> _Measured:
    """Do all the work that no threshold changes."""
    hmm = train_gaussian(task, layout, mixtures, procedure, workers)
    hmm = apply_criterion(hmm, task, procedure, workers)
    model, corpus = hmm.model, task.corpus
    check_size(
        model.graphs.n_states * corpus.n_features**2 * (1 + sum(window)),
        "The candidates' information",
        "Lower max_lag or n_states, or reduce the features with Framewise(PCA()).",
    )
    workers.report("measuring the candidate links")
    evidence = gather_evidence(model, corpus, workers, *window)
    confusions = unit_confusions(model, corpus, workers) if with_confusions else None
    shared = needs_shared_links(model, corpus, workers, window[0])
    return _Measured(hmm, evidence, confusions, np.inf if shared else USUAL_CONFUSION)


def _fit_linked(
    hmm: Trained[GaussianStates],
    links: Links,
    task: Task,
    regression: Regression,
    procedure: Procedure,
    workers: Workers,
) -> FittedModel:
    graphs, states, corpus = hmm.model.graphs, hmm.model.states, task.corpus
    table = link_table(links, graphs, task.vocabulary.units, task.vocabulary.is_shared)
    workers.report(f"{len(table)} links chosen")
    n_contexts = regression.n_context_classes
    check_statistics(
        states.weights.size * n_contexts,
        corpus.n_features,
        links.parents.shape[-1],
        states.is_full,
    )
    trained = hmm
    if len(table) or n_contexts > 1:
        is_fixed = procedure.training == "fixed-alignment"
        paths = align(hmm.model, corpus, workers) if is_fixed else None
        states = states.with_links(links.parents, links.lags, regression.ridge)
        if n_contexts > 1:
            states = with_context_classes(states, n_contexts, corpus, workers)
        model = Model(graphs, states)
        trained = maximise_likelihood(model, corpus, procedure, workers, paths)
    trained = apply_criterion(trained, task, procedure, workers)
    return replace(calibrated(trained, task, procedure, workers), links=table)
