"""The transformer that chooses a Buried Markov Model's links."""

from dataclasses import fields
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import Tags

from .._data.reading import InputForm
from .._recipes.buried.bmm import Selection, select_links
from .._recipes.caching import Cache
from .._recipes.settings import LinkRules
from . import settings
from .base import (
    SequenceEstimator,
    SequenceTransformerMixin,
    result_of,
    template_of,
    with_result,
)
from .buried import BMMClassifier
from .gaussian import GMMHMMClassifier
from .linked_sequences import link

LINK_PARAMETERS = tuple(field.name for field in fields(LinkRules))


class DependencySelector(SequenceTransformerMixin, SequenceEstimator[Selection]):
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
        0.03, unless held-out sequences are told better with no tests at all, and each
        feature linked to its own last four values. That suits rhythms and smooth
        signals, whose classes all have the same links, with different weights.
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
        The `tau_c` that was used: infinity if each feature links to its own past.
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

    def fit(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Train the bootstrap HMM, and choose the links of its states.

        Parameters
        ----------
        X : sequences
        y : array-like of shape (n_sequences,)
        sample_weight : array-like of shape (n_sequences,), default=None
            How many times each sequence counts.
        groups : array-like of shape (n_sequences,), default=None
            The speaker, subject or device of each sequence. When `fit` holds sequences
            out, to choose and to calibrate, it keeps each group on one side.

        Returns
        -------
        self
        """
        name = type(self).__name__
        hmm = template_of(self, GMMHMMClassifier, "n_states", "n_mix")
        parameters = hmm.get_params(), {k: getattr(self, k) for k in LINK_PARAMETERS}
        # Choices are judged by the classifier that is likeliest to follow.
        buried = settings.read_buried(BMMClassifier(**parameters[1]), hmm)
        data = self._read(X)
        examples = settings.read_training_data(
            hmm, data, y, sample_weight, groups, name
        )
        with settings.open_pool(hmm, name) as workers:
            task = settings.read_task(hmm, examples, workers)
            selection = select_links(
                task, buried, workers, Cache(self.memory), parameters
            )
        return self._keep(data.form, selection)

    def _keep(self, form: InputForm, result: Selection) -> Self:
        hmm = GMMHMMClassifier(**result.hmm_parameters)
        self.estimator_ = with_result(hmm, form, result.bootstrap)
        self.links_, self.tau_c_ = result.table(), result.tau_c
        return super()._keep(form, result)

    @property
    def context_columns_(self) -> np.ndarray:
        """The lag and the parent feature of each column that `transform` appends."""
        return result_of(self).context_columns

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
        selection = result_of(self)
        sequences, is_table = self._read(X, self._form)
        return sequences.frames.copy() if is_table else link(sequences, selection)
