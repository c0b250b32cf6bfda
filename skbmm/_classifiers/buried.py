"""Buried Markov models."""

import inspect
from typing import Any

import numpy as np

from .._hmm.gaussian.growth import with_context_classes, with_links
from .._hmm.model import Model
from .._hmm.scoring import align
from .._hmm.workers import Workers
from .._linked import LinkedSequences, Selection
from .._parameters import check_number, same_value
from .._selector import LINK_PARAMETERS, DependencySelector, check_link_parameters
from .._sequences import Sequences
from .gaussian import BaseGaussianClassifier, GMMHMMClassifier, check_statistics
from .word_models import WordModel, describe_buried

# The bootstrap HMM's parameters: those that shape the model, and those that do not.
_STRUCTURE = (
    "n_states",
    "n_mix",
    "topology",
    "covariance_type",
    "var_floor",
    "silence",
    "lexicon",
)
_PROCEDURE = ("algorithm", "training", "class_prior", "max_iter", "tol")


class BMMClassifier(BaseGaussianClassifier):
    """Classify sequences with one Buried Markov Model per class.

    A BMM is an HMM in which each feature also depends on a few features of nearby
    frames, chosen per state to tell the classes apart. See J. Bilmes, "Data-driven
    extensions to HMM statistical dependencies".

    `fit` trains a `GMMHMMClassifier`, chooses links as `DependencySelector` does,
    trains the linked model by EM, and then by `criterion`. After a
    `DependencySelector` step it takes that step's HMM and links instead, and inherits
    whatever it leaves at its default.

    Parameters
    ----------
    n_states, n_mix : default="auto"
        As in `GMMHMMClassifier`.
    n_links, max_lag, context, confusable, debias, memory
        As in `DependencySelector`, with the same defaults.
    tau_u, tau_q, tau_g, tau_c
        The thresholds of `DependencySelector`, with the same defaults.
    link_shrinkage : float, default=50.0
        A ridge that pulls link weights toward zero, in frames. 0 is the paper's rule.
    n_context_classes : int, default=1
        The paper's V. Above 1, frames are clustered, and each Gaussian has a version
        for each cluster that the previous frame may be in.
    training : {"baum-welch", "viterbi", "fixed-alignment"}, default="baum-welch"
        "fixed-alignment" keeps the HMM's best paths, as the paper does.
    criterion : {"ml", "mmi", "mce"}, default="mmi"
        Stop at maximum likelihood, or go on to maximum mutual information or minimum
        classification error.
    topology, covariance_type, var_floor, silence, lexicon, algorithm, class_prior
        As in `GMMHMMClassifier`, with the same defaults.
    max_iter, tol, n_jobs, verbose
        As in `GMMHMMClassifier`, with the same defaults.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    class_prior_ : ndarray of shape (n_classes,)
    models_ : sequence of length n_classes
        Each class's :ref:`parameters <word-models>`.
    links_ : record array
        A row per link, with ``label`` (the class, or with a lexicon the unit),
        ``state``, ``feature``, ``parent``, ``lag`` (negative is the past), and its
        ``utility`` and ``information`` in bits.
    history_ : ndarray of shape (n_iter,)
        The penalised log-likelihood per frame before each EM update.
    discriminative_history_ : ndarray
        The objective of `criterion` per frame, at the start and after each step.
    n_iter_ : int
    converged_ : bool
        Whether EM met `tol`.
    n_parameters_ : int
    n_features_in_ : int
    feature_names_in_ : ndarray of str
        Only if the sequences were data frames.

    Examples
    --------
    >>> from skbmm import BMMClassifier
    >>> from skbmm.datasets import make_buried_sequences
    >>> X, y = make_buried_sequences(300, random_state=0)
    >>> BMMClassifier().fit(X[:200], y[:200]).score(X[200:], y[200:]) > 0.9
    True
    """

    _trainings = (*BaseGaussianClassifier._trainings, "fixed-alignment")

    def __init__(
        self,
        n_states: Any = "auto",
        n_mix: int | str = "auto",
        *,
        n_links: int = 8,
        max_lag: int = 10,
        context: str = "causal",
        tau_u: float = 5e-4,
        tau_q: float = 1e-3,
        tau_g: float = 0.75,
        tau_c: float | str = "auto",
        confusable: str = "other-words",
        debias: bool = True,
        link_shrinkage: float = 50.0,
        n_context_classes: int = 1,
        topology: Any = "left-right",
        covariance_type: str = "diag",
        var_floor: float | str = "auto",
        silence: bool | str = "auto",
        lexicon: Any = None,
        algorithm: str = "forward",
        training: str = "baum-welch",
        criterion: str = "mmi",
        class_prior: Any = None,
        max_iter: int = 20,
        tol: float = 0.02,
        memory: Any = None,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.n_states = n_states
        self.n_mix = n_mix
        self.n_links = n_links
        self.max_lag = max_lag
        self.context = context
        self.tau_u = tau_u
        self.tau_q = tau_q
        self.tau_g = tau_g
        self.tau_c = tau_c
        self.confusable = confusable
        self.debias = debias
        self.link_shrinkage = link_shrinkage
        self.n_context_classes = n_context_classes
        self.topology = topology
        self.covariance_type = covariance_type
        self.var_floor = var_floor
        self.silence = silence
        self.lexicon = lexicon
        self.algorithm = algorithm
        self.training = training
        self.criterion = criterion
        self.class_prior = class_prior
        self.max_iter = max_iter
        self.tol = tol
        self.memory = memory
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_link_parameters(self)
        check_number("link_shrinkage", self.link_shrinkage, 0, 1e15)
        check_number("n_context_classes", self.n_context_classes, 1, 64, integer=True)

    def _check_kind(self, sequences: Sequences) -> None:
        """Take linked sequences as well as plain ones."""

    def _setting(self, name: str) -> Any:
        value = getattr(self, name)
        if name in self._inherited and same_value(value, _DEFAULTS[name]):
            return self._inherited[name]
        return value

    def _fit(
        self, sequences: Sequences, y: np.ndarray, weights: np.ndarray, workers: Workers
    ) -> None:
        self._inherited: dict[str, Any] = {}
        if isinstance(sequences, LinkedSequences):
            selection = sequences.selection
            self._inherit(selection)
        else:
            selection = self._selector().fit(sequences, y, weights)._selection
        bootstrap, links = selection.bootstrap, selection.links
        _, corpus = self._prepare(sequences._packed, y, weights, workers)
        if len(self.classes_) != len(bootstrap.classes_):
            raise ValueError(
                "The DependencySelector was fitted on the classes "
                f"{bootstrap.classes_}, but y has {self.classes_}. Fit both on the "
                "same data, as a pipeline does."
            )
        self.links_ = selection.table(self._units)
        workers.report(f"{len(self.links_)} links chosen")

        n_contexts = self.n_context_classes
        check_statistics(
            bootstrap._states.weights.size * n_contexts,
            self.n_features_in_,
            links.parents.shape[-1],
            bootstrap._states.is_full,
        )
        if len(self.links_) or n_contexts > 1:
            paths = None
            if self._setting("training") == "fixed-alignment":
                paths = align(bootstrap._model, corpus, workers)
            states = with_links(
                bootstrap._states, links.parents, links.lags, float(self.link_shrinkage)
            )
            if n_contexts > 1:
                states = with_context_classes(states, n_contexts, corpus, workers)
            self._train(Model(bootstrap._model.graphs, states), corpus, workers, paths)
        else:
            for name in ("_model", "history_", "converged_", "n_iter_"):
                setattr(self, name, getattr(bootstrap, name))
        self._finish(corpus, workers)

    def _selector(self) -> DependencySelector:
        names = (*_STRUCTURE, *_PROCEDURE, "n_jobs", "verbose")
        settings = {name: getattr(self, name) for name in names}
        if self.training == "fixed-alignment":
            settings["training"] = "baum-welch"
        return DependencySelector(
            estimator=GMMHMMClassifier(**settings),
            memory=self.memory,
            **{name: getattr(self, name) for name in LINK_PARAMETERS},
        )

    def _inherit(self, selection: Selection) -> None:
        """Adopt an earlier selector's settings, unless they contradict our own."""
        incoming = selection.bootstrap.get_params() | selection.settings
        for name in (*_STRUCTURE, *LINK_PARAMETERS):
            own = getattr(self, name)
            if not (
                same_value(own, _DEFAULTS[name]) or same_value(own, incoming[name])
            ):
                direct = name in (*LINK_PARAMETERS, "n_states", "n_mix")
                raise ValueError(
                    f"BMMClassifier has {name}={own!r}, but its links were chosen with "
                    f"{name}={incoming[name]!r}. Set "
                    f"{name if direct else f'estimator=GMMHMMClassifier({name}=...)'} "
                    "on the DependencySelector step instead."
                )
        self._inherited = {name: incoming[name] for name in ("lexicon", *_PROCEDURE)}

    def _describe(self, word: int) -> WordModel:
        chain, states = self._chain(word)
        return WordModel(**chain, **describe_buried(self._states, states))


_DEFAULTS = {
    name: parameter.default
    for name, parameter in inspect.signature(BMMClassifier).parameters.items()
}
