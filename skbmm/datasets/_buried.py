"""Generated sequences whose classes differ only in their links."""

from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from .._data.parameters import check_number
from .._data.sequences import Sequences
from .._data.tables import record_array


def make_buried_sequences(
    n_sequences: int = 150,
    *,
    n_classes: int = 3,
    n_features: int = 4,
    n_states: int = 3,
    length: tuple[int, int] = (20, 40),
    strength: float = 0.7,
    shared_strength: float = 0.7,
    return_links: bool = False,
    random_state: Any = None,
) -> Any:
    """Generate sequences that a BMM tells apart and an HMM cannot.

    All classes pass through the same states, with the same means and variances.
    In each class, one feature follows an earlier value of feature 0. The last
    feature follows feature 0 in every class alike, which tells nothing.

    Parameters
    ----------
    n_sequences : int, default=150
    n_classes : int, default=3
    n_features : int, default=4
        At least 3.
    n_states : int, default=3
    length : (int, int), default=(20, 40)
        The least and greatest number of frames.
    strength : float, default=0.7
        The correlation along each class's own link.
    shared_strength : float, default=0.7
        The correlation along the link that all classes share, at lag -1.
    return_links : bool, default=False
        Whether to return each class's own link too.
    random_state : int, RandomState instance or None, default=None

    Returns
    -------
    X : Sequences
    y : ndarray of shape (n_sequences,)
    links : record array of shape (n_classes,)
        With the fields ``label``, ``feature``, ``parent`` and ``lag``. Only if
        `return_links` is true.

    Examples
    --------
    >>> from skbmm.datasets import make_buried_sequences
    >>> X, y, links = make_buried_sequences(return_links=True, random_state=0)
    >>> links.tolist()
    [(0, 1, 0, -2), (1, 2, 0, -2), (2, 1, 0, -3)]
    """
    check_number("n_sequences", n_sequences, 1, integer=True)
    check_number("n_classes", n_classes, 1, integer=True)
    check_number("n_features", n_features, 3, integer=True)
    check_number("n_states", n_states, 1, integer=True)
    check_number("length[0]", length[0], 1, integer=True)
    check_number("length[1]", length[1], length[0], integer=True)
    check_number("strength", strength, -1, 1)
    check_number("shared_strength", shared_strength, -1, 1)
    random = check_random_state(random_state)
    labels = np.arange(n_classes)
    depths, features = np.divmod(labels, n_features - 2)
    links = record_array(
        label=labels, feature=1 + features, parent=0 * labels, lag=-2 - depths
    )
    means = 1.5 * random.standard_normal((n_states, n_features))
    means[:, 0] = 0.0

    y = random.permutation(n_sequences) % n_classes
    sequences = []
    for own in links[y]:
        n_frames = random.randint(length[0], length[1] + 1)
        x = random.standard_normal((n_frames, n_features))
        for feature, lag, rho in (
            (own.feature, own.lag, strength),
            (-1, -1, shared_strength),
        ):
            x[-lag:, feature] *= np.sqrt(1 - rho**2)
            x[-lag:, feature] += rho * x[:lag, 0]
        ends = np.cumsum(random.dirichlet(np.full(n_states, 10.0)))[:-1] * n_frames
        sequences.append(x + means[np.searchsorted(ends, np.arange(n_frames))])
    X = Sequences(sequences)
    return (X, y, links) if return_links else (X, y)
