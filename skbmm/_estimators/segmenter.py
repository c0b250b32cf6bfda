"""Label every frame of long recordings."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import Tags

from .._data.frame_labels import Runs, read_runs
from .._data.labels import (
    class_indices,
    has_frame_labels,
    joined_labels,
    read_examples,
    read_groups,
    read_weights,
)
from .._data.reading import SERIES_HINT, InputForm
from .._data.sequences import Sequences
from .._parallel import Pool
from .._recipes.segmenter import (
    Segmenter,
    count_successions,
    fit_segmenter,
    recordings_as_groups,
)
from .._recipes.segmenting import Segment, with_confidence
from . import settings
from .base import SequenceEstimator, result_of
from .buried import BMMClassifier
from .classifier import BaseHMMClassifier
from .doubts import warn_of_training


class HMMSegmenter(SequenceEstimator[Segmenter]):
    """Learn from recordings with a label for each frame, such as activity logs.

    Each class gets a hidden Markov model of its runs, or of their parts if held-out
    runs are labelled better so. The segmenter also learns how long runs last and which
    class follows which, and finds the best labelling of a new recording as a whole. A
    recording may start and end in the middle of a run.

    Parameters
    ----------
    estimator : BMMClassifier, GMMHMMClassifier or DiscreteHMMClassifier, default=None
        Its parameters, `n_jobs` among them, say how the runs are modelled. By default,
        ``BMMClassifier()``.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    transitions_ : ndarray of shape (n_classes, n_classes)
        The chance that the column's class follows the row's.
    n_features_in_ : int
    feature_names_in_ : ndarray of str
        Only if the sequences were data frames.

    Examples
    --------
    >>> import numpy as np
    >>> from skbmm import HMMSegmenter
    >>> labels = np.repeat(["still", "shaking"] * 4, 50)
    >>> log = np.random.default_rng(0).normal(scale=np.where(labels == "still", 1, 9))
    >>> segmenter = HMMSegmenter().fit([log[:300]], [labels[:300]])
    >>> [(s.label, s.start, s.end) for s in segmenter.segment([log[300:]])[0]]
    [('still', 0, 50), ('shaking', 50, 100)]
    """

    def __init__(self, estimator: Any = None) -> None:
        self.estimator = estimator

    @property
    def _reads_symbols(self) -> bool:  # type: ignore[override]
        return getattr(self.estimator, "_reads_symbols", False)

    def _template(self) -> Any:
        if not isinstance(self.estimator, BaseHMMClassifier | None):
            raise ValueError(
                "estimator must be a BMMClassifier, a GMMHMMClassifier, a "
                f"DiscreteHMMClassifier or None, got {self.estimator!r}."
            )
        return BMMClassifier() if self.estimator is None else self.estimator

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Train a model for each class, and count which follows which.

        Parameters
        ----------
        X : sequences
        y : list of array-like of shape (n_frames,)
            For each sequence, the class of each frame. Frames whose label is None or
            NaN are left out.
        sample_weight, groups : array-like of shape (n_sequences,), default=None
            As in `BMMClassifier.fit`. By default, each recording is a group.

        Returns
        -------
        self
        """
        name, template, data = type(self).__name__, self._template(), self._read(X)
        is_list = isinstance(X, list | tuple)
        if data.is_table and is_list and has_frame_labels(y, len(X[0])):
            data = self._read(Sequences(X))  # lists of numbers, all of one length
        if data.is_table:
            raise ValueError(
                f"{name} takes a list of recordings, but X is one table. If it is one "
                f"recording, pass [X] and [y]. {SERIES_HINT}"
            )
        runs, n = read_runs(y, data.sequences, name), len(data.sequences)
        weights = read_weights(sample_weight, n)[runs.owners]
        if groups is None:
            run_groups = recordings_as_groups(runs)
        else:
            run_groups = read_groups(groups, n)[runs.owners]
        examples = read_examples(
            runs.sequences,
            runs.labels,
            name,
            sample_weight=weights,
            class_weight=template.class_weight,
            groups=run_groups,
        )
        with settings.open_pool(template, name) as workers:
            task = settings.read_task(template, examples, workers)
            classes = task.vocabulary.classes
            known = np.isin(runs.labels, classes)  # not so where all weights are 0
            runs = Runs._make(field[known] for field in runs)
            words = class_indices(classes, runs.labels)
            counts = count_successions(runs, words, weights[known], len(classes))
            result = fit_segmenter(task, counts, template._recipe(), workers)
        warn_of_training(result.fitted.history, data, name)
        return self._keep(data.form, result)

    def _keep(self, form: InputForm, result: Segmenter) -> Self:
        self.classes_, self.transitions_ = result.fitted.classes, result.chances[1:]
        return super()._keep(form, result)

    def segment(self, X: Any) -> list[list[Segment]]:
        """Return the runs of one class that make up each sequence.

        Parameters
        ----------
        X : sequences

        Returns
        -------
        list of list of Segment
            For each sequence, segments that cover it, in frames.
        """
        return self._segment(self._sequences(X))

    def _sequences(self, X: Any) -> Sequences:
        if alphabet := result_of(self).fitted.alphabet:
            alphabet.refuse_bare_words(X)
        return self._read(X, self._form).sequences

    def _segment(self, sequences: Sequences) -> list[list[Segment]]:
        result, template = self._result, self._template()
        settings.check_scoring(template)
        packed = result.fitted.encode(sequences)
        with Pool(template.n_jobs) as workers:
            runs = result.runs(packed, workers)
            return with_confidence(
                result.fitted, runs, packed, template.algorithm, workers
            )

    def predict(self, X: Any) -> list[np.ndarray]:
        """Return the class of each frame.

        Parameters
        ----------
        X : sequences

        Returns
        -------
        list of ndarray of shape (n_frames,)
        """
        return self._labels(self._sequences(X))

    def _labels(self, sequences: Sequences) -> list[np.ndarray]:
        return [
            np.array([s.label for s in runs], self.classes_.dtype).repeat(
                [int(s.end - s.start) for s in runs]
            )
            for runs in self._segment(sequences)
        ]

    def score(self, X: Any, y: Any) -> float:
        """Return the share of the labelled frames that `predict` gets right.

        Parameters
        ----------
        X : sequences
        y : list of array-like of shape (n_frames,)

        Returns
        -------
        float
        """
        sequences = self._sequences(X)
        runs = read_runs(y, sequences, type(self).__name__)
        joined_labels(self.classes_, runs.labels)  # refuses labels of another kind
        guesses = self._labels(sequences)
        right = sum(
            np.sum(guesses[owner][start : start + len(run)] == label)
            for run, label, owner, start in zip(*runs, strict=True)
        )
        return float(right / runs.sequences.lengths.sum())

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        tags.target_tags.required = True
        return tags
