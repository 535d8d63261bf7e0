"""Tables of nodes as people hold them: any library, any key, untidy cells, and leaking columns."""

import warnings

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from support import ENDS, accuracy, pair, sample, word

import nx_anisodiff as ad
from nx_anisodiff.api.perform import read_question
from nx_anisodiff.api.prepared import read
from nx_anisodiff.data.adapters.reading import Given, Settings
from nx_anisodiff.data.columns import encode, fit_columns

N = 200
RNG = np.random.default_rng(0)
TRUTH = RNG.permutation(N) % 2
NOISE = pd.DataFrame({"source": np.repeat(np.arange(N), 3), "target": RNG.integers(N, size=3 * N)})
TELLING, WEAK = RNG.normal(6 * TRUTH), RNG.normal(TRUTH)
KNOWN = sample(TRUTH, 80)
GIVEN = pd.Series(KNOWN).reindex(range(N))
LIBRARIES = {
    "pandas": lambda frame: frame,
    "polars": pl.from_pandas,
    "arrow": lambda frame: pa.Table.from_pandas(frame, preserve_index=False),
}


@pytest.fixture(params=LIBRARIES)
def make(request):
    return LIBRARIES[request.param]


def question(G, known, job="propagate", features=None, **more):
    """How a call reads its arguments. Nothing is fitted."""
    reading = read(G, Settings(features=features), known)
    return read_question(job, reading, Given(known=known, **more), seed=0)


def column_read(asked, name):
    return asked.data.features.table.values[name].to_dict()


def encoded(cells):
    frame = pd.DataFrame({"x": cells})
    matrix = encode(frame, fit_columns(frame))
    return matrix.toarray() if sparse.issparse(matrix) else matrix


@pytest.mark.parametrize("key", ["user", "id"])
@pytest.mark.parametrize("ids", ["from 1", "shuffled", "text"])
def test_the_column_that_holds_the_nodes_is_the_key(make, ids, key):
    name = {"from 1": lambda i: i + 1, "shuffled": lambda i: i, "text": "u{}".format}[ids]
    nodes = pd.DataFrame({key: map(name, range(N)), "x": TELLING, "label": GIVEN})
    edges = NOISE
    if ids == "shuffled":
        nodes = nodes.sample(frac=1, random_state=0, ignore_index=True)
        # Only the edges can tell such a column from a ranking, unless its name does.
        edges = NOISE[TRUTH[NOISE["source"]] == TRUTH[NOISE["target"]]] if key == "user" else NOISE
    asked = question(make(edges.map(name)), "label", features=make(nodes))
    assert column_read(asked, "x") == {name(i): x for i, x in enumerate(TELLING)}
    task, names = asked.known.tasks[0], asked.data.graph.nodes
    assert {names[r]: c for r, c in zip(task.rows, task.given, strict=True)} == {
        name(node): label for node, label in KNOWN.items()
    }


@pytest.mark.parametrize("job", [ad.propagate, ad.regress, ad.tag, ad.rank])
def test_a_column_of_any_frame_is_what_is_known(make, job):
    known = {
        ad.propagate: ["a", *[None] * 6, "b"],
        ad.regress: [1.0, *[None] * 6, 3.0],
        ad.tag: [["a", "b"], *[None] * 6, ["b"]],
        ad.rank: [True, *[False] * 7],
    }[job]
    frame, method = make(pd.DataFrame({"y": known})), "pagerank" if job is ad.rank else "laplace"
    right = job(pair(), known, method=method).to_pandas()
    assert job(pair(), frame["y"], method=method).to_pandas().equals(right)
    assert job(pair(), "y", features=frame, method=method).to_pandas().equals(right)


