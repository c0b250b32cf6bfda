"""The two tables of Bilmes's paper, redone on Arabic digits with deltas.

Models have 5 Gaussians a state, and are trained by likelihood.
"""

import tempfile

import numpy as np

from skbmm import BMMClassifier, GMMHMMClassifier

from .corpora import arabic_digits, mistakes, percent
from .measure import show

PAPER = dict(
    n_links=2,
    max_lag=7,
    context="all",
    tau_u=5e-4,
    tau_q=1e-3,
    tau_g=0.75,
    tau_c=0.05,
    confusable="all",
    debias=False,
    link_shrinkage=0,
    training="fixed-alignment",
    algorithm="viterbi",
)


def main(memory):
    corpus = arabic_digits()

    def evaluate(kind, n_states, **options):
        model = kind(n_states, 5, topology="left-right", criterion="ml", **options)
        return percent(mistakes(corpus, lambda: model)), model.n_parameters_

    show(
        "States",
        "HMM %",
        "parameters",
        "paper's BMM %",
        "parameters",
        "our BMM %",
        "parameters",
    )
    gains = []
    for n_states in (3, 4, 5, 6):
        hmm = evaluate(GMMHMMClassifier, n_states)
        paper = evaluate(BMMClassifier, n_states, **PAPER)
        ours = evaluate(BMMClassifier, n_states, memory=memory)
        gains.append([100 * (1 - bmm[0] / hmm[0]) for bmm in (paper, ours)])
        show(str(n_states), *hmm, *paper, *ours)
    for n_states in (8, 10, 12):
        show(str(n_states), *evaluate(GMMHMMClassifier, n_states))
    paper_gain, our_gain = np.mean(gains, axis=0)
    show("Fewer errors at 3 to 6 states, %", "", "", paper_gain, "", our_gain)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(folder)
