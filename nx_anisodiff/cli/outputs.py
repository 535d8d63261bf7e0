"""What a command leaves behind: files, standard output and the summary."""

import os
import sys
from argparse import Namespace
from collections.abc import Collection, Mapping
from pathlib import Path

from ..errors import AnisodiffError, import_extra
from ..files import check_suffix, check_writable, format_suffix, write_files
from ..io.predictions import TABLE_SUFFIXES
from ..trust.display import printable
from .reading import FILE_ROLES

_SUFFIXES = {"plot": (".png", ".svg", ".pdf"), "report": (".html", ".htm")}


def writes_graph(args: Namespace) -> bool:
    return bool(args.output) and format_suffix(Path(args.output)) not in TABLE_SUFFIXES


def check_outputs(args: Namespace, suffixes: Collection[str]) -> None:
    """Refuse before the work what could only fail, or do harm, after it."""
    flags = vars(args)
    inputs = [*flags.get("tables", ()), *filter(None, map(flags.get, [*FILE_ROLES, "model"]))]
    taken: set[str] = set()
    for flag, allowed in ({"output": suffixes, "save": ()} | _SUFFIXES).items():
        if (name := flags.get(flag)) is None:
            continue
        path = Path(name)
        if allowed:
            check_suffix(path, allowed)
        elif path.suffix.lower() == ".gz":
            raise AnisodiffError(f"Cannot write {name}: a model is packed already. Drop the .gz.")
        if os.path.realpath(path) in taken:
            raise AnisodiffError(f"Cannot write {name}: two outputs have this name. Rename one.")
        taken.add(os.path.realpath(path))
        if not path.parent.is_dir():
            raise AnisodiffError(f"Cannot write {name}: there is no folder {path.parent}.")
        if path.is_dir():
            raise AnisodiffError(f"Cannot write {name}: it is a folder. Pick a new name.")
        if path.exists() and any(os.path.exists(s) and path.samefile(s) for s in inputs):
            raise AnisodiffError(f"Cannot write {name}: it is one of the inputs. Pick a new name.")
        check_writable(path)
    if flags.get("plot"):
        import_extra("matplotlib", "plot")


def deliver(
    args: Namespace, contents: Mapping[str | None, bytes], facts: Mapping[str, str]
) -> None:
    """Write only once all the contents are made, so that a failure spares the old files.

    The content without a name goes to standard output.
    """
    write_files({Path(name): content for name, content in contents.items() if name})
    if None in contents:
        # Bytes, so that the output is UTF-8 whatever the locale, like the files.
        sys.stdout.buffer.write(contents[None])
        sys.stdout.buffer.flush()
    for name, fact in () if args.quiet else facts.items():
        for line in fact.splitlines():
            print(printable(f"{name + ':':<12} {line}"), file=sys.stderr)