def test_whole_frames_of_values_and_tags_and_columns_for_the_sampling(make):
    flags = pd.DataFrame({"a": [1, *[None] * 6, 0], "b": [0, *[None] * 6, 1]}, dtype=float)
    for job in ad.regress, ad.tag:
        ours, right = (job(pair(), t, method="laplace").to_pandas() for t in (make(flags), flags))
        assert ours.equals(right)
    days = pd.date_range("2020-01-01", periods=8)
    frame = make(pd.DataFrame({"day": days, "batch": [*"xxyyzzww"], "open": [True, False] * 4}))
    read = question(pair(), ENDS, among=frame["open"], time=frame["day"], groups=frame["batch"])
    (among, groups), time = read.sampling, read.data.timeline.nodes
    assert among.tolist() == [True, False] * 4
    assert_array_equal(np.diff(time), [86_400] * 7)
    assert groups.tolist() == [0, 0, 2, 2, 4, 4, 6, 6]


def test_a_prepared_graph_and_a_model_take_any_frame():
    nodes = pd.DataFrame({"id": range(N), "x": TELLING})[::-1].reset_index(drop=True)
    prepared = ad.prepare(pl.from_pandas(NOISE), features=pa.table(nodes))
    result = ad.propagate(prepared, sample(TRUTH, 5))
    again = result.model.predict(pa.table(NOISE), sample(TRUTH, 5), features=pl.from_pandas(nodes))
    assert accuracy(again, TRUTH[result.nodes]) > 0.9
    assert again.labels == result.labels


def test_points_may_be_any_frame(make):
    points = pd.DataFrame({"x": TELLING, "y": WEAK})
    ours, right = (ad.knn_graph(p, output="scipy") for p in (make(points), points.to_numpy()))
    assert_allclose(ours.toarray(), right.toarray())


@pytest.mark.parametrize("mark", ["?", "-", "N/A", "A17"])
def test_marks_among_numbers_leave_the_rest_of_the_column(mark):
    marked = np.arange(N) % 20 == 0
    cells = pd.Series(TELLING, dtype=object).mask(marked, mark)
    assert_allclose(encoded(cells)[~marked, 0], TELLING[~marked])
    assert_array_equal(encoded(cells)[:, 1], marked)


@pytest.mark.parametrize(
    "spell",
    [
        "{:,.2f}".format,
        "${:,.2f}".format,
        "{:.2f} kg".format,
        "{:.2f}%".format,
        lambda x: f"{x:.2f}" + " kg" * int(x > 900),
        lambda x: f"{x:,.2f} €".translate(str.maketrans(",.", ".,")),
        lambda x: f"{x:,.2f}".replace(",", "\N{NO-BREAK SPACE}").replace("-", "\N{MINUS SIGN}"),
    ],
)
def test_units_and_grouped_thousands_leave_the_number(spell):
    numbers = (400 * TELLING).round(2)
    assert_allclose(encoded([*map(spell, numbers)]), numbers[:, np.newaxis])


@pytest.mark.parametrize(
    "cells", [["5 kg", "9 lb"], ["800", "5k"], ["1st", "2nd"], ["1-9", "10-19"]]
)
def test_numbers_that_cannot_be_compared_are_categories(cells):
    assert fit_columns(pd.DataFrame({"x": cells * 5}))[0].kind == "category"


def test_one_stray_comma_does_not_make_thousands_of_the_other_cells():
    assert encoded(["1.234", "0.5", "2,5"]).ravel().tolist() == [1.234, 0.5, 2.5]
    assert encoded(["1.234", "7", "2,5"]).ravel().tolist() == [1234, 7, 2.5]


def test_a_model_remembers_what_the_comma_was():
    columns = fit_columns(pd.DataFrame({"x": ["0,5", "1,25", "7"]}))
    assert encode(pd.DataFrame({"x": ["1,200"]}), columns).tolist() == [[1.2]]


