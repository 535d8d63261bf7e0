"""The file of a model: a zip archive of one JSON document, and of the arrays that it refers to.

Loading builds only the records in `_KINDS`, from numbers, texts and lists. So a file cannot run
code, and does not depend on any library's version.

Every later release must give the same answers from a file, which tests/released/ holds it to. So:

- a class may be renamed or moved, but its key and its fields in `_KINDS` stay;
- a key in `SOURCES` keeps its evidence in its order for good, and new evidence gets a new key;
- any other change raises `VERSION`, and must convert the older documents, as `version_1` does.
"""

import json
import zipfile
from collections.abc import Callable, Container, Iterable
from functools import partial
from hashlib import sha256
from io import BytesIO
from pathlib import Path
from typing import Any, Literal

import numpy as np

from nx_anisodiff import __version__
from nx_anisodiff._utils import files
from nx_anisodiff._utils.errors import AnisodiffError
from nx_anisodiff.data import Layer, Layout, Schema
from nx_anisodiff.data.columns import Column
from nx_anisodiff.data.edges import EdgeColumn
from nx_anisodiff.data.embedding import Counts, Embedder, Measurements
from nx_anisodiff.data.features import Encoder
from nx_anisodiff.data.tasks import Classes, Numbers, Positives, Tags
from nx_anisodiff.data.timeline import Clock, Horizon
from nx_anisodiff.learn import HeldOut, Learned
from nx_anisodiff.learn.budget import Budget
from nx_anisodiff.learn.forecasting import Backtest, Forecaster, Tested
from nx_anisodiff.learn.forecasting.events import Relation
from nx_anisodiff.learn.forecasting.summaries import Description, Summaries
from nx_anisodiff.learn.learners import Forest, Linear
from nx_anisodiff.learn.method import METHODS_OF, Method
from nx_anisodiff.learn.sources import SOURCES
from nx_anisodiff.learn.stack import Combiner, Stack

from . import version_1
from .stages import Foresight, Stage

FORMAT, VERSION = "nx-anisodiff model", 2
MAX_BYTES, _MAX_DOCUMENT = files.MAX_BYTES, 2**27
# Each list or record takes some 60 bytes of memory, however few it takes in the file.
_MAX_CONTAINERS = 3_000_000
_DOCUMENT, _DIGEST = "model.json", "sha256"
_TASK = "n_nodes rows given names weights"
#: By its key in a file: what builds a record, and its fields.
_KINDS: dict[str, tuple[Callable[..., object], str]] = {
    "model": (
        dict,
        "method options layout attributes left_out schema tasks columns stages fading foresight",
    ),
    "backtest": (Backtest, "times sizes metrics by_date recent n_recent"),
    "budget": (Budget, "n_folds n_trials n_steps n_rows n_trees n_rounds scarcity search size"),
    "classes": (Classes, f"{_TASK} priors"),
    "clock": (Clock, "dates zoned"),
    "column": (Column, "name kind median gaps vocabulary spelling counter unit filled"),
    "combiner": (Combiner, "weights bias"),
    "counts": (Counts, "columns weights directions"),
    "description": (Description, "encoder axes dates"),
    "edge column": (EdgeColumn, "column unit cuts"),
    "embedder": (Embedder, "measurements counts weights directions centre"),
    "encoder": (Encoder, "columns width embedder labels"),
    "forecaster": (Forecaster, "summaries stack"),
    "foresight": (Foresight, "forecaster tested clock horizon dated learned_until"),
    "forest": (Forest, "name feature threshold child roots values mean"),
    "held out": (HeldOut, "task scores aspects weights population"),
    "horizon": (Horizon, "length months"),
    "layer": (Layer, "way type"),
    "layout": (Layout, "ends weight directed"),
    "learned": (Learned, "sources budget options memory stack population stranded balance"),
    "linear": (Linear, "name slopes"),
    "measurements": (Measurements, "columns scales"),
    "method": (Method, "job name options balance directed"),
    "numbers": (Numbers, f"{_TASK} centre scale bounds"),
    "positives": (Positives, _TASK),
    "relation": (Relation, "layer columns far_columns centre"),
    "schema": (Schema, "encoder layers types edge_columns fitted"),
    "stack": (Stack, "scales learners combiner shortcut shares carried_by"),
    "stage": (Stage, "share learned held_out extras with_diffusion"),
    "summaries": (Summaries, "relations description mean periods"),
    "tags": (Tags, _TASK),
    "tested": (Tested, "backtest held_out"),
}
_KEYS = {kind: key for key, (kind, _) in _KINDS.items()}
_DTYPES = {"bool", "float16", "float32", "float64"}
_DTYPES |= {f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)}


def dumps(model: dict[str, object]) -> bytes:
    """The same model always gives the same bytes."""
    arrays: list[bytes] = []
    head = {"format": FORMAT, "version": VERSION, "release": __version__}
    parts = {name: _plain(arrays, part) for name, part in model.items()}
    document = json.dumps(head | {"model": parts}).encode()
    too_long = len(document) > _MAX_DOCUMENT or _n_containers(document) > _MAX_CONTAINERS
    if too_long or sum(map(len, arrays)) + len(document) > MAX_BYTES:
        raise AnisodiffError(
            f"The model is past the limit of {MAX_BYTES // 2**20:,} MiB, or its names and words "
            f"are past {_MAX_DOCUMENT // 2**20} MiB. Fit it with fewer columns or classes."
        )
    file, digest = BytesIO(), _digest([document, *arrays])
    with zipfile.ZipFile(file, "w") as archive:
        for name, content in [(_DOCUMENT, document), *enumerate(arrays), (_DIGEST, digest)]:
            archive.writestr(zipfile.ZipInfo(str(name)), content, zipfile.ZIP_DEFLATED)
    return file.getvalue()


