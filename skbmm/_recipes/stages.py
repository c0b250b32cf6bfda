"""A model between the stages of a recipe, with the record of its training."""

from dataclasses import dataclass
from typing import Generic

import numpy as np

from .._hmm.corpus import Corpus
from .._hmm.model import Model, Trainable
from .._hmm.training import Paths, train
from .._hmm.workers import Workers
from .settings import Procedure


@dataclass(frozen=True, eq=False)
class History:
    """How training went. Objectives are per frame."""

    likelihood: np.ndarray  # before each update of EM
    converged: bool  # whether EM met its tolerance
    discriminative: np.ndarray  # at the start and after each step, if there were any
    is_guessing: bool = False  # whether held-out sequences were told no better
    given_up: float = 0.0  # the log-likelihood that the discriminative steps cost


@dataclass(frozen=True, eq=False)
class Trained(Generic[Trainable]):
    model: Model[Trainable]
    history: History
    statistics: np.ndarray | None = None  # of the states, if EM came last


def maximise_likelihood(
    model: Model[Trainable],
    corpus: Corpus,
    procedure: Procedure,
    workers: Workers,
    paths: Paths | None = None,
) -> Trained[Trainable]:
    """Run EM from `model`, on a fixed alignment if `paths` are given."""
    model, objectives, converged, statistics = train(
        model,
        corpus,
        workers,
        algorithm=procedure.e_step,
        max_iter=procedure.max_iter,
        tol=procedure.tol,
        paths=paths,
        patient=model.graphs.is_ergodic,
    )
    return Trained(model, History(objectives, converged, np.empty(0)), statistics)
