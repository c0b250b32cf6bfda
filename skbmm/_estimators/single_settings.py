"""From a `HiddenMarkovModel`'s parameters to its recipe's, as `settings` does."""

from collections.abc import Mapping
from types import SimpleNamespace
from typing import Any

import numpy as np

from .._data.given_parameters import read_parameters
from .._data.parameters import (
    MAX_LAG,
    check_number,
    check_option,
    is_per_key,
)
from .._data.topology import read_n_states, read_topology
from .._data.vocabulary import read_vocabulary
from .._hmm.topology import make_unit
from .._recipes.single.fitting import Wishes
from .._recipes.single.given import given_model
from .settings import MAX_MIX, read_mixtures

_DEFAULTS = {
    "n_states": "auto",
    "emissions": "gaussian",
    "n_mix": 1,
    "covariance_type": "diag",
    "n_links": 0,
}
# `model_` shows shared covariances in the shape of unshared ones.
_SHARED_FORM = {"diag": "spherical", "full": "tied"}
_MAY_BE_FIXED = {
    "gaussian": ["weights", "means", "variances", "covariances"],
    "categorical": ["emissions"],
    "poisson": ["rates"],
}


def implied_by(given: Mapping[str, Any]) -> dict[str, Any]:
    """Return the estimator's parameters that checked arrays settle."""
    size: dict[str, Any] = {"n_states": len(given["start"])}
    if "weights" not in given:
        return size | {"emissions": "poisson" if "rates" in given else "categorical"}
    return size | {
        "emissions": "gaussian",
        "n_mix": given["weights"].shape[1],
        "covariance_type": given["covariance_type"],
        "n_links": given["link_parents"].shape[-1],
    }


def read_single(estimator: Any) -> Wishes:
    own = SimpleNamespace(**estimator.get_params(deep=False))
    check_option("emissions", own.emissions, *_MAY_BE_FIXED)
    check_number("n_mix", own.n_mix, 1, MAX_MIX, integer=True)
    check_number("n_links", own.n_links, 0, MAX_LAG, integer=True)
    check_number("max_iter", own.max_iter, 1, integer=True)
    check_number("tol", own.tol, 0)
    check_option("algorithm", own.algorithm, "forward", "viterbi")
    asked = read_topology(own.topology)
    topology = "ergodic" if asked is None else asked
    one_word = read_vocabulary(np.zeros(1), None)
    (n_states,) = read_n_states([own.n_states], one_word, topology)
    start = None
    if own.init is not None:
        given = read_parameters(own.init)
        _adopt(own, implied_by(given))
        n, allowed = len(given["start"]), np.zeros_like(given["transitions"], bool)
        if isinstance(topology, str) or len(topology) == n:
            allowed[make_unit(topology, n)[1:3]] = True
        if given["transitions"][~allowed].any():
            raise ValueError(
                "The transitions of init have a move that topology forbids."
            )
        start = given_model(given, read_mixtures(own))
    if own.emissions != "gaussian" and (own.n_mix > 1 or own.n_links):
        raise ValueError(
            f"n_mix and n_links need Gaussian emissions, not {own.emissions}."
        )
    names = ["start", "transitions", *_MAY_BE_FIXED[own.emissions]]
    are_several = is_per_key(own.fixed) or isinstance(own.fixed, set)
    fixed = list(own.fixed) if are_several else [own.fixed]
    for name in fixed:
        check_option("Each name in fixed", name, *names)
    if fixed and start is None:
        raise ValueError("fixed names parameters to keep, so init must give them.")
    return Wishes(
        own.emissions,
        n_states,
        topology,
        read_mixtures(own),
        own.n_links,
        start,
        fixed,
        own.max_iter,
        own.tol,
    )


def _adopt(own: SimpleNamespace, implied: dict[str, Any]) -> None:
    """Take on what `init` settles, unless the estimator was told otherwise."""
    shared = _SHARED_FORM.get(implied.get("covariance_type", ""))
    for name, value in implied.items():
        if name == "covariance_type" and own.covariance_type == shared:
            continue
        if getattr(own, name) not in (value, _DEFAULTS[name]):
            raise ValueError(
                f"{name} is {getattr(own, name)!r}, but that of init is {value!r}."
            )
        setattr(own, name, value)
