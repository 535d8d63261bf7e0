"""What a command leaves behind: files, standard output and the summary."""

import sys
from argparse import Namespace
from collections.abc import Collection, Mapping
from pathlib import Path

from ..errors import AnisodiffError, import_extra
from ..files import check_suffix, check_writable, write_files
from .reading import FILE_ROLES

_SUFFIXES = {"plot": (".png", ".svg", ".pdf"), "report": (".html", ".htm")}


def check_outputs(args: Namespace, suffixes: Collection[str]) -> None:
    """Refuse before the work what could only fail, or do harm, after it."""
    flags = vars(args)
    sources = [Path(flags[role]) for role in FILE_ROLES if flags.get(role)]
    for flag, allowed in ({"output": suffixes} | _SUFFIXES).items():
        if (name := flags.get(flag)) is None:
            continue
        path = Path(name)
        check_suffix(path, allowed)
        if not path.parent.is_dir():
            raise AnisodiffError(f"Cannot write {name}: there is no folder {path.parent}.")
        if path.is_dir():
            raise AnisodiffError(f"Cannot write {name}: it is a folder. Pick a new name.")
        if path.exists() and any(s.exists() and path.samefile(s) for s in sources):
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
            print(f"{name + ':':<12} {line}", file=sys.stderr)
