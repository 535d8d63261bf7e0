"""Evidence that has seen the labels is left out, and honest evidence that looks like it is not."""

import warnings

import leaks
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.ensemble import RandomForestClassifier
from support import blocks, noise, sample

import nx_anisodiff as ad
from nx_anisodiff.cli import main

N = 800
W, TRUTH = blocks([400, 400], [[0.012, 0.005], [0.005, 0.012]])
W = sparse.csr_array(W + noise(N) > 0, dtype=float)
RNG = np.random.default_rng(0)
KNOWN = sample(TRUTH, 240)
LABELLED = np.isin(range(N), [*KNOWN])
MARKED = LABELLED & (TRUTH == 1)
NODES = pd.DataFrame({"x": RNG.normal(1.2 * TRUTH)})
ARCS = np.column_stack(sparse.triu(W).nonzero())
EDGES = pd.DataFrame(RNG.permuted(ARCS, axis=1), columns=["source", "target"])
STRAYS = MARKED | (~LABELLED & (RNG.random(N) < 0.01))


def told(call, *args, **options):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        result = call(*args, **options)
    return result, " ".join(str(warning.message) for warning in caught)


def right(result, truth=TRUTH, rows=~LABELLED):
    return np.mean((result.scores.argmax(axis=1) == truth)[rows])


def database(known=KNOWN, **tables):
    accounts = NODES.assign(account=range(N), kind=pd.Series(known))
    links = {("pay", "source"): "accounts", ("pay", "target"): "accounts"}
    tables = {"accounts": accounts, "pay": EDGES} | tables
    return ad.from_tables(tables, {"accounts": "account"}, links)


def cases(rows, **columns):
    return database(cases=pd.DataFrame({"account": range(N), **columns})[rows])


@pytest.fixture(scope="module")
def clean():
    return ad.propagate(EDGES, KNOWN, features=NODES)


def in_a_column(cells, **more):
    return ad.propagate(EDGES, KNOWN, features=NODES.assign(y=cells), **more)


def on_edges(cells, **more):
    edges = EDGES.assign(y=np.asarray(cells)[EDGES["source"]])
    return ad.propagate(edges, KNOWN, features=NODES, edge_features="y", **more)


def in_a_table(rows, keep=None, **columns):
    return ad.propagate(cases(rows, **columns), ("accounts", "kind"), keep=keep)


LEAKS = {
    "strays": (lambda **k: in_a_column(np.where(STRAYS, "closed", None), **k), "column 'y'", "y"),
    "an amount": (lambda **k: in_a_column(MARKED * RNG.lognormal(size=N), **k), "column 'y'", "Y"),
    "a word": (
        lambda **k: in_a_column(
            [f"note {i} {'fraud' * int(m)}" for i, m in enumerate(MARKED)], **k
        ),
        "column 'y'",
        ["y"],
    ),
    "edges": (
        lambda **k: on_edges(np.where(LABELLED, TRUTH, np.nan), **k),
        "the edges' column 'y'",
        True,
    ),
    "a table": (lambda **k: in_a_table(MARKED, **k), "type 'cases.account'", "cases"),
    "its column": (
        lambda **k: in_a_table(LABELLED, verdict=TRUTH, **k),
        "column 'cases.verdict'",
        [("cases", "verdict")],
    ),
}


@pytest.mark.parametrize("case", LEAKS)
def test_a_leak_is_left_out_and_named_unless_it_is_kept(case, clean):
    call, name, keep = LEAKS[case]
    result, said = told(call)
    assert said.startswith("Left out")
    assert name in said
    assert said in result.report().notes
    assert right(result) > right(clean) - 0.04
    report = result.report()
    assert report.accuracy < right(result) + 0.08
    if case != "its column":  # which varies too much for one draw, and is averaged below
        assert report.accuracy == pytest.approx(right(result), abs=0.08)
    assert report.interval[0] < right(result) < report.interval[1] < 0.9

    table = call(keep=keep).held_out
    assert (table["label"] == table["prediction"]).mean() > 0.97


def test_the_rows_that_stay_of_a_table_of_verdicts_cost_little_on_average():
    """They hang on the labelled nodes alone, which then look unlike the others."""
    errors, losses = [], []
    for seed in range(8):
        known = sample(TRUTH, 240, seed)
        hidden = ~np.isin(range(N), [*known])
        verdicts = pd.DataFrame({"account": [*known], "verdict": [*known.values()]})
        result, without = (
            told(ad.propagate, database(known, **tables), ("accounts", "kind"))[0]
            for tables in ({"cases": verdicts}, {})
        )
        errors.append(abs(result.report().accuracy - right(result, rows=hidden)))
        losses.append(right(without, rows=hidden) - right(result, rows=hidden))
    assert np.mean(errors) < 0.08
    assert np.mean(losses) < 0.04


