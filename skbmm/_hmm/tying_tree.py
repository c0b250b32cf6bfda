"""Merge codewords that occur in the same states, by growing and pruning a tree.

See D. Y. Kim, N. S. Kim and C. K. Un, "A codeword tying algorithm in speech
recognition based on discrete hidden Markov model", 1994.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from scipy.special import xlogy

_MAX_ROUNDS = 8  # of growing and pruning; the number of leaves repeats within a few
_MAX_REASSIGNMENTS = 20  # iterations of 2-means, which settles sooner
_CANDIDATE_SEEDS = 1024  # codewords searched for the farthest pair, at quadratic cost
_NO_GAIN = 1e-12  # in bits a frame; less is rounding
_STRENGTHS = 2.0 ** np.arange(-3, 8)  # of smoothing to try, in frames
# A split must gain this many bits for each doubling of its frames, since of so many
# splits some pass a held-out test by luck.
_TOLL = 1.5
# The share of the apparent information that must carry over between the halves.
# With less, the halves share too little to confirm any split, and a held-out test
# would merge everything. Then only codewords that look alike in all the data merge.
_LEAST_RELIABILITY = 0.15


class TyingTree(NamedTuple):
    """A binary tree in depth-first order, whose leaves are the tied codewords."""

    children: np.ndarray  # (nodes, 2), -1 at a leaf
    sizes: np.ndarray  # how many of the original codewords each node holds
    impurities: np.ndarray  # in bits


@dataclass
class _Node:
    members: np.ndarray
    counts: np.ndarray  # (2, states), in each half
    children: list["_Node"] = field(default_factory=list)


def grow_tree(
    counts: np.ndarray, symmetric: bool, held_out: bool, tau: float
) -> tuple[TyingTree, np.ndarray]:
    """Grow on one half and prune on the other, swapping until the size repeats.

    `counts` has shape (2 halves, codewords, states). Return the tree, and the leaf
    of each codeword, counted from the left.
    """
    prior, gain = _best_prior(counts)
    apparent = _entropy(counts.sum(axis=(0, 1))) - _entropy(counts.sum(axis=0)).sum()
    if held_out and gain < _LEAST_RELIABILITY * apparent + _NO_GAIN:
        counts, held_out = np.array([counts.sum(axis=0)] * 2), False
    smoothed = _distribution(counts, prior)
    root = _Node(np.arange(counts.shape[1]), counts.sum(axis=1))
    # All the tolls together must leave half of what one half of the data can gain.
    most_toll = gain / (4 * counts.shape[1]) if held_out else 0.0
    n_leaves = 0
    for round_ in range(_MAX_ROUNDS):
        growing = round_ % 2
        frontier = [node for node in _walk(root) if not node.children]
        while frontier:
            node = frontier.pop()
            _split(node, counts, growing, smoothed[growing], symmetric)
            frontier += node.children
        _prune(root, growing, prior if held_out else None, tau, most_toll)
        previous, n_leaves = n_leaves, sum(not node.children for node in _walk(root))
        if n_leaves == previous:
            break
    return _flatten(root)


def _walk(root: _Node) -> list[_Node]:
    nodes, stack = [], [root]
    while stack:
        nodes.append(stack.pop())
        stack += reversed(nodes[-1].children)
    return nodes


def _distribution(counts: np.ndarray, prior: np.ndarray | float = 0.0) -> np.ndarray:
    counts = counts + prior
    return counts / counts.sum(axis=-1, keepdims=True)


def _best_prior(counts: np.ndarray) -> tuple[np.ndarray, float]:
    """Return the pseudo-counts with which each half best predicts the other.

    Return too how many bits the codewords then tell about the other half's states.
    """
    background = _distribution(counts.sum(axis=(0, 1)), 1.0)
    half, codeword, state = found = np.nonzero(counts)
    # Relative to the background, as seen in the other half.
    seen = counts[1 - half, codeword, state] / background[state]
    totals = counts.sum(axis=2)[1 - half, codeword]
    gains = [
        (counts[found] * np.log2((seen + w) / (totals + w))).sum() for w in _STRENGTHS
    ]
    return _STRENGTHS[np.argmax(gains)] * background, max(gains)


def _entropy(counts: np.ndarray) -> np.ndarray:
    """Return the counts' total times their entropy, in bits."""
    totals = counts.sum(axis=-1)
    return (xlogy(totals, totals) - xlogy(counts, counts).sum(axis=-1)) / np.log(2)


