"""What every classifier does, whatever its states emit."""

from abc import ABCMeta, abstractmethod
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import check_random_state

from .._hmm import calibration, scoring
from .._hmm.corpus import Corpus, make_corpus
from .._hmm.graphs import WordGraphs
from .._hmm.model import Model
from .._hmm.packed import Packed, offsets_of
from .._hmm.rejection import confidence
from .._hmm.training import Paths, train
from .._hmm.workers import Workers
from .._input import SequenceInputMixin, read_examples, read_labels, warn_of_table
from .._parallel import JoblibWorkers
from .._parameters import all_or_nothing, check_n_jobs, check_number, check_option
from .._sequences import Sequences
from .stream import Stream
from .vocabulary import (
    Vocabulary,
    check_size,
    class_indices,
    read_priors,
    read_vocabulary,
)
from .word_models import WordModel, WordModels


class BaseHMMClassifier(
    SequenceInputMixin, ClassifierMixin, BaseEstimator, metaclass=ABCMeta
):
    """One hidden Markov model per class."""

    n_states: Any
    topology: Any
    algorithm: str
    training: str
    class_prior: Any
    lexicon: Any
    max_iter: int
    tol: float
    n_jobs: int | None
    verbose: int

    _algorithms: tuple[str, ...] = ("forward", "viterbi")
    _trainings: tuple[str, ...] = ("baum-welch", "viterbi")

    @all_or_nothing
    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Train a model for each class.

        Parameters
        ----------
        X : sequences
            A list of arrays of shape (n_frames, n_features), or any other
            :doc:`input form </inputs>`.
        y : array-like of shape (n_sequences,)
            The class of each sequence.
        sample_weight : array-like of shape (n_sequences,), default=None
            How many times each sequence counts: 2 is a repeat, and 0 leaves it out.

        Returns
        -------
        self
        """
        self._check_parameters()
        sequences, is_table = self._read(X, reset=True)
        warn_of_table(is_table, self.n_states)
        examples = read_examples(sequences, y, sample_weight, type(self).__name__)
        with self._workers(self.verbose) as workers:
            self._fit(*examples, workers)
        return self

    @abstractmethod
    def _fit(
        self, sequences: Sequences, y: np.ndarray, weights: np.ndarray, workers: Workers
    ) -> None: ...

    @abstractmethod
    def _describe(self, word: int) -> WordModel: ...

    def _check_parameters(self) -> None:
        check_option("algorithm", self.algorithm, *self._algorithms)
        check_option("training", self.training, *self._trainings)
        check_number("max_iter", self.max_iter, 1, integer=True)
        check_number("tol", self.tol, 0)
        check_number("verbose", self.verbose, 0, integer=True, also=[False, True])
        check_n_jobs(self.n_jobs)

    def _setting(self, name: str) -> Any:
        """Return a parameter as it applies."""
        return getattr(self, name)

    def _workers(self, verbose: int = 0) -> JoblibWorkers:
        return JoblibWorkers(self.n_jobs, verbose, type(self).__name__)

    def _prepare(
        self, packed: Packed, y: np.ndarray, weights: np.ndarray, workers: Workers
    ) -> tuple[Vocabulary, Corpus]:
        """Settle the classes and their priors, and sort the examples."""
        vocabulary = read_vocabulary(y, self._setting("lexicon"))
        self.classes_, self._units = vocabulary.classes, vocabulary.units
        corpus = make_corpus(packed, class_indices(self.classes_, y), weights, workers)
        self.class_prior_ = read_priors(
            self._setting("class_prior"), self.classes_, corpus
        )
        return vocabulary, corpus

    def _train(
        self, model: Model, corpus: Corpus, workers: Workers, paths: Paths | None = None
    ) -> None:
        self._model, self.history_, self.converged_ = train(
            model,
            corpus,
            workers,
            algorithm=self._training_algorithm(),
            max_iter=self._setting("max_iter"),
            tol=self._setting("tol"),
            paths=paths,
        )
        self.n_iter_ = len(self.history_)

    def _training_algorithm(self) -> str:
        return "viterbi" if self._setting("training") == "viterbi" else "forward"

    def _calibrate(
        self, corpus: Corpus, workers: Workers, criterion: str = "ml"
    ) -> None:
        self._calibration = calibration.calibrate(
            self._model,
            corpus,
            workers,
            priors=self.class_prior_,
            algorithm=self._setting("algorithm"),
            criterion=criterion,
        )

    def _fitted_model(self) -> Model:
        if "_model" not in vars(self):
            raise NotFittedError(
                f"This {type(self).__name__} is not fitted yet. Call fit first."
            )
        return self._model

    @property
    def models_(self) -> Sequence[WordModel]:
        """The model of each of `classes_`, in the units of X. Read-only."""
        return WordModels(self._describe, self._fitted_model().graphs.n_words)

    @property
    def n_parameters_(self) -> int:
        """The number of free parameters, counting shared ones once."""
        return self._fitted_model().n_parameters()

    def _chain(self, word: int) -> tuple[dict[str, np.ndarray], np.ndarray]:
        """Return a word's Markov chain by name, and its states in the pool."""
        graphs = self._model.graphs
        names = "start", "transitions", "end"
        chain = dict(zip(names, graphs.matrices(word), strict=True))
        return chain, graphs.states[graphs.nodes(word)]

    def _encode(self, sequences: Sequences) -> Packed:
        """Return checked sequences as the engine takes them."""
        return sequences._packed

    def _decode(self, frames: np.ndarray) -> np.ndarray:
        return frames

    def _read_fitted(self, X: Any) -> Packed:
        self._fitted_model()
        return self._encode(self._read(X, reset=False)[0])

    def _checked_algorithm(self) -> str:
        check_option("algorithm", self.algorithm, *self._algorithms)
        return self._setting("algorithm")

    def _scores(self, packed: Packed) -> np.ndarray:
        algorithm = self._checked_algorithm()
        with self._workers() as workers:
            return scoring.log_likelihoods(self._model, packed, algorithm, workers)

    def _logits(self, packed: Packed) -> np.ndarray:
        return self._calibration.logits(self._scores(packed), packed.lengths)

    def log_likelihood(self, X: Any) -> np.ndarray:
        """Return the log-likelihood of each sequence under each class's model.

        Parameters
        ----------
        X : sequences

        Returns
        -------
        ndarray of shape (n_sequences, n_classes)
            Natural logarithms, by `algorithm`, without priors or calibration.
        """
        packed = self._read_fitted(X)
        scores = self._scores(packed)
        scores += packed.lengths[:, None] * self._model.states.log_jacobian
        return scores

    def predict_log_proba(self, X: Any) -> np.ndarray:
        """Return the logarithm of `predict_proba`.

        Parameters
        ----------
        X : sequences

        Returns
        -------
        ndarray of shape (n_sequences, n_classes)
        """
        return calibration.normalise(self._logits(self._read_fitted(X)))

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return the calibrated probability of each class.

        Parameters
        ----------
        X : sequences

        Returns
        -------
        ndarray of shape (n_sequences, n_classes)
        """
        log_probabilities = self.predict_log_proba(X)
        return np.exp(log_probabilities, out=log_probabilities)

    def predict(self, X: Any) -> np.ndarray:
        """Return the most probable class of each sequence.

        Parameters
        ----------
        X : sequences

        Returns
        -------
        ndarray of shape (n_sequences,)
        """
        words = self._logits(self._read_fitted(X)).argmax(axis=1)
        return self.classes_[words]

    def score_samples(self, X: Any) -> np.ndarray:
        """Return the confidence that each sequence belongs to any known class.

        It is high if one class fits well and the others do not, and it does not
        grow with the length. To reject unknown input, choose a threshold on
        held-out data.

        Parameters
        ----------
        X : sequences

        Returns
        -------
        ndarray of shape (n_sequences,)
            At most zero. Higher is surer.
        """
        packed = self._read_fitted(X)
        with self._workers() as workers:
            return confidence(self._model, packed, self._scores(packed), workers)

    def _read_with_words(self, X: Any, y: Any) -> tuple[Packed, np.ndarray]:
        self._fitted_model()
        sequences, _ = self._read(X, reset=False)
        packed = self._encode(sequences)
        if y is None:
            return packed, self._logits(packed).argmax(axis=1)
        labels = read_labels(y, sequences, type(self).__name__)
        return packed, class_indices(self.classes_, labels)

    def align(self, X: Any, y: ArrayLike | None = None) -> list[np.ndarray]:
        """Return the most likely state at each frame.

        Parameters
        ----------
        X : sequences
        y : array-like of shape (n_sequences,), default=None
            The class to align each sequence with. By default, the predicted one.

        Returns
        -------
        list of ndarray of shape (n_frames,)
            States as numbered in that class's entry of `models_`.
        """
        packed, words = self._read_with_words(X, y)
        check_lattice(self._model.graphs, packed)
        with self._workers() as workers:
            return scoring.best_paths(self._model, packed, words, workers)

    def _deviance(self, X: Any, y: Any) -> tuple[float, int]:
        packed, words = self._read_with_words(X, y)
        scores, n_frames = self._scores(packed), int(packed.lengths.sum())
        total = scores[np.arange(len(words)), words].sum()
        return -2 * float(total + n_frames * self._model.states.log_jacobian), n_frames

    def aic(self, X: Any, y: ArrayLike | None = None) -> float:
        """Return Akaike's information criterion. Lower is better.

        Parameters
        ----------
        X : sequences
        y : array-like of shape (n_sequences,), default=None
            The class that scores each sequence. By default, the predicted one.

        Returns
        -------
        float
        """
        return self._deviance(X, y)[0] + 2 * self.n_parameters_

    def bic(self, X: Any, y: ArrayLike | None = None) -> float:
        """Return the Bayesian information criterion, counting frames. Lower is better.

        Parameters
        ----------
        X : sequences
        y : array-like of shape (n_sequences,), default=None
            The class that scores each sequence. By default, the predicted one.

        Returns
        -------
        float
        """
        deviance, n_frames = self._deviance(X, y)
        return deviance + float(np.log(n_frames)) * self.n_parameters_

    def _causal_model(self, what: str) -> Model:
        model = self._fitted_model()
        if model.states.lag_range[1]:
            raise ValueError(
                f"{what} needs a model without future links. Fit with context='past' "
                "or 'causal'."
            )
        return model

    def sample(
        self,
        n_samples: int = 1,
        *,
        label: Any = None,
        n_frames: int | None = None,
        random_state: Any = None,
    ) -> tuple[Sequences, np.ndarray]:
        """Draw sequences from the models.

        For realistic ones, fit with ``criterion="ml"``: discriminative training gives
        up likeness for accuracy. Linked features stay within three times their usual
        range.

        Parameters
        ----------
        n_samples : int, default=1
            The number of sequences.
        label : class label, default=None
            The class of all of them. By default, drawn from `class_prior_`.
        n_frames : int, default=None
            Their length. By default, drawn like the class's training lengths.
        random_state : int, RandomState instance or None, default=None

        Returns
        -------
        X : Sequences
        y : ndarray of shape (n_samples,)
        """
        model = self._causal_model("sample")
        check_number("n_samples", n_samples, 1, integer=True)
        check_number("n_frames", n_frames, 1, integer=True, also=[None])
        typical = n_frames or np.exp(self._calibration.log_lengths[0].max())
        size = typical * (n_samples * self.n_features_in_ + model.graphs.largest)
        check_size(size, "The sample", "Draw fewer frames at a time.")
        random = check_random_state(random_state)
        if label is None:
            words = random.choice(len(self.classes_), n_samples, p=self.class_prior_)
        else:
            words = class_indices(self.classes_, np.array([label])).repeat(n_samples)
        if n_frames is None:
            lengths = np.rint(
                random.lognormal(*self._calibration.log_lengths[:, words])
            ).clip(1)
        else:
            lengths = np.full(n_samples, n_frames)
        lengths = lengths.astype(np.int64)

        frames = [
            model.sample(w, lengths[words == w], random) for w in np.unique(words)
        ]
        order = np.argsort(words, kind="stable")
        starts = np.empty_like(lengths)
        starts[order] = offsets_of(lengths[order])
        joined = Packed(np.concatenate(frames), starts, lengths).frames()
        return Sequences.from_lengths(self._decode(joined), lengths), self.classes_[
            words
        ]

    def stream(self) -> Stream:
        """Start classifying one sequence whose frames arrive bit by bit.

        Returns
        -------
        Stream
            Its ``update(frames)`` returns the class log-probabilities so far.
        """
        self._causal_model("stream")
        return Stream(self)


def check_lattice(graphs: WordGraphs, packed: Packed) -> None:
    """Refuse a sequence whose every frame and state cannot be held at once."""
    check_size(
        max(int(packed.lengths.max()), 1024) * graphs.largest,  # the least that is held
        "The longest sequence's frames times its states",
        "Lower n_states, or cut the sequence into parts.",
    )
