"""The transformer that ties codewords."""

import copy
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from ._alphabet import Alphabet, find_alphabet
from ._bootstrap import call_cached, make_template, train_bootstrap
from ._classifiers.discrete import DiscreteHMMClassifier, one_or_list
from ._hmm import tying
from ._hmm.packed import offsets_of
from ._input import SequenceInputMixin, like_input, read_examples, warn_of_table
from ._parameters import all_or_nothing, check_number, check_option
from ._sequences import Sequences


class CodewordTyer(SequenceInputMixin, TransformerMixin, BaseEstimator):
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
        The other settings of those HMMs, `n_jobs` among them.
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

    @all_or_nothing
    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Train HMMs, align the data with them, and tie the symbols.

        Parameters
        ----------
        X : sequences of symbols
        y : array-like of shape (n_sequences,)
        sample_weight : array-like of shape (n_sequences,), default=None
            How many times each sequence counts.

        Returns
        -------
        self
        """
        check_option("divergence", self.divergence, "symmetric", "asymmetric")
        check_option("pruning", self.pruning, "held-out", "impurity")
        check_number("tau", self.tau, 0)
        template = make_template(self, DiscreteHMMClassifier, "n_states")
        sequences, is_table = self._read(X, reset=True)
        warn_of_table(is_table, template.n_states)
        sequences, *targets = read_examples(sequences, y, sample_weight, "CodewordTyer")
        self._alphabet = find_alphabet(sequences._packed)
        codes = self._alphabet.encode(sequences._packed)
        sequences = Sequences.from_lengths(codes.values, codes.lengths)
        untied, counts = call_cached(self.memory, _count, template, sequences, *targets)

        symmetric, held_out = self.divergence == "symmetric", self.pruning == "held-out"
        grown = [
            tying.grow_tree(stream, symmetric, held_out, self.tau)
            for stream in np.split(counts, np.cumsum(self._alphabet.sizes)[:-1], axis=1)
        ]
        self._trees = [tree for tree, _ in grown]
        self._mappings = [mapping for _, mapping in grown]
        self.estimator_ = _tied(untied, self._mappings)
        return self

    @property
    def symbols_(self) -> Any:
        check_is_fitted(self)
        return one_or_list([symbols.copy() for symbols in self._alphabet.streams])

    @property
    def mapping_(self) -> Any:
        check_is_fitted(self)
        return one_or_list([mapping.copy() for mapping in self._mappings])

    @property
    def n_codewords_(self) -> Any:
        check_is_fitted(self)
        return one_or_list([int(mapping.max()) + 1 for mapping in self._mappings])

    @property
    def tree_(self) -> Any:
        check_is_fitted(self)
        return one_or_list(self._trees)

    def transform(self, X: Any) -> Any:
        """Replace each symbol by its tied codeword.

        Parameters
        ----------
        X : sequences of symbols

        Returns
        -------
        Sequences, or a table for a table
            A symbol that `fit` did not see becomes `n_codewords_`, which a
            classifier will not have seen either.
        """
        check_is_fitted(self)
        sequences, is_table = self._read(X, reset=False)
        codes = self._alphabet.encode(sequences._packed).values
        tied = np.empty(codes.shape, dtype=np.int32)
        known = np.concatenate(self._mappings)
        for stream, mapping in enumerate(self._mappings):
            table = np.append(known, mapping.max() + 1).astype(np.int32)
            tied[:, stream] = table[codes[:, stream]]
        return like_input(tied, sequences, is_table)


def _count(
    template: DiscreteHMMClassifier,
    sequences: Sequences,
    y: np.ndarray,
    weights: np.ndarray,
) -> tuple[DiscreteHMMClassifier, np.ndarray]:
    """Do all the work that the tree's settings do not change."""
    with template._workers() as workers:
        corpus = train_bootstrap(template, sequences, y, weights, workers)
        return template, tying.count_halves(template._model, corpus, workers)


def _tied(
    untied: DiscreteHMMClassifier, mappings: list[np.ndarray]
) -> DiscreteHMMClassifier:
    """Return the classifier in which a codeword is as likely as all its members."""
    sizes = np.array([mapping.max() + 1 for mapping in mappings])
    columns = np.concatenate(
        [m + k for m, k in zip(mappings, offsets_of(sizes), strict=True)]
    )
    states = untied._states
    probabilities = np.zeros((len(states.probabilities), sizes.sum()))
    np.add.at(probabilities.T, columns, states.probabilities.T)
    tied = copy.copy(untied)
    tied._alphabet = Alphabet([np.arange(size) for size in sizes])
    tied._model = replace(
        untied._model, states=replace(states, probabilities=probabilities, sizes=sizes)
    )
    return tied
