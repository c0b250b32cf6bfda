"""One hidden Markov model, for sequences that have no labels."""

import warnings
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import DensityMixin

from .._data.given_parameters import read_parameters
from .._data.labels import read_weights
from .._data.lone_sequence import as_lone_sequence, refuse_lengths
from .._data.parameters import check_n_jobs, check_option, check_size
from .._data.reading import Input, InputForm, read_input
from .._data.sequences import Sequences
from .._hmm import scoring
from .._hmm.packed import Packed
from .._parallel import Pool
from .._recipes.single.fitting import fit_single
from .._recipes.single.given import given_model
from .._recipes.single.model import SingleModel, content_of
from .._recipes.sizing import check_posteriors
from . import settings
from .base import SequenceEstimator, one_or_list, result_of
from .doubts import warn_of_training, warn_of_wild
from .single_settings import implied_by, read_single
from .stream import StateStream
from .word_models import WordModel, describe_word


class HiddenMarkovModel(DensityMixin, SequenceEstimator[SingleModel]):
    """Find the regimes in sequences that have no labels.

    `fit` tries several starts and keeps the best, so it needs no restarts, and nothing
    in it is random. X may be a list of sequences, or one bare sequence: a table with a
    row for each frame, a 1-D array or a string. Results for each frame then come as one
    array, and not as a list. NaN is a missing value.

    Parameters
    ----------
    n_states : int or "auto", default="auto"
        "auto" adds states, up to 32, while the held-out likelihood clearly rises.
    emissions : {"gaussian", "categorical", "poisson"}, default="gaussian"
        For real values, symbols or counts.
    n_mix : int, default=1
        The Gaussians of each state.
    covariance_type : {"diag", "full", "tied", "spherical"}, default="diag"
        "tied" is one full matrix for all states. "spherical" is one variance for all
        features.
    n_links : int, default=0
        Each feature's mean follows so many of its own last values, with weights that
        depend on the state. That is a switching autoregression.
    topology : {"ergodic", "left-right", "bakis"} or matrix, default="ergodic"
        As in `GMMHMMClassifier`. Ergodic states are numbered by their first feature's
        mean.
    var_floor : float or "auto", default="auto"
        The least variance, as a share of the feature's. "auto" follows the precision of
        its values.
    init : dict, default=None
        Parameters to start from, as `from_parameters` takes them or `model_` gives
        them. They settle the states, their Gaussians and their links. A probability of
        zero stays zero. To keep `model_`'s covariances tied or spherical, say so in
        `covariance_type`.
    fixed : list of str, default=()
        Those of `init` that `fit` leaves alone: "start", "transitions", "weights",
        "means" (with any links), "variances", "covariances", "emissions" or "rates".
    algorithm : {"forward", "viterbi"}, default="forward"
        Whether `log_likelihood` is that of all paths, or of the best one.
    max_iter : int, default=500
    tol : float, default=1e-6
        EM stops when the log-likelihood per frame has less than this still to gain.
    n_jobs : int, default=None
        The number of threads, which share the starts and the sequences.
    verbose : int, default=0
        Whether to print progress.

    Attributes
    ----------
    model_ : Bunch
        The :ref:`parameters <word-models>`, in the units of X.
    n_states_ : int
    symbols_ : ndarray, or a list of them for several streams
        Only with categorical emissions.
    history_ : ndarray of shape (n_iter,)
        The penalised log-likelihood per frame before each update from the best start.
    n_iter_ : int
    converged_ : bool
    n_parameters_ : int
    n_features_in_ : int
    feature_names_in_ : ndarray of str
        Only if the sequences were data frames.

    Examples
    --------
    >>> import numpy as np
    >>> from skbmm import HiddenMarkovModel
    >>> levels = np.tile([0.0, 5.0, 9.0], 8).repeat(40)
    >>> series = levels + np.random.default_rng(0).normal(size=len(levels))
    >>> model = HiddenMarkovModel().fit(series)
    >>> model.n_states_, model.predict(series)[[0, 50, 100]].tolist()
    (3, [0, 1, 2])
    """

    def __init__(
        self,
        n_states: int | str = "auto",
        *,
        emissions: str = "gaussian",
        n_mix: int = 1,
        covariance_type: str = "diag",
        n_links: int = 0,
        topology: Any = "ergodic",
        var_floor: float | str = "auto",
        init: Any = None,
        fixed: Any = (),
        algorithm: str = "forward",
        max_iter: int = 500,
        tol: float = 1e-6,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.n_states = n_states
        self.emissions = emissions
        self.n_mix = n_mix
        self.covariance_type = covariance_type
        self.n_links = n_links
        self.topology = topology
        self.var_floor = var_floor
        self.init = init
        self.fixed = fixed
        self.algorithm = algorithm
        self.max_iter = max_iter
        self.tol = tol
        self.n_jobs = n_jobs
        self.verbose = verbose

    @classmethod
    def from_parameters(
        cls, start: Any = None, transitions: Any = None, **parameters: Any
    ) -> Self:
        """Return a model that is ready for use, and whose `fit` starts from here.

        Parameters
        ----------
        start : array-like of shape (n_states,), default=None
            By default, all states alike.
        transitions : array-like of shape (n_states, n_states)
            From the row's state to the column's.
        **parameters
            One of these sets, or all of a `model_`:

            - `means` (n_states, n_features), with `variances` of that shape or of
              shape (n_states,), or with `covariances` (n_states, n_features,
              n_features) or one such matrix. Mixtures have an axis after the states'
              in each, and `weights` (n_states, n_mix).
            - `emissions` (n_states, n_symbols), and the `symbols` of its columns,
              which are 0, 1, ... by default.
            - `rates` (n_states, n_features).

            With one feature, its axis may be left out.

        Returns
        -------
        HiddenMarkovModel

        Examples
        --------
        >>> import numpy as np
        >>> from skbmm import HiddenMarkovModel
        >>> weather = HiddenMarkovModel.from_parameters(
        ...     [0.6, 0.4],
        ...     [[0.7, 0.3], [0.4, 0.6]],
        ...     emissions=[[0.1, 0.4, 0.5], [0.6, 0.3, 0.1]],
        ...     symbols=["walk", "shop", "clean"],
        ... )
        >>> days = ["walk", "shop", "clean"]
        >>> weather.predict(days)
        array([1, 0, 0])
        >>> weather = weather.set_params(algorithm="viterbi")
        >>> np.exp(weather.log_likelihood(days)).round(6)
        array([0.01344])
        """
        init = {"start": start, "transitions": transitions} | parameters
        # A pandas Series counts by position here, but a file would hold it by label.
        init |= {k: v.to_numpy() for k, v in init.items() if hasattr(v, "to_numpy")}
        given = read_parameters(init)
        self = cls(init=init, **implied_by(given))
        single = given_model(given, settings.read_mixtures(self))
        return self._keep(InputForm(single.n_features, None, True), single)

    @property
    def _reads_symbols(self) -> bool:  # type: ignore[override]
        return self.emissions == "categorical"

    def fit(
        self, X: Any, y: Any = None, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Estimate the parameters.

        Parameters
        ----------
        X : sequences, or one sequence
        y : ignored
        sample_weight : array-like of shape (n_sequences,), default=None
            How many times each sequence counts.

        Returns
        -------
        self
        """
        name, wishes = type(self).__name__, read_single(self)
        refuse_lengths(X, y)
        start = wishes.start
        form = InputForm(start.n_features, None, True) if start else None
        data, _ = _read(X, content_of(wishes.family), form, start)
        weights = read_weights(sample_weight, len(data.sequences))
        with settings.open_pool(self, name) as workers:
            single = fit_single(data.sequences, weights, wishes, workers)
        warn_of_training(single.history, data, name)
        if single.family == "gaussian":
            warn_of_wild(single.model.states.count_wild(data.sequences._packed), name)
        return self._keep(replace(data.form, has_sequences=True), single)

    def _keep(self, form: InputForm, result: SingleModel) -> Self:
        self.n_states_ = result.model.graphs.n_states
        self.history_ = result.history.likelihood
        self.n_iter_, self.converged_ = len(self.history_), result.history.converged
        self.__dict__.pop("symbols_", None)
        if result.alphabet is not None:
            self.symbols_ = one_or_list(result.alphabet.streams)
        return super()._keep(form, result)

    @property
    def model_(self) -> WordModel:
        """The parameters, in the units of X. Read-only."""
        model = result_of(self).model
        return describe_word(model, 0, is_buried=model.states.lag_range[0] > 0)

    @property
    def n_parameters_(self) -> int:
        """The number of parameters that are free, or `fixed`."""
        return result_of(self).model.n_parameters()

    def _encode(self, X: Any) -> tuple[Packed, bool]:
        """Return the sequences for the engine, and whether X was a bare one."""
        single = result_of(self)
        check_option("algorithm", self.algorithm, "forward", "viterbi")
        check_n_jobs(self.n_jobs)
        data, is_lone = _read(X, single.content, self._form, single)
        packed = single.encode(data.sequences)
        alphabet = single.alphabet
        if alphabet and (problem := alphabet.first_unknown(data.sequences, packed)):
            warnings.warn(f"{problem}. It tells nothing of the state.", stacklevel=3)
        return packed, is_lone

    def _per_frame(self, function: Any, packed: Packed, is_lone: bool) -> Any:
        words = np.zeros(len(packed), int)
        with Pool(self.n_jobs) as workers:
            found = function(self._result.model, packed, words, workers)
        return found[0] if is_lone else found

    def predict(self, X: Any) -> Any:
        """Return the state at each frame, on the most likely path.

        Parameters
        ----------
        X : sequences, or one sequence

        Returns
        -------
        ndarray of shape (n_frames,), or a list of them
        """
        return self._per_frame(scoring.best_paths, *self._encode(X))

    def predict_proba(self, X: Any) -> Any:
        """Return the probability of each state at each frame, given its whole sequence.

        Parameters
        ----------
        X : sequences, or one sequence

        Returns
        -------
        ndarray of shape (n_frames, n_states), or a list of them
        """
        packed, is_lone = self._encode(X)
        check_posteriors(self._result.model.graphs, packed)
        return self._per_frame(scoring.posteriors, packed, is_lone)

    def _scores(self, X: Any, *, exact: bool = False) -> tuple[np.ndarray, int]:
        packed, _ = self._encode(X)
        with Pool(self.n_jobs) as workers:
            scores = self._result.log_likelihoods(
                packed, self.algorithm, workers, exact=exact
            )
        return scores, int(packed.lengths.sum())

    def log_likelihood(self, X: Any) -> np.ndarray:
        """Return the natural logarithm of each sequence's density, by `algorithm`.

        Parameters
        ----------
        X : sequences, or one sequence

        Returns
        -------
        ndarray of shape (n_sequences,)
        """
        return self._scores(X, exact=True)[0]

    def score(self, X: Any, y: Any = None) -> float:
        """Return the log-likelihood per frame, without wild values as in `fit`.

        Parameters
        ----------
        X : sequences, or one sequence
        y : ignored

        Returns
        -------
        float
        """
        refuse_lengths(X, y)
        scores, n_frames = self._scores(X)
        return float(scores.sum() / n_frames)

    def aic(self, X: Any) -> float:
        """Return Akaike's information criterion. Lower is better.

        Parameters
        ----------
        X : sequences, or one sequence

        Returns
        -------
        float
        """
        return float(2 * self.n_parameters_ - 2 * self._scores(X)[0].sum())

    def bic(self, X: Any) -> float:
        """Return the Bayesian information criterion, counting frames. Lower is better.

        Parameters
        ----------
        X : sequences, or one sequence

        Returns
        -------
        float
        """
        scores, n_frames = self._scores(X)
        return float(np.log(n_frames) * self.n_parameters_ - 2 * scores.sum())

    def sample(
        self,
        n_samples: int = 1,
        *,
        n_frames: int | None = None,
        random_state: Any = None,
    ) -> tuple[Sequences, list[np.ndarray]]:
        """Draw sequences, and their states.

        Parameters
        ----------
        n_samples : int, default=1
            The number of sequences.
        n_frames : int, default=None
            Their length. By default, the training sequences' mean, or else 100.
        random_state : int, RandomState instance or None, default=None

        Returns
        -------
        X : Sequences
        states : list of ndarray of shape (n_frames,)
        """
        single = result_of(self)
        random = settings.read_sampling(n_samples, n_frames, random_state)
        length = n_frames or single.usual_length
        size = length * (n_samples * self.n_features_in_ + self.n_states_)
        check_size(size, "The sample", "Draw fewer frames at a time.")
        lengths = np.full(n_samples, length, dtype=np.int64)
        frames, states = single.model.sample(0, lengths, random)
        if single.alphabet is not None:
            frames = single.alphabet.decode(frames)
        return Sequences.from_lengths(frames, lengths), np.split(states, n_samples)

    def stream(self) -> StateStream:
        """Start following one sequence whose frames arrive bit by bit.

        Returns
        -------
        StateStream
            Its ``update(frames)`` returns the present state's log-probabilities.
        """
        return StateStream(result_of(self), self._form)


def _read(
    X: Any, content: Any, form: InputForm | None, known: SingleModel | None
) -> tuple[Input, bool]:
    has_words = bool(known and known.alphabet and known.alphabet.has_words)
    lone = as_lone_sequence(X, form, has_words)
    if lone is None and isinstance(X, list | tuple) and len(X):
        X = Sequences(X)
    data = read_input(X if lone is None else lone, "HiddenMarkovModel", content, form)
    return data, lone is not None
