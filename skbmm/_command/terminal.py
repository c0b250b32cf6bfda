"""What the command prints. Labels and names stay text, and never control it."""

import io
import sys
import unicodedata

MISTAKES = OSError, ValueError, ImportError, MemoryError
_CONTROLS = "Cc", "Cs", "Zl", "Zp"  # Unicode's categories
# The library's advice is in Python, which the command's user cannot type.
_AS_OPTIONS = {
    "pattern=r'": "--pattern '",
    "EncoderFeatures(model=FOLDER)": "--features FOLDER",
    "WordRecognizer(features='mfcc')": "--features mfcc",
    ", or raise max_duration": "",
}


def prepare_output() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace", line_buffering=True)


def as_text(value: object) -> str:
    """Spell out tabs, line breaks and escapes, which would break a line or a column."""
    return "".join(
        ascii(character)[1:-1]
        if unicodedata.category(character) in _CONTROLS
        else character
        for character in str(value)
    )


def complain(problem: object) -> None:
    if isinstance(problem, OSError) and problem.filename and problem.strerror:
        problem = f"{problem.filename}: {problem.strerror}"
    message = " ".join(str(problem).split("\n")) or type(problem).__name__
    for python, option in _AS_OPTIONS.items():
        message = message.replace(python, option)
    print(f"skbmm: {as_text(message)}", file=sys.stderr)


def shows_progress() -> bool:
    return sys.stderr.isatty()
