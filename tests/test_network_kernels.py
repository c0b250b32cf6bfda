"""The encoder's kernels and layers, against plain float64 code."""

import numpy as np
import pytest
from audio_support import stand_in_whisper
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import ndtr, softmax

from skbmm._hmm.kernels import vectorised
from skbmm.audio._encoder import whisper
from skbmm.audio._encoder.checkpoint import load_whisper


def standardised(x):
    return (x - x.mean(axis=1, keepdims=True)) / np.sqrt(
        x.var(axis=1, keepdims=True) + 1e-5
    )


def gelu(x):
    return x * ndtr(x)


def attention(queries, keys, values, n_heads, bonuses):
    q, k, v = (
        x.reshape(len(x), n_heads, -1).swapaxes(0, 1) for x in (queries, keys, values)
    )
    mixed = softmax(q @ k.mT + bonuses, axis=-1) @ v
    return mixed.swapaxes(0, 1).reshape(len(queries), -1)


@pytest.mark.parametrize("seed", range(12))
def test_a_dense_layer_of_any_shape(seed):
    random = np.random.default_rng(seed)
    n, n_in, n_out = random.integers(1, [400, 90, 90])
    weights, biases = (
        random.normal(size=(n_out, n_in)) / n_in**0.5,
        random.normal(size=n_out),
    )
    x = random.normal(1, 2, (n, n_in)).astype(np.float32)
    layer = whisper.dense(weights, biases).compiled
    assert_allclose(layer.apply(x), x @ weights.T + biases, atol=3e-3)
    found = layer.apply(x, standardise=True, activate=True)
    assert_allclose(found, gelu(standardised(x) @ weights.T + biases), atol=2e-3)
    assert_array_equal(layer.apply(x[-1:]), layer.apply(x)[-1:])


@pytest.mark.parametrize("size", [1, 2, 2048])
def test_the_largest_product_does_not_overflow(size):
    ones = np.ones((1, size), dtype=np.float32)
    layer = whisper.dense(np.r_[ones, -ones], np.zeros(2)).compiled
    assert_allclose(layer.apply(ones), [[size, -size]], rtol=2e-3)


@pytest.mark.parametrize("seed", range(8))
def test_attention_within_each_sequence_and_to_the_shared_rows(seed):
    random = np.random.default_rng(seed)
    n_heads, size, n_shared = random.integers([1, 1, 0], [4, 70, 9])
    lengths = random.integers(1, 40, 3)
    rows, shared = (
        random.normal(size=(n, 3 * n_heads * size)).astype(np.float32)
        for n in (lengths.sum(), n_shared)
    )
    starts = lengths.cumsum() - lengths
    found = vectorised.attend(rows, starts, lengths, n_heads, shared, 0.7)
    for start, n in zip(starts, lengths, strict=True):
        queries, keys, values = np.split(
            np.r_[shared, rows[start:][:n]].astype(float), 3, axis=1
        )
        bonuses = np.repeat([0.7, 0], [n_shared, n])
        expected = attention(queries[n_shared:], keys, values, n_heads, bonuses)
        assert_allclose(found[start:][:n], expected, atol=2e-4)


def test_arrays_that_do_not_fit_are_refused():
    rows, one = np.zeros((4, 6), dtype=np.float32), np.array([1])
    for call in [
        lambda: vectorised.attend(rows, one, 4 * one, 1, rows, 0),
        lambda: vectorised.attend(rows, one, one, 4, rows, 0),
        lambda: vectorised.attend(rows, one, one, 1, rows[:, :3].copy(), 0),
        lambda: whisper.dense(rows, np.zeros(3)).compiled,
        lambda: whisper.dense(rows, np.zeros(4)).compiled.apply(rows[:, :5].copy()),
    ]:
        with pytest.raises(ValueError, match="Inconsistent arrays"):
            call()


def plain_encoder(tensors, bands, paddings):
    """Return the frames, and each layer's keys and values."""

    def affine(name, x):
        return x @ tensors[f"{name}.weight"].T + tensors[f"{name}.bias"]

    def norm(name, x):
        return standardised(x) * tensors[f"{name}.weight"] + tensors[f"{name}.bias"]

    x, memories = bands.astype(float), []
    for name, stride in [("conv1", 1), ("conv2", 2)]:
        windows = np.lib.stride_tricks.sliding_window_view(
            np.pad(x, [(1, 1), (0, 0)]), 3, 0
        )
        x = np.einsum("tik,oik->to", windows[::stride], tensors[f"{name}.weight"])
        x = gelu(x + tensors[f"{name}.bias"])
    angles = np.outer(np.arange(len(x)), 1e4 ** -np.linspace(0, 1, x.shape[1] // 2))
    x = x + np.c_[np.sin(angles), np.cos(angles)]
    for k, padding in enumerate(paddings):
        h, name = norm(f"layers.{k}.self_attn_layer_norm", x), f"layers.{k}.self_attn"
        keys = h @ tensors[f"{name}.k_proj.weight"].T
        memories.append(np.array([keys, affine(f"{name}.v_proj", h)]))
        bonuses = np.repeat([np.log(10), 0], [padding.shape[1], len(x)])
        seen = np.concatenate([padding, memories[-1]], axis=1)
        queries = affine(f"{name}.q_proj", h) / 8**0.5
        x = x + affine(f"{name}.out_proj", attention(queries, *seen, 3, bonuses))
        h = gelu(affine(f"layers.{k}.fc1", norm(f"layers.{k}.final_layer_norm", x)))
        x = x + affine(f"layers.{k}.fc2", h)
    return x, memories


def test_the_layers_with_their_padding_of_silence(tmp_path):
    tensors, network = stand_in_whisper(tmp_path), load_whisper(tmp_path, None)
    _, silent = plain_encoder(tensors, -np.ones((3000, 20)), [np.empty((2, 0, 24))] * 2)
    paddings = [memory[:, whisper._PADDING_FRAMES] for memory in silent]
    random = np.random.default_rng(0)
    spectra = [
        random.uniform(-1, 1, (n, 20)).astype(np.float32) for n in (1, 2, 37, 90)
    ]
    expected = np.concatenate([plain_encoder(tensors, s, paddings)[0] for s in spectra])
    assert_allclose(network.encode(spectra).values, expected, atol=0.01)
