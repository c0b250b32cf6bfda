"""Hidden Markov models with Gaussian mixtures."""

from typing import Any

import numpy as np

from .._hmm.corpus import Corpus
from .._hmm.gaussian import sizing
from .._hmm.gaussian.discriminative import train_discriminatively
from .._hmm.gaussian.growth import start_gaussian
from .._hmm.gaussian.states import GaussianStates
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
        if self.criterion != "ml" and len(self.classes_) > 1:
            self._model, self.discriminative_history_, _ = train_discriminatively(
                self._model,
                corpus,
                workers,
                criterion=self.criterion,
                algorithm=self._setting("algorithm"),
                log_priors=np.zeros(len(self.classes_)),
                max_iter=self._setting("max_iter"),
            )
        self._calibrate(corpus, workers)


def check_statistics(n_components: int, d: int, n_links: int, full: bool) -> None:
    size = (d * (n_links + 1) + 1) ** 2 if full else d * (n_links + 2) ** 2
    check_size(
        4 * n_components * size,
        "Training the Gaussians",
        "Lower n_states, n_mix or n_links, or use diagonal covariances.",
    )


class GMMHMMClassifier(BaseGaussianClassifier):
    """DOC"""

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
        tol: float = 1e-2,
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
        vocabulary, corpus = self._prepare(sequences._packed, y, weights)
        scaler = fit_scaler(corpus)
        ordered = not is_option(self.topology, "ergodic")
        auto_states = sizing.auto_n_states(*vocabulary.unit_lengths(corpus), scaler.roughness)
        silence = self.silence is True
        graphs = vocabulary.graphs(self.n_states, auto_states, self.topology, silence)
        n_mix = None if self.n_mix == "auto" else int(self.n_mix)
        full = self.covariance_type == "full"
        check_statistics(graphs.n_states * (n_mix or 1), self.n_features_in_, 0, full)
        check_lattice(graphs, corpus.packed)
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
