"""`EncoderFeatures` against the same layers in PyTorch, on the same spectra."""

import os
from functools import partial

import numpy as np
import torch
from transformers import WhisperModel

from skbmm.audio import EncoderFeatures
from skbmm.audio._encoder.clips import cut_to_speech
from skbmm.audio._encoder.whisper import log_mel

from .measure import seconds, show, use_one_core
from .sounds import RATE, spoken


def in_torch(encoder, n_layers, batches):
    """Run transformers' own modules, without their padding to 30 s."""
    gelu = torch.nn.functional.gelu
    with torch.inference_mode():
        for batch in batches:
            x = gelu(encoder.conv2(gelu(encoder.conv1(batch)))).mT
            x = x + encoder.embed_positions.weight[: x.shape[1]]
            for layer in encoder.layers[:n_layers]:
                x = layer(x, None)


def batched(spectra, size):
    """Group spectra of like length, and pad each group to its longest."""
    ordered = sorted(map(torch.from_numpy, spectra), key=len)
    pad = torch.nn.utils.rnn.pad_sequence
    return [
        pad(ordered[k : k + size], batch_first=True).mT
        for k in range(0, len(ordered), size)
    ]


if __name__ == "__main__":
    X = spoken("speech_commands").X[::12]
    ours = EncoderFeatures(sample_rate=RATE).fit(X)
    times = [
        seconds(lambda n=n: ours.set_params(n_jobs=n).transform(X), 5) for n in (2, 1)
    ]
    show(f"Two threads against one, of {os.cpu_count()}", times[1] / times[0])
    use_one_core()
    torch.set_num_threads(1)
    encoder = WhisperModel.from_pretrained(ours.model).float().encoder
    show("One core", "ms a clip", "PyTorch's", "times as fast")
    for name, clips in [
        (f"{len(X)} clips", X),
        ("one clip", X[:1]),
        ("20 s", [np.concatenate(X[:20])]),
    ]:
        spectra = [log_mel(cut_to_speech(x), 80) for x in clips]
        own = seconds(lambda clips=clips: ours.transform(clips), 3)
        sizes = {1, min(8, len(clips)), min(32, len(clips))}
        layers = partial(in_torch, encoder, ours.layer_)
        theirs = min(seconds(partial(layers, batched(spectra, n)), 3) for n in sizes)
        show(name, 1e3 * own / len(clips), 1e3 * theirs / len(clips), theirs / own)
