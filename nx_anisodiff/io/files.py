"""Bytes and text, to and from the disk."""

import gzip
import os
import secrets
import shutil
import unicodedata
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..errors import AnisodiffError

FilePath = str | os.PathLike[str]

MAX_BYTES = 512 * 2**20


def as_path(path: FilePath) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise AnisodiffError(f"path must be a file name, got a {type(path).__name__}.")
    return Path(path)


def format_suffix(path: Path) -> str:
    """The suffix that names the format: ``.csv`` for ``edges.CSV.gz``."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def read_bytes(path: Path) -> bytes:
    """The content of a file, unpacked if its name ends in ``.gz``."""
    try:
        too_large = path.stat().st_size > MAX_BYTES
        with gzip.open(path) if _is_packed(path) else path.open("rb") as file:
            content = b"" if too_large else file.read(MAX_BYTES + 1)
    except (OSError, EOFError, ValueError, zlib.error) as error:
        raise AnisodiffError(f"Cannot read {path}: {_reason(error)}.") from error
    if too_large or len(content) > MAX_BYTES:
        raise AnisodiffError(
            f"{path} holds more than the limit of {MAX_BYTES // 2**20} MiB. Load it into a "
            "SciPy sparse array or an igraph graph yourself, and pass that to propagate."
        )
    if not content or content.isspace():
        raise AnisodiffError(f"{path} is empty.")
    return content


def read_text(path: Path) -> str:
    """The text of a UTF-8 file, with plain line ends."""
    content = read_bytes(path)
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise line_error(path, line, "this is not UTF-8 text. Save the file as UTF-8.") from error
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise line_error(path, line, "there is a NUL character. Save the file as UTF-8 text.")
    return one_spelling(text).replace("\r\n", "\n").replace("\r", "\n")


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
