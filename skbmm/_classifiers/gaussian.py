"""Hidden Markov models with Gaussian mixtures."""

from typing import Any

import numpy as np

from .._hmm.corpus import Corpus
from .._hmm.gaussian import sizing
from .._hmm.gaussian.discriminative import train_discriminatively
from .._hmm.gaussian.growth import silent_share, start_gaussian
from .._hmm.gaussian.states import GaussianStates
from .._hmm.graphs import WordGraphs
from .._hmm.scaler import fit_scaler
from .._hmm.workers import Workers
from .._parameters import check_number, check_option, is_option
from .._sequences import Sequences
from .base import BaseHMMClassifier, check_lattice
from .vocabulary import check_size
from .word_models import WordModel, describe_mixtures

MAX_MIX = 1024


class BaseGaussianClassifier(BaseHMMClassifier):
    """What the classifiers with and without links share."""

    n_mix: Any
    covariance_type: str
    var_floor: Any
    criterion: str
    silence: Any

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_number("n_mix", self.n_mix, 1, MAX_MIX, integer=True, also=["auto"])
        check_option("covariance_type", self.covariance_type, "diag", "full")
        check_number("var_floor", self.var_floor, 1e-10, 1e10, also=["auto"])
        check_option("criterion", self.criterion, "ml", "mmi", "mce")
        check_option("silence", self.silence, True, False, "auto")

    @property
    def _states(self) -> GaussianStates:
        states = self._fitted_model().states
        assert isinstance(states, GaussianStates)
        return states

    def _finish(self, corpus: Corpus, workers: Workers) -> None:
        """Apply the criterion to the likelihood-trained model, and calibrate it."""
        self.discriminative_history_ = np.empty(0)
        if self.criterion != "ml" and len(corpus.by_word()) > 1:
            self._model, self.discriminative_history_ = train_discriminatively(
                self._model,
                corpus,
                workers,
                criterion=self.criterion,
                algorithm=self._setting("algorithm"),
                max_iter=self._setting("max_iter"),
            )
        moved = len(self.discriminative_history_) > 1
        self._calibrate(corpus, workers, self.criterion if moved else "ml")


def check_statistics(n_components: int, d: int, n_links: int, full: bool) -> None:
    size = (d * (n_links + 1) + 1) ** 2 if full else d * (n_links + 2) ** 2
    check_size(
        4 * n_components * size,
        "Training the Gaussians",
        "Lower n_states, n_mix or n_links, or use diagonal covariances.",
    )


class GMMHMMClassifier(BaseGaussianClassifier):
    """Classify sequences with one Gaussian-mixture hidden Markov model per class.

    Training is deterministic, and does not depend on the features' units.

    Parameters
    ----------
    n_states : int, dict, list or "auto", default="auto"
        The states of each class, or with a `lexicon` of each unit. "auto" follows the
        sequences' length and smoothness.
    n_mix : int or "auto", default="auto"
        The Gaussians of each state, or fewer where it has only a few frames. "auto"
        follows each state's number of frames.
    covariance_type : {"diag", "full"}, default="diag"
    var_floor : float or "auto", default="auto"
        The least variance, as a share of the feature's overall variance. "auto"
        instead shrinks variances toward pooled ones, the more the less data there is.
    silence : bool or "auto", default="auto"
        Whether words may begin and end in one more state, which they all share. "auto"
        tries it on left-right and Bakis models, and keeps it if the data use it.
    topology : {"left-right", "bakis", "ergodic"} or matrix, default="left-right"
        The allowed moves: stay or go on; also skip one state; or any. A square matrix
        is positive where a move is allowed, and its paths run from the first state
        to the last.
    lexicon : dict, list or None, default=None
        Spells each class as a list of units, whose states the classes then share. A
        word that is only in the lexicon is a class too.
    class_prior : dict, list, "uniform" or None, default=None
        By default, the classes' shares of the training data.
    algorithm : {"forward", "viterbi"}, default="forward"
        Score by all paths, or by the best one.
    training : {"baum-welch", "viterbi"}, default="baum-welch"
    criterion : {"ml", "mmi", "mce"}, default="ml"
        Stop at maximum likelihood, or go on to maximum mutual information or minimum
        classification error.
    max_iter : int, default=20
        The most iterations of each stage of training.
    tol : float, default=0.02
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
    >>> from skbmm import GMMHMMClassifier
    >>> from skbmm.datasets import load_japanese_vowels
    >>> X, y = load_japanese_vowels("train")
    >>> model = GMMHMMClassifier(n_states=3, n_mix=2).fit(X, y)
    >>> model.predict(X[:2])
    array([1, 1])
    >>> model.models_[0].means.shape
    (3, 2, 12)
    """

    def __init__(
        self,
        n_states: Any = "auto",
        n_mix: int | str = "auto",
        *,
        topology: Any = "left-right",
        covariance_type: str = "diag",
        var_floor: float | str = "auto",
        silence: bool | str = "auto",
        lexicon: Any = None,
        algorithm: str = "forward",
        training: str = "baum-welch",
        criterion: str = "ml",
        class_prior: Any = None,
        max_iter: int = 20,
        tol: float = 0.02,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.n_states = n_states
        self.n_mix = n_mix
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
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _fit(
        self, sequences: Sequences, y: np.ndarray, weights: np.ndarray, workers: Workers
    ) -> None:
        vocabulary, corpus = self._prepare(sequences._packed, y, weights, workers)
        scaler = fit_scaler(corpus, workers)
        ordered = not is_option(self.topology, "ergodic")
        n_mix = None if self.n_mix == "auto" else int(self.n_mix)
        full = self.covariance_type == "full"

        def build(n_states: Any, silence: bool, sounding: float = 1.0) -> WordGraphs:
            lengths = sounding * vocabulary.unit_lengths(corpus)
            auto_states = sizing.auto_n_states(lengths, scaler.roughness)
            graphs = vocabulary.graphs(n_states, auto_states, self.topology, silence)
            check_statistics(
                graphs.n_states * (n_mix or 1), self.n_features_in_, 0, full
            )
            check_lattice(graphs, corpus.packed)
            return graphs

        graphs = build(self.n_states, is_option(self.silence, True))
        in_order = is_option(self.topology, "left-right", "bakis")
        if self.silence == "auto" and in_order and graphs.n_words > 1:
            # Few states, or a word's own would model the silence around it.
            share = silent_share(build("auto", True, 2 / 3), corpus, workers, scaler)
            if share:
                graphs = build(self.n_states, True, 1 - share)
        model = start_gaussian(
            graphs,
            corpus,
            workers,
            scaler=scaler,
            n_mix=n_mix,
            full=full,
            floor=None if self.var_floor == "auto" else float(self.var_floor),
            ordered=ordered,
            algorithm=self._training_algorithm(),
        )
        self._train(model, corpus, workers)
        self._finish(corpus, workers)

    def _describe(self, word: int) -> WordModel:
        chain, states = self._chain(word)
        return WordModel(**chain, **describe_mixtures(self._states, states))
