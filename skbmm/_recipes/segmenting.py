"""Searches for a fitted model's words in sequences that hold several.

Frames are far from independent, so their scores overstate. The calibration knows by how
much, and the chance of entering a word is raised to the same power.
"""

from typing import Any, NamedTuple

import numpy as np

from .._data.grammar import Slots
from .._hmm import networks
from .._hmm.decoding import Search, Span, decode
from .._hmm.packed import Packed
from .._hmm.workers import Workers
from . import scaling
from .fitted import FittedModel

BEAM = 60.0  # in calibrated logits
_LEAST_FACTOR = 1e-3  # where the calibration has no faith in the scores at all
_LEAST_CHANCE = 1e-9
_PATIENCE = 20  # times the longest word, so that a tie cannot take up ever more memory
_WORD_COST = 1.0  # in logits, so that even a lone word is not said for free
# Of what a word gains over the background. Classes that lie far apart can have so low a
# calibration that no word would be worth entering.
_MOST_COST = 0.12


class Segment(NamedTuple):
    """A stretch of one class in a longer sequence or recording.

    Attributes
    ----------
    label : class label
    start, end : int or float
        In a sequence, its first frame and the one after its last. In a recording,
        seconds.
    confidence : float
        In a sequence, the class's probability, given that stretch alone. In a
        recording, the stretch's `WordRecognizer.score_samples`.
    """

    label: Any
    start: float
    end: float
    confidence: float


def word_search(fitted: FittedModel, slots: Slots | None) -> Search:
    """Return the search for words in a background, in any order or by a grammar."""
    costs = _WORD_COST - np.log(fitted.calibration.priors.clip(_LEAST_CHANCE))
    weight = min(
        usual_weight(fitted), _MOST_COST * _usual_gain(fitted) / np.median(costs)
    )
    weight = max(weight, 1.0)
    entries = -weight * costs
    network = networks.words_in_background(pieces_of(fitted), entries, slots)
    if slots is None:
        return Search(fitted.model, network, weight * BEAM, patience_for(fitted))
    # A grammar bounds a path's history by itself, so its search can be exact.
    return Search(fitted.model, network, np.inf, np.iinfo(np.intp).max)


def usual_weight(fitted: FittedModel) -> float:
    """Return how many nats of score make a logit, in a word of the usual length."""
    lengths = np.exp(fitted.calibration.log_lengths[0])
    factor = scaling.factors(fitted.calibration.scale, np.median(lengths)).item()
    return 1 / max(factor, _LEAST_FACTOR)


def _usual_gain(fitted: FittedModel) -> float:
    """Return by how much a short word beats the background, in nats."""
    margins = fitted.usual_margins
    per_frame = 1.0 if margins is None else margins[0, -1]
    return per_frame * np.exp(fitted.calibration.log_lengths[0].min())


def patience_for(fitted: FittedModel) -> int:
    return round(_PATIENCE * np.exp(fitted.calibration.log_lengths[0].max()))


def pieces_of(fitted: FittedModel, bonus: float = 0.0) -> list[networks.Piece]:
    """Return the words' graphs, in which each frame earns a `bonus` besides."""
    graphs, biases = fitted.model.graphs, fitted.calibration.biases
    biases = np.zeros(graphs.n_words) if biases is None else biases
    return networks.pieces_of(graphs, leaving_of(fitted), biases + bonus)


def leaving_of(fitted: FittedModel) -> np.ndarray:
    """Return each state's chance of leaving its word, or else one by their lengths."""
    graphs = fitted.model.graphs
    if graphs.leaving is not None:
        return graphs.leaving
    sizes = np.diff(graphs.node_offsets)
    n_stages = 1 if graphs.is_ergodic else sizes
    leaving = np.zeros(graphs.n_states)
    chances = n_stages / np.exp(fitted.calibration.log_lengths[0])
    leaving[graphs.states] = np.minimum(chances, 0.5).repeat(sizes)
    return leaving


def find_spans(search: Search, packed: Packed, workers: Workers) -> list[list[Span]]:
    jobs = [(chunk,) for _, chunk in packed.chunks()]
    return [spans for job in workers.map(decode, search, jobs) for spans in job]


def with_confidence(
    fitted: FittedModel,
    found: list[list[Span]],
    packed: Packed,
    algorithm: str,
    workers: Workers,
) -> list[list[Segment]]:
    """Give the words found in each sequence their labels and probabilities."""
    if not any(found):
        return [[] for _ in found]
    words, starts, ends = np.array([s[:3] for spans in found for s in spans]).T
    firsts = packed.starts.repeat([*map(len, found)])
    parts = Packed(packed.values, firsts + starts, ends - starts)
    logits = scaling.normalise(fitted.logits(parts, algorithm, workers))
    chances = iter(np.exp(logits[np.arange(len(words)), words]).tolist())
    labels = fitted.classes.tolist()
    return [
        [Segment(labels[s.word], s.start, s.end, next(chances)) for s in spans]
        for spans in found
    ]
