"""Hidden Markov models with Gaussian mixtures."""

from typing import Any

from .._recipes.fitted import Recipe
from .._recipes.gaussian.hmm import fit_gaussian
from .._recipes.settings import GAUSSIAN_TOL, Mixtures
from . import settings
from .classifier import BaseHMMClassifier


class GMMHMMClassifier(BaseHMMClassifier):
    """Classify sequences with one Gaussian-mixture hidden Markov model per class.

    What is left at "auto" is chosen by trying small models on held-out sequences, whose
    scores also calibrate the probabilities. Training is deterministic, and does not
    depend on the features' units. NaN is a missing value.

    Parameters
    ----------
    n_states : int, dict, list or "auto", default="auto"
        The states of each class, or with a `lexicon` of each unit. "auto" follows the
        sequences' length and smoothness, and tries from one state to one a frame.
    n_mix : int or "auto", default="auto"
        The Gaussians of each state, or fewer where it has only a few frames. "auto"
        follows each state's number of frames.
    covariance_type : {"diag", "full", "tied", "spherical"}, default="diag"
        "tied" is one full matrix for each class, or each unit. "spherical" is one
        variance for all features, which should then have the same units.
    var_floor : float or "auto", default="auto"
        The least variance, as a share of the feature's overall variance. "auto"
        instead shrinks variances toward pooled ones, the more the less data there is,
        and tries pooling over all classes, within each, and hardly at all.
    silence : bool or "auto", default="auto"
        Whether words may begin and end in one more state, which they all share. "auto"
        tries it on left-right and Bakis models.
    topology : {"left-right", "bakis", "ergodic"}, matrix or "auto", default="auto"
        The allowed moves: stay or go on; also skip one state; or any. A square matrix
        is positive where a move is allowed, and its paths run from the first state
        to the last. "auto" is left-right, unless ergodic proves clearly better.
    lexicon : dict, list or None, default=None
        Spells each class as a list of units, whose states the classes then share. A
        word that is only in the lexicon is a class too.
    class_prior : dict, list, "uniform" or None, default=None
        By default, the classes' shares of the weighted training data.
    class_weight : dict, "balanced" or None, default=None
        Multiplies the weight of each class's examples. "balanced" gives every class
        the same total.
    algorithm : {"forward", "viterbi"}, default="forward"
        Score by all paths, or by the best one.
    training : {"baum-welch", "viterbi"}, default="baum-welch"
    criterion : {"ml", "mmi", "mce"}, default="ml"
        Stop at maximum likelihood, or go on to maximum mutual information or minimum
        classification error.
    max_iter : int, default=100
        The most iterations of each stage of training.
    tol : float, default=0.02
        EM stops when the penalised log-likelihood per frame gains less than this.
        The small models that `fit` tries out go no further than by default.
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
        topology: Any = "auto",
        covariance_type: str = "diag",
        var_floor: float | str = "auto",
        silence: bool | str = "auto",
        lexicon: Any = None,
        algorithm: str = "forward",
        training: str = "baum-welch",
        criterion: str = "ml",
        class_prior: Any = None,
        class_weight: Any = None,
        max_iter: int = 100,
        tol: float = GAUSSIAN_TOL,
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
        self.class_weight = class_weight
        self.max_iter = max_iter
        self.tol = tol
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _mixtures(self) -> Mixtures:
        return settings.read_mixtures(self)

    def _recipe(self) -> Recipe:
        own = self._mixtures(), settings.read_procedure(self)
        return lambda task, workers: fit_gaussian(task, *own, workers)
