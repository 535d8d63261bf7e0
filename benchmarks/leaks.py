"""Planted leaks and honest strong evidence: how often each is left out, doubted or believed."""

import argparse
import warnings
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from measuring import heading, row
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import roc_auc_score

import nx_anisodiff as ad


@dataclass
class World:
    """Accounts that pay each other. Class 1 is the one that evidence marks."""

    rng: np.random.Generator
    truth: np.ndarray
    labelled: np.ndarray
    nodes: pd.DataFrame
    edges: pd.DataFrame
    among: list | None
    words: str

    @classmethod
    def drawn(cls, seed):
        rng = np.random.default_rng(seed)
        shares = [[0.5, 0.5], [0.5, 0.3, 0.2], [0.96, 0.04], [0.985, 0.015]][rng.integers(4)]
        n = int(rng.choice([800, 2000]) * (1 if shares[1] > 0.1 else 3))
        truth, alike = rng.choice(len(shares), n, p=shares), rng.choice([0, 0.3, 0.7])
        activity = rng.lognormal(0, 0.6, n)
        payer, payee = rng.choice(n, (2, 3 * n), p=activity / activity.sum())
        for c in range(len(shares)):
            own = (truth[payer] == c) & (rng.random(3 * n) < alike)
            payee[own] = rng.choice(np.flatnonzero(truth == c), own.sum())
        payer, payee = np.append(payer, np.arange(n)), np.append(payee, rng.permutation(n))
        signal, share = rng.choice([0, 0.6, 1.2]), rng.choice([0.1, 0.3])
        nodes = pd.DataFrame({"x": rng.normal(signal * truth), "plan": rng.choice([*"abc"], n)})
        how = rng.choice(["at random", "at random", "by class", "hubs"])
        odds = {"by class": np.array(shares)[truth] ** -0.6, "hubs": activity}.get(how, np.ones(n))
        labelled = np.zeros(n, bool)
        labelled[rng.choice(n, int(share * n), replace=False, p=odds / odds.sum())] = True
        among = [None, np.flatnonzero(nodes["plan"] == "a").tolist()][rng.integers(2)]
        words = f"{n} nodes, {shares}, {alike} alike, x {signal}, {share} labelled {how}"
        edges = pd.DataFrame({"source": payer, "target": payee})
        return cls(rng, truth, labelled, nodes, edges, among, words + ", among" * bool(among))

    def chance(self, p):
        return self.rng.random(len(self.truth)) < p

    @property
    def known(self):
        return {int(node): int(self.truth[node]) for node in np.flatnonzero(self.labelled)}

    def call(self, edges=None, nodes=None, **more):
        edges, nodes = self.edges.assign(**edges or {}), self.nodes.assign(**nodes or {})
        return ad.propagate(edges, self.known, features=nodes, among=self.among, n_jobs=1, **more)

    def with_table(self, rows, **columns):
        accounts = self.nodes.assign(account=self.nodes.index, kind=pd.Series(self.known))
        cases = pd.DataFrame({"account": self.nodes.index, **columns})[rows]
        links = {("pay", "source"): "accounts", ("pay", "target"): "accounts"}
        tables = {"accounts": accounts, "pay": self.edges, "cases": cases}
        db = ad.from_tables(tables, {"accounts": "account"}, links)
        among = self.among and [("accounts", node) for node in self.among]
        return ad.propagate(db, ("accounts", "kind"), among=among, n_jobs=1)

    def on_edges(self, values, **more):
        return self.call({"y": np.asarray(values)[self.edges["source"]]}, edge_features="y", **more)

    def forest(self):
        X = np.column_stack([self.nodes["x"], self.rng.normal(size=(len(self.truth), 4))])
        trees = RandomForestClassifier(50, random_state=0)
        return trees.fit(X[self.labelled], self.truth[self.labelled]).predict_proba(X)


def leaks(w):
    """By place, the calls whose evidence was written from the labels."""
    marked, n = w.labelled & (w.truth == 1), len(w.truth)
    copy, amount = np.where(w.labelled, w.truth, np.nan), w.rng.lognormal(3, 1, n)
    strays, some = marked | (~w.labelled & w.chance(0.01)), marked & w.chance(0.6)
    either = marked[w.edges["source"]] | marked[w.edges["target"]]
    noisy = np.where(w.chance(0.2), w.rng.permutation(w.truth), w.truth)
    return {
        "node columns": {
            "a copy": lambda: w.call(nodes={"y": copy}),
            "an amount": lambda: w.call(nodes={"y": amount * some}),
            "strays": lambda: w.call(nodes={"y": np.where(strays, "closed", None)}),
            "a score, raised": lambda: w.call(nodes={"y": w.rng.normal(6 * marked)}),
            "a forest's scores": lambda: w.call(nodes={"y": w.forest()[:, 1]}),
        },
        "edge columns": {
            "a copy": lambda: w.on_edges(copy),
            "no direction": lambda: w.on_edges(np.where(marked, "bad", "ok"), directed=False),
            "either end": lambda: w.call({"y": either}, edge_features="y"),
            "a type": lambda: w.call({"y": strays[w.edges["source"]]}, edge_type="y"),
        },
        "other tables": {
            "cases": lambda: w.with_table(marked, amount=amount),
            "some cases": lambda: w.with_table(some, amount=amount),
            "strays": lambda: w.with_table(strays, amount=amount),
            "verdicts": lambda: w.with_table(w.labelled, verdict=w.truth.astype(str) + "!"),
            "statuses": lambda: w.with_table(np.ones(n, bool), status=np.where(marked, "x", "o")),
        },
        "guesses": {
            "an earlier run": lambda: w.call(guesses=w.call().labels),
            "a forest": lambda: w.call(guesses=w.forest().argmax(axis=1).tolist()),
            "corrected": lambda: w.call(guesses=np.where(w.labelled, w.truth, noisy).tolist()),
        },
    }


