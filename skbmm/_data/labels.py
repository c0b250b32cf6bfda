"""Reading y, and what goes with it: weights and priors."""

from typing import Any, NamedTuple

import numpy as np
from sklearn.utils import column_or_1d
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import type_of_target

from .parameters import by_key, check_number, is_option, is_per_key, per_key
from .sequences import Sequences
from .values import is_present


class Examples(NamedTuple):
    """Training sequences, each with a label and a positive weight."""

    sequences: Sequences
    labels: np.ndarray
    weights: np.ndarray
    groups: np.ndarray | None  # numbered in their sorted order


def read_examples(
    sequences: Sequences,
    y: Any,
    name: str,
    *,
    sample_weight: Any = None,
    class_weight: Any = None,
    groups: Any = None,
    is_batch: bool = False,
) -> Examples:
    """Read the labels, weights and groups, and leave out what has no weight.

    One batch of several may lack some of the classes that `class_weight` names.
    """
    labels = read_labels(y, sequences, name)
    weights = read_weights(sample_weight, len(sequences))
    class_weight = by_key(class_weight)
    if is_batch and isinstance(class_weight, dict):
        class_weight = dict.fromkeys(labels.tolist(), 1) | class_weight
    if class_weight is not None:
        weights = weights * _class_weights(class_weight, labels, weights)
    numbers = None if groups is None else read_groups(groups, len(sequences))
    kept = slice(None) if weights.all() else weights > 0
    return Examples(
        sequences[kept],
        labels[kept],
        weights[kept],
        None if numbers is None else numbers[kept],
    )


def _class_weights(
    class_weight: Any, labels: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Return the weight of each label's class."""
    counted = weights > 0
    if isinstance(class_weight, dict):
        for value in class_weight.values():
            check_number("class_weight", value, 0)
    elif not is_option(class_weight, "balanced"):
        raise ValueError(
            f"class_weight must be None, 'balanced' or a dict, got {class_weight!r}."
        )
    classes, indices = np.unique(labels[counted], return_inverse=True)
    factors = np.zeros(len(labels))
    factors[counted] = compute_class_weight(
        class_weight, classes=classes, y=labels[counted], sample_weight=weights[counted]
    )[indices]
    if not factors.any():
        raise ValueError("class_weight must be above 0 for at least one class.")
    return factors


def read_groups(groups: Any, n_sequences: int) -> np.ndarray:
    groups = np.asarray(groups)
    if groups.shape != (n_sequences,):
        raise ValueError(
            f"groups must have shape ({n_sequences},), got {groups.shape}."
        )
    if groups.dtype.kind in "Of" and not (present := is_present(groups)).all():
        raise ValueError(f"The group of sequence {present.argmin()} is missing.")
    return np.unique(groups, return_inverse=True)[1]


def _as_given(y: Any) -> np.ndarray:
    return np.asarray(y, dtype=object if isinstance(y, list | tuple) else None)


def has_frame_labels(y: Any, n_frames: int) -> bool:
    """Tell whether y's first item has a label for each of so many frames."""
    given = _as_given(y)
    return bool(given.ndim and len(given) and np.size(given[0]) == n_frames > 1)


def read_labels(y: Any, sequences: Sequences, name: str) -> np.ndarray:
    """Return one class label per sequence."""
    if y is None:
        raise ValueError(f"{name} requires y to be passed, but the target y is None.")
    given = _as_given(y)
    if has_frame_labels(given, sequences.lengths[0]):
        raise ValueError(
            f"{name} takes one label for each sequence, but y has a label for each "
            "frame. HMMSegmenter learns from those."
        )
    if given.dtype.kind in "Of" and not (present := is_present(given)).all():
        raise ValueError(f"Input y contains NaN: label {present.argmin()} is missing.")
    # pandas' nullable integers and booleans would otherwise become floats.
    nullable = getattr(getattr(y, "dtype", None), "numpy_dtype", None)
    labels = column_or_1d(y if nullable is None else np.asarray(y, nullable), warn=True)
    if len(labels) != len(sequences):
        hint = ""
        if sequences.lengths.max() == 1:
            hint = (
                " If X holds the stacked frames of several sequences, pass "
                "Sequences.from_lengths(X, lengths)."
            )
        raise ValueError(
            f"Found inconsistent numbers of samples: X has {len(sequences)} "
            f"sequences, but y has {len(labels)} labels.{hint}"
        )
    if labels.dtype.kind == "f" and np.isinf(labels).any():
        raise ValueError("Input y contains infinity.")
    kind = type_of_target(labels, input_name="y")
    if kind not in ("binary", "multiclass"):
        raise ValueError(f"Unknown label type: {kind}. y must hold class labels.")
    return labels


def read_weights(sample_weight: Any, n_sequences: int) -> np.ndarray:
    """Return how many times each sequence counts."""
    if sample_weight is None:
        return np.ones(n_sequences)
    weights = np.array(np.asarray(sample_weight), dtype=float)
    if weights.ndim == 0:
        weights = np.full(n_sequences, weights)
    if weights.shape != (n_sequences,):
        raise ValueError(
            f"sample_weight must have shape ({n_sequences},), got {weights.shape}."
        )
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise ValueError("sample_weight must be finite and not negative.")
    if not weights.any():
        raise ValueError("sample_weight must have at least one non-zero weight.")
    return weights


def class_indices(classes: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return each label's position in `classes`."""
    index = {label: k for k, label in enumerate(classes.tolist())}
    distinct, inverse = np.unique(labels, return_inverse=True)
    for label in distinct.tolist():
        if label not in index:
            raise ValueError(f"{label!r} is not among the classes {classes}.")
    return np.array([index[label] for label in distinct.tolist()])[inverse]


def joined_labels(classes: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Put new labels after the classes, unless that would change one of them."""
    is_text = {isinstance(array[0], str) for array in (classes, labels)}
    if len(is_text) > 1:
        raise ValueError(
            f"y has labels such as {labels.tolist()[0]!r}, but the classes are "
            f"{classes}. They must be all strings or all numbers."
        )
    return np.concatenate([classes, labels])


def read_priors(
    class_prior: Any, classes: np.ndarray, counts: np.ndarray
) -> np.ndarray:
    """Return each class's prior, given its weighted number of examples."""
    if class_prior is None:
        # A word with no example is no rarer than the rarest that has one.
        priors = np.where(counts > 0, counts, counts[counts > 0].min())
    elif is_option(class_prior, "uniform"):
        priors = np.ones(len(classes))
    elif is_per_key(class_prior):
        values = per_key("class_prior", class_prior, classes.tolist())
        for value in values:
            check_number("class_prior", value, 0)
        priors = np.array(values, dtype=float)
        if not priors.any():
            raise ValueError("class_prior must be above 0 for at least one class.")
    else:
        raise ValueError(
            "class_prior must be None, 'uniform', a dict or a list, got "
            f"{class_prior!r}."
        )
    return priors / priors.sum()