@pytest.mark.parametrize(
    "spellings",
    [
        *([s] for s in ("%m/%d/%Y", "%d/%m/%Y", "%d.%m.%Y", "%Y/%m/%d", "%d-%b-%Y", "%B %d, %Y")),
        *([s] for s in ("%m/%d/%y", "%d-%b-%y", "%d/%m/%Y %H:%M")),
        ["%Y-%m-%d", "%d.%m.%Y", "%d %B %Y"],
    ],
    ids=" and ".join,
)
def test_dates_in_any_spelling_are_the_same_dates(spellings):
    dates = pd.date_range("2011-03-01", periods=N, freq="3D")
    cells = [date.strftime(spellings[i % len(spellings)]) for i, date in enumerate(dates)]
    assert_array_equal(encoded(cells), encoded(dates))


def test_dates_that_may_have_the_day_or_the_month_first_are_warned_of():
    with pytest.warns(ad.AnisodiffWarning, match="may have the day or the month first"):
        encoded(["01/02/2011", "03/04/2011"])


def test_dates_may_lie_centuries_apart():
    seconds = encoded(pd.to_datetime(["1700-01-01", "2020-01-01"]))[:, 0]
    assert np.diff(seconds) == [86_400 * (320 * 365 + 77)]


def test_the_letter_case_of_a_category_counts_only_where_nothing_else_differs():
    tidy = ["new york", "paris", "rome"] * 2
    untidy = ["New York", "PARIS", "rome", "new  york", "Paris ", "Rome."]
    assert_array_equal(encoded(untidy), encoded(tidy))
    assert_array_equal(encoded(["AA", "Aa", "aa"] * 2), np.tile(np.eye(3), (2, 1)))


@pytest.mark.parametrize(
    ("telling", "filler", "space"),
    [
        (["किताब", "कातिब"], ["यह", "एक", "नया", "पुराना", "बड़ा", "छोटा", "घर"], " "),
        (["படம்", "பாடம்"], ["இது", "ஒரு", "புதிய", "பழைய", "பெரிய", "சிறிய", "வீடு"], " "),
        (["足球", "银行"], ["这是", "一个", "新的", "旧的", "大型", "小型", "房子"], ""),
    ],
    ids=["Hindi", "Tamil", "Chinese"],
)
def test_a_word_in_another_script_gets_its_flag(telling, filler, space):
    rng = np.random.default_rng(0)
    texts = [space.join([*rng.choice(filler, 5), telling[label]]) for label in TRUTH]
    assert (encoded(texts).T == TRUTH).all(axis=1).any()


def test_a_ranking_is_used_and_a_row_number_is_not():
    place = np.argsort(np.argsort(TELLING))
    estimates = ad.regress(NOISE, sample(place * 1.0, 80), features=pd.DataFrame({"place": place}))
    assert np.corrcoef(estimates.values, place)[0, 1] > 0.95
    table = pd.DataFrame({"x": TELLING})
    tickets = table.assign(ticket=np.random.default_rng(1).permutation(N))
    with pytest.raises(ad.AnisodiffError, match=r"set_index\('ticket'\) or rename_axis\('node'\)"):
        ad.propagate(NOISE, KNOWN, features=tickets)
    with_it, without = (
        ad.propagate(NOISE, KNOWN, features=t, method="laplace").scores
        for t in (tickets.rename_axis("node"), table)
    )
    assert_allclose(with_it, without, atol=1e-5)


def test_the_settings_of_scikit_learn_do_not_reach_the_features():
    table = pd.DataFrame({"x": TELLING, "town": np.array([*"abc"])[np.arange(N) % 3]})
    right = ad.propagate(NOISE, sample(TRUTH, 5), features=table).scores
    with sklearn.config_context(transform_output="pandas"):
        assert_array_equal(ad.propagate(NOISE, sample(TRUTH, 5), features=table).scores, right)


def test_an_array_of_too_many_columns_of_values_is_refused():
    with pytest.raises(ad.AnisodiffError, match="1,001 distinct columns, and the limit is 1,000"):
        ad.regress(pair(), np.ones((8, 1001)))


def test_a_series_of_ids_that_a_gap_made_floats_is_no_series_of_weights():
    for ids in pd.Series([30, 32, 33]), pd.Series([30, None, 32, 33]):
        with pytest.raises(ad.AnisodiffError, match="may be nodes or weights"):
            ad.rank(nx.karate_club_graph(), ids)


