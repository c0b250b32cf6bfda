"""The search for several words, against every path that there is."""

from dataclasses import fields, replace
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from support import LINKED, data_for, every_classifier, words

from skbmm import BMMClassifier, GMMHMMClassifier
from skbmm._estimators.base import result_of
from skbmm._hmm import networks
from skbmm._hmm.decoding import RunningSearch
from skbmm._hmm.graphs import build_graphs
from skbmm._hmm.kernels.decoder import Decoder
from skbmm._hmm.topology import make_unit
from skbmm._recipes.segmenting import leaving_of, pieces_of, word_search

KINDS = "loop", "slots", "chain"


def random_network(kind, random):
    topology = random.choice(["left-right", "bakis", "ergodic"])
    units = [make_unit(topology, n) for n in random.integers(1, 4, 2)]
    graphs = build_graphs(units, [[0], [1]], silence=bool(random.integers(2)))
    graphs = graphs.updated(
        random.random(len(graphs.states)), random.random(len(graphs.sources))
    )
    leaving = random.uniform(0.1, 0.9, graphs.n_states)
    pieces = networks.pieces_of(graphs, leaving, random.normal(0, 0.1, 2))
    if kind == "chain":
        return networks.word_chain(pieces, -random.random((3, 2))), graphs.n_states
    slots = None if kind == "loop" else [np.array([0, 1]), np.array([1])]
    return networks.words_in_background(
        pieces, -random.random(2), slots
    ), graphs.n_states


def every_path(net, scores):
    """Yield each whole path's score, and its graphs with their ends."""
    owners = np.arange(len(net.targets)).repeat(np.diff(net.node_offsets))
    arc_targets = np.arange(len(owners)).repeat(np.diff(net.arc_offsets))
    link_targets = np.arange(len(net.targets)).repeat(np.diff(net.link_offsets))

    def enter(junction, t, total, done):
        for link in np.flatnonzero(net.link_sources == junction):
            for node in np.flatnonzero(owners == link_targets[link]):
                start = 0 if net.is_cut and t == 0 else net.starts[node]
                yield from visit(node, t, total + net.links[link] + start, done)

    def visit(node, t, total, done):
        if total == -np.inf:
            return
        total, graph = total + scores[t, net.states[node]], owners[node]
        left, ended = total + net.exits[node], [*done, (graph, t + 1)]
        if t + 1 == len(scores):
            yield total if net.is_cut else left + net.finals[net.targets[graph]], ended
            return
        for arc in np.flatnonzero(net.arc_sources == node):
            yield from visit(arc_targets[arc], t + 1, total + net.arcs[arc], done)
        if left > -np.inf:
            yield from enter(net.targets[graph], t + 1, left, ended)

    return enter(0, 0, 0.0, [])


def run(network, scores, beam=np.inf, patience=10**9, n_pieces=1):
    decoder, found = Decoder(network, beam, patience), []
    for piece in np.array_split(scores, n_pieces):
        found += decoder.advance(piece, piece[:, -1].copy())
    return found, decoder.finish(), decoder


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("kind", KINDS)
def test_the_best_of_all_paths_is_found(kind, seed):
    random = np.random.default_rng(seed)
    network, n_states = random_network(kind, random)
    scores = random.normal(0, 3, (6 if kind == "slots" else 5, n_states + 1)).astype(
        "f4"
    )
    best, path = max(
        every_path(network, scores.astype(float)), key=lambda pair: pair[0]
    )
    early, late, decoder = run(network, scores)
    assert decoder.score == pytest.approx(best)

    def of_words(steps):
        return [(graph, end) for graph, end, *_ in steps if network.words[graph] >= 0]

    assert of_words((g, end) for g, _, end, *_ in early + late) == of_words(path)


def plain_viterbi(net, scores):
    """Return the best score of a network, as one matrix of moves."""
    n = len(net.states)
    owners = np.arange(len(net.targets)).repeat(np.diff(net.node_offsets))
    links = np.full((len(net.finals), len(net.targets)), -np.inf)
    links[
        net.link_sources, np.arange(len(net.targets)).repeat(np.diff(net.link_offsets))
    ] = net.links
    moves = net.exits[:, None] + links[net.targets[owners]][:, owners] + net.starts
    arcs = net.arc_sources, np.arange(n).repeat(np.diff(net.arc_offsets))
    np.maximum.at(moves, arcs, net.arcs)
    totals = (
        links[0, owners] + (0 if net.is_cut else net.starts) + scores[0, net.states]
    )
    for row in scores[1:]:
        totals = (totals[:, None] + moves).max(axis=0) + row[net.states]
    return (
        totals + (0 if net.is_cut else net.exits + net.finals[net.targets[owners]])
    ).max()


