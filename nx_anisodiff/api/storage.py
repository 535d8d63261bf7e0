"""The file of a model: a zip archive of one JSON document, and of the arrays that it refers to.

Loading builds only the classes that are listed here, from numbers, texts and lists. So a file
cannot run code, and does not depend on any library's version.
"""

import json
import zipfile
import zlib
from dataclasses import fields, is_dataclass
from io import BytesIO
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from ..budget import Budget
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
from ..tasks import Classes, Numbers, Positives, Tags

T = TypeVar("T")

FORMAT, VERSION = "nx-anisodiff model", 1
MAX_BYTES, _MAX_DOCUMENT = 2**31, 2**27
_DOCUMENT = "model.json"
# These names, and those of their fields, are part of the format.
_KINDS: list[type] = [
    Budget,
    Classes,
    Column,
    Combiner,
    Counts,
    EdgeColumn,
    Embedder,
    Encoder,
    Fitted,
]
_KINDS += [Forest, Layer, Linear, Measurements, Numbers, Plan, Positives, Schema, Tags]


def dumps(model: Any, kinds: list[type]) -> bytes:
    arrays: list[bytes] = []

    def plain(value: Any) -> Any:
        if type(value) in (bool, int, str, type(None)) or (
            type(value) is float and np.isfinite(value)
        ):
            return value
        if isinstance(value, np.ndarray | np.number | np.bool_ | float):
            array = np.asarray(value)
            arrays.append(array.astype(array.dtype.newbyteorder("<")).tobytes())
            return {"array": len(arrays) - 1, "dtype": array.dtype.name, "shape": array.shape}
        if type(value) is list:
            return [*map(plain, value)]
        if type(value) is tuple:
            return {"tuple": [*map(plain, value)]}
        if type(value) is dict:
            return {"dict": [[plain(key), plain(item)] for key, item in value.items()]}
        if is_dataclass(value) and type(value) in _KINDS + kinds:
            parts = {f.name.lstrip("_"): plain(getattr(value, f.name)) for f in fields(value)}
            return {"kind": type(value).__name__, "fields": parts}
        raise AnisodiffError(
            f"The model cannot be saved, because it holds {value!r}. Classes, tags and names must "
            "be texts, numbers, truth values or tuples of those. Convert them, and fit again."
        )

    document = json.dumps({"format": FORMAT, "version": VERSION, "model": plain(model)}).encode()
    if len(document) > _MAX_DOCUMENT or sum(map(len, arrays)) + len(document) > MAX_BYTES:
        raise AnisodiffError(f"The model is past the limit of {MAX_BYTES // 2**30} GiB.")
    file = BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, content in [(_DOCUMENT, document), *enumerate(arrays)]:
            archive.writestr(zipfile.ZipInfo(str(name)), content, zipfile.ZIP_DEFLATED)
    return file.getvalue()


def load(path: Path, wanted: type[T], kinds: list[type]) -> T:
    try:
        with zipfile.ZipFile(path) as archive:
            size = sum(entry.file_size for entry in archive.infolist())
            if size > MAX_BYTES or archive.getinfo(_DOCUMENT).file_size > _MAX_DOCUMENT:
                raise AnisodiffError(
                    f"{path} holds {size:,} bytes, which is too large for a model."
                )
            document = json.loads(archive.read(_DOCUMENT))
            if document["format"] != FORMAT:
                raise ValueError(document["format"])
            if document["version"] > VERSION:
                raise AnisodiffError(
                    f"{path} has format version {document['version']}, and this release reads up "
                    f"to {VERSION}. Upgrade nx-anisodiff."
                )
            model = _built(
                document["model"], archive, {k.__name__: k for k in _KINDS + kinds}, set()
            )
        if not isinstance(model, wanted):
            raise TypeError(type(model))
    except AnisodiffError:
        raise
    except OSError as error:
        raise AnisodiffError(f"Cannot read {path}: {error.strerror or error}.") from error
    except (
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
        RuntimeError,
    ) as error:
        raise AnisodiffError(
            f"{path} is cut off, damaged, or not a model that nx-anisodiff saved. Copy it again, "
            "or save the model anew."
        ) from error
    return model


def _built(value: Any, archive: zipfile.ZipFile, kinds: dict[str, type], seen: set[int]) -> Any:
    def built(part: Any) -> Any:
        return _built(part, archive, kinds, seen)

    match value:
        case list():
            return [*map(built, value)]
        case {"tuple": items}:
            return tuple(map(built, items))
        case {"dict": pairs}:
            return {built(key): built(item) for key, item in pairs}
        # An array that was read twice could take more memory than the limit allows.
        case {"array": int(number), "dtype": str(name), "shape": shape} if number not in seen:
            seen.add(number)
            if (dtype := np.dtype(name)).kind not in "biuf":
                raise TypeError(name)
            array = np.frombuffer(archive.read(str(number)), dtype.newbyteorder("<"))
            return array.astype(dtype).reshape(shape)[()]
        case {"kind": name, "fields": parts}:
            own = fields(kinds[name])
            return kinds[name](**{f.name: built(parts[f.name.lstrip("_")]) for f in own})
        case dict():
            raise ValueError(value)
    return value
