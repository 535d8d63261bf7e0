"""The file of a model: a zip archive of one JSON document, and of the arrays that it refers to.

Loading builds only the records in `_KINDS`, from numbers, texts and lists. So a file cannot run
code, and does not depend on any library's version.

Every later release must give the same answers from a file, which tests/released/ holds it to. So:

- a class may be renamed or moved, but its key in `_KINDS` and the names of its fields stay;
- a new field needs a default that means what the older files meant;
- a key in `SOURCES` keeps its evidence for good, and new evidence gets a new key;
- any other change raises `VERSION`, and must convert the older documents.
"""

import json
import zipfile
from dataclasses import fields
from io import BytesIO
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from .. import __version__, files
from ..budget import Budget
from ..catalog import METHODS_OF
from ..data import Layer, Schema
from ..data.columns import Column
from ..data.edge_columns import EdgeColumn
from ..data.embedding import Counts, Embedder, Measurements
from ..data.features import Encoder
from ..errors import AnisodiffError
from ..model import Fitted
from ..model.combiner import Combiner
from ..model.evidence import Plan
from ..model.forest import Forest
from ..model.learners import Linear
from ..predictor import Predictor
from ..sources import SOURCES
from ..tasks import Classes, Numbers, Positives, Tags
from ..trust.run import Tested
from .stages import Stage

T = TypeVar("T")

FORMAT, VERSION = "nx-anisodiff model", 1
MAX_BYTES, _MAX_DOCUMENT = files.MAX_BYTES, 2**27
_DOCUMENT = "model.json"
_KINDS: dict[str, type] = {
    "budget": Budget,
    "classes": Classes,
    "column": Column,
    "combiner": Combiner,
    "counts": Counts,
    "edge column": EdgeColumn,
    "embedder": Embedder,
    "encoder": Encoder,
    "fit": Fitted,
    "forest": Forest,
    "held out": Tested,
    "layer": Layer,
    "linear": Linear,
    "measurements": Measurements,
    "method": Predictor,
    "numbers": Numbers,
    "plan": Plan,
    "positives": Positives,
    "schema": Schema,
    "stage": Stage,
    "tags": Tags,
}
_KEYS = {kind: key for key, kind in _KINDS.items()}
_DTYPES = {"bool", "float16", "float32", "float64"}
_DTYPES |= {f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)}


def dumps(model: Any) -> bytes:
    """The same model always gives the same bytes."""
    writer = _Writer()
    head = {"format": FORMAT, "version": VERSION, "release": __version__}
    document = json.dumps(head | {"model": writer.fields(model)}).encode()
    if len(document) > _MAX_DOCUMENT or sum(map(len, writer.arrays)) + len(document) > MAX_BYTES:
        raise AnisodiffError(
            f"The model is past the limit of {MAX_BYTES // 2**20:,} MiB, or its names and words "
            f"are past {_MAX_DOCUMENT // 2**20} MiB. Fit it with fewer columns or classes."
        )
    file = BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, content in [(_DOCUMENT, document), *enumerate(writer.arrays)]:
            archive.writestr(zipfile.ZipInfo(str(name)), content, zipfile.ZIP_DEFLATED)
    return file.getvalue()


def load(path: Path, kind: type[T]) -> T:
    if path.is_file():
        _check_size(path, path.stat().st_size, MAX_BYTES)
    content = BytesIO(files.read_bytes(path))
    try:
        with zipfile.ZipFile(content) as archive:
            return _Reader(path, archive).model(kind)
    except (AnisodiffError, MemoryError):
        raise
    except Exception as error:  # an archive, its JSON and the records each fail in their own ways
        raise AnisodiffError(
            f"{path} is cut off, damaged, or not a model that nx-anisodiff saved. Copy it again, "
            "or save the model anew."
        ) from error


