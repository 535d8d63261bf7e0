"""The ``nx-anisodiff`` command: how it starts, and how it ends."""

import os
import sys
import warnings
from collections.abc import Sequence

from nx_anisodiff import AnisodiffError, AnisodiffWarning

__all__ = ["main"]

# Shells report an end by signal as 128 plus the signal's number.
_INTERRUPTED = 130
_PIPE_CLOSED = 141


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command line, and return its exit status."""
    # Arrow's own allocator would reserve a gigabyte of address space, whatever the input.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    try:
        # Imported here so that Ctrl-C during the slow imports is handled too.
        from .arguments import parse

        args = parse(argv)
        from .commands import run

        args.warnings = []  # The page of --report repeats them.
        with warnings.catch_warnings(action="default", category=AnisodiffWarning):
            warnings.filterwarnings("ignore", module="openpyxl")  # About styles and the like.
            warnings.showwarning = lambda message, *_, **__: _warn(args.warnings, str(message))
            run(args)
    except KeyboardInterrupt:
        _tell("interrupted")
        return _INTERRUPTED
    except BrokenPipeError:
        # Python flushes stdout as it exits, which would fail again, and loudly.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _PIPE_CLOSED
    except (AnisodiffError, OSError) as error:
        _tell(f"error: {error}")
        return 1
    except MemoryError:
        _tell("error: there is not enough memory for this input.")
        return 1
    return 0


def _warn(shown: list[str], message: str) -> None:
    if message not in shown:
        shown.append(message)
        _tell(f"warning: {message}")


def _tell(message: str) -> None:
    print(f"nx-anisodiff: {message}", file=sys.stderr)