def test_keep_refuses_a_name_that_nothing_has():
    with pytest.raises(ad.AnisodiffError, match=r"keep names 'z'.*'x'"):
        ad.propagate(EDGES, KNOWN, features=NODES, keep=["x", "z"])


def test_a_named_method_and_its_model_keep_what_they_were_told_to():
    X = np.column_stack([NODES["x"], 5 * MARKED])
    assert "column 1" in told(ad.propagate, W, KNOWN, features=X, method="lgc")[1]
    result = told(ad.propagate, W, KNOWN, features=X, method="lgc", keep=[1])[0]
    again, said = told(result.model.predict, W, KNOWN, features=X)
    assert "Left out" not in said
    assert_allclose(again.scores, result.scores)


@pytest.mark.parametrize("method", ["auto", "lgc"])
def test_a_saved_model_goes_on_ignoring_the_table(method, tmp_path):
    db, labels = cases(MARKED), ("accounts", "kind")
    result = told(ad.propagate, db, labels, method=method)[0]
    result.model.save(tmp_path / "model")
    model, other = ad.load(tmp_path / "model"), cases(np.arange(N) < MARKED.sum())
    for only in None, [("accounts", 5)]:
        first, second = (told(model.predict, G, labels, only=only)[0] for G in (db, other))
        assert_allclose(first.scores, second.scores, atol=1e-5)
    assert_allclose(told(model.predict, db, labels)[0].scores, result.scores, atol=0.01)


def test_a_model_of_vectors_goes_on_ignoring_the_column_beside_them(tmp_path):
    G, vectors = nx.from_scipy_sparse_array(W), [*RNG.normal(TRUTH[:, None], size=(N, 3))]
    table = pd.DataFrame({"v": vectors, "y": pd.Series(KNOWN).reindex(range(N))})
    result = told(ad.propagate, G, KNOWN, features=table)[0]
    result.model.save(tmp_path / "model")
    for only in (None, [0]):
        both, alone = (
            ad.load(tmp_path / "model").predict(G, KNOWN, features=own, only=only).scores
            for own in (table, table[["v"]])
        )
        assert_allclose(both, alone)
        assert_allclose(both, result.scores[: len(both)], atol=0.2 if only else 0.01)


def test_a_prepared_graph_keeps_the_edges_that_one_call_left_out():
    prepared, labels = ad.prepare(cases(MARKED)), ("accounts", "kind")
    before = ad.propagate(prepared, labels, keep=True)
    assert "Left out" in told(ad.propagate, prepared, labels)[1]
    assert_allclose(ad.propagate(prepared, labels, keep=True).scores, before.scores)


def test_numbers_on_the_edges_are_left_out_and_the_model_does_not_ask_for_them():
    values = NODES["x"] + RNG.normal(size=N)
    edges = EDGES.assign(y=values.where(LABELLED).to_numpy()[EDGES["source"]])
    known = values[LABELLED].to_dict()
    result, said = told(ad.regress, edges, known, features=NODES, edge_features=["y"])
    assert "the edges' column 'y'" in said
    assert_allclose(
        result.model.predict(EDGES, known, features=NODES).values, result.values, 0, 0.01
    )