class _Writer:
    def __init__(self) -> None:
        self.arrays: list[bytes] = []

    def fields(self, record: Any) -> dict[str, Any]:
        return {f.name.lstrip("_"): self.plain(getattr(record, f.name)) for f in fields(record)}

    def plain(self, value: Any) -> Any:
        kind = type(value)
        if kind in (bool, int, str, np.str_, type(None)) or (kind is float and np.isfinite(value)):
            return value
        if kind is list:
            return [*map(self.plain, value)]
        if kind is tuple:
            return {"tuple": [*map(self.plain, value)]}
        if kind is dict:
            return {"dict": [[*map(self.plain, pair)] for pair in value.items()]}
        if kind in _KEYS:
            return {"kind": _KEYS[kind], "fields": self.fields(value)}
        numeric = isinstance(value, np.ndarray | np.generic | float)
        if numeric and (array := np.asarray(value)).dtype.name in _DTYPES:
            # A matrix product rounds differently if its factors lie differently in memory.
            order: Any = "F" if np.isfortran(array) else "C"
            self.arrays.append(array.astype(array.dtype.newbyteorder("<")).tobytes(order))
            form = {"dtype": array.dtype.name, "shape": array.shape, "order": order}
            return {"array": len(self.arrays) - 1} | form
        raise AnisodiffError(
            f"The model cannot be saved, because it holds {value!r}. Classes, tags and names must "
            "be texts, numbers, truth values or tuples of those. Convert them, and fit again."
        )


class _Reader:
    def __init__(self, path: Path, archive: zipfile.ZipFile) -> None:
        self.path, self.archive = path, archive
        self.unread = {entry.filename: entry for entry in archive.infolist()}

    def model(self, kind: type[T]) -> T:
        _check_size(self.path, self.unread[_DOCUMENT].file_size, _MAX_DOCUMENT)
        _check_size(self.path, sum(entry.file_size for entry in self.unread.values()), MAX_BYTES)
        document = json.loads(self.take(_DOCUMENT))
        if document["format"] != FORMAT or document["version"] < 1:
            raise ValueError(document["format"])
        if document["version"] > VERSION:
            raise self.newer(f"format version {document['version']}")
        return self.record(kind, document["model"])

    def take(self, name: str) -> bytes:
        """Once only, and no more than its stated size, so that the limit holds for memory too."""
        entry = self.unread.pop(name)
        if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise ValueError(entry.compress_type)
        with self.archive.open(entry) as file:
            return file.read(entry.file_size)

    def record(self, kind: Any, parts: dict[str, Any]) -> Any:
        """A field that an older file lacks gets its default."""
        own = {f.name.lstrip("_"): f.name for f in fields(kind)}
        self.require("field", parts, own)
        record = kind(**{own[name]: self.built(part) for name, part in parts.items()})
        if isinstance(record, Plan):
            self.require("source of evidence", record.priors, SOURCES)
        elif isinstance(record, Predictor):
            self.require("job", [record.job], METHODS_OF)
            self.require("method", [record.name], METHODS_OF[record.job])
        return record

    def built(self, value: Any) -> Any:
        match value:
            case list():
                return [*map(self.built, value)]
            case {"tuple": items}:
                return tuple(map(self.built, items))
            case {"dict": pairs}:
                return {self.built(key): self.built(item) for key, item in pairs}
            case {"kind": key, "fields": parts}:
                self.require("kind of record", [key], _KINDS)
                return self.record(_KINDS[key], parts)
            case {"array": n, "dtype": name, "shape": shape, "order": order} if name in _DTYPES:
                array = np.frombuffer(self.take(str(n)), np.dtype(name).newbyteorder("<"))
                return array.astype(name).reshape(shape, order=order)[()]
            case dict():
                raise ValueError(value)
        return value

    def require(self, what: str, names: Any, known: Any) -> None:
        """To skip what a later release has added would give other answers than it does."""
        if unknown := [name for name in names if name not in known]:
            raise self.newer(f"the {what} {unknown[0]!r}")

    def newer(self, what: str) -> AnisodiffError:
        return AnisodiffError(
            f"{self.path} has {what}, so it comes from a newer release than this one, "
            f"{__version__}. Upgrade nx-anisodiff."
        )


def _check_size(path: Path, size: int, limit: int) -> None:
    if size > limit:
        raise AnisodiffError(
            f"{path} holds {size:,} bytes, which is too large for a model: the limit is {limit:,}."
        )
