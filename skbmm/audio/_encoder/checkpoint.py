"""A Whisper encoder's weights, from the Hugging Face hub or from a folder."""

import json
import os
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path

import numpy as np

from .._input.optional import import_audio_library
from .whisper import Dense, Layer, Whisper, dense, with_padding

_FILES = "config.json", "model.safetensors"
_WAYS_OUT = (
    f"To work offline, put a Whisper model's {_FILES[0]} and {_FILES[1]} in a folder, "
    "and pass EncoderFeatures(model=FOLDER). WordRecognizer(features='mfcc') needs no "
    "pretrained model."
)

Tensors = Callable[[str], np.ndarray]


def load_whisper(model: str | os.PathLike[str], n_layers: int | None) -> Whisper:
    """Return so many layers of an encoder. By default, all but the last sixth."""
    config, weights = (_find(model, name) for name in _FILES)
    return _load(config, weights, weights.stat().st_mtime_ns, n_layers)


def _find(model: str | os.PathLike[str], name: str) -> Path:
    folder = Path(model).expanduser()
    if folder.is_dir() or not isinstance(model, str):
        if not (folder / name).is_file():
            raise FileNotFoundError(f"There is no {name} in '{folder}'. {_WAYS_OUT}")
        return folder / name
    hub = import_audio_library("huggingface_hub")
    try:
        # Asking the hub for a newer version would take longer than a small `fit`.
        cached = hub.try_to_load_from_cache(model, name)
        return Path(cached if type(cached) is str else hub.hf_hub_download(model, name))
    except Exception as error:  # its HTTP client's errors share no other base
        raise OSError(
            f"'{model}' is not a folder, and its {name} could not be downloaded from "
            f"the Hugging Face hub ({error!s:.200}). {_WAYS_OUT}"
        ) from error


@lru_cache(maxsize=1)  # so that the fits of a search share one copy
def _load(
    config_path: Path, path: Path, _modified: int, n_layers: int | None
) -> Whisper:
    safetensors = import_audio_library("safetensors")
    try:
        config = json.loads(config_path.read_bytes())
        depth, n_heads = config["encoder_layers"], config["encoder_attention_heads"]
        if config["model_type"] != "whisper":
            raise KeyError(config["model_type"])
        if (n_layers := n_layers or depth - depth // 6) > depth:
            raise ValueError(
                f"layer is {n_layers}, but the encoder has {depth} layers."
            )
        with safetensors.safe_open(path, "numpy") as file:
            names = set(file.keys())
            prefix = "model." * ("model.encoder.conv1.weight" in names) + "encoder."
            return _whisper(
                lambda name: file.get_tensor(prefix + name).astype(np.float32),
                n_layers,
                n_heads,
            )
    except (
        KeyError,
        TypeError,
        json.JSONDecodeError,
        safetensors.SafetensorError,
    ) as error:
        raise ValueError(
            f"'{path.parent}' holds no Whisper encoder in float32 or float16, or its "
            f"files are damaged ({error!r:.200})."
        ) from error


def _whisper(tensors: Tensors, n_layers: int, n_heads: int) -> Whisper:
    def convolution(name: str) -> Dense:
        weights = tensors(f"{name}.weight").mT
        return dense(weights.reshape(len(weights), -1), tensors(f"{name}.bias"))

    layers = [_layer(tensors, f"layers.{k}.", n_heads) for k in range(n_layers)]
    bare = Whisper(convolution("conv1"), convolution("conv2"), layers, n_heads)
    return with_padding(bare)


def _layer(tensors: Tensors, prefix: str, n_heads: int) -> Layer:
    def pair(name: str) -> tuple[np.ndarray, np.ndarray]:
        return tensors(f"{prefix}{name}.weight"), tensors(f"{prefix}{name}.bias")

    def after_norm(norm: str, weights: np.ndarray, biases: np.ndarray) -> Dense:
        gains, shifts = pair(norm)
        return dense(weights * gains, biases + np.einsum("ij,j", weights, shifts))

    queries, query_biases = pair("self_attn.q_proj")
    values, value_biases = pair("self_attn.v_proj")
    keys = tensors(f"{prefix}self_attn.k_proj.weight")
    scale = (len(keys) // n_heads) ** -0.5
    return Layer(
        after_norm(
            "self_attn_layer_norm",
            np.vstack([scale * queries, keys, values]),
            np.r_[scale * query_biases, np.zeros(len(keys)), value_biases],
        ),
        dense(*pair("self_attn.out_proj")),
        after_norm("final_layer_norm", *pair("fc1")),
        dense(*pair("fc2")),
        padding=np.empty((0, 3 * len(keys)), dtype=np.float32),
    )
