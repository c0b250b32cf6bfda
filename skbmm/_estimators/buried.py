"""Buried Markov models."""

from types import SimpleNamespace
from typing import Any

from .._data.labels import Examples
from .._data.parameters import same_value
from .._hmm.workers import Workers
from .._recipes.buried.bmm import Selection, fit_buried, fit_selected
from .._recipes.caching import Cache
from .._recipes.fitted import FittedModel, Recipe
from . import settings
from .classifier import BaseHMMClassifier
from .linked_sequences import LinkedSequences

# The parameters that shape the bootstrap HMM, and so the model built on it.
_STRUCTURE = (
    "n_states",
    "n_mix",
    "topology",
    "covariance_type",
    "var_floor",
    "silence",
    "lexicon",
)


class BMMClassifier(BaseHMMClassifier):
    """Classify sequences with one Buried Markov Model per class.

    A BMM is an HMM in which each feature also depends on a few features of nearby
    frames, chosen per state to tell the classes apart. See J. Bilmes, "Data-driven
    extensions to HMM statistical dependencies".

    `fit` trains a `GMMHMMClassifier`, chooses links as `DependencySelector` does,
    trains the linked model by EM, and then by `criterion`. After a
    `DependencySelector` step it takes that step's HMM and links instead. How it trains
    and scores still follows its own parameters.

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
    tol : float or "auto", default="auto"
        EM stops when the penalised log-likelihood per frame gains less than this.
        "auto" is 0.02, and with links no less than 0.006 for each feature.
        The small models that `fit` tries out go no further than 0.02.
    topology, covariance_type, var_floor, silence, lexicon, algorithm, class_prior
        As in `GMMHMMClassifier`, with the same defaults.
    class_weight, max_iter, n_jobs, verbose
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

    _reads_links = True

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
        topology: Any = "auto",
        covariance_type: str = "diag",
        var_floor: float | str = "auto",
        silence: bool | str = "auto",
        lexicon: Any = None,
        algorithm: str = "forward",
        training: str = "baum-welch",
        criterion: str = "mmi",
        class_prior: Any = None,
        class_weight: Any = None,
        max_iter: int = 100,
        tol: float | str = "auto",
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
        self.class_weight = class_weight
        self.max_iter = max_iter
        self.tol = tol
        self.memory = memory
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _recipe(self) -> Recipe:
        own, cache = settings.read_buried(self), Cache(self.memory)
        return lambda task, workers: fit_buried(task, own, workers, cache)

    def _run_recipe(self, examples: Examples, workers: Workers) -> FittedModel:
        if not isinstance(examples.sequences, LinkedSequences):
            return super()._run_recipe(examples, workers)
        settings.read_buried(self)  # even what the selector overrides must be valid
        selection = examples.sequences.selection
        self._refuse_conflicts(selection)
        hmm = SimpleNamespace(**selection.hmm_parameters)
        ours = SimpleNamespace(**self.get_params() | _structure(selection))
        task = settings.read_task(ours, examples, workers)
        return fit_selected(task, selection, settings.read_buried(ours, hmm), workers)

    def _refuse_conflicts(self, selection: Selection) -> None:
        """Refuse a structure of our own that an earlier selector's contradicts."""
        defaults = BMMClassifier().get_params()
        for name, theirs in _structure(selection).items():
            own = getattr(self, name)
            agreeing = defaults[name], theirs, getattr(selection.choices, name, theirs)
            if not any(same_value(own, value) for value in agreeing):
                direct = name in (*selection.link_parameters, "n_states", "n_mix")
                raise ValueError(
                    f"BMMClassifier has {name}={own!r}, but its links were chosen with "
                    f"{name}={theirs!r}. Set "
                    f"{name if direct else f'estimator=GMMHMMClassifier({name}=...)'} "
                    "on the DependencySelector step instead."
                )


def _structure(selection: Selection) -> dict[str, Any]:
    """Return the parameters that a selector settles for the classifier after it."""
    of_hmm = {name: selection.hmm_parameters[name] for name in _STRUCTURE}
    return of_hmm | selection.link_parameters
