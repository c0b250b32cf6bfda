"""Recordings, as files or as waveforms, checked and brought to one form."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO, Any

import numpy as np

from .decoding import SAMPLES_PER_BLOCK, Decoding, decode

MAX_RATE = 1_000_000
_MAX_CHANNELS = 64
# Beyond this, a power spectrum would overflow float32.
_MAX_AMPLITUDE = 1e12
_LONGEST_PATH = 4096  # bytes
_INVERTED = -0.5  # a channel's correlation with the loudest, below which it is flipped


@dataclass(frozen=True)
class AudioFile:
    """A recording in a file, or in the bytes of one."""

    source: str | bytes
    name: str
    max_duration: float

    def sample_rate(self) -> float:
        """Read the rate from the header alone."""
        with self.open() as decoding:
            return decoding.rate

    def read(self) -> tuple[np.ndarray, float]:
        """Return the samples, as mono float32, and their rate."""
        blocks, n_samples = [], 0
        with self.open() as decoding:
            for block in decoding.blocks:
                blocks.append(block)
                n_samples += len(block)
                _check_size(self.name, n_samples, decoding.rate, self.max_duration)
        _check_size(self.name, n_samples, decoding.rate, self.max_duration)
        return to_mono(np.concatenate(blocks), self.name), decoding.rate

    @contextmanager
    def open(self) -> Iterator[Decoding]:
        with self._seekable() as file, decode(file, self.name) as decoding:
            n_samples = 1 if decoding.n_samples is None else decoding.n_samples
            _check_size(self.name, n_samples, decoding.rate, self.max_duration)
            yield decoding

    @contextmanager
    def _seekable(self) -> Iterator[IO[bytes]]:
        if isinstance(self.source, bytes):
            yield io.BytesIO(self.source)
            return
        with open(self.source, "rb") as file:
            yield file if file.seekable() else io.BytesIO(file.read())


@dataclass(frozen=True)
class Waveform:
    """A recording already in memory."""

    samples: np.ndarray
    rate: float
    name: str

    def sample_rate(self) -> float:
        return self.rate

    def read(self) -> tuple[np.ndarray, float]:
        """Return the samples, as mono float32, and their rate."""
        return to_mono(self.samples, self.name), self.rate

    @contextmanager
    def open(self) -> Iterator[Decoding]:
        n_blocks = -(-len(self.samples) // SAMPLES_PER_BLOCK)
        blocks = np.array_split(self.samples, n_blocks)
        yield Decoding(self.rate, len(self.samples), iter(blocks))


Recording = AudioFile | Waveform
_FILES = str, os.PathLike, bytes, bytearray, memoryview


def as_recordings(
    X: Any, sample_rate: float | None, max_duration: float
) -> list[Recording]:
    """Check the user's collection of paths or waveforms, and open no file yet."""
    if isinstance(X, _FILES) or hasattr(X, "read"):
        raise ValueError(
            f"Expected several recordings, but got the one file {X!r:.200}. Wrap a "
            "file in a list, or list a folder with skbmm.datasets.load_recordings."
        )
    if getattr(X, "ndim", None) == 2:
        X = _table_rows(np.asarray(X))
    if not np.iterable(X) or isinstance(X, dict | set):
        raise ValueError(
            f"Expected a list of paths or waveforms, got {type(X).__name__}."
        )
    recordings = [
        as_recording(item, f"recording {k}", sample_rate, max_duration)
        for k, item in enumerate(X)
    ]
    if not recordings:
        raise ValueError("X holds no recordings.")
    return recordings


def as_recording(
    item: Any, name: str, sample_rate: float | None, max_duration: float
) -> Recording:
    """Check a path, a file's bytes, a file object or a waveform."""
    if isinstance(item, Recording):
        return item
    if hasattr(item, "read"):
        if isinstance(path := getattr(item, "name", None), str):
            name = f"'{path}'"
        return AudioFile(_contents(item, name), name, max_duration)
    if not isinstance(item, _FILES):
        return _as_waveform(item, name, sample_rate, max_duration)
    if not isinstance(item, str | os.PathLike):
        item = bytes(item)
        if len(item) > _LONGEST_PATH or not os.path.exists(item):
            return AudioFile(item, name, max_duration)
    path = os.fsdecode(item)
    return AudioFile(path, f"'{path}'", max_duration)


