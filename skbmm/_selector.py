"""The transformer that chooses a Buried Markov Model's links."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from ._bootstrap import call_cached, make_template, train_bootstrap
from ._classifiers.gaussian import GMMHMMClassifier
from ._classifiers.vocabulary import check_size
from ._hmm.gaussian import links
from ._hmm.gaussian.stationary import USUAL_CONFUSION, needs_shared_links
from ._input import SequenceInputMixin, read_examples, warn_of_table
from ._linked import Selection, link
from ._parameters import all_or_nothing, check_number, check_option
from ._sequences import Sequences

MAX_LAG = 1000
LINK_PARAMETERS = (
    "n_links",
    "max_lag",
    "context",
    "tau_u",
    "tau_q",
    "tau_g",
    "tau_c",
    "confusable",
    "debias",
)


def check_link_parameters(estimator: Any) -> None:
    check_number("n_links", estimator.n_links, 0, integer=True)
    check_number("max_lag", estimator.max_lag, 0, MAX_LAG, integer=True)
    check_option("context", estimator.context, "past", "causal", "all")
    for name in ("tau_u", "tau_q", "tau_g"):
        check_number(name, getattr(estimator, name), 0, finite=False)
    check_number("tau_c", estimator.tau_c, 0, finite=False, also=["auto"])
    check_option("confusable", estimator.confusable, "all", "other-words", "confused")
    check_option("debias", estimator.debias, True, False)


class DependencySelector(SequenceInputMixin, TransformerMixin, BaseEstimator):
    """Choose, for each state and feature, the nearby values that it should depend on.

    A good link is informative in its own state, and not in the states that it
    competes with. Information is in bits, from the frames that a bootstrap HMM aligns
    to each state. See J. Bilmes, "Data-driven extensions to HMM statistical
    dependencies".

    In a pipeline it comes last, before a `BMMClassifier`.

    Parameters
    ----------
    n_states, n_mix : default="auto"
        The bootstrap HMM's size. "auto" leaves it to `estimator`.
    estimator : GMMHMMClassifier, default=None
        The bootstrap HMM's other settings, `n_jobs` among them.
    n_links : int, default=8
        The most links for each state and feature.
    max_lag : int, default=10
        How many frames away a link may reach.
    context : {"past", "causal", "all"}, default="causal"
        Earlier frames; also lower-numbered features of the same frame; or later frames
        as well, which rules out `sample` and `stream`.
    tau_u : float, default=5e-4
        The least utility: a link's information in its own state, less that in the
        confusable states.
    tau_q : float, default=1e-3
        The information that a link must exceed in its own state.
    tau_g : float, default=0.75
        A link is redundant if it shares this fraction of its information, or more,
        with one already chosen.
    tau_c : float or "auto", default="auto"
        A link's information in the confusable states must be under this. "auto" is
        0.03, or no limit if a quick trial shows that the classes differ in dynamics
        that all of them have, as rhythms of different speeds do.
    confusable : {"other-words", "all", "confused"}, default="other-words"
        A state's rivals: the states of other words; all other states, as in the paper;
        or other words' states, weighted by how much they are confused with its word.
    debias : bool, default=True
        Whether to subtract the information that chance alone would show. The paper
        does not.
    memory : str, path, joblib.Memory or None, default=None
        Where to cache the bootstrap HMM and its correlations, so that a search over
        the thresholds computes them once per fold.

    Attributes
    ----------
    links_ : record array
        A row per link, with ``label`` (the class, or with a lexicon the unit),
        ``state``, ``feature``, ``parent``, ``lag`` (negative is the past), and its
        ``utility`` and ``information`` in bits.
    tau_c_ : float
        The `tau_c` that was used.
    estimator_ : GMMHMMClassifier
        The bootstrap HMM.
    context_columns_ : ndarray of shape (n_columns, 2)
        The lag and the parent of each column that `transform` appends.
    n_features_in_ : int

    Examples
    --------
    >>> from skbmm import DependencySelector
    >>> from skbmm.datasets import make_buried_sequences
    >>> X, y = make_buried_sequences(random_state=0)
    >>> links = DependencySelector(n_states=1, tau_u=0.05).fit(X, y).links_
    >>> links[["label", "feature", "parent", "lag"]].tolist()
    [(0, 1, 0, -2), (1, 2, 0, -2), (2, 1, 0, -3)]
    """

    def __init__(
        self,
        n_states: Any = "auto",
        n_mix: int | str = "auto",
        *,
        estimator: GMMHMMClassifier | None = None,
        n_links: int = 8,
        max_lag: int = 10,
        context: str = "causal",
        tau_u: float = 5e-4,
        tau_q: float = 1e-3,
        tau_g: float = 0.75,
        tau_c: float | str = "auto",
        confusable: str = "other-words",
        debias: bool = True,
        memory: Any = None,
    ) -> None:
        self.n_states = n_states
        self.n_mix = n_mix
        self.estimator = estimator
        self.n_links = n_links
        self.max_lag = max_lag
        self.context = context
        self.tau_u = tau_u
        self.tau_q = tau_q
        self.tau_g = tau_g
        self.tau_c = tau_c
        self.confusable = confusable
        self.debias = debias
        self.memory = memory

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags

    @all_or_nothing
    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Train the bootstrap HMM, and choose the links of its states.

        Parameters
        ----------
        X : sequences
        y : array-like of shape (n_sequences,)
        sample_weight : array-like of shape (n_sequences,), default=None
            How many times each sequence counts.

        Returns
        -------
        self
        """
        check_link_parameters(self)
        template = make_template(self, GMMHMMClassifier, "n_states", "n_mix")
        sequences, is_table = self._read(X, reset=True)
        warn_of_table(is_table, template.n_states)
        examples = read_examples(sequences, y, sample_weight, type(self).__name__)

        before = min(self.max_lag, int(examples[0].lengths.max()) - 1)
        after = before if self.context == "all" else 0
        check_size(
            8 * (self.n_features_in_ * (before + 1 + after)) ** 2,
            "The candidates' correlations",
            "Lower max_lag, or reduce the features with Framewise(PCA()).",
        )
        bootstrap, evidence, confusions, auto_tau_c = call_cached(
            self.memory, _measure, template, *examples, before, after,
            self.confusable == "confused",
        )  # fmt: skip
        self.tau_c_ = auto_tau_c if self.tau_c == "auto" else float(self.tau_c)
        chosen = links.choose_links(
            evidence,
            bootstrap._model.graphs,
            n_links=self.n_links,
            # A full covariance already links the features of a frame.
            same_frame=self.context != "past" and bootstrap.covariance_type == "diag",
            thresholds=links.Thresholds(
                self.tau_u, self.tau_q, self.tau_g, self.tau_c_
            ),
            rivals=self.confusable if confusions is None else confusions,
            debias=self.debias,
        )
        settings = {name: getattr(self, name) for name in LINK_PARAMETERS}
        self._selection = Selection(bootstrap, chosen, settings)
        self.links_ = self._selection.table(bootstrap._units)
        return self

    @property
    def estimator_(self) -> GMMHMMClassifier:
        """The bootstrap HMM."""
        check_is_fitted(self)
        return self._selection.bootstrap

    @property
    def context_columns_(self) -> np.ndarray:
        """The lag and the parent feature of each column that `transform` appends."""
        check_is_fitted(self)
        return self._selection.context_columns

    def transform(self, X: Any) -> Any:
        """Attach the links to the sequences.

        Parameters
        ----------
        X : sequences

        Returns
        -------
        Sequences
            Each item is the frames with `context_columns_` appended. A following
            `BMMClassifier` takes the links and the bootstrap HMM from it. A table
            has no context, and comes back as a table.
        """
        check_is_fitted(self)
        sequences, is_table = self._read(X, reset=False)
        return sequences.frames.copy() if is_table else link(sequences, self._selection)


def _measure(
    bootstrap: GMMHMMClassifier,
    sequences: Sequences,
    y: np.ndarray,
    weights: np.ndarray,
    before: int,
    after: int,
    with_confusions: bool,
) -> tuple[GMMHMMClassifier, links.Evidence, np.ndarray | None, float]:
    """Do all the work that no threshold changes."""
    with bootstrap._workers(bootstrap.verbose) as workers:
        corpus = train_bootstrap(bootstrap, sequences, y, weights, workers)
        model = bootstrap._model
        check_size(
            model.graphs.n_states * bootstrap.n_features_in_**2 * (before + 1 + after),
            "The candidates' information",
            "Lower max_lag or n_states, or reduce the features with Framewise(PCA()).",
        )
        workers.report("measuring the candidate links")
        evidence = links.gather_evidence(model, corpus, workers, before, after)
        confusions = (
            links.unit_confusions(model, corpus, workers) if with_confusions else None
        )
        shared = needs_shared_links(model, corpus, workers, before)
    return bootstrap, evidence, confusions, np.inf if shared else USUAL_CONFUSION
