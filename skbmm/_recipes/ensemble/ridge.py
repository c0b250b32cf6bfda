"""Ridge regression on the classes, with every group's held-out outputs in closed form.

With the hat matrix H, which takes targets to fitted values, leaving out the rows I
turns their residuals r into ``inv(1 - H[I, I]) r``. scikit-learn's `RidgeCV` does the
same for single rows, but not for groups.
"""

import numpy as np

# Tried, for vectors whose squared length is 1 on average.
_PENALTIES = 0.003, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 100.0
_PLAIN_PENALTY = 0.1
_LEAST_EIGENVALUE = 1e-6  # of the largest; the vectors have single precision


def span_of(vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return coordinates of centred vectors in their own span, and how to mix them.

    ``vectors.T @ mix`` is an orthonormal basis, which is too large to be worth making.
    """
    values, axes = np.linalg.eigh((vectors @ vectors.T).astype(float))
    kept = values > _LEAST_EIGENVALUE * max(values[-1], 1e-30)
    roots = np.sqrt(values[kept])
    return axes[:, kept] * roots, axes[:, kept] / roots


def fit_ridge(
    points: np.ndarray,
    words: np.ndarray,
    weights: np.ndarray,
    groups: np.ndarray,
    n_words: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return coefficients (coordinates, words), intercepts, and held-out outputs.

    An output is 1 for the word and 0 for others, less each word's share.
    """
    weights = weights / weights.mean()
    roots, targets = np.sqrt(weights)[:, None], np.eye(n_words)[words]
    center, shares = (np.average(a, axis=0, weights=weights) for a in (points, targets))
    design, wanted = (points - center) * roots, (targets - shares) * roots
    values, axes = np.linalg.eigh(design.T @ design)
    values = values.clip(0)
    rotated, members = design @ axes, _members(groups)
    pulls = rotated.T @ wanted

    def held_out(penalty: float) -> np.ndarray:
        # H is `half` times its transpose. The last column is the intercept's.
        half = np.c_[rotated / np.sqrt(values + penalty), roots / len(roots) ** 0.5]
        residuals = wanted - rotated @ (pulls / (values + penalty)[:, None])
        result = residuals / np.maximum(1 - np.vecdot(half, half), 1e-12)[:, None]
        for rows in members:
            result[rows] = _without(half[rows], residuals[rows])
        return result

    can_hold_out = len(np.unique(groups)) > n_words or len(members) > 1
    tried = {p: held_out(p) for p in (_PENALTIES if can_hold_out else [_PLAIN_PENALTY])}
    penalty = min(tried, key=lambda p: (tried[p] ** 2).sum())
    coefficients = axes @ (pulls / (values + penalty)[:, None])
    return coefficients, -center @ coefficients, (wanted - tried[penalty]) / roots


def _members(groups: np.ndarray) -> list[np.ndarray]:
    """Return the rows of each group that has several, unless one group has them all."""
    order = np.argsort(groups, kind="stable")
    parts = np.split(order, np.flatnonzero(np.diff(groups[order])) + 1)
    return [rows for rows in parts if 1 < len(rows) < len(groups)]


def _without(half: np.ndarray, residuals: np.ndarray) -> np.ndarray:
    """Return ``inv(1 - half @ half.T) @ residuals``, by the smaller of two systems."""
    n, k = half.shape
    if n <= k:
        return np.linalg.solve(np.eye(n) - half @ half.T, residuals)
    inner = np.linalg.solve(np.eye(k) - half.T @ half, half.T @ residuals)
    return residuals + half @ inner
