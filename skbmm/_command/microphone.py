"""Samples from a microphone, or from a pipe."""

import os
import queue
import re
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from ..audio._input.optional import import_audio_library

Source = tuple[float, Iterator[np.ndarray]]  # a rate, and (samples, channels) blocks

_BLOCK = 0.02  # seconds
_MOST_WAITING = 3000  # blocks: a minute
_STALLED = 5.0  # seconds without a block
_BYTES_AT_ONCE = 1 << 20
_FILE_START = (
    rb"RIFF|RF64|FORM|fLaC|OggS|caff|\.snd|ID3|#!AMR|....ftyp|\x1a\x45\xdf\xa3"
)


@contextmanager
def microphone(
    device: str | None, rate: float | None, n_channels: int
) -> Iterator[Source]:
    try:
        sounddevice = import_audio_library("sounddevice")
    except OSError as error:
        raise OSError(
            f"A microphone needs PortAudio, such as Debian's libportaudio2 ({error})."
        ) from error
    # Blocks wait here while a word is being recognised, so that none is lost.
    waiting: queue.Queue[np.ndarray] = queue.Queue(_MOST_WAITING)

    def blocks() -> Iterator[np.ndarray]:
        while True:
            try:
                yield waiting.get(timeout=_STALLED)
            except queue.Empty:
                raise OSError("The microphone stopped sending sound.") from None

    def receive(samples: np.ndarray, *_: object) -> None:
        while not is_closing:
            try:
                return waiting.put(samples.copy(), timeout=_BLOCK)
            except queue.Full:
                continue

    chosen, is_closing = int(device) if device and device.isdecimal() else device, False
    try:
        rate = rate or sounddevice.query_devices(chosen, "input")["default_samplerate"]
        assert rate is not None
        size = round(_BLOCK * rate)
        stream = sounddevice.InputStream(
            rate, size, chosen, n_channels, callback=receive
        )
        with stream:
            try:
                yield stream.samplerate, blocks()
            finally:
                is_closing = True
    except sounddevice.PortAudioError as error:
        raise OSError(
            f"Cannot use the microphone ({error}). 'python -m sounddevice' lists the "
            "devices for --device."
        ) from error


def is_piped() -> bool:
    mode = os.fstat(sys.stdin.fileno()).st_mode if sys.stdin else 0
    return stat.S_ISFIFO(mode) or stat.S_ISREG(mode) or stat.S_ISSOCK(mode)


def piped_blocks(n_channels: int) -> Iterator[np.ndarray]:
    """Yield standard input's samples as soon as they come."""
    size, held = 2 * n_channels, b""
    while len(held) < 8 and (data := os.read(sys.stdin.fileno(), 8 - len(held))):
        held += data
    if re.match(_FILE_START, held, re.DOTALL):
        raise ValueError(
            "Standard input is an audio file, and not raw samples. Use 'skbmm "
            "transcribe', or a recorder such as 'arecord -t raw -f S16_LE -r 16000'."
        )
    while data := os.read(sys.stdin.fileno(), _BYTES_AT_ONCE):
        held += data
        n = len(held) // size * size
        yield np.frombuffer(held[:n], "<i2").reshape(-1, n_channels)
        held = held[n:]
