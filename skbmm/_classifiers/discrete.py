"""Hidden Markov models over symbols."""

from typing import Any

import numpy as np

from .._alphabet import find_alphabet
from .._hmm.anypath import any_path_scores
from .._hmm.corpus import Corpus
from .._hmm.discrete import DiscreteStates, auto_n_states, start_discrete
from .._hmm.model import Model
from .._hmm.packed import Packed
from .._hmm.trials import clearly_fewer, count_errors, trial_sample
from .._hmm.workers import Workers
from .._parameters import check_number, is_option
from .._sequences import Sequences
from .base import BaseHMMClassifier, check_lattice
from .vocabulary import Vocabulary, check_size
from .word_models import WordModel

# Stands in for an alpha of zero, so that every score is finite.
_LEAST_ALPHA = 1e-10


class DiscreteHMMClassifier(BaseHMMClassifier):
    """Classify sequences of symbols with one hidden Markov model per class.

    Symbols are integers or strings, and a plain string is a sequence of characters.
    Several columns are independent streams. Symbols that `fit` never saw are passed
    over.

    Parameters
    ----------
    n_states : int, dict, list or "auto", default="auto"
        The states of each class, or with a `lexicon` of each unit. "auto" follows the
        sequences' length.
    alpha : float, default=0.1
        The count added to every symbol in every state. Zero is taken as 1e-10.
    topology : {"left-right", "bakis", "ergodic"}, matrix or "auto", default="auto"
        The allowed moves: stay or go on; also skip one state; or any. A square matrix
        is positive where a move is allowed, and its paths run from the first state
        to the last. "auto" is left-right, unless a quick trial shows that ergodic is
        clearly better, as where only the order of neighbouring symbols matters.
    lexicon : dict, list or None, default=None
        Spells each class as a list of units, whose states the classes then share. A
        word that is only in the lexicon is a class too.
    class_prior : dict, list, "uniform" or None, default=None
        By default, the classes' shares of the training data.
    algorithm : {"forward", "viterbi", "any-path"}, default="forward"
        Score by all paths, or by the best one. "any-path" takes the frames as
        independent, which is faster and less accurate.
    training : {"baum-welch", "viterbi"}, default="baum-welch"
    max_iter : int, default=20
        The most iterations of each stage of training.
    tol : float, default=1e-3
        EM stops when the penalised log-likelihood per frame gains less than this.
    n_jobs : int, default=None
        The number of threads, or of workers of joblib's active backend. It changes
        no result.
    verbose : int, default=0
        Whether to print progress.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    class_prior_ : ndarray of shape (n_classes,)
    models_ : sequence of length n_classes
        Each class's :ref:`parameters <word-models>`.
    symbols_ : ndarray of shape (n_symbols,)
        The sorted symbols. With several streams, a list of those.
    history_ : ndarray of shape (n_iter,)
        The penalised log-likelihood per frame before each EM update.
    n_iter_ : int
    converged_ : bool
        Whether EM met `tol`.
    n_parameters_ : int
    n_features_in_ : int
    feature_names_in_ : ndarray of str
        Only if the sequences were data frames.

    Examples
    --------
    >>> from skbmm import DiscreteHMMClassifier
    >>> X = ["AAACGT", "AACCGTT", "TTGCAA", "TGGCCA"]
    >>> model = DiscreteHMMClassifier().fit(X, ["sense", "sense", "anti", "anti"])
    >>> model.predict(["TTTGCA"]).tolist()
    ['anti']
    """

    _reads_symbols = True
    _algorithms = (*BaseHMMClassifier._algorithms, "any-path")

    def __init__(
        self,
        n_states: Any = "auto",
        *,
        alpha: float = 0.1,
        topology: Any = "auto",
        lexicon: Any = None,
        algorithm: str = "forward",
        training: str = "baum-welch",
        class_prior: Any = None,
        max_iter: int = 20,
        tol: float = 1e-3,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.n_states = n_states
        self.alpha = alpha
        self.topology = topology
        self.lexicon = lexicon
        self.algorithm = algorithm
        self.training = training
        self.class_prior = class_prior
        self.max_iter = max_iter
        self.tol = tol
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_number("alpha", self.alpha, 0, 1e15)

    @property
    def symbols_(self) -> Any:
        """The sorted symbols that `fit` saw; with several streams, a list of those."""
        self._fitted_model()
        return one_or_list([symbols.copy() for symbols in self._alphabet.streams])

    @property
    def _states(self) -> DiscreteStates:
        states = self._fitted_model().states
        assert isinstance(states, DiscreteStates)
        return states

    def _fit(
        self, sequences: Sequences, y: np.ndarray, weights: np.ndarray, workers: Workers
    ) -> None:
        self._alphabet = find_alphabet(sequences._packed)
        vocabulary, corpus = self._prepare(self._encode(sequences), y, weights, workers)
        topology = self.topology
        if is_option(topology, "auto"):
            topology = self._choose_topology(vocabulary, corpus, workers)
        model = self._start(vocabulary, corpus, workers, topology, self.n_states)
        self._train(model, corpus, workers)
        self._calibrate(corpus, workers)

    def _choose_topology(
        self, vocabulary: Vocabulary, corpus: Corpus, workers: Workers
    ) -> str:
        if vocabulary.is_shared or len(self.classes_) == 1:
            return "left-right"
        sample = trial_sample(corpus)

        def errors(topology: str, n_passes: int) -> int:
            model = self._start(vocabulary, sample, workers, topology, "auto")
            return count_errors(model, sample, workers, n_passes)

        usual = errors("left-right", 1)
        worth_trying = clearly_fewer(0, usual)
        if worth_trying and clearly_fewer(errors("ergodic", 6), usual):
            return "ergodic"
        return "left-right"

    def _start(
        self,
        vocabulary: Vocabulary,
        corpus: Corpus,
        workers: Workers,
        topology: Any,
        n_states: Any,
    ) -> Model:
        auto_states = auto_n_states(vocabulary.unit_lengths(corpus))
        graphs = vocabulary.graphs(n_states, auto_states, topology, silence=False)
        check_size(
            4 * graphs.n_states * int(self._alphabet.sizes.sum()),
            "Training the emission tables",
            "Lower n_states, or use fewer distinct symbols.",
        )
        check_lattice(graphs, corpus.packed)
        return start_discrete(
            graphs,
            corpus,
            workers,
            sizes=self._alphabet.sizes,
            alpha=max(float(self.alpha), _LEAST_ALPHA),
            ordered=not is_option(topology, "ergodic"),
        )

    def _encode(self, sequences: Sequences) -> Packed:
        return self._alphabet.encode(sequences._packed)

    def _decode(self, frames: np.ndarray) -> np.ndarray:
        return self._alphabet.decode(frames)

    def _scores(self, packed: Packed) -> np.ndarray:
        if self.algorithm != "any-path":
            return super()._scores(packed)
        with self._workers() as workers:
            return any_path_scores(self._model, packed, workers)

    def _describe(self, word: int) -> WordModel:
        chain, states = self._chain(word)
        return WordModel(**chain, emissions=one_or_list(self._states.streams(states)))


def one_or_list(per_stream: list[Any]) -> Any:
    return per_stream[0] if len(per_stream) == 1 else per_stream
