"""The estimator from recordings to words."""

import copy
from collections.abc import Callable
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted

from .._data.grammar import read_grammar
from .._data.labels import read_examples
from .._data.parameters import check_number, is_option
from .._data.sequences import Sequences
from .._estimators.buried import BMMClassifier
from .._estimators.classifier import BaseHMMClassifier
from .._estimators.gaussian import GMMHMMClassifier
from .._recipes.segmenting import Segment
from ._cepstra.rate import choose_rate
from ._encoder_features import EncoderFeatures
from ._front_end import FrontEnd, check_common
from ._input.recordings import MAX_RATE, Recording, as_recording, as_recordings
from ._listener import Listener, transcribe
from ._speech_features import SpeechFeatures
from ._words.recognition import Recognition
from ._words.sounds import RATE
from ._words.strangers import read_background
from ._words.training import Lesson, train, train_further

LONGEST_WORD, _LONGEST_BACKGROUND = 60.0, 3600.0  # seconds, of one recording
_MOST_COPIES = 100
_RECORDINGS_AT_ONCE = 512
# How many takes a user made of a word says nothing of how often it will be said.
_OF_WORDS = {"topology": "left-right", "silence": True, "class_prior": "uniform"}


class WordRecognizer(ClassifierMixin, BaseEstimator):
    """Recognise spoken words, from a few recordings of each.

    `fit` makes copies of every recording at other speeds, in noise and in rooms,
    describes them by `features`, and trains a hidden Markov model for each word. It
    also sets a threshold that rejects other sounds, so a vocabulary of one word is a
    wake word. Sound above 8 kHz is not used.

    Parameters
    ----------
    features : {"encoder", "mfcc"} or transformer, default="encoder"
        `EncoderFeatures`, which downloads a pretrained model once; `SpeechFeatures`,
        which needs none and is faster but less accurate; or any transformer from
        waveforms to sequences. Those are at 16 kHz, and its `sample_rate` is set so.
    classifier : BMMClassifier, GMMHMMClassifier or DiscreteHMMClassifier, optional
        By default, left-right models with silence and equal priors, trained by maximum
        mutual information: buried ones for `SpeechFeatures`, and plain ones otherwise.
    augment : bool or int, default=True
        How many altered copies of each recording to add. True is from 7 for a few
        recordings of a word to 2 for many, or 5 with MFCCs.
    sample_rate : float, optional
        The rate in Hz of recordings given as arrays. Files carry their own.
    threshold : float or "auto", default="auto"
        The least `score_samples` of a known word. It may be changed after `fit`.
    random_state : int, RandomState instance or None, default=0
        Seeds the copies.
    n_jobs : int, optional
        The number of threads. None means 1 and -1 means all processors.
    verbose : int, default=0
        If positive, show progress bars on standard error.

    Attributes
    ----------
    classes_ : ndarray of shape (n_words,)
    threshold_ : float
        The threshold in use.
    features_ : transformer
    classifier_ : classifier
        The two fitted steps.

    Examples
    --------
    >>> import numpy as np
    >>> from skbmm.audio import WordRecognizer
    >>> def whistle(*pitches):
    ...     return np.sin(np.linspace(*pitches, 6000).cumsum() * 2 * np.pi / 16000)
    >>> words = WordRecognizer("mfcc", sample_rate=16000)
    >>> words = words.fit([whistle(500, 900), whistle(900, 500)], ["up", "down"])
    >>> words.predict([whistle(520, 880)]).tolist()
    ['up']
    """

    def __init__(
        self,
        features: Any = "encoder",
        *,
        classifier: Any = None,
        augment: bool | int = True,
        sample_rate: float | None = None,
        threshold: float | str = "auto",
        random_state: Any = 0,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.features = features
        self.classifier = classifier
        self.augment = augment
        self.sample_rate = sample_rate
        self.threshold = threshold
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(
        self,
        X: Any,
        y: ArrayLike,
        background: Any = None,
        *,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Learn the words, and a threshold.

        Parameters
        ----------
        X : list, array or Series of recordings
            One word in each, as in `SpeechFeatures.fit`.
        y : array-like of shape (n_recordings,)
        background : list of recordings, optional
            Noise and speech that hold none of the words, up to an hour each. They are
            mixed into the copies, and make rejection sharper.
        sample_weight : array-like of shape (n_recordings,), optional
        groups : array-like of shape (n_recordings,), optional
            The speakers, whom the classifier then keeps on one side of its splits, as
            it always does the copies of a recording.

        Returns
        -------
        self
        """
        lesson = self._lesson(X, y, background, sample_weight, groups)
        features = self._new_features(lesson.recordings)
        classifier = self._as_set(self._new_classifier(features))
        steps = train(self._as_set(features), classifier, lesson, self.n_jobs)
        return self._keep(steps)

    def partial_fit(
        self,
        X: Any,
        y: ArrayLike,
        background: Any = None,
        *,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Adapt to a new speaker, add examples or add words, without the old data.

        The first call is `fit`. Later ones keep the features and the threshold, and
        update the classifier as `BMMClassifier.partial_fit` does.

        Parameters
        ----------
        X, y, background, sample_weight
            As in `fit`.

        Returns
        -------
        self
        """
        if "_result" not in vars(self):
            return self.fit(X, y, background, sample_weight=sample_weight)
        lesson = self._lesson(X, y, background, sample_weight, None)
        steps = replace(self._recognition(), threshold=self._result.threshold)
        return self._keep(train_further(steps, lesson, self.n_jobs))

    def predict(self, X: Any) -> np.ndarray:
        """Return the likeliest word in each recording, even if it holds none.

        Parameters
        ----------
        X : list, array or Series of recordings

        Returns
        -------
        ndarray of shape (n_recordings,)
        """
        return self._apply(X, lambda steps, frames: steps.classifier.predict(frames))

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return each word's probability, given that the recording holds one of them.

        Parameters
        ----------
        X : list, array or Series of recordings

        Returns
        -------
        ndarray of shape (n_recordings, n_words)
        """
        return self._apply(
            X, lambda steps, frames: steps.classifier.predict_proba(frames)
        )

    def score_samples(self, X: Any) -> np.ndarray:
        """Return how well each recording matches its predicted word, in every part.

        Parameters
        ----------
        X : list, array or Series of recordings

        Returns
        -------
        ndarray of shape (n_recordings,)
            About 0 for noise, and 1 for the training examples. Accept a recording
            where this is at least `threshold_`.
        """
        return self._judge(X)[1]

    def _judge(self, X: Any) -> tuple[np.ndarray, np.ndarray]:
        """Do `predict` and `score_samples` in one pass."""
        found = self._apply(X, lambda steps, frames: np.transpose(steps.judge(frames)))
        return self.classes_[found[:, 0].astype(int)], found[:, 1]

    def transcribe(self, recording: Any, grammar: Any = None) -> list[Segment]:
        """Find the words in a recording of any length, which is read in blocks.

        Parameters
        ----------
        recording : path, file object, bytes or waveform
        grammar : list of lists of words, optional
            The words allowed in each place of one phrase: ``[digits] * 4`` is a PIN.
            By default, any words may come in any order.

        Returns
        -------
        list of Segment
            The words whose confidence is at least `threshold_`, with times in seconds.
        """
        steps = self._recognition(verbose=False)
        slots = read_grammar(grammar, self.classes_)
        source = as_recording(recording, "the recording", self.sample_rate, np.inf)
        return transcribe(steps, source, slots, bool(self.verbose))

    def listen(self, sample_rate: float, grammar: Any = None) -> Listener:
        """Start finding words in audio that arrives bit by bit.

        Parameters
        ----------
        sample_rate : float
            The audio's rate in Hz.
        grammar : list of lists of words, optional
            As in `transcribe`.

        Returns
        -------
        Listener
            Its ``update(samples)`` and ``finish()`` return, between them, what
            `transcribe` gives for all the samples.
        """
        steps = self._recognition(verbose=False)
        slots = read_grammar(grammar, self.classes_)
        check_number("sample_rate", sample_rate, 1000, MAX_RATE)
        return Listener(steps, sample_rate, slots)

    @property
    def threshold_(self) -> float:
        """The least `score_samples` of a known word."""
        return self._recognition().threshold

    def _keep(self, result: Recognition) -> Self:
        self._result, self.classes_ = result, result.classifier.classes_
        self.features_, self.classifier_ = result.features, result.classifier
        return self

    def _recognition(self, verbose: bool = True) -> Recognition:
        """Return the fitted steps, under the parameters that may change after `fit`."""
        check_is_fitted(self)
        self._check_parameters()
        features = self._as_set(self.features_, verbose)
        classifier = self._as_set(self.classifier_)
        steps = replace(self._result, features=features, classifier=classifier)
        if self.threshold == "auto":
            return steps
        return replace(steps, threshold=float(self.threshold))

    def _as_set(self, step: Any, verbose: bool = True) -> Any:
        """Return a step with our `n_jobs`, and a front end with our `verbose`."""
        if not isinstance(step, FrontEnd | BaseHMMClassifier):
            return step
        step = copy.copy(step)
        step.n_jobs = self.n_jobs
        if isinstance(step, FrontEnd):
            step.verbose = self.verbose * verbose
        return step

    def _apply(
        self, X: Any, method: Callable[[Recognition, Sequences], np.ndarray]
    ) -> np.ndarray:
        steps, recordings, results = self._recognition(), self._recordings(X), []
        for first in range(0, len(recordings), _RECORDINGS_AT_ONCE):
            lot = recordings[first : first + _RECORDINGS_AT_ONCE]
            results.append(method(steps, steps.describe(lot)))
        return np.concatenate(results)

    def _recordings(self, X: Any) -> list[Recording]:
        longest = getattr(self.features, "max_duration", LONGEST_WORD)
        return as_recordings(X, self.sample_rate, longest)

    def _lesson(
        self, X: Any, y: Any, background: Any, sample_weight: Any, groups: Any
    ) -> Lesson:
        self._check_parameters()
        recordings = self._recordings(X)
        # Labels are read as for sequences, here of two frames that hold their row.
        rows = Sequences(np.arange(len(recordings)).repeat(2).reshape(-1, 2, 1))
        examples = read_examples(
            rows, y, "WordRecognizer", sample_weight=sample_weight, groups=groups
        )
        others = []
        if background is not None:
            others = as_recordings(background, self.sample_rate, _LONGEST_BACKGROUND)
        return Lesson(
            [recordings[int(row[0, 0])] for row in examples.sequences],
            *examples[1:],
            read_background(others),
            None if is_option(self.augment, True) else 1 + int(self.augment),
            check_random_state(self.random_state).randint(2**31 - 1),
            "WordRecognizer" if self.verbose else None,
        )

    def _new_features(self, recordings: list[Recording]) -> Any:
        if isinstance(self.features, str):
            kind = EncoderFeatures if self.features == "encoder" else SpeechFeatures
            features = kind()
        else:
            features = clone(self.features)
        if is_option(getattr(features, "analysis_rate", None), "auto"):
            # By the recordings, since the copies' noise would fill any band.
            features.set_params(analysis_rate=choose_rate(recordings))
        names = [n for n in features.get_params() if n.split("__")[-1] == "sample_rate"]
        features.set_params(**dict.fromkeys(names, RATE))
        if isinstance(features, FrontEnd):  # a slower copy may be longer
            features.max_duration = np.inf
        return features

    def _new_classifier(self, features: Any) -> Any:
        if self.classifier is not None:
            return clone(self.classifier)
        is_cepstral = isinstance(features, SpeechFeatures)
        kind = BMMClassifier if is_cepstral else GMMHMMClassifier
        return kind(criterion="mmi").set_params(**_OF_WORDS)

    def _check_parameters(self) -> None:
        check_common(self)
        if not (
            is_option(self.features, "encoder", "mfcc")
            or hasattr(self.features, "transform")
        ):
            raise ValueError(
                "features must be 'encoder', 'mfcc' or a transformer, got "
                f"{self.features!r}."
            )
        if not isinstance(self.classifier, BaseHMMClassifier | None):
            raise ValueError(
                "classifier must be a BMMClassifier, a GMMHMMClassifier, a "
                f"DiscreteHMMClassifier or None, got {self.classifier!r}."
            )
        check_number(
            "augment", self.augment, 0, _MOST_COPIES, integer=True, also=[True, False]
        )
        check_number("threshold", self.threshold, -np.inf, finite=False, also=["auto"])

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        tags.input_tags.string = True
        return tags
