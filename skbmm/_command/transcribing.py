"""``skbmm transcribe`` and ``skbmm listen``."""

import io
import json
import sys
from argparse import Namespace
from contextlib import nullcontext
from typing import Any

from .._data.grammar import read_grammar
from .._persistence.archive import load
from .._recipes.segmenting import Segment
from ..audio import WordRecognizer
from .microphone import is_piped, microphone, piped_blocks
from .terminal import MISTAKES, as_text, complain, shows_progress

_PIPED_RATE = 16000


def transcribe(arguments: Namespace) -> int:
    if arguments.format == "audacity" and len(arguments.files) > 1:
        raise ValueError("Audacity's labels are for one recording. Name one FILE.")
    model, grammar = _prepare(arguments)
    model.set_params(n_jobs=-1, verbose=shows_progress())
    status = 0
    for path in arguments.files:
        try:
            segments = model.transcribe(path, grammar)
        except MISTAKES as error:
            complain(error)
            status = 1
        else:
            is_named = arguments.format == "json" or len(arguments.files) > 1
            _write(segments, arguments.format, path if is_named else None)
    return status


def listen(arguments: Namespace) -> None:
    model, grammar = _prepare(arguments)
    device, rate, n_channels = arguments.device, arguments.rate, arguments.channels
    is_live = device is not None or not is_piped()
    with (
        microphone(device, rate, n_channels)
        if is_live
        else nullcontext((rate or _PIPED_RATE, piped_blocks(n_channels)))
    ) as (rate, blocks):
        listener = model.listen(rate, grammar)
        if is_live:
            print("Listening. Ctrl-C stops.", file=sys.stderr)
        for block in blocks:
            _write(listener.update(block), arguments.format)
    _write(listener.finish(), arguments.format)


def _prepare(arguments: Namespace) -> tuple[WordRecognizer, Any]:
    """Return the model and the grammar, both checked, and set the output's encoding."""
    model, grammar = load(arguments.model), arguments.grammar
    if not (isinstance(model, WordRecognizer) and hasattr(model, "classes_")):
        raise ValueError(
            f"'{arguments.model}' holds no trained WordRecognizer. Make one with "
            "'skbmm train'."
        )
    if arguments.threshold is not None:
        model.set_params(threshold=arguments.threshold)
    # The words are typed as text, even where the model's labels are numbers.
    slots = read_grammar(grammar, model.classes_.astype(str))
    model.listen(_PIPED_RATE)  # refuses a bad threshold once, and not for every file
    if arguments.format == "audacity" and isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    return model, slots and [model.classes_[slot] for slot in slots]


def _write(segments: list[Segment], form: str, path: str | None = None) -> None:
    for label, start, end, confidence in segments:
        if form == "json":
            fields = {
                "label": str(label),
                "start": start,
                "end": end,
                "confidence": round(confidence, 3),
            }
            print(json.dumps(({} if path is None else {"file": path}) | fields))
        elif form == "audacity":
            print(f"{start:.6f}\t{end:.6f}\t{as_text(label)}")
        else:
            name = "" if path is None else f"{as_text(path)}\t"
            print(f"{name}{start:.2f}\t{end:.2f}\t{as_text(label)}")
