"""Accuracy on public data sets, a little below what the manual reports."""

import numpy as np
import pandas as pd
import pytest
from datasets import draw, draw_share, hidden, load, load_tables, predicted, read_tables
from forecasts import driver_scores, traders
from shifted_labels import case
from sklearn.metrics import roc_auc_score

import nx_anisodiff as ad

pytestmark = pytest.mark.filterwarnings("ignore::nx_anisodiff.AnisodiffWarning")

#: Every bound is here, so that loosening one shows.
BOUNDS = {
    "least accuracy on the Planetoid split": {"cora": 83, "citeseer": 71},
    "least accuracy from 20 labels per class": {
        "texas": 77.8,
        "cornell": 72.8,
        "polblogs": 77,
        "football": 87.7,
    },
    "most error of AND": {"usps": 4, "coil": 13.1, "coil2": 3.3, "text": 25.5},
    "least accuracy from random labels": {"github": 79},  # its largest class has 74.2
    "range of the drivers' AUC or error": {"dnf": (0.835, 1), "position": (0, 2.65)},
    "bad ratings": {"least mean AUC": 0.79, "widest interval": (0.55, 0.99)},
    "least accuracy with time=": {"vis_papers": 84, "bitcoin_otc": 81},
}


def for_each(what):
    return pytest.mark.parametrize(("name", "bound"), BOUNDS[what].items())


def mean_accuracy(W, truth, draws, **options):
    """A node that no label reaches counts as wrong."""
    guesses = ((predicted(ad.propagate(W, known, **options)), known) for known in draws)
    return 100 * np.mean([np.mean(g == truth, where=hidden(truth, k)) for g, k in guesses])


@for_each("least accuracy on the Planetoid split")
def test_the_planetoid_splits(data_folder, name, bound):
    data = load(data_folder, name)
    known = {node: data.truth[node] for node in data.splits["train"]}
    right = predicted(ad.propagate(data.adjacency, known, features=data.x)) == data.truth
    assert 100 * right[data.splits["test"]].mean() >= bound


@for_each("least accuracy from 20 labels per class")
def test_the_default_on_small_networks(data_folder, name, bound):
    data = load(data_folder, name)
    draws = [draw(data.truth, 20, seed) for seed in range(5)]
    assert mean_accuracy(data.adjacency, data.truth, draws, features=data.x) >= bound


def errors_of_and_and_iso(data_folder, name):
    data = load(data_folder, name)
    W = ad.knn_graph(data.x, metric="cosine" if name == "text" else "euclidean", output="scipy")
    draws = [dict(zip(rows, data.truth[rows], strict=True)) for rows in data.splits["splits100"]]
    return [100 - mean_accuracy(W, data.truth, draws, method=m) for m in ("and", "iso")]


LOSES = pytest.mark.xfail(reason="`iso` is ahead on text", strict=True, raises=AssertionError)


@pytest.mark.parametrize("name", ["usps", "coil", "coil2", pytest.param("text", marks=LOSES)])
def test_and_beats_isotropic_diffusion(data_folder, name):
    joint, iso = errors_of_and_and_iso(data_folder, name)
    assert joint <= min(BOUNDS["most error of AND"][name], iso)


def test_and_keeps_its_accuracy_on_text(data_folder):
    assert errors_of_and_and_iso(data_folder, "text")[0] <= BOUNDS["most error of AND"]["text"]


@for_each("least accuracy from random labels")
@pytest.mark.parametrize("method", ["iso", "al", "an", "ald", "and"])
def test_random_labels_on_github_beat_its_largest_class(data_folder, method, name, bound):
    data = load(data_folder, name)
    draws = [draw_share(data.truth, 0.005, seed) for seed in range(3)]
    assert mean_accuracy(data.adjacency, data.truth, draws, method=method) > bound


@for_each("range of the drivers' AUC or error")
def test_forecasts_for_the_drivers(data_folder, name, bound):
    assert bound[0] < driver_scores(data_folder, name, seed=0)[0] < bound[1]


def test_forecasts_of_bad_ratings(data_folder):
    edges, areas = read_tables(data_folder, "bitcoin_otc")["edges"], []
    history = traders(edges, pd.date_range("2011-01-01", "2013-07-01", freq="MS"))
    lowest, highest = BOUNDS["bad ratings"]["widest interval"]
    for date in "2013-01-01", "2013-07-01":
        now = history[history["time"] == date]
        result = ad.forecast(edges, history, "30D", at=date, among=now["node"], edge_features=True)
        areas.append(roc_auc_score(now["value"], result.scores[:, 1]))
        low, high = result.report().backtest.interval
        assert lowest < low < areas[-1] < high < highest
    assert np.mean(areas) > BOUNDS["bad ratings"]["least mean AUC"]


@for_each("least accuracy with time=")
def test_labels_of_the_past(data_folder, name, bound):
    time = load_tables(data_folder, name).arrays["nodes"]["time"]
    result, truth = case(data_folder, "past", name, time=time)
    assert 100 * np.mean(predicted(result) == truth, where=(truth >= 0) & ~result.labelled) > bound
