"""`regress`, `tag` and `rank` on public data, beside the usual ways."""

import warnings
from time import process_time

import numpy as np
from datasets import load, parser
from measuring import heading, row
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.metrics import average_precision_score, f1_score, r2_score
from tables import dense_features

import nx_anisodiff as ad

COUNTY = "income", "education", "unemployment", "election"


def numbers(folder):
    def measure(data, X, table, y, seed):
        rows, others = np.split(
            np.random.default_rng(seed).permutation(len(y)), [int(0.6 * len(y))]
        )
        known = dict(zip(rows.tolist(), y[rows], strict=True))
        ours = ad.regress(data.adjacency, known, features=X, n_jobs=1)
        harmonic = ad.regress(data.adjacency, known, method="laplace").values
        trees = HistGradientBoostingRegressor(random_state=0).fit(table[rows], y[rows])
        guesses = ours.values, np.nan_to_num(harmonic, nan=y[rows].mean()), trees.predict(table)
        low, high = ours.interval(0.9)
        covered = ((low <= y) & (y <= high))[others].mean()
        return *(r2_score(y[others], guess[others]) for guess in guesses), covered

    county = load(folder, "county_2012")
    table, names = county.arrays["table"], county.arrays["table_columns"].tolist()
    tasks = []
    for name in COUNTY:
        X = np.delete(table, names.index(name), axis=1)
        tasks.append((f"county_2012, {name}", county, X, X, table[:, names.index(name)]))
    for data in (load(folder, name) for name in ("twitch_ptbr", "wiki_chameleon_traffic")):
        tasks.append((data.name, data, data.x, dense_features(data, 128), data.arrays["targets"]))
    columns = "`auto`", "`laplace`", "Boosting on the features", "Share in the 90% interval"
    heading("Numbers: R² with 60% known", "", *columns)
    for title, *task in tasks:
        row(title, *(f"{x:.3f}" for x in np.mean([measure(*task, s) for s in (0, 1)], axis=0)))


def tags(folder):
    def f1(truth, guessed):
        scores = (f1_score(truth, guessed, average=a, zero_division=0) for a in ("micro", "macro"))
        return " / ".join(f"{100 * score:.1f}" for score in scores)

    columns = "Known", "True number of tags", "Own thresholds", "Time (s)"
    heading("Tags: Micro-F1 / Macro-F1 (%)", "", *columns)
    blog = "blogcatalog_multi"
    for name, share in (blog, 0.1), (blog, 0.5), ("ppi_multi", 0.5), ("humloc_multi", 0.5):
        data = load(folder, name)
        has = data.arrays["multilabels"].astype(bool)
        order = np.random.default_rng(0).permutation(len(has))
        rows, others = np.split(order, [int(share * len(has))])
        known, start = {int(i): np.flatnonzero(has[i]).tolist() for i in rows}, process_time()
        result = ad.tag(data.adjacency, known, features=data.x, n_jobs=1)
        seconds, scores = process_time() - start, np.zeros(has.shape)
        scores[:, result.classes] = result.scores
        top = (-scores).argsort(axis=1).argsort(axis=1) < has.sum(axis=1, keepdims=True)
        own = np.array([np.isin(range(has.shape[1]), list(result.labels[i] or ())) for i in others])
        cells = f1(has[others], top[others]), f1(has[others], own), f"{seconds:.1f}"
        row(name, f"{share:.0%}", *cells)


def large_groups(data):
    """A mask of the members of each tag or class that has at least 50."""
    has = data.arrays.get("multilabels", data.truth[:, None] == range(data.truth.max() + 1))
    return [members for members in has.T.astype(bool) if members.sum() >= 50]


def precision(prepared, members, count, seed, method):
    """The average precision with which `count` random members lead to the others."""
    given = np.random.default_rng(seed).permutation(np.flatnonzero(members))[:count]
    scores = ad.rank(prepared, given.tolist(), method=method, n_jobs=1).scores
    return average_precision_score(np.delete(members, given), np.delete(scores, given))


def rankings(folder):
    heading("Rankings: mean average precision (%)", "", "Positives", "`auto`", "`pagerank`")
    for name in "ppi_multi", "blogcatalog_multi", "humloc_multi", "lastfm_asia", "cora", "tolokers":
        data, count = load(folder, name), 20
        groups = large_groups(data)[:25]
        if name == "tolokers":
            groups, count = [data.truth == 1] * 5, 50
        prepared = ad.prepare(data.adjacency, features=data.x)
        means = (
            np.mean([precision(prepared, g, count, seed, method) for seed, g in enumerate(groups)])
            for method in ("auto", "pagerank")
        )
        row(name, count, *(f"{100 * mean:.1f}" for mean in means))


def main():
    parts = {f.__name__: f for f in (numbers, tags, rankings)}
    options = parser(__doc__)
    options.add_argument("--parts", nargs="+", choices=parts, default=parts)
    args = options.parse_args()
    warnings.simplefilter("ignore", ad.AnisodiffWarning)
    for name in args.parts:
        parts[name](args.data)


if __name__ == "__main__":
    main()