def load(path: Path) -> dict[str, Any]:
    """The fields of the model."""
    if path.is_file():
        _check_size(path, path.stat().st_size, MAX_BYTES)
    content = BytesIO(files.read_bytes(path))
    try:
        with zipfile.ZipFile(content) as archive:
            return _built(path, *_unpacked(path, archive))
    except AnisodiffError:
        raise
    except Exception as error:  # an archive, its JSON and the records each fail in their own ways
        raise AnisodiffError(
            f"{path} is cut off, damaged, or not a model that nx-anisodiff saved. Copy it again, "
            "or save the model anew. A model cannot be edited."
        ) from error


def _plain(arrays: list[bytes], value: Any) -> object:
    """What JSON can hold of the `value`. The rest is added to the `arrays`."""
    kind, plain = type(value), partial(_plain, arrays)
    if kind in (bool, int, str, np.str_, type(None)) or (kind is float and np.isfinite(value)):
        return value
    if kind is list:
        return [*map(plain, value)]
    if kind is tuple:
        return {"tuple": [*map(plain, value)]}
    if kind is dict:
        return {"dict": [[plain(key), plain(item)] for key, item in value.items()]}
    if key := _KEYS.get(kind):
        fields = {name: plain(getattr(value, name)) for name in _KINDS[key][1].split()}
        return {"kind": key, "fields": fields}
    numeric = isinstance(value, np.ndarray | np.generic | float)
    if numeric and (array := np.asarray(value)).dtype.name in _DTYPES:
        # A matrix product rounds differently if its factors lie differently in memory.
        order: Literal["F", "C"] = "F" if np.isfortran(array) else "C"
        arrays.append(array.astype(array.dtype.newbyteorder("<")).tobytes(order))
        number = len(arrays) - 1
        return {"array": number, "dtype": array.dtype.name, "shape": array.shape, "order": order}
    raise AnisodiffError(
        f"The model cannot be saved, because it holds {value!r}. Classes, tags and names must "
        "be texts, numbers, truth values or tuples of those. Convert them, and fit again."
    )


def _unpacked(path: Path, archive: zipfile.ZipFile) -> tuple[dict[str, Any], dict[str, bytes]]:
    """The document, and the arrays by their numbers."""

    def read(entry: zipfile.ZipInfo) -> bytes:
        """No more than its stated size, so that the limit holds for memory too."""
        if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise ValueError(entry.compress_type)
        with archive.open(entry) as file:
            return file.read(entry.file_size)

    entries = {entry.filename: entry for entry in archive.infolist()}
    _check_size(path, entries[_DOCUMENT].file_size, _MAX_DOCUMENT)
    _check_size(path, sum(entry.file_size for entry in entries.values()), MAX_BYTES)
    if _n_containers(text := read(entries.pop(_DOCUMENT))) > _MAX_CONTAINERS:
        raise ValueError("too many records")
    document = json.loads(text)
    version = document["version"]
    if document["format"] != FORMAT or version < 1:
        raise ValueError("it is no model")
    if version > VERSION:
        raise _newer(path, f"format version {version}")
    arrays = {name: read(entry) for name, entry in entries.items()}
    if version != 1 and arrays.pop(_DIGEST) != _digest([text, *arrays.values()]):
        raise ValueError("it was edited")
    return document, arrays


def _built(path: Path, document: dict[str, Any], arrays: dict[str, bytes]) -> dict[str, Any]:
    kinds = _KINDS | version_1.KINDS if document["version"] == 1 else _KINDS

    def require(what: str, names: Iterable[str], known: Container[str]) -> None:
        """To skip what a later release has added would give other answers than it does."""
        for name in names:
            if name not in known:
                raise _newer(path, f"the {what} {name!r}")

    def built(value: object) -> Any:
        match value:
            case list():
                return [*map(built, value)]
            case {"tuple": items}:
                return tuple(map(built, items))
            case {"dict": pairs}:
                return {built(key): built(item) for key, item in pairs}
            case {"kind": key, "fields": parts}:
                require("kind of record", [key], kinds)
                build, names = kinds[key]
                require("field", parts, names.split())
                record = build(**{name: built(parts[name]) for name in names.split()})
                if isinstance(record, Learned):
                    require("source of evidence", record.sources, SOURCES)
                elif isinstance(record, Method):
                    require("job", [record.job], METHODS_OF)
                    require("method", [record.name], METHODS_OF[record.job])
                return record
            case {"array": n, "dtype": name, "shape": shape, "order": order} if name in _DTYPES:
                array = np.frombuffer(arrays.pop(str(n)), np.dtype(name).newbyteorder("<"))
                return array.astype(name).reshape(shape, order=order)[()]
            case dict():
                raise ValueError(value)
        return value

    model = built({"kind": "model", "fields": document["model"]})
    if arrays:
        raise ValueError("something that referred to these arrays was taken out")
    return model


def _newer(path: Path, what: str) -> AnisodiffError:
    return AnisodiffError(
        f"{path} has {what}, so it comes from a newer release than this one, "
        f"{__version__}. Upgrade nx-anisodiff."
    )


def _digest(contents: Iterable[bytes]) -> bytes:
    return sha256(b"".join(sha256(content).digest() for content in contents)).hexdigest().encode()


def _n_containers(document: bytes) -> int:
    return document.count(b"{") + document.count(b"[")


def _check_size(path: Path, size: int, limit: int) -> None:
    if size > limit:
        raise AnisodiffError(
            f"{path} holds {size:,} bytes, which is too large for a model: the limit is {limit:,}."
        )
