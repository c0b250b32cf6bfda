"""What every classifier does, whatever its states emit."""

from abc import ABCMeta, abstractmethod
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from .._data.grammar import read_grammar
from .._data.labels import Examples, class_indices, read_examples
from .._data.reading import InputForm, uncopied, warn_of_table
from .._data.sequences import Sequences
from .._hmm import scoring
from .._hmm.packed import Packed
from .._hmm.workers import Workers
from .._parallel import Pool
from .._recipes import sampling
from .._recipes.fitted import FittedModel, Recipe
from .._recipes.rejection import confidence
from .._recipes.segmenting import Segment, find_spans, with_confidence, word_search
from .._recipes.sizing import check_posteriors
from .._recipes.updating.update import update
from . import settings
from .base import SequenceEstimator, result_of
from .doubts import warn_of_training
from .predicting import PredictingMixin
from .stream import Stream
from .word_models import WordModel, WordModels


class BaseHMMClassifier(
    PredictingMixin, SequenceEstimator[FittedModel], metaclass=ABCMeta
):
    """One hidden Markov model per class."""

    algorithm: str
    class_weight: Any
    n_jobs: int | None
    n_states: Any

    def fit(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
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
        groups : array-like of shape (n_sequences,), default=None
            The speaker, subject or device of each sequence. When `fit` holds sequences
            out, to choose and to calibrate, it keeps each group on one side.

        Returns
        -------
        self
        """
        name, data = type(self).__name__, self._read(uncopied(X))
        examples = settings.read_training_data(
            self, data, y, sample_weight, groups, name
        )
        with settings.open_pool(self, name) as workers:
            fitted = self._run_recipe(examples, workers)
        warn_of_training(fitted.history, data, name)
        return self._keep(data.form, fitted)

    def partial_fit(
        self,
        X: Any,
        y: ArrayLike,
        classes: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Adapt to a new speaker, add examples or add classes, without the old data.

        A first call is `fit`, which settles the models' shape and their calibration.
        Later ones move the states toward the new examples. What `fit` learned of a
        class then counts as at most four examples for each new one, so a few are felt.

        Parameters
        ----------
        X : sequences
        y : array-like of shape (n_sequences,)
            A label that is new becomes a class.
        classes : array-like, default=None
            The labels that y may hold. None need be named ahead of its examples.
        sample_weight : array-like of shape (n_sequences,), default=None
            How many times each sequence counts. More adapts further.

        Returns
        -------
        self
        """
        name, fitted = type(self).__name__, vars(self).get("_result")
        if fitted is not None and fitted.alphabet is not None:
            fitted.alphabet.refuse_bare_words(X)
        data = self._read(X, vars(self).get("_form"))
        examples = read_examples(
            data.sequences,
            y,
            name,
            sample_weight=sample_weight,
            class_weight=self.class_weight,
            is_batch=True,
        )
        if classes is not None:
            class_indices(np.unique(np.asarray(classes)), examples.labels)
        if fitted is None:
            warn_of_table(data.is_table, self.n_states, stacklevel=3)
            with settings.open_pool(self, name) as workers:
                fitted = self._run_recipe(examples, workers)
            warn_of_training(fitted.history, data, name)
            return self._keep(data.form, fitted)
        with settings.open_pool(self, name) as workers:
            task = settings.read_update(self, fitted, examples, workers)
            fitted = update(fitted, task, settings.read_alpha(self), workers)
        return self._keep(self._form, fitted)

    @abstractmethod
    def _recipe(self) -> Recipe: ...

    def _run_recipe(self, examples: Examples, workers: Workers) -> FittedModel:
        return self._recipe()(settings.read_task(self, examples, workers), workers)

    def _keep(self, form: InputForm, result: FittedModel) -> Self:
        self.classes_, self.class_prior_ = result.classes, result.calibration.priors
        self.history_ = result.history.likelihood
        self.n_iter_, self.converged_ = len(self.history_), result.history.converged
        if result.alphabet is None:
            self.discriminative_history_ = result.history.discriminative
        if result.links is not None:
            self.links_ = result.links
        return super()._keep(form, result)

    @property
    def models_(self) -> Sequence[WordModel]:
        """The model of each of `classes_`, in the units of X. Read-only."""
        return WordModels(result_of(self))

    @property
    def n_parameters_(self) -> int:
        """The number of free parameters, counting shared ones once."""
        return result_of(self).model.n_parameters()

    def _read_fitted(self, X: Any) -> Sequences:
        """Check X, and the parameters that may change after `fit`."""
        alphabet = result_of(self).alphabet
        settings.check_scoring(self)
        if alphabet is not None:
            alphabet.refuse_bare_words(X)
        return self._read(uncopied(X), self._form).sequences

    def _encode(self, X: Any) -> Packed:
        return result_of(self).encode(self._read_fitted(X))

    def _log_likelihoods(self, packed: Packed) -> np.ndarray:
        with Pool(self.n_jobs) as workers:
            return self._result.log_likelihoods(packed, self.algorithm, workers)

    def _logits(self, sequences: Sequences) -> np.ndarray:
        fitted, packed = self._result, self._result.encode(sequences)
        with Pool(self.n_jobs) as workers:
            logits = fitted.logits(packed, self.algorithm, workers)
        if fitted.alphabet is not None:
            blank = fitted.alphabet.find_blank(sequences, packed)
            logits[blank] = fitted.calibration.log_priors
        return logits

    def log_likelihood(self, X: Any) -> np.ndarray:
        """Return the log-likelihood of each sequence under each class's model.

        Parameters
        ----------
        X : sequences

        Returns
        -------
        ndarray of shape (n_sequences, n_classes)
            Natural logarithms, by `algorithm`, without priors or calibration. This
            is the exact density: missing values are left out, but wild ones count.
        """
        return self._log_likelihoods(self._encode(X))

    def score_samples(self, X: Any) -> np.ndarray:
        """Return the confidence that each sequence belongs to any known class.

        It says how far the best class beats background models, which fit anything a
        little, in standard deviations from what known sequences do. To reject
        unknown input, choose a threshold on held-out data.

        Parameters
        ----------
        X : sequences

        Returns
        -------
        ndarray of shape (n_sequences,)
            Higher is surer.
        """
        packed = self._encode(X)
        with Pool(self.n_jobs) as workers:
            return confidence(self._result, packed, self.algorithm, workers)

    def _read_with_words(self, X: Any, y: Any) -> tuple[Packed, np.ndarray]:
        sequences = self._read_fitted(X)
        return self._result.encode(sequences), self._words(sequences, y)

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
        with Pool(self.n_jobs) as workers:
            return scoring.best_paths(self._result.model, packed, words, workers)

    def align_proba(self, X: Any, y: ArrayLike | None = None) -> list[np.ndarray]:
        """Return the probability of each state at each frame, given the sequence.

        Parameters
        ----------
        X : sequences
        y : array-like of shape (n_sequences,), default=None
            The class to align each sequence with. By default, the predicted one.

        Returns
        -------
        list of ndarray of shape (n_frames, n_states)
            Rows sum to 1. Columns are the states of that class's entry of `models_`.
        """
        packed, words = self._read_with_words(X, y)
        check_posteriors(self._result.model.graphs, packed)
        with Pool(self.n_jobs) as workers:
            return scoring.posteriors(self._result.model, packed, words, workers)

    def segment(self, X: Any, grammar: Any = None) -> list[list[Segment]]:
        """Find the classes in sequences that hold several, one after another.

        Frames that silence or the spread of all training frames explains better than
        any class are left out.

        Parameters
        ----------
        X : sequences
        grammar : list of lists of labels, default=None
            The classes allowed in each place: ``[digits] * 4`` is a PIN. A sequence
            too short for all the places gets the first ones. By default, any classes
            may come in any order.

        Returns
        -------
        list of list of Segment
            For each sequence, its segments in order, in frames.
        """
        packed, fitted = self._encode(X), self._result
        search = word_search(fitted, read_grammar(grammar, fitted.classes))
        with Pool(self.n_jobs) as workers:
            found = find_spans(search, packed, workers)
            return with_confidence(fitted, found, packed, self.algorithm, workers)

    def _deviance(self, X: Any, y: Any) -> tuple[float, int]:
        packed, words = self._read_with_words(X, y)
        own = self._log_likelihoods(packed)[np.arange(len(words)), words]
        return -2 * float(own.sum()), int(packed.lengths.sum())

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

    def _causal_model(self, what: str) -> FittedModel:
        fitted = result_of(self)
        if fitted.model.states.lag_range[1]:
            raise ValueError(
                f"{what} needs a model without future links. Fit with context='past' "
                "or 'causal'."
            )
        return fitted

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
        up likeness for accuracy. Linked features never become wild.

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
        fitted = self._causal_model("sample")
        random = settings.read_sampling(n_samples, n_frames, random_state)
        sampling.check_sample(fitted, n_samples, n_frames, self.n_features_in_)
        if label is None:
            words = random.choice(len(self.classes_), n_samples, p=self.class_prior_)
        else:
            words = class_indices(self.classes_, np.array([label])).repeat(n_samples)
        X = sampling.draw_sequences(fitted, words, n_frames, random)
        return X, self.classes_[words]

    def stream(self) -> Stream:
        """Start classifying one sequence whose frames arrive bit by bit.

        Returns
        -------
        Stream
            Its ``update(frames)`` returns the class log-probabilities so far.
        """
        fitted = self._causal_model("stream")
        settings.check_scoring(self)
        return Stream(fitted, self._form, self.algorithm)