def test_the_flag_is_called_keep(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    EDGES.to_csv("edges.csv", index=False)
    NODES.assign(y=MARKED, kind=pd.Series(KNOWN)).rename_axis("node").to_csv("nodes.csv")
    line = "propagate edges.csv --features nodes.csv --labels kind --method lgc -q"
    for flag, left_out in ("", True), (" --keep y", False):
        assert main((line + flag).split()) == 0
        assert ("Left out" in capsys.readouterr().err) == left_out


# ---- Guesses


def forest():
    X = np.random.default_rng(1).normal(size=(N, 4))
    return RandomForestClassifier(30, random_state=0).fit(X[LABELLED], TRUTH[LABELLED]).predict(X)


@pytest.mark.parametrize("n_labels", [60, 240])
@pytest.mark.parametrize("source", ["an earlier run", "a forest"])
def test_guesses_that_have_seen_the_labels_do_no_harm(source, n_labels):
    known = dict([*KNOWN.items()][:n_labels])
    plain = ad.propagate(EDGES, known, features=NODES)
    guesses = plain.labels if source == "an earlier run" else forest().tolist()
    result, said = told(ad.propagate, EDGES, known, features=NODES, guesses=guesses)
    assert "guesses seem to have seen the labels" in said
    assert right(result) > right(plain) - 0.02
    assert result.estimated_accuracy == pytest.approx(plain.estimated_accuracy, abs=0.04)


def test_such_guesses_still_count_where_no_label_reaches():
    G = nx.from_scipy_sparse_array(W)
    nx.add_path(G, "abcd")
    guesses = dict(enumerate(forest().tolist()))
    low, high = (
        told(ad.propagate, G, KNOWN, guesses=guesses | dict.fromkeys("abcd", c))[0] for c in (0, 1)
    )
    assert 0 < low.scores[-2, 1] < high.scores[-2, 1]


def test_good_guesses_are_believed():
    guesses = np.where(np.random.default_rng(2).random(N) < 0.07, 1 - TRUTH, TRUTH).tolist()
    result = ad.propagate(EDGES, KNOWN, features=NODES, guesses=guesses)
    assert right(result) > 0.91
    assert result.estimated_accuracy > 0.88


# ---- Honest evidence


def test_a_mark_on_one_label_of_each_class_raises_no_doubt():
    truth = np.minimum(np.arange(4000), 11)
    table = pd.DataFrame({"x": np.random.default_rng(0).normal(9 * (truth < 2))})
    said = told(ad.propagate, noise(4000), {c: c for c in range(12)}, features=table)[1]
    assert "keep" not in said


def test_a_column_stays_though_the_nodes_asked_about_share_one_value():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"plan": rng.choice([*"abc"], N), "usage": rng.normal(size=N)})
    truth = ((table["plan"] == "c") ^ (table["usage"] > 0)).to_numpy().astype(int)
    asked = (table["plan"] == "c").to_numpy() & (np.arange(N) >= 400)
    result = ad.propagate(noise(N), dict(enumerate(truth[:400])), features=table, among=asked)
    assert right(result, truth, asked) > 0.9


def test_activity_stays_where_only_the_active_have_labels():
    rng = np.random.default_rng(0)
    activity = np.where(LABELLED, 1 + rng.poisson(5, N), 0)
    truth, table = (activity > 5).astype(int), pd.DataFrame({"activity": activity})
    known = {node: truth[node] for node in KNOWN}
    result, said = told(ad.propagate, noise(N), known, features=table)
    assert "Left out" not in said
    assert right(result, truth) > 0.99


@pytest.fixture(scope="module")
def rare():
    """Twenty of the 32 frauds are known, and a flag that every node has marks them all."""
    truth = (np.random.default_rng(0).permutation(4000) < 32).astype(int)
    rows = [*np.flatnonzero(truth)[:20], *np.flatnonzero(truth == 0)[:200]]
    table = pd.DataFrame({"flag": truth == 1, "age": np.cos(np.arange(4000))})
    return truth, {int(row): int(truth[row]) for row in rows}, table


def test_where_the_labels_could_be_the_marked_nodes_the_flag_stays_and_nothing_is_promised(rare):
    truth, known, table = rare
    result, said = told(ad.propagate, noise(4000), known, features=table)
    assert "may have gone into column 'flag'" in said
    assert right(result, truth, truth == 1) == 1
    again = told(result.model.predict, noise(4000), known, features=table)[0]
    for own in result, again:
        assert own.estimated_accuracy is None
        assert told(own.accept)[0] == []
    assert result.report().verdict == said

    assert ad.propagate(noise(4000), known, features=table, keep="flag").report().accuracy > 0.99


def test_a_ranking_finds_the_rest_of_them_by_the_flag(rare):
    truth, known, table = rare
    ranking = ad.rank(noise(4000), [node for node in known if known[node]], features=table)
    assert truth[ranking.top(12)].sum() >= 11


def test_a_class_that_was_labelled_beyond_its_share_keeps_its_flag_and_its_estimate():
    rng = np.random.default_rng(0)
    truth = (rng.random(4000) < 0.08).astype(int)
    table = pd.DataFrame({"flag": truth == 1, "x": rng.normal(1.5 * truth)})
    known = {int(row): c for c in (0, 1) for row in np.flatnonzero(truth == c)[:100]}
    assert ad.propagate(noise(4000), known, features=table).estimated_accuracy > 0.97


@pytest.mark.slow
def test_planted_leaks_end_in_honest_figures_and_honest_evidence_stays():
    """benchmarks/leaks.py runs many more."""
    _, fates, hold, _ = zip(*(leaks.outcome(leaks.leaks, s) for s in range(20)), strict=True)
    assert sum(hold) >= 19
    assert fates.count("left out") >= 12
    fates = [leaks.outcome(leaks.honest, seed)[1] for seed in range(20)]
    assert "left out" not in fates
    assert fates.count("believed") >= 15
