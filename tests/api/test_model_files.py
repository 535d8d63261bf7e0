"""The file of a model: what it holds, what is refused, and the files of earlier releases."""

import json
import pickle
import zipfile
from dataclasses import dataclass, fields, is_dataclass
from enum import Enum
from io import BytesIO
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from model_cases import CASES, RELEASED, RELEASED_CASES, World, fit, released_answers
from support import ENDS, pair

import nx_anisodiff as ad
from nx_anisodiff.api import storage
from nx_anisodiff.data import Layer
from nx_anisodiff.learn.sources import SOURCES, Source

SAVED = RELEASED / "propagate.anisodiff"


def entries(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def zipped(contents):
    file = BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, content in contents.items():
            archive.writestr(name, content)
    return file.getvalue()


def edited(old, new, path=SAVED):
    contents = entries(path)
    assert old.encode() in contents["model.json"]
    return zipped(
        contents | {"model.json": contents["model.json"].replace(old.encode(), new.encode())}
    )


def assert_as_released(case):
    with np.load(RELEASED / "scores.npz") as expected:
        for name, scores in released_answers(case).items():
            misses = abs(scores - expected[name]) / expected[name].std()
            # Another processor rounds differently, which may tip one tree for a few nodes.
            assert np.quantile(misses, 0.9) < 1e-3, name
            assert misses.max() < 0.05, name


@pytest.mark.filterwarnings("ignore:This data is unlike")
@pytest.mark.parametrize("case", RELEASED_CASES)
def test_a_released_model_gives_its_old_answers(case):
    """If this fails, mend the code as storage.py describes. Never write these files anew."""
    assert_as_released(case)


def test_a_later_source_and_a_later_field_change_no_answer(monkeypatch):
    @dataclass(frozen=True)
    class Renamed(Layer):
        later: int = 0

    def gather(view):
        raise AssertionError("the model does not name this source")

    monkeypatch.setitem(SOURCES, "later", Source(gather, lambda *_: 1, (object,)))
    monkeypatch.setitem(storage._KINDS, "layer", (Renamed, "way type"))
    assert_as_released("propagate")


def test_a_model_is_written_as_it_was_read(tmp_path):
    for path in tmp_path / "again.anisodiff", tmp_path / "again.anisodiff.gz":
        ad.load(SAVED).save(path)
        ad.load(path).save(tmp_path / "third.anisodiff")
        again, third = (entries(tmp_path / f"{name}.anisodiff") for name in ("again", "third"))
        assert again == third


@pytest.mark.parametrize("classes", [(1, "1"), (True, 2.5), (("a", 1), ("a", 2)), ("é\ud800", -7)])
def test_classes_come_back_with_their_types(classes, tmp_path):
    known = dict(zip(ENDS, classes, strict=True))
    ad.propagate(pair(), known, attribute=None).model.save(tmp_path / "m")
    labels = ad.load(tmp_path / "m").predict(pair(), known, attribute=None).labels
    assert repr((labels[1], labels[6])) == repr(classes)


def test_a_class_that_is_no_plain_value_is_named(tmp_path):
    Side = Enum("Side", "left right")
    with pytest.raises(ad.AnisodiffError, match=r"holds <Side\.left"):
        ad.propagate(pair(), {0: Side.left, 7: Side.right}).model.save(tmp_path / "m")


@pytest.mark.parametrize("case", RELEASED_CASES)
def test_the_file_is_json_and_plain_arrays_without_nodes(case, tmp_path):
    world = World.drawn(60, seed=2)
    model = fit(case, world, 30).model if case in CASES else ad.load(RELEASED / f"{case}.anisodiff")
    model.save(tmp_path / "m")
    contents, arrays, records = entries(tmp_path / "m"), {}, []
    assert len(contents.pop("sha256")) == 64

    def note(part):
        if "array" in part:
            arrays[str(part["array"])] = np.dtype(part["dtype"]), part["shape"]
        records.append(part)
        return part

    json.loads(document := contents.pop("model.json"), object_hook=note)
    assert contents.keys() == arrays.keys()
    for name, (dtype, shape) in arrays.items():
        assert dtype.kind in "biuf"
        assert len(contents[name]) == dtype.itemsize * np.prod(shape)
    assert b"user" not in document
    assert b"nx_anisodiff" not in document
    for rows in (part["rows"] for part in records if "rows" in part):
        places = np.frombuffer(contents[str(rows["array"])], "<i8")
        assert places.tolist() == list(range(len(places)))


def test_no_node_is_named_and_the_order_of_the_held_out_rows_says_nothing(tmp_path):
    world = World.drawn(60, seed=2)
    more = {"groups": {node: f"group of {node}" for node in world.G}, "among": list(world.G)[9:]}
    model = fit("propagate", world, 7, **more).model
    model.save(tmp_path / "m")
    assert b"user" not in b"".join(entries(tmp_path / "m").values())
    for stage in model._stages[0]:
        assert len(scores := stage.held_out.scores) == 7
        assert (np.diff(scores[:, -1]) >= 0).all()


def test_the_table_of_kinds_names_every_field():
    for kind, names in storage._KINDS.values():
        if kind is not dict:
            own = [field.name for field in fields(kind)] if is_dataclass(kind) else kind._fields
            # Only a blend has `at_best`, and blends are not stored. Nor may known numbers be.
            assert {*own} - {"at_best", "originals"} == {*names.split()}, kind


def test_not_even_a_pickled_model_holds_the_numbers_as_they_were_given():
    values = np.random.default_rng(0).normal(size=120)
    history = pd.DataFrame(
        {"node": [*range(30)] * 4, "time": np.arange(120) // 30, "value": values}
    )
    G = nx.path_graph(150)
    for result in (
        ad.regress(G, dict(enumerate(values))),
        ad.forecast(G, history, 1, attribute=None),
    ):
        assert values[100].tobytes() in pickle.dumps(result)
        content = pickle.dumps(result.model)
        assert not any(value.tobytes() in content for value in values)


def test_no_known_number_can_be_read_from_a_model(tmp_path):
    world = World.drawn(120, seed=2)
    model, known = fit("regress", world, 40).model, world.amount[:40]
    model.save(tmp_path / "m")
    for stage in ad.load(tmp_path / "m")._stages[0]:
        held = stage.held_out
        assert not held.task.known.any()
        assert np.isnan(held.aspects[:, -1]).all()
    task = model._tasks[0]
    forms = np.array([known, (known - task.centre) / task.scale])
    for name, content in entries(tmp_path / "m").items():
        for dtype in ("<f4", "<f8") if name.isdigit() else ():
            usable = len(content) - len(content) % np.dtype(dtype).itemsize
            with np.errstate(invalid="ignore"):
                numbers = np.frombuffer(content[:usable], dtype).astype(float)
            assert np.isclose(forms[..., None], numbers, 1e-6, 0).any(axis=2).sum() <= 2, name


@pytest.mark.parametrize(("old", "new"), [("oslo", "bern"), ('"sail", ', ""), ('"age"', '"old"')])
def test_a_model_that_was_edited_is_refused(old, new, tmp_path):
    ad.load(SAVED).save(path := tmp_path / "m")
    path.write_bytes(edited(old, new, path))
    with pytest.raises(ad.AnisodiffError, match="cannot be edited"):
        ad.load(path)


def test_a_small_file_that_unpacks_to_millions_of_records_is_refused(tmp_path, monkeypatch):
    with zipfile.ZipFile(path := tmp_path / "m", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("model.json", "[" + "{}," * 4_000_000 + "{}]")
    monkeypatch.setattr(json, "loads", lambda _: pytest.fail("it was parsed"))
    with pytest.raises(ad.AnisodiffError, match=DAMAGED):
        ad.load(path)


def flipped():
    content = bytearray(SAVED.read_bytes())
    content[100] ^= 1
    return bytes(content)


DAMAGED, NEWER = "cut off, damaged, or not a model", ".*newer release.*Upgrade"
REFUSED = {
    "empty": (bytes, "is empty"),
    "half": (lambda: SAVED.read_bytes()[: SAVED.stat().st_size // 2], DAMAGED),
    "last byte": (lambda: SAVED.read_bytes()[:-1], DAMAGED),
    "one bit": (flipped, DAMAGED),
    "table": (lambda: b"source,target\n1,2\n", DAMAGED),
    "pickle": (lambda: pickle.dumps(ad.load(SAVED)), DAMAGED),
    "other zip": (lambda: zipped({"data.pkl": b"x"}), DAMAGED),
    "other json": (lambda: zipped({"model.json": '{"format": "other", "version": 9}'}), DAMAGED),
    "lost array": (lambda: zipped({n: c for n, c in entries(SAVED).items() if n != "3"}), DAMAGED),
    "short array": (lambda: zipped(entries(SAVED) | {"0": b""}), DAMAGED),
    "objects": (lambda: edited('"float32"', '"object"'), DAMAGED),
    "lost word": (lambda: edited('"sail", ', ""), DAMAGED),
    "no forest": (lambda: edited('"uint32"', '"float32"'), DAMAGED),
    "version": (lambda: edited('"version": 1', '"version": 99'), "format version 99" + NEWER),
    "source": (lambda: edited('"structure"', '"oracle"'), "'oracle'" + NEWER),
    "kind": (lambda: edited('"kind": "layer"', '"kind": "lens"'), "'lens'" + NEWER),
    "field": (lambda: edited('"n_folds"', '"n_more": 1, "n_folds"'), "'n_more'" + NEWER),
    "method": (lambda: edited('"name": "auto"', '"name": "magic"'), "'magic'" + NEWER),
}


@pytest.mark.parametrize(("content", "message"), REFUSED.values(), ids=REFUSED)
def test_a_bad_file_is_refused_by_name(content, message, tmp_path):
    (path := tmp_path / "bad.anisodiff").write_bytes(content())
    with pytest.raises(ad.AnisodiffError, match=f"bad.anisodiff.*{message}"):
        ad.load(path)


def test_a_missing_file_and_a_folder_are_refused(tmp_path):
    for path in tmp_path / "missing", tmp_path:
        with pytest.raises(ad.AnisodiffError, match=f"Cannot read .*{path.name}"):
            ad.load(path)


@pytest.mark.parametrize("limit", [-1, 1], ids=["on disk", "unpacked"])
def test_an_oversized_file_is_refused_before_it_is_unpacked(limit, monkeypatch):
    monkeypatch.setattr(storage, "MAX_BYTES", SAVED.stat().st_size + limit)
    monkeypatch.delattr(zipfile.ZipFile, "open")
    with pytest.raises(ad.AnisodiffError, match="too large for a model"):
        ad.load(SAVED)


def test_a_write_that_fails_leaves_the_old_file_and_nothing_else(tmp_path, monkeypatch):
    (path := tmp_path / "m.anisodiff").write_bytes(b"old")
    write = Path.write_bytes

    def until_the_disk_is_full(self, content):
        write(self, content[:100])
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", until_the_disk_is_full)
    with pytest.raises(ad.AnisodiffError, match=r"Cannot write .*m\.anisodiff: No space"):
        ad.load(SAVED).save(path)
    assert [(own, own.read_bytes()) for own in tmp_path.iterdir()] == [(path, b"old")]
