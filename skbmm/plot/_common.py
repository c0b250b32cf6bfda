"""What the displays share."""

from typing import Any

from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

# Labels and names are the user's text, and never markup.
AS_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}
_MOST_NAMES = 40


def axes(ax: Any) -> Any:
    """Return `ax`, or the axes of a new figure."""
    if ax is not None:
        return ax
    try:
        from matplotlib import pyplot
    except ImportError as error:
        raise ImportError(
            "Pictures need Matplotlib: install skbmm's plot extra."
        ) from error
    return pyplot.subplots(layout="constrained")[1]


def find_step(estimator: Any, kind: Any, wanted: str) -> tuple[list[Any], Any]:
    """Return a pipeline's last fitted step of this kind, after the steps before it."""
    steps = [estimator]
    if isinstance(estimator, Pipeline):
        steps = [
            step for _, step in estimator.steps if step not in (None, "passthrough")
        ]
    for k in reversed(range(len(steps))):
        if isinstance(steps[k], kind):
            check_is_fitted(steps[k])
            return steps[:k], steps[k]
    raise ValueError(
        f"estimator must be {wanted}, or a pipeline with one, got "
        f"{type(estimator).__name__}."
    )


def through(steps: list[Any], sequence: Any) -> Any:
    """Return one item of X as the input of the step after these."""
    X = [sequence]
    for step in steps:
        X = step.transform(X)
    return X


def label_features(ax: Any, names: Any) -> None:
    """Put the features' names, or else whole numbers, on the y axis."""
    ax.set_ylabel("feature")
    if names is not None and len(names) <= _MOST_NAMES:
        ax.set_yticks(range(len(names)), names, **AS_TEXT)
    else:
        ax.locator_params(axis="y", integer=True, min_n_ticks=1)
