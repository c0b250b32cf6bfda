"""Run a subcommand, and end in one line at most whatever goes wrong."""

import os
import pkgutil
import signal
import sys
import warnings
from collections.abc import Sequence

from .arguments import parser
from .terminal import MISTAKES, complain, prepare_output


def main(words: Sequence[str] | None = None) -> int:
    """Return the exit status."""
    try:
        arguments = parser().parse_args(words)
        prepare_output()
        warnings.showwarning = lambda message, *_, **__: complain(f"warning: {message}")
        # Imported only now, so that help is instant and Ctrl-C is caught throughout.
        status = pkgutil.resolve_name(f"{__package__}.{arguments.run}")(arguments)
        sys.stdout.flush()
        return status or 0
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except BrokenPipeError:
        # Or Python would try the pipe again as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141  # as if ended by SIGPIPE
    except MISTAKES as error:
        complain(error)
        return 1