def _contents(file: Any, name: str) -> bytes:
    """Read a whole file, and leave it as it was for the next call."""
    if isinstance(file, io.TextIOBase):
        raise ValueError(f"{name} is open as text. Open it with the mode 'rb'.")
    if not (hasattr(file, "seekable") and file.seekable()):
        return file.read()
    position = file.tell()
    file.seek(0)
    contents = file.read()
    file.seek(position)
    return contents


def _table_rows(table: np.ndarray) -> np.ndarray:
    """Read a table as one column of paths, or as a waveform in each row."""
    if table.dtype.kind in "OUS" and table.shape[1] == 1:
        return table[:, 0]
    if table.dtype.kind in "iuf" and table.shape[1] <= 2:
        raise ValueError(
            f"Expected several recordings, but X has shape {table.shape}. If it is "
            "one waveform, wrap it in a list."
        )
    return table


def as_samples(item: Any, name: str) -> np.ndarray:
    """Return an array of shape (n_samples,) or (n_samples, n_channels)."""
    try:
        samples = np.asarray(item)
    except ValueError as error:
        raise ValueError(
            f"Expected {name} to be a path or an array of samples. Pass a waveform "
            "alone, and its rate as the estimator's sample_rate=."
        ) from error
    if samples.ndim == 0:
        raise ValueError(
            f"Expected a path or a waveform, but {name} is {item!r}. If X is one "
            "waveform, wrap it in a list."
        )
    if samples.dtype.kind not in "iuf":
        raise ValueError(f"Expected real samples in {name}, got {samples.dtype}.")
    if samples.ndim > 2 or (samples.ndim == 2 and samples.shape[1] > _MAX_CHANNELS):
        raise ValueError(
            f"Expected {name} to have shape (n_samples,) or (n_samples, n_channels), "
            f"got {samples.shape}. If its channels come first, transpose it."
        )
    return samples


def _as_waveform(
    item: Any, name: str, rate: float | None, max_duration: float
) -> Waveform:
    samples = as_samples(item, name)
    if rate is None:
        raise ValueError(
            f"A waveform such as {name} does not carry its rate. Give it to the "
            "estimator in Hz, as in sample_rate=16000."
        )
    _check_size(name, len(samples) if samples.size else 0, rate, max_duration)
    return Waveform(samples, rate, name)


def _check_size(name: str, n_samples: int, rate: float, max_duration: float) -> None:
    if n_samples == 0:
        raise ValueError(f"There are no samples in {name}: it is empty or truncated.")
    if rate > MAX_RATE:
        raise ValueError(f"The rate of {name} is {rate} Hz; the limit is {MAX_RATE}.")
    if n_samples > max_duration * rate:
        raise ValueError(
            f"The length of {name} is over the limit of "
            f"{max_duration:g} s. Cut it into words, or raise max_duration."
        )


def checked_floats(samples: np.ndarray, name: str) -> np.ndarray:
    """Return float32 samples, with integer PCM at a full scale of 1."""
    # int64 is no PCM format: it comes from lists of Python integers.
    if samples.dtype.kind in "iu" and samples.itemsize <= 4:
        full_scale = 2.0 ** (8 * samples.itemsize - 1)
        samples = samples / full_scale - (samples.dtype.kind == "u")
    elif not np.abs(samples).max(initial=0) <= np.float64(_MAX_AMPLITUDE):
        raise ValueError(
            f"Some samples of {name} are NaN, infinite or beyond {_MAX_AMPLITUDE:g}."
        )
    return samples.astype(np.float32, copy=False)


def to_mono(samples: np.ndarray, name: str) -> np.ndarray:
    samples = checked_floats(samples, name)
    if samples.ndim == 1 or samples.shape[1] == 1:
        return samples.reshape(-1)
    weights = channel_weights(np.cov(samples.T, bias=True)[None])[0]
    return np.einsum("ij,j", samples, weights)


def channel_weights(covariances: np.ndarray) -> np.ndarray:
    """Return what averages channels, with any that is wired the wrong way put right.

    There is a row for each of the (n, channels, channels) covariances.
    """
    powers = covariances.diagonal(0, 1, 2)
    limits = _INVERTED * np.sqrt(powers * powers.max(axis=1, keepdims=True))
    with_loudest = covariances[np.arange(len(powers)), powers.argmax(axis=1)]
    signs = np.where(with_loudest < limits, -1, 1)
    # The first channel keeps its sign, whichever is the loudest at the time.
    return (signs * signs[:, :1] / signs.shape[1]).astype(np.float32)
