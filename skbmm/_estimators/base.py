"""What every estimator of sequences shares: reading X, and holding what `fit` found.

A fitted estimator has two things of its own: the form of its input, and one immutable
result. `fit` sets both in its last line, so a `fit` that fails changes nothing.
"""

from typing import Any, Generic, Self, TypeVar

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags

from .._data.parameters import is_option
from .._data.reading import Input, InputForm, read_input
from .._data.values import Content
from .linked_sequences import LinkedSequences

Result = TypeVar("Result")
Estimator = TypeVar("Estimator", bound=BaseEstimator)


class SequenceEstimator(BaseEstimator, Generic[Result]):
    """Reads X, and holds later input to what `fit` saw."""

    _reads_symbols = False
    _reads_links = False
    _form: InputForm
    _result: Result

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        tags.input_tags.allow_nan = True
        tags.input_tags.categorical = self._reads_symbols
        return tags

    @property
    def _content(self) -> Content:
        return "symbols" if self._reads_symbols else "numbers"

    def _read(self, X: Any, form: InputForm | None = None) -> Input:
        """Check X, for `fit` or else against the `form` that it saw."""
        name = type(self).__name__
        if isinstance(X, LinkedSequences) and not self._reads_links:
            raise ValueError(
                f"{name} cannot take the output of DependencySelector, which belongs "
                "last before a BMMClassifier."
            )
        return read_input(X, name, self._content, form)

    def _keep(self, form: InputForm, result: Result) -> Self:
        """Become fitted. Subclasses add the public attributes of their result."""
        self._form, self._result = form, result
        self.n_features_in_ = form.n_features
        if form.feature_names:
            self.feature_names_in_ = np.array(form.feature_names, dtype=object)
        elif hasattr(self, "feature_names_in_"):
            del self.feature_names_in_
        return self


def form_of(estimator: SequenceEstimator) -> InputForm:
    """Return what `fit` saw of X."""
    result_of(estimator)
    return estimator._form


def result_of(estimator: SequenceEstimator[Result]) -> Result:
    """Return what `fit` found."""
    if "_result" not in vars(estimator):
        raise NotFittedError(
            f"This {type(estimator).__name__} is not fitted yet. Call fit first."
        )
    return estimator._result


def with_result(estimator: Any, form: InputForm, result: Any) -> Any:
    """Make an estimator fitted, with a result from a recipe or from a file."""
    return estimator._keep(form, result)


class SequenceTransformerMixin(TransformerMixin):
    """For transformers whose output is `Sequences`."""

    def set_output(self, *, transform: str | None = None) -> Self:
        """Accept a pipeline's choice of output, which for sequences is the default.

        Parameters
        ----------
        transform : {"default", None}, default=None

        Returns
        -------
        self
        """
        if not is_option(transform, "default", None):
            raise ValueError(
                f"{type(self).__name__} returns sequences, which are not one table: "
                f"transform must be 'default' or None, got {transform!r}."
            )
        return self


def template_of(transformer: Any, kind: type[Estimator], *sizes: str) -> Estimator:
    """Return a transformer's `estimator`, with the sizes that it sets itself."""
    if not isinstance(transformer.estimator, kind | None):
        raise ValueError(
            f"estimator must be a {kind.__name__} or None, got "
            f"{transformer.estimator!r}."
        )
    template = kind() if transformer.estimator is None else clone(transformer.estimator)
    for name in sizes:
        if not is_option(getattr(transformer, name), "auto"):
            template.set_params(**{name: getattr(transformer, name)})
    return template


def one_or_list(per_stream: list[Any]) -> Any:
    return per_stream[0] if len(per_stream) == 1 else per_stream
