"""Bytes and text, to and from the disk."""

import gzip
import os
import secrets
import shutil
import unicodedata
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path

from ..errors import AnisodiffError

FilePath = str | os.PathLike[str]

MAX_BYTES = 2**30


def as_path(path: FilePath) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise AnisodiffError(f"path must be a file name, got a {type(path).__name__}.")
    return Path(path)


def format_suffix(path: Path) -> str:
    """The suffix that names the format: ``.csv`` for ``edges.CSV.gz``."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def read_bytes(path: Path) -> bytes:
    """The content of a file, unpacked if its name ends in ``.gz``."""
    content = BytesIO()
    try:
        check_size(path, path.stat().st_size)
        with gzip.open(path) if _is_packed(path) else path.open("rb") as file:
            # In pieces: a pipe or a packed file does not say how much it holds.
            while content.write(file.read(2**20)):
                check_size(path, content.tell())
    except AnisodiffError:
        raise
    except (OSError, EOFError, ValueError, zlib.error) as error:
        raise AnisodiffError(f"Cannot read {path}: {_reason(error)}.") from error
    if not content.tell() or content.getvalue().isspace():
        raise AnisodiffError(f"{path} is empty.")
    return content.getvalue()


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
        raise AnisodiffError(
            f"A file cannot hold the lone surrogate in {near!r}. Remove it from the name."
        ) from error


def one_spelling(text: str) -> str:
    """Give the same characters to names that look the same, so that they are one node."""
    return unicodedata.normalize("NFC", text).replace("\N{NO-BREAK SPACE}", " ")


def write_bytes(path: Path, content: bytes) -> None:
    """Replace a file, but only once the new one is complete."""
    if _is_packed(path):
        content = gzip.compress(content, mtime=0)
    try:
        if path.exists() and not path.is_file():  # A pipe or a device must not be replaced.
            path.write_bytes(content)
            return
        target = Path(os.path.realpath(path))
        draft = target.with_name(f".{secrets.token_hex(8)}.part")
        try:
            draft.write_bytes(content)
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise AnisodiffError(f"Cannot write {path}: {_reason(error)}.") from error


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
        raise AnisodiffError(
            f"{path} is cut off, or is not valid {format_name}: {str(error)[:300]}"
        ) from error


def _is_packed(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def _reason(error: Exception) -> str:
    return getattr(error, "strerror", None) or str(error)
