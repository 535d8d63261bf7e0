"""Bytes and text, to and from the disk."""

import gzip
import os
import secrets
import shutil
import signal
import sys
import unicodedata
import zlib
from collections.abc import Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from itertools import islice
from pathlib import Path
from typing import Any

from .errors import AnisodiffError
from .threads import setting

FilePath = str | os.PathLike[str]

MAX_BYTES = 2**30
_HELD: ContextVar[dict[Path | None, bytes] | None] = ContextVar("held", default=None)


def as_path(path: FilePath) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise AnisodiffError(f"path must be a file name, got a {type(path).__name__}.")
    return Path(path)


def format_suffix(path: Path) -> str:
    """The suffix that names the format: ``.csv`` for ``edges.CSV.gz``."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def check_suffix(path: Path, allowed: Collection[str]) -> str:
    if format_suffix(path) not in allowed:
        raise AnisodiffError(f"Cannot write {path}: its suffix must be one of {[*allowed]}.")
    return format_suffix(path)


def read_bytes(path: Path) -> bytes:
    """The content of a file, unpacked if its name ends in ``.gz``."""
    try:
        with gzip.open(path) if _is_packed(path) else path.open("rb") as file:
            # In pieces: a pipe or a packed file does not say how much it holds.
            pieces = [*islice(iter(lambda: file.read(2**20), b""), MAX_BYTES // 2**20 + 1)]
    except (OSError, EOFError, ValueError, zlib.error) as error:
        raise AnisodiffError(f"Cannot read {path}: {_reason(error)}.") from error
    check_size(path, sum(map(len, pieces)))
    if all(piece.isspace() for piece in pieces):
        raise AnisodiffError(f"{path} is empty.")
    return b"".join(pieces)


def check_size(path: Path, n_bytes: int) -> None:
    if n_bytes > MAX_BYTES:
        raise AnisodiffError(
            f"{path} holds more than the limit of {MAX_BYTES // 2**20:,} MiB. Load it into a "
            "SciPy sparse array or an igraph graph yourself, and pass that to propagate."
        )


def decode(path: Path, content: bytes, encoding: str) -> str:
    """The text of a file, with plain line ends."""
    advice = "Save the file as UTF-8, or name its encoding, as in encoding='cp1252' (--encoding)."
    try:
        text = content.decode(encoding).removeprefix("\ufeff")
    except UnicodeError as error:
        line = content.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise line_error(path, line, f"this is not {encoding.upper()} text. {advice}") from error
    except LookupError as error:
        raise AnisodiffError(f"There is no text encoding called {encoding!r}.") from error
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise line_error(path, line, f"there is a NUL character. {advice}")
    return one_spelling(text).replace("\r\n", "\n").replace("\r", "\n")


def encode(text: str) -> bytes:
    try:
        return text.encode()
    except UnicodeEncodeError as error:
        near = text[max(error.start - 20, 0) : error.end + 20]
        raise AnisodiffError(f"Remove the lone surrogate in {near!r}: no file holds it.") from error


def one_spelling(text: str) -> str:
    """Give the same characters to names that look the same, so that they are one node."""
    return unicodedata.normalize("NFC", text).replace("\N{NO-BREAK SPACE}", " ")


def is_same_file(path: FilePath, other: FilePath) -> bool:
    return os.path.exists(path) and os.path.exists(other) and os.path.samefile(path, other)


@contextmanager
def held_back() -> Iterator[None]:
    """Gather what `write_files` is given, and write it at the end."""
    contents: dict[Path | None, bytes] = {}
    with setting(_HELD, contents):
        yield
    write_files(contents)


def write_files(contents: Mapping[Any, bytes]) -> None:
    """Replace some files, but none of them until all the new ones are complete. None is stdout."""
    if (held := _HELD.get()) is not None:
        return held.update(contents)
    _replace({path: content for path, content in contents.items() if path})
    if None in contents:
        # Bytes, so that the output is UTF-8 whatever the locale, like the files.
        sys.stdout.buffer.write(contents[None])
        sys.stdout.buffer.flush()


def _replace(contents: Mapping[Path, bytes]) -> None:
    packed = {p: gzip.compress(c, mtime=0) if _is_packed(p) else c for p, c in contents.items()}
    drafts = {p: Path(os.path.realpath(p)).parent / f".{secrets.token_hex(8)}.part" for p in packed}
    try:
        for path in [path for path in packed if path.exists() and not path.is_file()]:
            path.write_bytes(packed.pop(path))  # A pipe or a device must not be replaced.
        with ExitStack() as cleanup:
            _put_off_signals(cleanup)
            for path, content in packed.items():
                check_writable(path)
                cleanup.callback((draft := drafts[path]).unlink, missing_ok=True)
                draft.touch()
                if path.exists():
                    shutil.copymode(path, draft)
                draft.write_bytes(content)
            for path in packed:
                drafts[path].replace(os.path.realpath(path))
    except OSError as error:
        raise AnisodiffError(f"Cannot write {path}: {_reason(error)}.") from error


def check_writable(path: Path) -> None:
    """To replace a file takes only the right to its folder, so its own would not protect it."""
    if path.is_file() and not (path.stat().st_mode & 0o222 and os.access(path, os.W_OK)):
        raise AnisodiffError(f"Cannot write {path}: it is read-only. Pick a new name.")


def _put_off_signals(cleanup: ExitStack) -> None:
    """A request to stop takes effect last, when no draft is left."""
    later = cleanup.enter_context(ExitStack())
    with suppress(ValueError):  # Only the main thread can do this.
        for number in signal.SIGINT, signal.SIGTERM:
            old = signal.signal(number, lambda n, _: later.callback(signal.raise_signal, n))
            cleanup.callback(signal.signal, number, old or signal.SIG_DFL)


def line_error(path: Path, line: int, problem: str) -> AnisodiffError:
    return AnisodiffError(f"{path}, line {line}: {problem}")


@contextmanager
def parsing(path: Path, format_name: str) -> Iterator[None]:
    """Name the file when another library's parser fails, which it may do with any exception."""
    try:
        yield
    except (AnisodiffError, MemoryError):
        raise
    except Exception as error:
        problem = f"is cut off, or is not valid {format_name}: {str(error)[:300]}"
        raise AnisodiffError(f"{path} {problem}") from error


def _is_packed(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def _reason(error: Exception) -> str:
    return getattr(error, "strerror", None) or str(error)
