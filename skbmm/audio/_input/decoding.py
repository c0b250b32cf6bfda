"""Decode an audio file in blocks, with the library that its first bytes call for."""

import io
import os
import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import IO, Any, NamedTuple

import numpy as np

from .optional import import_audio_library

# How the files start that PyAV reads, by FFmpeg's names for their formats. soundfile
# reads all others: it opens a short file ten times as fast. Names are no guide, since
# phones and browsers save anything as ".wav".
_PYAV_FORMATS = {
    "mp3,aac,flac": rb"ID3|\0*\xff[\xe2-\xfd]",
    "ogg": rb"OggS",
    "mov": rb"....(ftyp|moov|mdat|wide|free)",
    "matroska": rb"\x1a\x45\xdf\xa3",
    "amr": rb"#!AMR",
    "asf": rb"\x30\x26\xb2\x75",
    "ac3,eac3": rb"\x0b\x77",
    "wv": rb"wvpk",
    "ape": rb"MAC ",
    "wav": rb"RIFF....WAVEfmt ....[\x50\x55\xff]\0",  # that hold MPEG audio or AAC
    "caf": rb"caff....desc.{16}(aac|opus|ima4|.mp3)",
    "flac": rb"fLaC.{18}\0{4}",  # of unknown length, as written to a pipe
}
_PYAV_START = re.compile(b"|".join(_PYAV_FORMATS.values()), re.DOTALL)
_START_BYTES = 2048
SAMPLES_PER_BLOCK = 1 << 16
_SPARE_FRAMES = 2  # of a codec, by which its delay and padding blur a file's length
# Recorders that write to a pipe cannot go back to fill in the size, and leave a
# placeholder near 2**31 or 2**32.
_UNKNOWN_SIZE = 0x7F000000
_CLAIMED_SIZE = re.compile(
    r"^\s*(?:data|SSND|Data Size|Riff size|riff)\s*: (\d+) \(should be (\d+)\)", re.M
)


class Decoding(NamedTuple):
    rate: float
    n_samples: int | None  # if the file states it
    blocks: Iterator[np.ndarray]  # float32, of shape (samples, channels)


def decode(file: IO[bytes], name: str) -> AbstractContextManager[Decoding]:
    """Open a file. Its blocks raise an error that names it if any audio is lost."""
    start = file.read(_START_BYTES)
    if not start:
        raise ValueError(f"{name} is an empty file.")
    file.seek(0)
    return (_with_pyav if _PYAV_START.match(start) else _with_soundfile)(file, name)


def _unreadable(name: str, reason: Any) -> ValueError:
    return ValueError(
        f"{name} is damaged, truncated or not in an audio format such as WAV, FLAC, "
        f"MP3, M4A, Ogg or WebM. ({reason})"
    )


def _truncated(name: str) -> ValueError:
    return ValueError(f"{name} is damaged or truncated: part of it is missing.")


@contextmanager
def _with_soundfile(file: IO[bytes], name: str) -> Iterator[Decoding]:
    soundfile = import_audio_library("soundfile")
    # By name, libsndfile reads without calling back into Python.
    source = file if isinstance(file, io.BytesIO) else os.fsencode(file.name)
    try:
        with soundfile.SoundFile(source) as sound:
            yield Decoding(sound.samplerate, sound.frames, _sound_blocks(sound, name))
    # soundfile raises TypeError for a ".raw" file, which has no header.
    except (soundfile.LibsndfileError, TypeError) as error:
        raise _unreadable(name, getattr(error, "error_string", error)) from error


def _sound_blocks(sound: Any, name: str) -> Iterator[np.ndarray]:
    # libsndfile reads what is left of a cut file, and says so only in its log.
    if any(
        int(found) + 1 < int(claimed) < _UNKNOWN_SIZE  # a pad byte is often left out
        for claimed, found in _CLAIMED_SIZE.findall(sound.extra_info)
    ):
        raise _truncated(name)
    for start in range(0, sound.frames, SAMPLES_PER_BLOCK):
        size = min(sound.frames - start, SAMPLES_PER_BLOCK)
        block = sound.read(size, dtype="float32", always_2d=True)
        if len(block) < size:
            raise _truncated(name)
        yield block


@contextmanager
def _with_pyav(file: IO[bytes], name: str) -> Iterator[Decoding]:
    av = import_audio_library("av")
    if _ends_within_an_ogg_page(file):
        raise _truncated(name)
    # FFmpeg also knows playlists, which would open other files and addresses.
    options = {"format_whitelist": ",".join(_PYAV_FORMATS)}
    try:
        with av.open(file, "r", options=options) as container:
            if not container.streams.audio:
                raise ValueError(f"{name} holds no sound track.")
            stream = container.streams.audio[0]
            if not (rate := stream.codec_context and stream.codec_context.sample_rate):
                raise _unreadable(name, "its codec is unknown")
            n_samples = _stated_length(container, stream, rate)
            blocks = _pyav_blocks(av, stream, n_samples or 0, name)
            yield Decoding(rate, n_samples, blocks)
    except av.FFmpegError as error:
        raise _unreadable(name, error.strerror) from error


def _ends_within_an_ogg_page(file: IO[bytes]) -> bool:
    """Ogg states no length, and FFmpeg drops a page that was cut without a word."""
    end = 0
    while (header := file.read(27))[:4] == b"OggS":
        end = file.seek(end + 27 + header[-1] + sum(file.read(header[-1])))
    size = file.seek(0, io.SEEK_END)
    file.seek(0)
    return end > size


def _stated_length(container: Any, stream: Any, rate: int) -> int | None:
    kind = container.format.name
    # FFmpeg guesses from the bit rate, but for an MP3 whose header gives its delay.
    is_bare_mp3 = kind == "mp3" and not stream.start_time
    if is_bare_mp3 or kind in ("aac", "amr", "ac3", "eac3"):
        return None
    if kind == "ogg":  # where it is a clock reading, which a broadcast starts anywhere
        return None
    if stream.duration:
        return int(stream.duration * stream.time_base * rate)
    if container.duration and len(container.streams) == 1:
        return (container.duration - (container.start_time or 0)) * rate // 10**6
    return None


def _pyav_blocks(
    av: Any, stream: Any, n_stated: int, name: str
) -> Iterator[np.ndarray]:
    rate, layout = stream.codec_context.sample_rate, stream.codec_context.layout
    n_decoded = n_damaged = frame_size = 0
    form = None
    for packet in stream.container.demux(stream):
        try:
            frames = packet.decode()
        except av.InvalidDataError:  # a tag among the packets looks like a damaged one
            frames, n_damaged = [], n_damaged + 1
        for frame in frames:
            # Recordings that were joined can change their form midway.
            if form != (form := (frame.rate, frame.layout.name, frame.format.name)):
                converter = av.AudioResampler("fltp", layout, rate)
            for part in converter.resample(frame):
                n_decoded += part.samples
                frame_size = max(frame_size, part.samples)
                yield part.to_ndarray().T
    if n_damaged > _SPARE_FRAMES or n_decoded + _SPARE_FRAMES * frame_size < n_stated:
        raise _truncated(name)