@pytest.mark.parametrize("kind", KINDS)
def test_a_long_search_is_exact_settles_early_and_keeps_few_records(kind):
    random = np.random.default_rng(1)
    network, n_states = random_network(kind, random)
    scores = random.normal(0, 3, (20_000, n_states + 1)).astype("f4")
    early, late, decoder = run(network, scores)
    assert decoder.score == pytest.approx(plain_viterbi(network, scores))
    assert run(network, scores, n_pieces=777)[:2] == (early, late)
    starts, ends = np.array(early + late)[:, 1:3].T
    assert [*starts, len(scores)] == [0, *ends]
    assert len(late) < 20
    assert decoder.capacity < 1100 * len(network.finals)


def test_patience_ends_a_tie_and_a_beam_gives_up_what_falls_behind():
    graphs = build_graphs([make_unit("left-right", 1)] * 2, [[0], [1]], False)
    pieces = networks.pieces_of(graphs, np.full(2, 0.5), np.zeros(2))
    network = networks.word_chain(pieces, np.full((3, 2), -50.0))
    scores = np.zeros((400, 3), dtype="f4")
    # To change words after 20 frames costs 50, and to stay in the first costs 55.
    scores[:20, 1], scores[20:25, 0] = -10, -11
    assert run(network, scores)[0] == []
    assert run(network, scores, beam=2)[1][0][:3] == (0, 0, 400)
    assert run(network, scores, patience=100)[0][0][:3] == (0, 0, 20)


@pytest.mark.parametrize("kind", KINDS)
def test_a_spoilt_network_raises_or_returns(kind):
    network, n_states = random_network(kind, np.random.default_rng(0))
    scores, outcomes = np.zeros((30, n_states + 1), dtype="f4"), set()
    scores[7:11] = [[np.nan], [-np.inf], [np.inf], [-1e38]]
    for field in fields(network)[:-1]:
        value = getattr(network, field.name)
        wrongs = (-3, 7, 10**6) if value.dtype.kind == "i" else (np.nan, -np.inf, 1e308)
        for spoilt in [value[:-1], value[::-1], *(0 * value + w for w in wrongs)]:
            try:
                run(
                    replace(network, **{field.name: spoilt}), scores, beam=5, patience=3
                )
                outcomes.add("returned")
            except ValueError:
                outcomes.add("raised")
    assert outcomes == {"returned", "raised"}


@pytest.mark.parametrize("silence", [False, True])
def test_a_word_learns_its_chance_of_ending(silence):
    random = np.random.default_rng(0)
    sizes = random.geometric([0.3, 0.1, 0.05], (300, 3))
    levels, margin = [1.0, 2.0, 3.0], 6 * silence
    X = [np.pad(np.repeat(levels, n), margin) for n in sizes]
    X = [x + 0.03 * random.normal(size=len(x)) for x in X]
    options = dict(topology="left-right", silence=silence, var_floor=1e-4, tol=1e-4)
    fitted = result_of(GMMHMMClassifier(3, 1, **options).fit(X, [0] * 300))
    assert leaving_of(fitted)[2] == pytest.approx(1 / sizes[:, 2].mean(), rel=0.04)
    (piece,) = networks.pieces_of(fitted.model.graphs, leaving_of(fitted), np.zeros(1))
    totals = np.bincount(piece.sources, np.exp(piece.arcs)) + np.exp(piece.exits)
    assert_allclose(totals, 1)


