"""The subcommands and their options."""

import argparse
import json
from collections.abc import Callable
from typing import Any, NoReturn

from .._version import __version__
from .terminal import complain


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        complain(f"{message}. See '{self.prog} --help'.")
        self.exit(2)


def _within(kind: type, low: float, high: float) -> Callable[[str], Any]:
    def number(text: str) -> Any:
        if not low <= kind(text) <= high:
            raise argparse.ArgumentTypeError(f"it must be from {low} to {high}")
        return kind(text)

    return number


def grammar(text: str) -> Any:  # argparse names this function in its message
    return json.loads(text, parse_int=str, parse_float=str)


def parser() -> argparse.ArgumentParser:
    main = _Parser(prog="skbmm", description="Recognise your own spoken words.")
    main.add_argument("--version", action="version", version=__version__)
    commands = main.add_subparsers(required=True, metavar="COMMAND")

    def command(run: str, summary: str) -> Any:
        own = commands.add_parser(
            run.partition(":")[2], help=summary, description=summary
        )
        own.set_defaults(run=run)
        return own.add_argument

    add = command("recording:record", "record takes of some words")
    add("folder", metavar="FOLDER", help="gets a folder for each word")
    add("words", metavar="WORD", nargs="+")
    add("--takes", type=_within(int, 1, 1000), default=5, help="of each word (5)")
    add("--seconds", type=_within(float, 0.2, 60), default=2, help="of a take (2)")
    add("--speaker", default="me", help="a name for the voice (me)")
    _add_device(add)

    add = command("training:train", "learn the words in a folder")
    add("-o", "--output", metavar="MODEL", required=True, help="the file to write")
    _add_training(add)

    _add_training(
        command("training:evaluate", "cross-validate on a folder, by speaker")
    )

    add = command("transcribing:transcribe", "find the words in recordings")
    _add_finding(add)
    add("files", metavar="FILE", nargs="+")

    add = command(
        "transcribing:listen",
        "find words as they are said: from the microphone, or from signed 16-bit "
        "little-endian samples piped to standard input",
    )
    _add_finding(add)
    _add_device(add)
    add("--rate", type=_within(int, 1000, 10**6), help="in Hz (the device's, or 16000)")
    add("--channels", type=_within(int, 1, 64), default=1, help="(1)")
    return main


def _add_device(add: Any) -> None:
    add("--device", help="a microphone's name or number, from 'python -m sounddevice'")


def _add_training(add: Any) -> None:
    add(
        "folder",
        metavar="FOLDER",
        help="holds a folder for each word, or see --pattern",
    )
    add(
        "--pattern",
        help="a regular expression for the files' names, such as "
        "'(?P<word>[a-z]+)_(?P<speaker>[a-z]+)'",
    )
    add(
        "--features",
        default="encoder",
        help="'encoder' (the default), which downloads a model once; 'mfcc', which "
        "needs none; or a Whisper model's name or folder",
    )
    add(
        "--background",
        metavar="PATH",
        action="append",
        help="a file or folder of noise and other speech; may be repeated",
    )


def _add_finding(add: Any) -> None:
    add("model", metavar="MODEL", help="from 'skbmm train'")
    add("--format", choices=["text", "json", "audacity"], default="text")
    add("--threshold", type=float, help="the least confidence (the model's own)")
    add(
        "--grammar",
        type=grammar,
        help='the words allowed in each place, as in \'[["on", "off"], ["left"]]\'',
    )
