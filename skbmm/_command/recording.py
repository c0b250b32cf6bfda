"""``skbmm record``."""

import io
import itertools
from argparse import Namespace
from pathlib import Path

import numpy as np

from ..audio._input.optional import import_audio_library
from .microphone import microphone
from .terminal import as_text


def record(arguments: Namespace) -> None:
    words = list(dict.fromkeys(arguments.words))
    for name in [*words, arguments.speaker]:
        if not name or name[0] in "._" or {"/", "\\"} & set(name):
            raise ValueError(
                f"'{name}' cannot name a word or a speaker, since it names a file: it "
                "must not start with . or _, or hold a slash."
            )
    with microphone(arguments.device, None, 1):  # fail before the first prompt
        Path(arguments.folder).mkdir(parents=True, exist_ok=True)
    # Round by round, since a word said five times over sounds the same each time.
    for take, word in itertools.product(range(arguments.takes), words):
        count = f"Take {take + 1} of {arguments.takes}"
        try:
            input(f'{count}. Press Enter, and say "{as_text(word)}": ')
        except EOFError:
            raise ValueError("Input ended before the last take.") from None
        contents = _take(arguments.device, arguments.seconds)
        path = _write_new(Path(arguments.folder, word), arguments.speaker, contents)
        print(f"Saved {as_text(path)}")


def _take(device: str | None, seconds: float) -> bytes:
    with microphone(device, None, 1) as (rate, blocks):
        parts = [next(blocks)]
        parts += itertools.islice(blocks, round(seconds * rate / len(parts[0])) - 1)
    samples = np.concatenate(parts)
    if not np.ptp(samples):
        raise ValueError("The microphone gave only silence. Is it muted?")
    file = io.BytesIO()
    import_audio_library("soundfile").write(file, samples, round(rate), format="WAV")
    return file.getvalue()


def _write_new(folder: Path, speaker: str, contents: bytes) -> Path:
    """Use the first free name of Speech Commands' layout, which tells the speaker."""
    folder.mkdir(exist_ok=True)
    for number in itertools.count():
        path = folder / f"{speaker}_nohash_{number}.wav"
        try:
            file = path.open("xb")
        except FileExistsError:
            continue
        try:
            with file:
                file.write(contents)
        except BaseException:
            path.unlink()  # half a take would stop every later training
            raise
        break
    return path