@every_classifier
def test_every_family_finds_joined_words_however_they_arrive(template):
    X, y = data_for(template, 90, length=(40, 60))
    model, picks = clone(template).fit(X, y), [0, 1, 2, 4, 3]
    joined = np.concatenate([X[k] for k in picks])
    (found,) = model.segment([joined], [[label] for label in y[picks]])
    assert [s.label for s in found] == y[picks].tolist()
    ends = np.cumsum([len(X[k]) for k in picks])
    assert np.median(abs([s.end for s in found] - ends)) < 8
    part = [joined[found[1].start : found[1].end]]
    assert found[1].confidence == pytest.approx(model.predict_proba(part)[0, y[1]])

    (free,) = model.segment([joined])
    labels = np.full(len(joined), -1)
    for label, start, end, _ in free:
        labels[start:end] = label
    assert np.mean(labels == y[picks].repeat(np.diff(ends, prepend=0))) > 0.7
    fitted = result_of(model)
    running, frames = (
        RunningSearch(word_search(fitted, None)),
        model._encode([joined]).frames(),
    )
    spans = [s for piece in np.array_split(frames, 150) for s in running.extend(piece)]
    assert [s[:3] for s in spans + running.finish()] == [s[:3] for s in free]


def test_what_no_class_explains_is_left_out():
    X, y = words(90, length=(40, 60))
    X = [x + 4 * (np.arange(4) == label) for x, label in zip(X, y, strict=True)]
    strange = np.full((50, 4), -4.0)
    (found,) = GMMHMMClassifier().fit(X, y).segment([np.r_[X[0], strange, X[1]]])
    assert [s.label for s in found] == y[:2].tolist()
    assert found[1].start - found[0].end == pytest.approx(50, abs=3)


def test_grammars_that_are_wrong_or_too_long():
    X, y = words()
    model = GMMHMMClassifier(4, topology="left-right").fit(X, y)
    for grammar in ([], [[]], [0, 1], "01", ["01"], {0: [1]}, 3, [[{}]], [[[]]]):
        with pytest.raises(ValueError, match="list of slots"):
            model.segment(X, grammar)
    with pytest.raises(ValueError, match="7 is not among the classes"):
        model.segment(X, [[0], [7]])
    (found,) = model.segment([X[0][:9]], [model.classes_] * 5)
    assert len(found) <= 3


def scores_seen(search, pieces):
    """Return the states' scores and the background's, as the decoder is given them."""
    running, seen = RunningSearch(search), []
    running._decoder = SimpleNamespace(
        advance=lambda *scores: seen.append(np.column_stack(scores)) or [], finish=list
    )
    for piece in pieces:
        running.extend(piece)
    running.finish()
    return np.concatenate(seen)


def test_links_reach_both_ways_across_pieces_that_share_one_buffer():
    X, y = words()
    options = LINKED | dict(context="all", silence=False)
    search = word_search(result_of(BMMClassifier(2, 1, **options).fit(X, y)), None)
    assert min(search.model.states.lag_range) > 0
    frames, buffer = np.concatenate(X)[:60], np.empty((5, 4))

    def refilled():
        for piece in np.split(frames, 12):
            buffer[:] = piece
            yield buffer

    assert_array_equal(scores_seen(search, refilled()), scores_seen(search, [frames]))


def test_silence_is_background_and_costs_a_word_nothing():
    random, y = np.random.default_rng(0), np.arange(40) % 2
    X = [np.pad(np.repeat([2.0 + k, 5.0 - k], 10), 8) for k in y]
    X = [x + 0.1 * random.normal(size=len(x)) for x in X]
    model = GMMHMMClassifier(2, 1, topology="left-right", silence=True).fit(X, y)
    pause = 0.1 * random.normal(size=200)
    nothing, found = model.segment([pause, np.r_[X[0], pause, X[1]]])
    assert [s[:3] for s in found] == [(0, 8, 28), (1, 244, 264)]
    assert [nothing] == model.segment([pause]) == [[]]
    seen = scores_seen(word_search(result_of(model), None), [pause[:, None]])
    silence, background = seen[:, -2:].T
    assert (background >= silence).all()
    for piece in pieces_of(result_of(model)):
        assert np.exp(piece.starts).sum() == pytest.approx(1)


def test_a_grammar_can_ask_for_a_word_whose_prior_is_zero():
    X, y = words(length=(40, 60))
    model = GMMHMMClassifier(3, 1, class_prior=[0, 0.5, 0.5]).fit(X, y)
    (found,) = model.segment([np.r_[X[0], X[1]]], [[0], [1]])
    assert [s.label for s in found] == [0, 1]