def test_tags_in_one_text_are_split_as_we_write_them():
    assert ad.tag(pair(), {0: "judo|kata", 7: "kata"}, method="laplace").labels[0] == {
        "judo",
        "kata",
    }


def test_labels_in_one_column_or_under_names_that_a_matrix_lacks_are_in_row_order():
    W, labels = nx.to_scipy_sparse_array(pair()), ["a", *[None] * 6, "b"]
    for given in np.array(labels)[:, np.newaxis], pd.Series(labels, [*"zyxwvuts"]):
        assert word(ad.propagate(W, given, method="laplace")) == "aaaabbbb"


def left_out(columns, known=KNOWN, job="propagate"):
    """The columns that do not reach the fit, all of which a warning must name."""
    table = pd.DataFrame({"x": WEAK} | columns)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        asked = question(NOISE, known, job, features=table)
    gone = {*table} - {*asked.data.features.table.values}
    assert [str(warning.message) for warning in caught] == asked.notes
    assert all(repr(name) in " ".join(asked.notes) for name in gone)
    return gone


@pytest.mark.parametrize(
    "column",
    [
        GIVEN,
        GIVEN.fillna(-1),
        GIVEN.fillna(0),
        GIVEN.map({0: "no", 1: "yes"}),
        GIVEN.map({0: "closed", 1: "writeoff"}).fillna("open"),
        GIVEN.map({0: "closed", 1: "writeoff"}).fillna(pd.Series(["new", "open"] * (N // 2))),
    ],
    ids=["gaps", "-1", "0", "renamed", "a status", "a status with two other values"],
)
def test_a_column_that_gives_the_labels_away_is_left_out_and_named(column):
    assert left_out({"y": column}) == {"y"}


@pytest.mark.parametrize("job", ["regress", "tag", "rank"])
def test_the_other_jobs_leave_their_own_column_out_too(job):
    column, known = {
        "regress": (GIVEN + WEAK, (GIVEN + WEAK).dropna().to_dict()),
        "tag": (GIVEN.map({0: "a", 1: "a|b"}), {n: [*"ab"[: 1 + c]] for n, c in KNOWN.items()}),
        "rank": (GIVEN == 1, [node for node in KNOWN if KNOWN[node]][:15]),
    }[job]
    column = pd.Series(range(N)).isin(known) if job == "rank" else column
    assert left_out({"y": column}, known, job) == {"y"}


def test_a_flag_for_the_known_members_of_a_rare_class_is_left_out():
    flag = (np.arange(N) < 10).astype(int)
    assert left_out({"y": flag}, dict(enumerate(flag[:80].tolist()))) == {"y"}


def test_the_column_of_the_labels_is_left_out_of_a_matrix():
    with pytest.warns(ad.AnisodiffWarning, match="column 1"):
        asked = question(NOISE, KNOWN, features=np.column_stack([WEAK, GIVEN.fillna(-1)]))
    assert not asked.data.features.matrix[:, 1].any()


def test_the_columns_of_an_earlier_result_are_left_out():
    earlier = ad.propagate(NOISE, KNOWN, features=WEAK[:, np.newaxis])
    for table in earlier.to_pandas(), earlier.to_pandas().add_prefix("old_"):
        assert left_out(dict(table.items())) == {*table}


def test_a_perfect_predictor_that_all_the_nodes_have_stays():
    good = {
        "same": TRUTH,
        "number": TELLING,
        "word": np.array([*"abcd"])[TRUTH + np.arange(N) % 2 * 2],
    }
    assert left_out(good) == set()
    # The oldest nodes are the labelled ones, and they differ in that alone.
    by_age = {"joined": np.arange(N) + 0.5, "year": 2000 + np.arange(N) // 20}
    assert left_out(good | by_age, dict(enumerate(TRUTH[:80].tolist()))) == set()
