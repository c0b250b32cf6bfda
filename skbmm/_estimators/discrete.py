"""Hidden Markov models over symbols."""

from typing import Any

from .._recipes.discrete import fit_discrete
from .._recipes.fitted import Recipe
from .._recipes.settings import DISCRETE_TOL
from . import settings
from .base import one_or_list, result_of
from .classifier import BaseHMMClassifier


class DiscreteHMMClassifier(BaseHMMClassifier):
    """Classify sequences of symbols with one hidden Markov model per class.

    Symbols are integers or strings, and a plain string is a sequence of characters.
    Several columns are independent streams. Missing symbols (None or NaN), and those
    that `fit` never saw, are passed over.

    Parameters
    ----------
    n_states : int, dict, list or "auto", default="auto"
        The states of each class, or with a `lexicon` of each unit. "auto" follows the
        sequences' length, and tries from one state to one a frame on held-out ones.
    order : int or "auto", default="auto"
        How many earlier symbols of its stream a symbol depends on, up to 16. A rare
        context backs off to a shorter one. "auto" is 0, unless 1, 2 or 6 proves clearly
        better on held-out sequences.
    alpha : float or "auto", default="auto"
        The count added to every symbol in every state. Zero is taken as 1e-10. "auto"
        adds counts in proportion to the symbols' use by the class, and by all classes.
    topology : {"left-right", "bakis", "ergodic"}, matrix or "auto", default="auto"
        The allowed moves: stay or go on; also skip one state; or any. A square matrix
        is positive where a move is allowed, and its paths run from the first state
        to the last. "auto" is left-right, unless ergodic proves clearly better, as
        where only the order of neighbouring symbols matters.
    lexicon : dict, list or None, default=None
        Spells each class as a list of units, whose states the classes then share. A
        word that is only in the lexicon is a class too.
    class_prior : dict, list, "uniform" or None, default=None
        By default, the classes' shares of the weighted training data.
    class_weight : dict, "balanced" or None, default=None
        Multiplies the weight of each class's examples. "balanced" gives every class
        the same total.
    algorithm : {"forward", "viterbi", "any-path"}, default="forward"
        Score by all paths, or by the best one. "any-path" takes the frames as
        independent, which is faster and less accurate.
    training : {"baum-welch", "viterbi"}, default="baum-welch"
    max_iter : int, default=100
        The most iterations of each stage of training.
    tol : float, default=1e-3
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
    symbols_ : ndarray of shape (n_symbols,)
        The sorted symbols. With several streams, a list of those.
    order_ : int
        The `order` that was used.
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

    def __init__(
        self,
        n_states: Any = "auto",
        *,
        order: int | str = "auto",
        alpha: float | str = "auto",
        topology: Any = "auto",
        lexicon: Any = None,
        algorithm: str = "forward",
        training: str = "baum-welch",
        class_prior: Any = None,
        class_weight: Any = None,
        max_iter: int = 100,
        tol: float = DISCRETE_TOL,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.n_states = n_states
        self.order = order
        self.alpha = alpha
        self.topology = topology
        self.lexicon = lexicon
        self.algorithm = algorithm
        self.training = training
        self.class_prior = class_prior
        self.class_weight = class_weight
        self.max_iter = max_iter
        self.tol = tol
        self.n_jobs = n_jobs
        self.verbose = verbose

    @property
    def symbols_(self) -> Any:
        """The sorted symbols that `fit` saw; with several streams, a list of those."""
        alphabet = result_of(self).alphabet
        assert alphabet is not None
        return one_or_list([symbols.copy() for symbols in alphabet.streams])

    @property
    def order_(self) -> int:
        """How many earlier symbols an emission depends on."""
        return result_of(self).model.states.lag_range[0]

    def _recipe(self) -> Recipe:
        alpha, order = settings.read_alpha(self), settings.read_order(self)
        procedure = settings.read_procedure(self)
        return lambda task, workers: fit_discrete(
            task, alpha, order, procedure, workers
        )
