"""The commands for dated data give what the calls do."""

import shlex
from io import StringIO
from pathlib import Path

import pandas as pd
import pytest
from dated import churn, day, shop
from numpy.testing import assert_allclose

import nx_anisodiff as ad
from nx_anisodiff.cli import main

CALLS, HISTORY = churn(n=40, n_dates=5)
FORECAST = "forecast calls.csv --history history.csv --horizon 10D --edge-features about"
KEYS = "--key customers.customer --key shifts.shift --key topics.topic --key calls.call"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    CALLS.to_csv("calls.csv", index=False)
    HISTORY.to_csv("history.csv", index=False)
    Path("db").mkdir()
    for name, table in shop(CALLS)[0].items():
        table.to_csv(f"db/{name}.csv", index=False)

    def run(line, status=0):
        line = line.replace("DB", " ".join([*map(str, sorted(Path("db").iterdir())), KEYS]))
        assert main(shlex.split(line)) == status
        return capsys.readouterr()

    return run


def scores(text):
    return pd.read_csv(StringIO(text), index_col="node").sort_index()["score_True"]


def test_forecast_and_predict_are_the_calls(run):
    out, err = run(f"{FORECAST} --at 2024-02-10 --save m.anisodiff --plot p.svg --report r.html")
    result = ad.forecast(CALLS, HISTORY, "10D", at=day(40), edge_features="about")
    assert_allclose(scores(out), result.scores[:, 1], atol=1e-5)
    assert f"AUC {result.report().backtest.score:.3f}" in err
    assert "not used" not in err
    assert "last value" in Path("p.svg").read_text()
    out, _ = run("predict m.anisodiff calls.csv --history history.csv --at 2024-02-20")
    later = result.model.predict(CALLS, HISTORY, at=day(50))
    assert_allclose(scores(out), later.scores[:, 1], atol=1e-5)
    assert "takes --history" in run("predict m.anisodiff calls.csv", 1).err


@pytest.mark.parametrize(
    "save",
    [
        lambda h: h.to_csv(sep=";", index=False, date_format="%d.%m.%Y"),
        lambda h: "Who left\n\n" + h.rename(columns=str.upper).to_csv(sep="\t", index=False),
        lambda h: h.to_csv(index=False, header=False),
        lambda h: h[["value", "time", "node"]].to_csv(),
    ],
)
def test_a_history_may_be_saved_in_any_usual_way(run, save):
    clean = run(f"{FORECAST} -q").out
    Path("history.csv").write_text(save(HISTORY))
    assert run(f"{FORECAST} -q").out == clean


def test_a_header_is_found_above_names_dates_and_words(run):
    named = CALLS.assign(**{end: "c" + CALLS[end].astype(str) for end in ("source", "target")})
    named.to_csv("calls.csv", index=False)
    words = HISTORY.assign(
        node="c" + HISTORY["node"].astype(str), value=HISTORY["value"].map("is {}".format)
    )
    words.set_axis(["who", "on", "gone"], axis=1).to_csv("history.csv", index=False)
    assert "node,prediction,confidence,score_is False,score_is True\nc" in run(FORECAST).out


def test_a_bad_date_is_named_by_its_line(run):
    Path("history.csv").write_text(Path("history.csv").read_text().replace("2024-01-01", "", 1))
    assert "no date to history.csv, line 2." in run(FORECAST, 1).err


def test_a_database_is_dated_by_its_flag(run):
    tail = "--times shifts.date --history history.csv --at 2024-02-10"
    out, _ = run(f"forecast DB {tail} --horizon 10D --among customers --save m.anisodiff")
    db = ad.from_tables(*shop(CALLS), times={"shifts": "date"})
    result = ad.forecast(db, HISTORY, "10D", at=day(40), among="customers")
    assert_allclose(scores(out), result.scores[:, 1], atol=1e-5)
    assert run(f"predict m.anisodiff DB {tail}").out == out


def test_time_may_be_a_column_of_the_table_that_the_rows_link_to(run):
    calls = pd.read_csv("db/calls.csv")
    calls.assign(good=calls["topic"].where(calls["shift"] < 30)).to_csv("db/calls.csv", index=False)
    _, err = run("propagate DB --labels calls.good --time shifts.date")
    assert "of the held-out labels right" in err
