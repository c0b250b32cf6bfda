"""Choose each state's links by discriminative information.

See J. Bilmes, "Data-driven extensions to HMM statistical dependencies", 1998.
"""

from typing import NamedTuple

import numpy as np

from ..._data.tables import record_array
from ..._hmm.graphs import WordGraphs
from ..._hmm.kernels import candidates
from .evidence import Evidence

_VALUES_AT_ONCE = 1 << 17  # candidates of several states, ranked together
_OWN_LAGS = 4  # enough for a level, a slope and a curvature under noise


class Thresholds(NamedTuple):
    utility: float
    relevance: float
    redundancy: float
    confusion: float


class Links(NamedTuple):
    """Arrays of shape (S, d, K), best link first. An unused link has parent -1."""

    parents: np.ndarray
    lags: np.ndarray
    utility: np.ndarray
    information: np.ndarray


def link_table(
    links: Links, graphs: WordGraphs, units: np.ndarray, is_shared: bool
) -> np.recarray:
    """Return a row per link, as `links_` shows them."""
    where = state, feature, _ = np.nonzero(links.parents >= 0)
    return record_array(
        **state_names(graphs, state, units, is_shared),
        feature=feature,
        parent=links.parents[where],
        lag=links.lags[where],
        utility=links.utility[where],
        information=links.information[where],
    )


def state_names(
    graphs: WordGraphs, states: np.ndarray, units: np.ndarray, is_shared: bool
) -> dict[str, np.ndarray]:
    """Return the label of each state's unit, and its number as `models_` has it."""
    unit = graphs.state_units[states]
    numbers = states - (np.cumsum(graphs.unit_sizes) - graphs.unit_sizes)[unit]
    return {"label": units[unit], "state": numbers + (graphs.silence and not is_shared)}


def own_past(evidence: Evidence, graphs: WordGraphs, n_links: int) -> Links:
    """Link every feature of every state to its own latest values."""
    d = evidence.information.shape[1]
    features = np.arange(d)[:, None]
    lags = -np.arange(1, 1 + min(n_links, _OWN_LAGS, evidence.before))
    own = evidence.information[:, features, (evidence.before + lags) * d + features]
    parents = np.broadcast_to(features, own.shape).astype(np.intc)
    parents[len(parents) - graphs.silence :] = -1  # silence tells no words apart
    return Links(
        parents,
        np.where(parents < 0, 0, lags).astype(np.intc),
        own.astype(float),
        own.astype(float),
    )


def choose_links(
    evidence: Evidence,
    graphs: WordGraphs,
    *,
    n_links: int,
    same_frame: bool,
    thresholds: Thresholds,
    rivals: str | np.ndarray,
    debias: bool,
) -> Links:
    """Pick up to `n_links` candidates for each state and feature.

    `rivals` is ``"all"``, ``"other-words"``, or a matrix of `unit_confusions`.
    """
    n_states, d, n_candidates = evidence.information.shape
    lags, parents = np.divmod(np.arange(n_candidates), d)
    lags -= evidence.before
    allowed = (lags != 0) | (same_frame & (parents < np.arange(d)[:, None]))
    noise = (debias * evidence.noise).astype(np.float32)[:, None, None]
    information = evidence.information - noise
    np.maximum(information, 0, out=information)
    is_by_state = isinstance(rivals, str) and rivals == "all"
    groups = np.arange(n_states) if is_by_state else graphs.state_units
    rival_information = _rival_information(
        information, evidence.occupancy, groups, rivals
    )

    shape = n_states, d, min(n_links, n_candidates)
    links = Links(
        np.full(shape, -1, np.intc),
        np.zeros(shape, np.intc),
        np.zeros(shape),
        np.zeros(shape),
    )
    n_speech = n_states - graphs.silence  # silence tells no words apart
    step = max(_VALUES_AT_ONCE // (d * n_candidates), 1)
    for begin in range(0, n_speech, step):
        block = slice(begin, min(begin + step, n_speech))
        own, rival = information[block], rival_information[groups[block]]
        utility = own - rival
        open_ = allowed & (utility >= thresholds.utility)
        open_ &= (own > thresholds.relevance) & (rival < thresholds.confusion)
        best = candidates.pick(
            own.reshape(-1, n_candidates),
            rival.reshape(-1, n_candidates),
            open_.reshape(-1, n_candidates).view(np.uint8),
            evidence.redundancy,
            thresholds.redundancy,
            shape[2],
        )
        best = best.reshape(len(own), *shape[1:])
        state, feature, k = np.nonzero(best >= 0)
        at, candidate = (begin + state, feature, k), best[state, feature, k]
        chosen = state, feature, candidate
        links.parents[at], links.lags[at] = parents[candidate], lags[candidate]
        links.utility[at], links.information[at] = utility[chosen], own[chosen]
    n_used = (links.parents >= 0).any(axis=(0, 1)).sum()
    return Links(*(array[..., :n_used].copy() for array in links))


def _rival_information(
    information: np.ndarray,
    occupancy: np.ndarray,
    groups: np.ndarray,
    rivals: str | np.ndarray,
) -> np.ndarray:
    """Return, per group of states, the mean information in the groups it rivals."""
    firsts = np.flatnonzero(np.diff(groups, prepend=-1))
    shares = (occupancy / occupancy.sum()).astype(np.float32)[:, None, None]
    sums, masses = (np.add.reduceat(a, firsts) for a in (information * shares, shares))
    if isinstance(rivals, str):
        sums, masses = (
            (a.sum(axis=0, dtype=float) - a).astype(np.float32) for a in (sums, masses)
        )
    else:
        others = (rivals * (1 - np.eye(len(rivals)))).astype(np.float32)
        sums, masses = (np.tensordot(others, a, 1) for a in (sums, masses))
    return np.where(masses > 1e-9, sums / np.maximum(masses, 1e-9), np.float32(0))
