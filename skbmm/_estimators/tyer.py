"""The transformer that ties codewords."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import Tags

from .._data.parameters import check_number, check_option
from .._data.reading import InputForm
from .._recipes.caching import Cache
from .._recipes.tying import Tying, tie_codewords
from . import settings
from .base import (
    SequenceEstimator,
    SequenceTransformerMixin,
    one_or_list,
    result_of,
    template_of,
    with_result,
)
from .discrete import DiscreteHMMClassifier


class CodewordTyer(SequenceTransformerMixin, SequenceEstimator[Tying]):
    """Merge the symbols that occur in the same states of discrete HMMs.

    A codebook that is too large for its training data gives unreliable emission
    tables. Tying shrinks it to what the data support, with one table for all
    classes. The method is that of D. Y. Kim, N. S. Kim and C. K. Un, "A codeword
    tying algorithm in speech recognition based on discrete hidden Markov model".

    With several streams, each is tied on its own, and `symbols_`, `mapping_`,
    `n_codewords_` and `tree_` are lists.

    Parameters
    ----------
    n_states : int, list, dict or "auto", default="auto"
        The states of the HMMs that align the data. "auto" leaves it to `estimator`.
    estimator : DiscreteHMMClassifier, default=None
        The other settings of those HMMs, `n_jobs` among them. Their `order` is 0, since
        symbols are tied by their states. A classifier after this step may have any.
    divergence : {"symmetric", "asymmetric"}, default="symmetric"
        The Kullback-Leibler divergence that splits a node: both ways, or one.
    pruning : {"held-out", "impurity"}, default="held-out"
        "held-out" keeps a split if it predicts the states of the other half of the
        data better. "impurity" is the paper's rule, which merges far less.
    tau : float, default=0.0
        The gain, in bits per frame of the node, that a split must exceed to stay.
        Higher values leave fewer codewords.
    memory : str, joblib.Memory or None, default=None
        Where to cache the HMMs and their counts, so that a search over
        `divergence`, `pruning` and `tau` trains them once per fold.

    Attributes
    ----------
    symbols_ : ndarray of shape (n_symbols,)
        The sorted symbols that `fit` saw.
    mapping_ : ndarray of shape (n_symbols,)
        The tied codeword of each of `symbols_`.
    n_codewords_ : int
        The number of tied codewords.
    tree_ : named tuple of arrays
        The nodes in depth-first order: ``children`` (n_nodes, 2), which is -1 at a
        leaf; ``sizes``, in symbols; and ``impurities``, in bits. Tied codewords
        number the leaves in that order.
    estimator_ : DiscreteHMMClassifier
        The tied model, made by summing emission probabilities with no retraining.
        It takes the output of `transform`.
    n_features_in_ : int

    Examples
    --------
    >>> from skbmm import CodewordTyer
    >>> X = ["abab", "baba", "aabb", "bbaa", "cdcd", "dcdc", "ccdd", "ddcc"]
    >>> tyer = CodewordTyer(n_states=1).fit(X, [0, 0, 0, 0, 1, 1, 1, 1])
    >>> tyer.n_codewords_
    2
    """

    _reads_symbols = True

    def __init__(
        self,
        n_states: Any = "auto",
        *,
        estimator: DiscreteHMMClassifier | None = None,
        divergence: str = "symmetric",
        pruning: str = "held-out",
        tau: float = 0.0,
        memory: Any = None,
    ) -> None:
        self.n_states = n_states
        self.estimator = estimator
        self.divergence = divergence
        self.pruning = pruning
        self.tau = tau
        self.memory = memory

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = []
        return tags

    def fit(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Train HMMs, align the data with them, and tie the symbols.

        Parameters
        ----------
        X : sequences of symbols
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
        check_option("divergence", self.divergence, "symmetric", "asymmetric")
        check_option("pruning", self.pruning, "held-out", "impurity")
        check_number("tau", self.tau, 0)
        hmm = template_of(self, DiscreteHMMClassifier, "n_states").set_params(order=0)
        procedure = settings.read_procedure(hmm)
        name, data = type(self).__name__, self._read(X)
        examples = settings.read_training_data(
            hmm, data, y, sample_weight, groups, name
        )
        with settings.open_pool(hmm, name) as workers:
            task = settings.read_task(hmm, examples, workers)
            tying = tie_codewords(
                task,
                settings.read_alpha(hmm),
                procedure,
                workers,
                symmetric=self.divergence == "symmetric",
                held_out=self.pruning == "held-out",
                tau=self.tau,
                parameters=hmm.get_params(),
                cache=Cache(self.memory),
            )
        return self._keep(data.form, tying)

    def _keep(self, form: InputForm, result: Tying) -> Self:
        hmm = DiscreteHMMClassifier(**result.parameters)
        unnamed = replace(form, feature_names=None)  # as `transform` returns them
        self.estimator_ = with_result(hmm, unnamed, result.tied)
        return super()._keep(form, result)

    @property
    def symbols_(self) -> Any:
        streams = result_of(self).alphabet.streams
        return one_or_list([symbols.copy() for symbols in streams])

    @property
    def mapping_(self) -> Any:
        return one_or_list([mapping.copy() for mapping in result_of(self).mappings])

    @property
    def n_codewords_(self) -> Any:
        mappings = result_of(self).mappings
        return one_or_list([int(mapping.max()) + 1 for mapping in mappings])

    @property
    def tree_(self) -> Any:
        return one_or_list(result_of(self).trees)

    def transform(self, X: Any) -> Any:
        """Replace each symbol by its tied codeword.

        Parameters
        ----------
        X : sequences of symbols

        Returns
        -------
        Sequences, or a table for a table
            A symbol that `fit` did not see becomes `n_codewords_`, which a
            classifier will not have seen either. A missing one stays missing.
        """
        tying = result_of(self)
        tying.alphabet.refuse_bare_words(X)
        data = self._read(X, self._form)
        packed = tying.alphabet.encode(data.sequences._packed)
        tying.alphabet.find_blank(data.sequences, packed)
        codes = packed.values
        tied = np.empty(codes.shape, dtype=np.int32)
        known = np.concatenate(tying.mappings)
        for stream, mapping in enumerate(tying.mappings):
            table = np.append(known, [mapping.max() + 1, -1]).astype(np.int32)
            tied[:, stream] = table[codes[:, stream]]
        return data.with_codes(tied)
