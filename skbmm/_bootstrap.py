"""For transformers that first train an HMM, and cache it across their thresholds."""

import os
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.utils.validation import check_memory

from ._classifiers.base import BaseHMMClassifier
from ._classifiers.vocabulary import class_indices
from ._hmm.corpus import Corpus, make_corpus
from ._hmm.workers import Workers
from ._parameters import is_option
from ._sequences import Sequences
from ._version import __version__

Estimator = TypeVar("Estimator", bound=BaseEstimator)

# These change how a fit runs, and not what it gives.
_RUNTIME = {"n_jobs": None, "verbose": 0}


def make_template(transformer: Any, kind: type[Estimator], *sizes: str) -> Estimator:
    """Return the transformer's `estimator`, with the sizes that it sets itself."""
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


def train_bootstrap(
    classifier: BaseHMMClassifier,
    sequences: Sequences,
    y: np.ndarray,
    weights: np.ndarray,
    workers: Workers,
) -> Corpus:
    """Fit the classifier, and return its training data as the engine takes them."""
    classifier.fit(sequences, y, weights)
    words = class_indices(classifier.classes_, y)
    return make_corpus(classifier._encode(sequences), words, weights, workers)


def call_cached(
    memory: Any, function: Callable[..., Any], template: BaseEstimator, *arguments: Any
) -> Any:
    """Return ``function(template, *arguments)``, from the cache if it is there."""
    runtime = {name: getattr(template, name) for name in _RUNTIME}
    cached = check_memory(
        os.fspath(memory) if isinstance(memory, os.PathLike) else memory
    )
    cached = cached.cache(_call, ignore=["runtime"])
    key = clone(template).set_params(**_RUNTIME)
    return cached(__version__, function, key, arguments, runtime)


def _call(
    version: str,
    function: Callable[..., Any],
    template: BaseEstimator,
    arguments: tuple[Any, ...],
    runtime: dict[str, Any],
) -> Any:
    return function(clone(template).set_params(**runtime), *arguments)
