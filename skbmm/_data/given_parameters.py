"""Reading the parameters of one model, with errors that name the bad array."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .parameters import MAX_LAG
from .values import as_text

_SUM_TOLERANCE = 1e-3  # rounded probabilities are normalised
_LINKS = "intercepts", "link_weights", "link_parents", "link_lags", "feature_means"
# For each kind of emissions: the array that tells it, and all that it may have.
_NAMES = {
    "rates": {"rates"},
    "emissions": {"emissions", "symbols"},
    "means": {"means", "weights", "variances", "covariances"},
    "intercepts": {*_LINKS, "weights", "variances", "covariances"},
}


def read_parameters(parameters: Any) -> dict[str, Any]:
    """Check the arrays, and give each all its axes.

    Gaussians get `spreads`, `intercepts` and links as `GaussianStates` has them, and a
    `covariance_type`. Symbols get a list of sorted tables.
    """
    if not isinstance(parameters, Mapping):
        raise ValueError(
            f"init must be None or a dict of parameters, got {parameters!r:.80}."
        )
    given = {name: value for name, value in parameters.items() if value is not None}
    kinds = [name for name in _NAMES if name in given]
    if len(kinds) != 1:
        raise ValueError(
            "Give one of means (with variances or covariances), emissions and rates. "
            f"Got {kinds or 'none'}."
        )
    if odd := given.keys() - _NAMES[kinds[0]] - {"start", "transitions", "end"}:
        raise ValueError(f"{min(odd)} is no parameter of a model with {kinds[0]}.")
    n = len(_array(given, "transitions", ("n_states", "n_states")))
    given = {"start": np.full(n, 1 / n), "end": np.ones(n)} | given
    found = {
        "transitions": _probabilities(given, "transitions", (n, n)),
        "start": _probabilities(given, "start", (n,)),
        "end": _array(given, "end", (n,)),
    }
    _require(
        np.isin(found["end"], [0, 1]).all() and found["end"].any(),
        "end must hold 0 or 1, and some 1",
    )
    if "rates" in given:
        rates = _array(given, "rates", (n,), (n, "n_features")).reshape(n, -1)
        _require((rates >= 0).all(), "rates must not be negative")
        return found | {"rates": rates}
    return found | (_symbols if "emissions" in given else _gaussians)(given, n)


def _require(condition: Any, rule: str) -> None:
    if not condition:
        raise ValueError(f"{rule}.")


def _array(
    given: Mapping[str, Any], name: str, *shapes: tuple[int | str, ...]
) -> np.ndarray:
    """Return finite floats of one of these shapes, in which a string is any size."""
    _require(name in given, f"{name} must be given")
    try:
        array = np.array(given[name], dtype=float)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be an array of numbers ({error}).") from error
    fits = any(
        len(shape) == array.ndim
        and all(
            isinstance(a, str) or a == b
            for a, b in zip(shape, array.shape, strict=True)
        )
        for shape in shapes
    )
    wanted = " or ".join(dict.fromkeys(str(shape).replace("'", "") for shape in shapes))
    _require(fits and array.size, f"{name} must have shape {wanted}, got {array.shape}")
    _require(np.isfinite(array).all(), f"{name} must be finite")
    return array


def _probabilities(
    given: Mapping[str, Any], name: str, *shapes: tuple[int | str, ...]
) -> np.ndarray:
    array = _array(given, name, *shapes)
    _require((array >= 0).all(), f"{name} must not be negative")
    sums = array.sum(axis=-1, keepdims=True)
    worst = abs(sums - 1).argmax()
    where = f"Row {worst} of {name}" if array.ndim > 1 else name
    _require(
        abs(sums.flat[worst] - 1) <= _SUM_TOLERANCE,
        f"{where} must sum to 1, but sums to {sums.flat[worst]:g}",
    )
    return array / sums


def _symbols(given: Mapping[str, Any], n: int) -> dict[str, Any]:
    tables, alphabets = given["emissions"], given.get("symbols")
    has_streams = isinstance(tables, list) and len(tables) and np.ndim(tables[0]) == 2
    tables = [
        _probabilities({"emissions": table}, "emissions", (n, "n_symbols"))
        for table in (tables if has_streams else [tables])
    ]
    if alphabets is None:
        alphabets = [range(table.shape[1]) for table in tables]
    elif not has_streams:
        alphabets = [alphabets]
    _require(
        len(alphabets) == len(tables) and all(map(np.iterable, alphabets)),
        "symbols must have a list for each table of emissions",
    )
    found: dict[str, list[np.ndarray]] = {"emissions": [], "symbols": []}
    is_text = any(isinstance(s, str) for row in alphabets for s in row)
    for table, row in zip(tables, alphabets, strict=True):
        symbols = (
            np.array([*map(as_text, row)], object) if is_text else np.array([*row])
        )
        if symbols.dtype.kind in "biu":
            symbols = symbols.astype(np.int64)  # as `fit` and saved files hold them
        _require(
            (is_text or symbols.dtype.kind == "i")
            and symbols.shape == table.shape[1:]
            and len(set(symbols) - {None}) == len(symbols),
            f"symbols must be {table.shape[1]} distinct integers or strings, one for "
            "each column of emissions",
        )
        order = np.argsort(symbols)
        found["emissions"].append(table[:, order])
        found["symbols"].append(symbols[order])
    return found


def _gaussians(given: Mapping[str, Any], n: int) -> dict[str, Any]:
    found: dict[str, Any]
    if "means" in given:
        means = _array(
            given, "means", (n,), (n, "n_features"), (n, "n_mix", "n_features")
        )
        if means.ndim == 2 and means.shape[1] > 1 and "weights" in given:
            # A weight for each column makes the columns Gaussians, of one feature.
            weights = _array(given, "weights", (n,), (n, "n_mix"))
            means = means[..., None] if weights.shape == means.shape else means
        leading = means.shape[: max(means.ndim - 1, 1)]
        means = means.reshape(n, np.prod(leading) // n, 1, -1)
        no_links = np.zeros((n, means.shape[-1], 0), dtype=np.intc)
        found = {
            "link_weights": np.zeros((*means.shape, 0)),
            "link_parents": no_links,
            "link_lags": no_links,
        }
    else:
        means = _array(given, "intercepts", (n, "n_mix", 1, "n_features"))
        leading, found = means.shape[:3], _links(given, means.shape)
    shape = means.shape[:3]
    given = {"weights": np.full(leading, 1 / shape[1])} | dict(given)
    weights = _array(given, "weights", leading, shape[:2]).reshape(shape[:2])
    weights = _probabilities({"weights": weights}, "weights", shape[:2])[..., None]
    return (
        found
        | {"intercepts": means, "weights": weights}
        | _spreads(given, leading, means.shape)
    )


def _spreads(
    given: Mapping[str, Any], leading: tuple[int, ...], shape: tuple[int, ...]
) -> dict[str, Any]:
    d = shape[-1]
    _require(
        ("variances" in given) != ("covariances" in given),
        "Give either variances or covariances",
    )
    if "variances" in given:
        spreads = _array(given, "variances", (*leading, d), leading)
        _require((spreads > 0).all(), "variances must be positive")
        kind = "spherical" if spreads.shape == leading and d > 1 else "diag"
        spreads = np.broadcast_to(spreads.reshape(*shape[:3], -1), shape)
        return {"spreads": spreads.copy(), "covariance_type": kind}
    spreads = _array(given, "covariances", (*leading, d, d), (d, d))
    deviations = np.sqrt(abs(np.diagonal(spreads, 0, -2, -1)))
    rounding = 1e-6 * deviations[..., None] * deviations[..., None, :]
    is_symmetric = (abs(spreads - spreads.mT) <= rounding).all()
    _require(is_symmetric, "covariances must be symmetric")
    try:
        np.linalg.cholesky(spreads)
    except np.linalg.LinAlgError:
        raise ValueError("covariances must be positive definite.") from None
    kind = "tied" if spreads.ndim == 2 else "full"
    spreads = spreads if kind == "tied" else spreads.reshape(*shape, d)
    return {
        "spreads": np.broadcast_to(spreads, (*shape, d)).copy(),
        "covariance_type": kind,
    }


def _links(given: Mapping[str, Any], shape: tuple[int, ...]) -> dict[str, np.ndarray]:
    weights, d = _array(given, "link_weights", (*shape, "n_links")), shape[-1]
    parents, lags = (
        _array(given, name, (shape[0], *weights.shape[-2:]))
        for name in ("link_parents", "link_lags")
    )
    _require(
        np.isin(parents, range(d)).all(), "link_parents must be the numbers of features"
    )
    _require(
        np.isin(-lags, range(1, MAX_LAG + 1)).all(),
        f"link_lags must be from -{MAX_LAG} to -1",
    )
    return {
        "link_weights": weights,
        "link_parents": parents.astype(np.intc),
        "link_lags": lags.astype(np.intc),
        "feature_means": _array(
            {"feature_means": np.zeros(d)} | dict(given), "feature_means", (d,)
        ),
    }
