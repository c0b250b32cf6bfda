"""The other libraries, through their public interfaces."""

import logging

import numpy as np
from hmmlearn import hmm

from skbmm import GMMHMMClassifier

logging.getLogger("hmmlearn").setLevel(logging.ERROR)


def to_hmmlearn(word, n_iter=1, implementation="log"):
    """Copy one of `models_` into hmmlearn, ready to score or to train further."""
    options = dict(
        init_params="", n_iter=n_iter, tol=-np.inf, implementation=implementation
    )
    n_states = len(word.start)
    if "emissions" in word:
        peer = hmm.CategoricalHMM(n_states, **options)
        peer.emissionprob_ = word.emissions.copy()
        peer.n_features = word.emissions.shape[1]
    else:
        kind = "full" if "covariances" in word else "diag"
        spreads = word.get("covariances", word.get("variances")).copy()
        if word.weights.shape[1] == 1:  # its faster class
            peer = hmm.GaussianHMM(n_states, covariance_type=kind, **options)
            peer.means_, peer.covars_ = word.means[:, 0].copy(), spreads[:, 0]
        else:
            n_mix = word.weights.shape[1]
            peer = hmm.GMMHMM(n_states, n_mix, covariance_type=kind, **options)
            peer.weights_, peer.means_ = word.weights.copy(), word.means.copy()
            peer.covars_ = spreads
        peer.n_features = word.means.shape[2]
    peer.startprob_, peer.transmat_ = word.start.copy(), word.transitions.copy()
    return peer


def hmmlearn_scores(peers, X):
    return np.array([[peer.score(x) for peer in peers] for x in X])


def hmmlearn_fit(peers, X, y):
    for label, peer in enumerate(peers):
        own = [X[k] for k in np.flatnonzero(y == label)]
        peer.fit(np.concatenate(own), [len(x) for x in own])


def hmmlearn_score_to_end(peer, x):
    """Score only the paths that reach the last state, as skbmm does."""
    total, posteriors = peer.score_samples(x)
    with np.errstate(divide="ignore"):
        return total + np.log(posteriors[-1, -1])


def to_pomegranate(word, n_iter=1):
    import torch
    from pomegranate.distributions import Normal
    from pomegranate.gmm import GeneralMixtureModel
    from pomegranate.hmm import DenseHMM

    def tensor(array):
        return torch.tensor(array.copy(), dtype=torch.float32)

    states = [
        GeneralMixtureModel(
            [
                Normal(tensor(mean), tensor(variance), "diag", check_data=False)
                for mean, variance in zip(means, variances, strict=True)
            ],
            priors=tensor(weights),
            check_data=False,
        )
        for weights, means, variances in zip(
            word.weights, word.means, word.variances, strict=True
        )
    ]
    return DenseHMM(
        states,
        edges=tensor(word.transitions),
        starts=tensor(word.start),
        ends=tensor(word.end),
        max_iter=n_iter,
        tol=0,
        check_data=False,
    )


def batches_by_length(X):
    """Return pomegranate's fastest input, and the order that it puts X in."""
    import torch

    lengths = np.array([len(x) for x in X])
    groups = [np.flatnonzero(lengths == n) for n in np.unique(lengths)]
    batches = [torch.from_numpy(np.stack([X[k] for k in group])) for group in groups]
    return batches, np.concatenate(groups)


def to_kaldi(word):
    import kaldi_hmm_gmm

    mixtures = []
    for weights, means, variances in zip(
        word.weights, word.means, word.variances, strict=True
    ):
        mixture = kaldi_hmm_gmm.DiagGmm(*means.shape)
        mixture.set_weights(weights.astype(np.float32))
        mixture.set_invvars((1 / variances).astype(np.float32))
        mixture.set_means(means.astype(np.float32))
        mixture.compute_gconsts()
        mixtures.append(mixture)
    return mixtures


class Standardised:
    """Gives a peer standardised features."""

    def fit(self, X, y):
        frames = np.concatenate(list(X))
        self.mean, self.deviation = frames.mean(axis=0), frames.std(axis=0)
        self.train(self.scaled(X), y)
        return self

    def scaled(self, X):
        return [(x - self.mean) / self.deviation for x in X]


class HmmlearnClassifier(Standardised):
    """The usual loop: a left-to-right GMMHMM per class, with priors against NaN.

    Each has as many states as skbmm gives that class.
    """

    def train(self, X, y):
        self.classes = np.unique(y)
        ours = GMMHMMClassifier(topology="left-right", silence=False).fit(X, y)
        self.models = [
            self.train_one([X[k] for k in np.flatnonzero(y == label)], len(word.start))
            for label, word in zip(self.classes, ours.models_, strict=True)
        ]

    def train_one(self, X, n_states):
        parts = [np.array_split(x, n_states) for x in X]
        segments = [np.concatenate(frames) for frames in zip(*parts, strict=True)]
        n_mix = int(np.clip(min(map(len, segments)) // 100, 1, 4))
        model = hmm.GMMHMM(
            n_states, n_mix, init_params="", weights_prior=1.01, means_weight=0.01
        )
        model.set_params(covars_prior=1.0, covars_weight=1.0)
        model.startprob_ = np.eye(n_states)[0]
        moves = 4 * np.eye(n_states) + np.eye(n_states, k=1)
        model.transmat_ = moves / moves.sum(axis=1, keepdims=True)
        model.transmat_prior = 1 + 0.01 * moves
        model.weights_ = np.full((n_states, n_mix), 1 / n_mix)
        noise = np.random.default_rng(0).normal(size=(n_mix, X[0].shape[1]))
        model.means_ = np.array([s.mean(0) + 0.3 * s.std(0) * noise for s in segments])
        model.covars_ = np.array([[s.var(0) + 0.1] * n_mix for s in segments], float)
        return model.fit(np.concatenate(X), [len(x) for x in X])

    def predict(self, X):
        scores = hmmlearn_scores(self.models, self.scaled(X))
        return self.classes[np.nan_to_num(scores, nan=-np.inf).argmax(axis=1)]


class MiniRocket(Standardised):
    """aeon's classifier, on sequences resampled to their mean length, or padded."""

    def __init__(self, padded=False):
        self.padded = padded

    def scaled(self, X):
        # Zeros pad the sequences as they came. One feature needs no scaling.
        return list(X) if len(self.mean) == 1 else super().scaled(X)

    def train(self, X, y):
        from aeon.classification.convolution_based import MiniRocketClassifier

        lengths = [len(x) for x in X]
        self.length = max(round((np.max if self.padded else np.mean)(lengths)), 9)
        self.model = MiniRocketClassifier(random_state=0).fit(self.resampled(X), y)

    def resampled(self, X):
        def one(x):
            if self.padded:
                return np.pad(x, ((0, self.length), (0, 0)))[: self.length].T
            times = np.linspace(0, len(x) - 1, self.length)
            return [np.interp(times, np.arange(len(x)), feature) for feature in x.T]

        return np.array([one(x) for x in X], dtype=np.float32)

    def predict(self, X):
        return self.model.predict(self.resampled(self.scaled(X)))