def _divergences(p: np.ndarray, q: np.ndarray, symmetric: bool) -> np.ndarray:
    """Return the Kullback-Leibler divergence of each row of p from each row of q."""
    log_p, log_q = np.log(p), np.log(q)
    result = np.vecdot(p, log_p)[:, None] - p @ log_q.T
    if symmetric:
        result += np.vecdot(q, log_q) - log_p @ q.T
    return result


def _split(
    node: _Node, counts: np.ndarray, half: int, smoothed: np.ndarray, symmetric: bool
) -> None:
    """Give a leaf two children by 2-means, if that lowers its impurity."""
    members = node.members
    if len(members) < 2:
        return
    p, sizes = smoothed[members], counts[half, members].sum(axis=1)
    seeds = p[np.argsort(-sizes, kind="stable")[:_CANDIDATE_SEEDS]]
    farthest = divmod(int(_divergences(seeds, seeds, symmetric).argmax()), len(seeds))
    centres, second = seeds[list(farthest)], np.zeros(len(members), dtype=bool)
    for _ in range(_MAX_REASSIGNMENTS):
        distances = _divergences(p, centres, symmetric)
        previous, second = second, distances[:, 1] < distances[:, 0]
        if (second == previous).all() or second.all() or not second.any():
            break
        centres = _distribution((np.array([~second, second]) * (sizes + 1e-9)) @ p)
    children = [
        _Node(part, counts[:, part].sum(axis=1))
        for part in (members[~second], members[second])
    ]
    whole, first_part, second_part = _entropy(
        np.array([n.counts[half] for n in (node, *children)])
    )
    if whole - first_part - second_part > _NO_GAIN * (1 + whole):
        node.children = children


def _prune(
    root: _Node, growing: int, prior: np.ndarray | None, tau: float, most_toll: float
) -> None:
    """Cut, bottom up, the splits that gain no more than `tau` on the other half."""
    nodes = _walk(root)
    counts = np.array([node.counts for node in nodes])
    testing = counts[:, 1 - growing]
    if prior is None:
        costs = _entropy(testing)
    else:
        predicted = _distribution(counts[:, growing], prior)
        costs = -np.vecdot(testing, np.log2(predicted))
    best: dict[int, float] = {}
    for node, cost, size in zip(
        nodes[::-1], costs[::-1], testing.sum(axis=1)[::-1], strict=True
    ):
        below = sum(best[id(child)] for child in node.children)
        toll = min(_TOLL * np.log2(1 + size), most_toll)
        if cost - below <= (tau + _NO_GAIN) * size + toll:
            node.children = []
        best[id(node)] = below if node.children else cost


def _flatten(root: _Node) -> tuple[TyingTree, np.ndarray]:
    nodes = _walk(root)
    index = {id(node): k for k, node in enumerate(nodes)}
    leaves = np.empty(len(root.members), dtype=np.intp)
    for k, leaf in enumerate(node for node in nodes if not node.children):
        leaves[leaf.members] = k
    counts = np.array([node.counts.sum(axis=0) for node in nodes])
    tree = TyingTree(
        np.array([[index[id(c)] for c in node.children] or [-1, -1] for node in nodes]),
        np.array([len(node.members) for node in nodes]),
        _entropy(counts) / np.maximum(counts.sum(axis=1), 1e-300),
    )
    return tree, leaves