def honest(w):
    """The same for strong evidence that owes nothing to the labels."""
    member, n = w.truth == 1, len(w.truth)
    flag, amount = np.where(member, w.chance(0.85), w.chance(0.002)), w.rng.lognormal(3, 1, n)
    score, active = w.rng.normal(3 * member), w.labelled | w.chance(0.15)

    def guesses(wrong):
        return np.where(w.chance(wrong), w.rng.permutation(w.truth), w.truth).tolist()

    return {
        "node columns": {
            "a flag": lambda: w.call(nodes={"y": flag}),
            "the class itself": lambda: w.call(nodes={"y": w.truth}),
            "a score": lambda: w.call(nodes={"y": score}),
            "a category": lambda: w.call(
                nodes={"y": [f"c{c}" for c in 3 * w.truth + np.arange(n) % 3]}
            ),
            "of the active": lambda: w.call(nodes={"y": np.where(active, score, np.nan)}),
        },
        "edge columns": {
            "a flag": lambda: w.on_edges(flag),
            "an amount": lambda: w.on_edges(np.exp(score), directed=False),
            "a type": lambda: w.call({"y": flag[w.edges["source"]]}, edge_type="y"),
        },
        "other tables": {
            "chargebacks": lambda: w.with_table(flag, amount=amount),
            "scores": lambda: w.with_table(np.ones(n, bool), score=score),
            "some scores": lambda: w.with_table(w.chance(0.5), score=score),
        },
        "guesses": {
            "good": lambda: w.call(guesses=guesses(0.1)),
            "nearly perfect": lambda: w.call(guesses=guesses(0.02)),
        },
    }


def outcome(kinds, seed):
    """The place of the evidence, what became of it, whether the figures hold, and the case."""
    warnings.simplefilter("ignore")
    world = World.drawn(seed)
    while min(np.bincount(world.truth[own], minlength=2)[1] for own in _groups(world)) < 5:
        world = World.drawn(world.rng.integers(2**32))
    places = kinds(world)
    place = [*places][seed % len(places)]
    kind = [*places[place]][seed // len(places) % len(places[place])]
    result, asked = places[place][kind](), _groups(world)[1]
    report, fate = result.report(), "believed"
    if any(note.startswith(("Left out", "The guesses seem")) for note in report.notes):
        fate = "left out"
    elif report.accuracy is None:
        fate = "doubted"
    order = np.argsort([node[1] if isinstance(node, tuple) else node for node in result.nodes])
    scores, truth = result.scores[order][asked], world.truth[asked]
    holds = report.accuracy is None or _holds(result, report, scores, truth)
    return place, fate, holds, f"{seed}: {place}, {kind}; {world.words}"


def _groups(world):
    asked = np.isin(range(len(world.truth)), world.among or range(len(world.truth)))
    return world.labelled, asked & ~world.labelled


def _holds(result, report, scores, truth):
    """The accuracy of a rare class is high anyway, so the AUC must hold too, but for chance."""
    held = result.held_out.dropna()
    claimed = roc_auc_score(held["label"] == 1, held["score_1"])
    area = roc_auc_score(truth == 1, scores[:, 1])
    sizes = (held["label"] == 1).sum(), (truth == 1).sum()
    error = np.sqrt(sum(area * (1 - area) / size for size in sizes))
    right = np.mean(scores.argmax(axis=1) == truth)
    return right > report.interval[0] - 0.03 and claimed < area + 0.03 + 2 * error


def main():
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("--cases", type=int, default=240, help="of each of the two kinds")
    options.add_argument("--seed", type=int, default=10_000)
    options.add_argument("--list", action="store_true", help="name the cases that went wrong")
    args = options.parse_args()
    for title, kinds in ("Leaks", leaks), ("Honest evidence", honest):
        with ProcessPoolExecutor() as processes:
            found = processes.map(partial(outcome, kinds), range(args.seed, args.seed + args.cases))
        table = pd.DataFrame(found, columns=["place", "fate", "holds", "case"])
        fates = "left out", "doubted", "believed"
        heading(title, "", "Cases", *(f.capitalize() for f in fates), "Estimate honest or withheld")
        for place, own in [*table.groupby("place", sort=False), ("All", table)]:
            row(place, len(own), *((own["fate"] == f).sum() for f in fates), own["holds"].sum())
        odd = table["fate"] != ("left out" if kinds is leaks else "believed")
        for own in table[odd | ~table["holds"]].itertuples() if args.list else ():
            print(own.fate, "" if own.holds else "and too hopeful", own.case)


if __name__ == "__main__":
    main()
