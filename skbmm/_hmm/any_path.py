"""Any-path scores, whose state distribution ignores the observations.

See "Comments on 'Reducing computation in HMM evaluation'", a reply to Deller and
Snider. The direct recursion is in the kernels.
"""

import numpy as np
from numpy.typing import ArrayLike

from .emissions.discrete import DiscreteStates
from .kernels import vectorised
from .model import Model, Purpose
from .packed import Packed
from .scoring import log_likelihoods
from .workers import Workers

MAX_TABLE_FRAMES = 256  # longer than a spoken word
_MAX_TABLE_VALUES = 1 << 24  # 64 MiB
_WORDS_PER_ROW = 16  # rows are padded to whole vectors, at the widest level
_MAX_CONDITION = 1e8  # beyond it, half of a double's digits are lost


def tabulate(model: Model[DiscreteStates]) -> np.ndarray:
    """Return ``log y`` of shape (frames, symbols + 1, padded words).

    ``y[t, o] = sum_j x_j(t) b_j(o)`` for the state distribution x and the emission
    probabilities b. The last symbol is the unknown one.
    """
    graphs, states = model.graphs, model.states
    n_symbols, n_words = states.probabilities.shape[1], graphs.n_words
    shape = (n_symbols + 1, -(-n_words // _WORDS_PER_ROW) * _WORDS_PER_ROW)
    n_frames = min(MAX_TABLE_FRAMES, _MAX_TABLE_VALUES // (shape[0] * shape[1]))
    if len(states.sizes) > 1 or states.lag_range[0]:
        n_frames = 0  # a row per combination of symbols would be too many
    table = np.zeros((n_frames, *shape), dtype=np.float32)
    for word in range(n_words if n_frames else 0):
        start, transitions, _ = graphs.matrices(word)
        distributions = [start]
        for _ in range(n_frames - 1):
            following = distributions[-1] @ transitions
            distributions.append(following / following.sum())
        emissions = states.probabilities[graphs.states[graphs.nodes(word)]]
        likelihoods = np.array(distributions) @ emissions
        table[:, :-1, word] = np.log(np.maximum(likelihoods, 1e-300))
    return table


def any_path_scores(
    model: Model, table: np.ndarray, packed: Packed, workers: Workers
) -> np.ndarray:
    """Score from the table, and by the recursion where a sequence outlasts it."""
    scores = np.empty((len(packed), model.graphs.n_words))
    covered = packed.lengths <= len(table)
    rows = np.flatnonzero(covered)
    for part, chunk in packed.take(rows).chunks():
        if len(chunk):
            sums = vectorised.sum_table(table, *model.states.arrays(chunk))
            scores[rows[part]] = sums[:, : scores.shape[1]]
    if not covered.all():
        rest = packed.take(~covered)
        scores[~covered] = log_likelihoods(
            model, rest, "any-path", Purpose.EXACT, workers
        )
    return scores


def diagonalised_any_path(
    start: ArrayLike, transitions: ArrayLike, emissions: ArrayLike, columns: ArrayLike
) -> float:
    """Return the any-path log-score by Deller and Snider's decoupled recursion.

    This is a reference, for study: ``algorithm="any-path"`` gives the same score
    faster, and for every transition matrix.

    Parameters
    ----------
    start : array-like of shape (n_states,)
    transitions : array-like of shape (n_states, n_states)
        From the row's state to the column's.
    emissions : array-like of shape (n_states, n_symbols)
    columns : array-like of int, shape (n_frames,)
        The column of `emissions` for each symbol of the sequence.

    Returns
    -------
    float

    Raises
    ------
    ValueError
        If `transitions` cannot be diagonalised safely.

    Examples
    --------
    State 1 never returns to state 0, so this sequence is impossible. Yet:

    >>> import numpy as np
    >>> from skbmm import diagonalised_any_path
    >>> transitions = [[0.5, 0.5], [0.0, 1.0]]
    >>> score = diagonalised_any_path([1, 0], transitions, np.eye(2), [0, 1, 0])
    >>> round(float(np.exp(score)), 6)
    0.125
    """
    values, vectors = np.linalg.eig(np.transpose(transitions))
    if not np.linalg.cond(vectors) < _MAX_CONDITION:
        raise ValueError(
            "transitions cannot be diagonalised safely: its eigenvectors are nearly "
            "dependent, as when left-to-right states have nearly equal self-loops. "
            'algorithm="any-path" needs no diagonalisation.'
        )
    modes = np.linalg.solve(vectors, np.asarray(start, dtype=float))
    outputs = np.transpose(emissions) @ vectors
    likelihoods = []
    for column in np.asarray(columns):
        likelihoods.append((outputs[column] @ modes).real)
        modes = values * modes
    with np.errstate(divide="ignore"):
        return float(np.log(np.maximum(likelihoods, 0.0)).sum())
