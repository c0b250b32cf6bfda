"""Synthetic words: a buzz through two resonances that jump from vowel to vowel."""

import json

import numpy as np
import pytest
from scipy import signal

RATE = 16000
_VOWELS = {"a": (750, 1200), "i": (300, 2300), "u": (320, 800)}
_WORDS = ("aiu", "uia", "iau")


def say(word, seed=0):
    """Return about half a second of word 0, 1 or 2, with a peak of 0.5."""
    rng = np.random.default_rng([word, seed])
    period = rng.integers(80, 160)
    parts = []
    for vowel in _WORDS[word]:
        n = rng.integers(2200, 3000)
        sound = (np.arange(n) % period == 0) + 0.02 * rng.normal(size=n)
        for formant in _VOWELS[vowel]:
            peak = signal.iirpeak(formant * rng.uniform(0.93, 1.07), 5, fs=RATE)
            sound = sound + 8 * signal.lfilter(*peak, sound)
        parts.append(sound * signal.windows.tukey(n, 0.3))
    waveform = np.concatenate(parts)
    return 0.5 * waveform / np.abs(waveform).max()


def vocabulary(n_each, seed=0):
    """Return `n_each` waveforms of each word, and their labels."""
    labels = np.arange(3 * n_each) % 3
    return [say(word, seed + k) for k, word in enumerate(labels)], labels


def talk(words, gap=0.4, noise=1e-3, seed=50):
    """Return words in a row, in faint noise, and when each starts and ends."""
    parts = [np.zeros(RATE // 2)]
    for k, word in enumerate(words):
        parts += [say(word, seed + k), np.zeros(round(gap * RATE))]
    times = np.cumsum([*map(len, parts)])[:-1].reshape(-1, 2) / RATE
    samples = np.concatenate([*parts, parts[0]])
    return samples + noise * np.random.default_rng(seed).normal(
        size=len(samples)
    ), times


def stand_in_whisper(folder, width=24, n_heads=3, n_layers=2, n_bands=20):
    """Write a tiny encoder with random weights, as the hub holds a real one."""
    safetensors = pytest.importorskip("safetensors.numpy")
    random, tensors = np.random.default_rng(0), {}

    def add(name, *shape):
        spread = np.prod(shape[1:]) ** -0.5
        weights = (
            random.normal(0, spread, shape)
            if shape[1:]
            else random.uniform(0.5, 1.5, shape)
        )
        tensors[f"model.encoder.{name}.weight"] = weights.astype(np.float32)
        tensors[f"model.encoder.{name}.bias"] = random.normal(0, 0.1, shape[0]).astype(
            np.float32
        )

    add("conv1", width, n_bands, 3)
    add("conv2", width, width, 3)
    tensors["model.encoder.conv1.weight"] *= 10  # so that sound outweighs position
    for k in range(n_layers):
        for name in ("q_proj", "k_proj", "v_proj", "out_proj"):
            add(f"layers.{k}.self_attn.{name}", width, width)
        add(f"layers.{k}.self_attn_layer_norm", width)
        add(f"layers.{k}.final_layer_norm", width)
        add(f"layers.{k}.fc1", 2 * width, width)
        add(f"layers.{k}.fc2", width, 2 * width)
    config = dict(
        model_type="whisper", encoder_layers=n_layers, encoder_attention_heads=n_heads
    )
    (folder / "config.json").write_text(json.dumps(config))
    safetensors.save_file(tensors, folder / "model.safetensors")
    return {name.removeprefix("model.encoder."): t for name, t in tensors.items()}
