"""The data shows which columns of a table are the ends, in a file as in a frame."""

import re
import shlex

import numpy as np
import pandas as pd
import pytest

import nx_anisodiff as ad
from nx_anisodiff.data.adapters.edges import weights_of
from nx_anisodiff.data.adapters.graphs import adapt

NAMES_OF_ENDS = ["payer payee", "account counterparty", "acctFrom acctTo", "u v", "gene1 gene2"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def random_table(seed):
    """Edges among other columns in any order; the names of the ends; and some of the nodes."""
    rng = np.random.default_rng(seed)
    n = int(rng.choice([8, 20, 60, 200]))
    ids = [
        np.arange(n) + rng.integers(2),
        rng.choice(10**7, n, replace=False),
        np.array([f"C{i}" for i in rng.choice(10**5, n, replace=False)]),
        np.array(["".join(rng.choice([*"abdeiklmnorstu"], 6)) for _ in range(n)]),
    ][rng.integers(4)]
    popularity = rng.pareto(2, n) + 1 if rng.random() < 0.5 else np.ones(n)
    pairs = rng.choice(n, (int(n * rng.choice([1.5, 3, 6])), 2), p=popularity / popularity.sum())
    pairs = pairs[pairs[:, 0] != pairs[:, 1]] if rng.random() < 0.8 else pairs
    m, ends = len(pairs), rng.choice(NAMES_OF_ENDS).split()
    days = pd.Timestamp("2021-01-01") + pd.to_timedelta(rng.integers(700, size=m), "D")
    extras = [
        {"row": np.arange(m) + rng.integers(2)},
        {"payment_no": np.cumsum(rng.integers(1, 4, m))},
        {"reference": [f"T{i}" for i in rng.permutation(m)]},
        {"amount": rng.lognormal(3, 1, m).round(2)},
        {"cents": rng.integers(1, rng.choice([100, 1000, 100_000]), m)},
        {"rating": rng.integers(1, 6, m)},
        {"step": np.sort(rng.integers(1, 30, m))},
        {"day": days.strftime(["%Y-%m-%d", "%d/%m/%Y", "%d-%b-%Y"][rng.integers(3)])},
        {"time": 1_600_000_000 + rng.integers(10**7, size=m)},
        {"relation": rng.choice(["knows", "likes", "pays"], m)},
        {"fraud": rng.integers(2, size=m), "flagged": rng.integers(2, size=m)},
        {"before": rng.integers(5000, size=m), "after": rng.integers(5000, size=m)},
    ]
    for name, values in {
        "town": rng.choice(["Rome", "Oslo", "Lima", "Kyiv", "Pune"], n),
        "age": rng.integers(18, 80, n),
        "title": np.array([f"Firm {i}" for i in range(n)]),
    }.items():
        extras.append({f"{name}_a": values[pairs[:, 0]], f"{name}_b": values[pairs[:, 1]]})
    columns = dict(zip(ends, ids[pairs.T], strict=True))
    for i in rng.choice(len(extras), rng.integers(1, 7), replace=False):
        columns |= extras[i]
    frame = pd.DataFrame(columns)[rng.permutation([*columns])]
    present = ids[np.unique(pairs)]
    labelled = rng.choice(present, max(2, int(len(present) * rng.choice([0.05, 0.3]))), False)
    return frame, ends, labelled.tolist()


def pairs_in(graph):
    edges = graph.edges
    ends = zip(edges.tails, edges.heads, strict=True)
    return [{str(graph.nodes[u]), str(graph.nodes[v])} for u, v in ends]


def from_file(frame, labelled, header, *flags):
    frame.to_csv("edges.csv", index=False, header=header)
    pd.DataFrame({"node": labelled, "class": "x"}).to_csv("labels.csv", index=False)
    said = dict(zip((flag.strip("-") for flag in flags[::2]), flags[1::2], strict=True))
    reading = {"format": {"graph": said.pop("format", None)}}
    about = {"labels": "labels.csv"}
    inputs = ad.io.Inputs(graph=["edges.csv"], about=about, weight=None, reading=reading, **said)
    return ad.io.read_inputs(inputs).G


def from_frame(frame, labelled, header):
    return adapt(
        frame if header else frame.set_axis(range(frame.shape[1]), axis=1), (), (), labelled
    )


def outcome(read, seed, header, with_labels=True):
    frame, ends, labelled = random_table(seed)
    try:
        graph = read(frame, labelled * with_labels, header)
    except ad.AnisodiffError as error:
        return str(error)
    # Without labels, the titles are as good a name for the nodes as the ids.
    others = [] if with_labels else [[f"{name}_a", f"{name}_b"] for name in ("title", "age")]
    readings = [frame[names] for names in [ends, *others] if names[0] in frame]
    right = [
        [{str(u), str(v)} for u, v in reading.to_numpy()]
        for reading in readings
        if reading.stack().nunique() == readings[0].stack().nunique()
    ]
    return "right" if pairs_in(graph) in right else "misread"


@pytest.mark.slow
@pytest.mark.parametrize("header", [True, False])
def test_shuffled_tables_are_never_misread_and_seldom_questioned(header):
    outcomes = [outcome(from_file, seed, header) for seed in range(50)]
    assert "misread" not in outcomes
    assert outcomes.count("right") >= 45
    for seed, from_the_file in enumerate(outcomes):
        assert (outcome(from_frame, seed, header) == "right") == (from_the_file == "right")
        assert outcome(from_frame, seed, header, with_labels=False) != "misread"


def test_a_question_shows_the_rows_and_its_advice_works():
    frame = pd.DataFrame({"first payer": [*"abcab"], "payee": [*"bcaca"], "clerk": [*"cabbc"]})
    frame["sum"] = 2.5
    for header in True, False:
        with pytest.raises(
            ad.AnisodiffError, match=r"--source .* begins .*\['a', 'b', 'c'"
        ) as info:
            from_file(frame, ["a"], header)
        flags = shlex.split(re.search(r"as in (--source .*?)\.", str(info.value))[1])
        assert pairs_in(from_file(frame, ["a"], header, *flags)) == [
            *map(set, frame.to_numpy()[:, :2])
        ]
    with pytest.raises(ad.AnisodiffError, match="Rename those to 'source' and 'target'"):
        adapt(frame)
    renamed = frame.rename(columns={"payee": "source", "clerk": "target"})
    assert pairs_in(adapt(renamed)) == [*map(set, frame.to_numpy()[:, 1:3])]


CLUB = [(1, 2), (2, 3), (1, 3), (3, 4), (4, 5), (5, 6), (4, 6)]
U, V = np.array(CLUB).T


def arcs_in(graph):
    edges = graph.edges
    ends = zip(edges.tails, edges.heads, weights_of(graph, "weight"), strict=True)
    return [(int(graph.nodes[u]), int(graph.nodes[v]), w) for u, v, w in ends]


@pytest.mark.parametrize(
    ("columns", "weight"),
    [
        ({"recipient": V, "amount": 7, "sender": U}, 1),
        ({"acctTo": V, "Weight": 2.5, "acctFrom": U}, 2.5),
        ({":TYPE": "KNOWS", ":END_ID": V, "weight:float": 2, "who:START_ID(Person)": U}, 2),
        ({"a": U, "b": V, "from": "2020-01-01", "to": "2021-01-01"}, 1),
        ({"__null_dask_index__": np.arange(7) % 4, "a": U, "b": V}, 1),
        ({0: U, 1: V, 2: 0.5, 3: 1999}, 0.5),
    ],
)
def test_a_file_and_a_frame_give_one_answer(columns, weight):
    frame = pd.DataFrame(columns)
    frame.to_csv("edges.csv", index=False, header=0 not in columns)
    right = [(u, v, weight) for u, v in CLUB]
    assert arcs_in(adapt(frame)) == right
    assert sorted(arcs_in(adapt(ad.io.read_graph("edges.csv")))) == sorted(right)


def test_the_labels_choose_between_two_names_for_the_ends():
    frame = pd.DataFrame({"no1": U, "name1": U + 100, "no2": V, "name2": V + 100})
    assert adapt(frame, labelled=[1, 5]).nodes == [1, 2, 3, 4, 5, 6]
    assert adapt(frame, more_nodes=[101]).nodes == [101, 102, 103, 104, 105, 106]


@pytest.mark.parametrize("index", [["payer", "payee"], "payer", "payment"])
def test_the_ends_may_be_in_the_index(index):
    rows = pd.DataFrame({"payer": U, "payee": V, "payment": np.arange(7) + 50})
    if len(index) == 2:
        frame = rows.groupby(index, sort=False)["payment"].agg(["count", "sum"])
    else:
        frame = rows.set_index(index)
    assert arcs_in(adapt(frame)) == [(u, v, 1) for u, v in CLUB]


def test_two_kinds_of_node_that_are_counted_apart_get_a_question_whose_advice_works():
    frame = pd.DataFrame({"customer_id": [1, 1, 2, 3, 4], "product_id": [1, 2, 2, 1, 2]})
    with pytest.raises(ad.AnisodiffError, match="may number different things") as info:
        adapt(frame)
    exec(re.search(r"as in (.*)\.$", str(info.value))[1], {"edges": (edges := frame.copy())})
    assert adapt(edges).nodes == [1, "right_1", "right_2", 2, 3, 4]
    assert adapt(frame.set_axis(["source", "target"], axis=1)).nodes == [1, 2, 3, 4]
    with pytest.raises(ad.AnisodiffError, match="may number different things") as info:
        from_file(frame, [1], True)
    advice = re.findall(r"\((--format [-\w]+)\)", str(info.value))
    assert [len(from_file(frame, [1], True, *flags.split()).nodes) for flags in advice] == [4, 6]


def test_a_network_without_loops_has_one_kind_of_node_whatever_its_header():
    pairs = [(u, v) for u in range(9) for v in range(9) if u != v]
    assert adapt(pd.DataFrame(pairs, columns=["user_id", "friend_id"])).nodes == [*range(9)]


@pytest.mark.parametrize(("key", "nodes"), [(1, [1, 2, 3]), ("1", ["1", "2", "3"])])
def test_a_number_and_its_text_are_one_node(key, nodes):
    assert (
        adapt(pd.DataFrame({"source": [1, 2], "target": ["2", "3"]}), labelled=[key]).nodes == nodes
    )


def test_large_signed_and_unsigned_ids_stay_apart():
    ids = 2**60 + np.arange(3)
    frame = pd.DataFrame({"source": ids[:2], "target": ids[1:].astype(np.uint64)})
    assert adapt(frame).nodes == ids.tolist()
