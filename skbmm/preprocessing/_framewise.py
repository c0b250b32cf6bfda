"""Apply a transformer of tables to the frames of sequences."""

from importlib.util import find_spec
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import issparse
from sklearn.base import clone
from sklearn.utils import Tags, get_tags

from .._data.frame_labels import read_runs
from .._data.labels import has_frame_labels, read_labels
from .._data.reading import InputForm
from .._data.sequences import Sequences
from .._data.values import Content
from .._estimators.base import SequenceEstimator, SequenceTransformerMixin, result_of


class Framewise(SequenceTransformerMixin, SequenceEstimator[Any]):
    """Fit a scikit-learn transformer on all frames, and apply it to each.

    The classifiers need no scaling. This is for steps such as PCA, or a
    ``ColumnTransformer`` that encodes a text column.

    A transformer that cannot take missing values is not shown the frames that have
    any, and their output is missing too. Put an imputer before it to keep them.

    Parameters
    ----------
    transformer : scikit-learn transformer
        If it needs labels, each frame has that of its sequence.

    Attributes
    ----------
    transformer_ : scikit-learn transformer
        The fitted copy.
    n_features_in_ : int

    Examples
    --------
    >>> from sklearn.decomposition import PCA
    >>> from skbmm.datasets import load_japanese_vowels
    >>> from skbmm.preprocessing import Framewise
    >>> X, y = load_japanese_vowels("train")
    >>> Framewise(PCA(4)).fit_transform(X)
    <Sequences: 270 sequences, 4274 frames, 4 features>
    """

    _content: Content = "anything"

    def __init__(self, transformer: Any) -> None:
        self.transformer = transformer

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = get_tags(self.transformer).target_tags.required
        return tags

    def fit(self, X: Any, y: ArrayLike | None = None) -> Self:
        """Fit a copy of `transformer` on the frames of all sequences.

        Parameters
        ----------
        X : sequences
        y : array-like of shape (n_sequences,), default=None
            Or a label for each frame, as `HMMSegmenter` takes them.

        Returns
        -------
        self
        """
        if not hasattr(self.transformer, "transform"):
            raise ValueError(
                f"transformer must have a transform method, got {self.transformer!r}."
            )
        data = self._read(X)
        names = data.form.feature_names if find_spec("pandas") else None
        sequences, labels = _labelled(data.sequences, y, self.transformer)
        table, shown = _table(sequences, self.transformer, names)
        y = None if labels is None else labels.repeat(sequences.lengths)[shown]
        return self._keep(data.form, clone(self.transformer).fit(table, y))

    def _keep(self, form: InputForm, result: Any) -> Self:
        self.transformer_ = result
        return super()._keep(form, result)

    def transform(self, X: Any) -> Any:
        """Transform every frame.

        Parameters
        ----------
        X : sequences

        Returns
        -------
        Sequences, or a table for a table
        """
        transformer, data = result_of(self), self._read(X, self._form)
        is_named = hasattr(transformer, "feature_names_in_")
        names = self._form.feature_names if is_named else None
        table, shown = _table(data.sequences, transformer, names)
        frames = transformer.transform(table)
        frames = frames.toarray() if issparse(frames) else np.asarray(frames)
        if not isinstance(shown, slice):
            complete, frames = frames, np.full((len(shown), frames.shape[1]), np.nan)
            frames[shown] = complete
        return data.with_frames(frames)


def _labelled(
    sequences: Sequences, y: Any, transformer: Any
) -> tuple[Sequences, np.ndarray | None]:
    """Return the stretches of frames to fit on, and the label of each."""
    if y is None:
        return sequences, None
    if not has_frame_labels(y, sequences.lengths[0]):
        return sequences, read_labels(y, sequences, "Framewise")
    runs = read_runs(y, sequences, "Framewise")
    is_whole = runs.sequences.lengths.sum() == sequences.lengths.sum()
    if is_whole or get_tags(transformer).target_tags.required:
        return runs.sequences, runs.labels
    return sequences, None


def _table(
    sequences: Sequences, transformer: Any, names: tuple[str, ...] | None
) -> tuple[Any, Any]:
    """Return the frames that the transformer can take, and an index of them."""
    frames = np.asarray(sequences._packed.frames()).view()
    frames.flags.writeable = False  # so that even ``copy=False`` leaves them alone
    shown: Any = slice(None)
    if frames.dtype.kind == "f" and not _takes_nan(transformer):
        is_complete = ~np.isnan(frames).any(axis=1)
        shown = shown if is_complete.all() else is_complete
    if names is None:
        return frames[shown], shown
    import pandas

    return pandas.DataFrame(frames[shown], columns=names).infer_objects(), shown


def _takes_nan(transformer: Any) -> bool:
    """Tell by its tags, or since it holds other steps, whose needs it cannot tell."""
    holds_steps = any("__" in name for name in transformer.get_params())
    return holds_steps or get_tags(transformer).input_tags.allow_nan
