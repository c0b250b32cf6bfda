"""An ensemble of hidden Markov models, for sensors, gestures and shapes."""

from types import SimpleNamespace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from .._data.labels import read_examples
from .._data.parameters import check_n_jobs, check_number
from .._data.reading import InputForm
from .._data.sequences import Sequences
from .._data.tables import record_array
from .._hmm import scoring
from .._parallel import Pool
from .._recipes.ensemble.ensemble import HEAD, Ensemble, fit_ensemble
from .._recipes.ensemble.evidence import evidence
from .._recipes.sizing import check_posteriors
from . import settings
from .base import SequenceEstimator, result_of
from .doubts import warn_of_guessing
from .predicting import PredictingMixin


class HMMEnsembleClassifier(PredictingMixin, SequenceEstimator[Ensemble]):
    """Classify sampled signals by a weighted vote of hidden Markov models.

    It takes raw signals of any lengths and units, with or without gaps, and describes
    them at several scales. Its members are a left-right HMM on
    :class:`~skbmm.preprocessing.SignalFeatures`, a BMM in which each channel follows
    its own past, and a linear head on each sequence's statistics under Gaussians that
    all classes share. Their weights minimise the log-loss on held-out sequences.
    Nothing in it is random.

    Parameters
    ----------
    class_prior : dict, list, "uniform" or None, default=None
        By default, the classes' shares of the weighted training data.
    class_weight : dict, "balanced" or None, default=None
        Multiplies the weight of each class's examples.
    n_jobs : int, default=None
        The number of threads, or of workers of joblib's active backend.
    verbose : int, default=0
        Whether to print progress.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    class_prior_ : ndarray of shape (n_classes,)
    members_ : record array
        A row per member, with its ``name``, its ``weight`` in the vote, and its
        ``error`` on held-out sequences, which is NaN if there were too few.
    n_features_in_ : int
    feature_names_in_ : ndarray of str
        Only if the sequences were data frames.

    Examples
    --------
    >>> from skbmm import HMMEnsembleClassifier
    >>> from skbmm.datasets import load_japanese_vowels
    >>> model = HMMEnsembleClassifier().fit(*load_japanese_vowels("train"))
    >>> model.score(*load_japanese_vowels("test")) > 0.97
    True
    """

    def __init__(
        self,
        *,
        class_prior: Any = None,
        class_weight: Any = None,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.class_prior = class_prior
        self.class_weight = class_weight
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Train the members, and weigh them.

        Parameters
        ----------
        X : sequences
            A list of arrays of shape (n_frames, n_channels), or any other
            :doc:`input form </inputs>`.
        y : array-like of shape (n_sequences,)
        sample_weight : array-like of shape (n_sequences,), default=None
            How many times each sequence counts.
        groups : array-like of shape (n_sequences,), default=None
            The subject or device of each sequence. When `fit` holds sequences out, it
            keeps each group on one side.

        Returns
        -------
        self
        """
        name, data = type(self).__name__, self._read(X)
        examples = read_examples(
            data.sequences,
            y,
            name,
            sample_weight=sample_weight,
            class_weight=self.class_weight,
            groups=groups,
        )
        layout = dict(n_states="auto", topology="auto", silence=False, lexicon=None)
        parameters = SimpleNamespace(class_prior=self.class_prior, **layout)
        with settings.open_pool(self, name) as workers:
            task = settings.read_task(parameters, examples, workers)
            ensemble = fit_ensemble(task, workers)
        if ensemble.is_guessing:
            warn_of_guessing(data, name)
        return self._keep(data.form, ensemble)

    def _keep(self, form: InputForm, result: Ensemble) -> Self:
        self.classes_, self.class_prior_ = result.classes, result.priors
        names = np.array([HEAD, *(member.name for member in result.members)])
        self.members_ = record_array(
            name=names, weight=result.weights, error=result.errors
        )
        return super()._keep(form, result)

    def _read_fitted(self, X: Any) -> Sequences:
        result_of(self)
        check_n_jobs(self.n_jobs)
        return self._read(X, self._form).sequences

    def _logits(self, sequences: Sequences) -> np.ndarray:
        with Pool(self.n_jobs) as workers:
            return self._result.votes(sequences._packed, workers) + self._result.offsets

    def explain(
        self, X: Any, y: ArrayLike | None = None, *, n_parts: int = 8
    ) -> np.ndarray:
        """Return how much each part of each channel speaks for a class.

        That is the log-odds, against its closest rival, that the class loses if the
        part is missing. Parts that repeat each other's evidence each lose little.

        Parameters
        ----------
        X : sequences
        y : array-like of shape (n_sequences,), default=None
            The class to explain each sequence by. By default, the predicted one.
        n_parts : int, default=8
            The number of equal stretches that each sequence is cut into.

        Returns
        -------
        ndarray of shape (n_sequences, n_parts, n_features)
        """
        check_number("n_parts", n_parts, 1, 1000, integer=True)
        sequences = self._read_fitted(X)
        pairs = zip(sequences, self._words(sequences, y), strict=True)
        with Pool(self.n_jobs) as workers:
            return np.array(
                [evidence(self._result, x, w, n_parts, workers) for x, w in pairs]
            )

    def align(self, X: Any, y: ArrayLike | None = None) -> list[np.ndarray]:
        """Return the left-right member's most likely state at each frame.

        Parameters
        ----------
        X : sequences
        y : array-like of shape (n_sequences,), default=None
            The class to align each sequence with. By default, the predicted one.

        Returns
        -------
        list of ndarray of shape (n_frames,)
        """
        return self._aligned(scoring.best_paths, self._read_fitted(X), y)

    def align_proba(self, X: Any, y: ArrayLike | None = None) -> list[np.ndarray]:
        """Return the probability of the left-right member's states at each frame.

        Parameters
        ----------
        X : sequences
        y : array-like of shape (n_sequences,), default=None
            The class to align each sequence with. By default, the predicted one.

        Returns
        -------
        list of ndarray of shape (n_frames, n_states)
        """
        sequences = self._read_fitted(X)
        check_posteriors(self._result.members[0].model.graphs, sequences._packed)
        return self._aligned(scoring.posteriors, sequences, y)

    def _aligned(self, function: Any, sequences: Sequences, y: Any) -> list[np.ndarray]:
        words = self._words(sequences, y)
        view, model = self._result.view, self._result.members[0].model
        with Pool(self.n_jobs) as workers:
            features = view.apply(sequences._packed, workers)
            results = function(model, features, words, workers)
        pairs = zip(results, sequences.lengths, strict=True)
        return [rows.repeat(view.pooling, axis=0)[:length] for rows, length in pairs]
