"""Graphs that follow one law, and the four jobs on them, for the tests of fitted models."""

import json
from dataclasses import dataclass
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd

import nx_anisodiff as ad

JOBS = "propagate", "regress", "tag", "rank"
#: With negatives, a ranking is learned in quite another way.
CASES = (*JOBS, "rank_with_negatives")
#: Each ``<case>.anisodiff`` here has its call of `predict` in calls.json. Those of the `CASES` were
#: fitted on 120 known nodes of a `World` of 240.
RELEASED = Path(__file__).parent / "released" / "models"
RELEASED_CASES = sorted(path.stem for path in RELEASED.glob("*.anisodiff"))
TEAMS, TAGS = ["blue", "green", "red"], ["early", "senior"]


@dataclass(frozen=True)
class World:
    """Circles of ten nodes, each in one of three teams, which all the columns hint at."""

    G: nx.Graph
    table: pd.DataFrame
    team: np.ndarray
    amount: np.ndarray
    tags: np.ndarray

    @classmethod
    def drawn(cls, n, seed):
        rng, circle = np.random.default_rng(seed), np.arange(n) % (3 * (n // 30))
        linked = rng.random((n, n)) < np.where(circle[:, np.newaxis] == circle, 0.5, 1 / n)
        team = circle % 3
        G = nx.from_numpy_array(np.triu(linked, 1), edge_attr=None)
        nx.add_path(G, np.argsort(circle + rng.random(n)).tolist())
        G = nx.relabel_nodes(G, lambda node: f"user{node}")

        def hint(share, k=3):
            return np.where(rng.random(n) < share, team, rng.integers(k, size=n))

        words = np.array(["sail", "ride", "climb", "walk", "swim", "read", "cook", "sing", "row"])
        age = (35 + 6 * team + rng.normal(0, 5, n)).round(1)
        columns = {
            "age": age,
            "city": np.array(["Oslo", "Lima", "Pune"])[hint(0.4)],
            "note": [*map(" ".join, words[np.array([hint(0.1, 9) for _ in range(4)]).T])],
        }
        amount = (5 * team + age / 5 + rng.normal(size=n)).round(3)
        tags = np.column_stack([team == 0, age > 42])
        return cls(G, pd.DataFrame(columns, list(G)), team, amount, tags)

    def given(self, case, n_known):
        """What is known of the first nodes."""
        rows = list(enumerate(self.G))[:n_known]
        positives, negatives = (
            [node for i, node in rows if (self.team[i] == 0) == wanted] for wanted in (True, False)
        )
        known = {
            "propagate": {node: TEAMS[self.team[i]] for i, node in rows},
            "regress": {node: self.amount[i] for i, node in rows},
            "tag": {node: {TAGS[j] for j in np.flatnonzero(self.tags[i])} for i, node in rows},
        }.get(case, positives)
        more = {"negatives": negatives} if case == "rank_with_negatives" else {}
        return {"known": known} | more if n_known else {}


def fit(case, world, n_known, **options):
    arguments = {"features": world.table, "attribute": None, "n_jobs": 1}
    arguments |= world.given(case, n_known) | options
    return getattr(ad, case.split("_")[0])(world.G, arguments.pop("known"), **arguments)


def predict(model, case, world, n_known, **changes):
    arguments = {"G": world.G, "features": world.table, "attribute": None, "n_jobs": 1}
    return model.predict(**arguments | world.given(case, n_known) | changes)


def numbers_of(result):
    """The scores or the estimates, with a row for each node."""
    numbers = result.scores if hasattr(result, "scores") else result.values
    return numbers.reshape(len(numbers), -1)


def released_answers(case, folder=RELEASED):
    """What a stored model says of the stored graph, by the case and the number of known nodes."""
    call, model = (
        json.loads((folder / "calls.json").read_text())[case],
        folder / f"{case}.anisodiff",
    )
    nodes = pd.read_csv(folder / call.get("nodes", "nodes.csv"), index_col="node")
    edges = pd.read_csv(folder / call["edges"])
    kind = nx.DiGraph if call["directed"] else nx.Graph
    G, answers = (
        nx.from_pandas_edgelist(edges, edge_attr=call["edge_columns"], create_using=kind),
        {},
    )
    for n_known in call["n_known"]:
        given = {name: nodes[column][:n_known] for name, column in call["given"].items() if n_known}
        given |= {name: nodes[columns] for name, columns in call["whole"].items()}
        answers[f"{case} {n_known}"] = numbers_of(ad.load(model).predict(G, **given, n_jobs=1))
    return answers
