"""Databases and edges with columns, from the raw tables, beside what a practitioner would write."""

import warnings
from functools import partial

import numpy as np
import pandas as pd
from datasets import draw_share, parser, read_tables
from measuring import forget_peak, heading, in_new_process, megabytes, race, row
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, QuantileTransformer

import nx_anisodiff as ad


def imdb_movies(tables):
    """The tables without their leaking columns, how they join, the target, and the joined table."""
    tables["movies"] = movies = tables["movies"].drop(columns="genres")
    keys = {"movies": "movie_id", "actors": "actor_name", "directors": "director_name"}
    cast = tables["cast"].merge(tables["actors"])
    cast = cast.pivot(index="movie_id", columns="position")
    cast.columns = [f"{name}_{position}" for name, position in cast.columns]
    joined = movies.merge(tables["directors"], how="left").merge(cast.reset_index(), how="left")
    return keys, None, ("movies", "label"), joined.drop(columns="movie_id").infer_objects()


def formula1(tables):
    keys = {name: f"{name.removesuffix('s')}Id" for name in tables} | {"status": "statusId"}
    entries = tables["results"].merge(tables["races"][["raceId", "year", "circuitId"]])
    entries = entries.merge(tables["circuits"][["circuitId", "country"]])
    teams = tables["constructors"].rename(columns={"nationality": "team_country", "name": "team"})
    entries = entries.merge(teams[["constructorId", "team_country", "team"]])
    numbers, words = (
        ["year", "grid", "positionOrder", "points", "laps"],
        ["country", "team_country"],
    )
    summary = summed_up(entries, "driverId", numbers, [*words, "team", "statusId"])
    joined = tables["drivers"].join(summary, on="driverId").drop(columns="driverId")
    return keys, None, ("drivers", "nationality"), joined


def openflights(tables):
    leaking = ["country", "city", "icao", "latitude", "longitude", "utc_offset", "dst", "timezone"]
    region = tables["airports"]["timezone"].str.split("/").str[0]
    tables["airports"] = airports = tables["airports"].drop(columns=leaking).assign(region=region)
    keys, ends = {"airports": "airport_id", "airlines": "airline_id"}, ("source", "destination")
    links = {("routes", f"{end}_airport_id"): "airports" for end in ends}
    routes = tables["routes"].merge(tables["airlines"][["airline_id", "country"]], how="left")
    joined = airports
    for end, other in ends, ends[::-1]:
        words = ["country", "airline", "equipment", f"{other}_airport"]
        summary = summed_up(routes, f"{end}_airport_id", ["stops"], words).add_prefix(f"{end}_")
        joined = joined.join(summary, on="airport_id")
    return keys, links, ("airports", "region"), joined.drop(columns="airport_id")


def summed_up(rows, key, numbers, words):
    """By key: the number of rows, three figures for each number, and the commonest of each word."""
    groups = rows.groupby(key)
    summary = groups[numbers].agg(["mean", "min", "max"]).astype(float)
    summary.columns = summary.columns.map("_".join)
    for name in words:
        counts = rows.value_counts([key, name]).reset_index().drop_duplicates(key)
        summary[f"usual_{name}"] = counts.set_index(key)[name].astype(str)
    return summary.assign(n_rows=groups.size())


def peers(joined, known):
    """What boosted trees and a logistic regression predict from the joined table."""
    X = joined.apply(lambda column: column.dt.year if column.dtype.kind == "M" else column)
    numbers = [name for name in X if X[name].dtype.kind in "biuf"]
    words = [name for name in X if name not in numbers]
    texts = [name for name in ("text", "title", "name") if name in words]
    X = pd.concat([X[numbers].astype(float), X[words].fillna("").astype(str)], axis=1)
    categories = [name for name in words if name not in texts]
    codes = OrdinalEncoder(
        handle_unknown="use_encoded_value", unknown_value=-1, min_frequency=2, max_categories=250
    )
    for_trees = make_column_transformer(
        (codes, categories),
        ("passthrough", numbers),
        *((TfidfVectorizer(max_features=100), name) for name in texts),
        sparse_threshold=0,
    )
    trees = HistGradientBoostingClassifier(
        max_iter=60,
        min_samples_leaf=5,
        max_depth=4,
        l2_regularization=1,  # Without a penalty, boosting diverges on rare classes.
        categorical_features=range(len(categories)),
        early_stopping=False,
        random_state=0,
    )
    scaled = make_pipeline(QuantileTransformer(), SimpleImputer(add_indicator=True))
    for_regression = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), categories),
        (scaled, numbers),
        *((TfidfVectorizer(), name) for name in texts),
    )
    regression = LogisticRegression(C=3, max_iter=300)
    for model in make_pipeline(for_trees, trees), make_pipeline(for_regression, regression):
        yield model.fit(X.loc[known.index], known).predict(X)


def databases(args):
    columns = "Rows", "Classes", "Ours", "Boosted trees", "Regression", "Largest class"
    heading("Accuracy (%) with a fifth labelled", "", *columns)
    for case in (globals()[name] for name in args.sets):
        tables = read_tables(args.data, case.__name__)
        keys, links, (table, column), joined = case(tables)
        truth, found = joined.pop(column), []
        for seed in range(args.draws):
            known = truth.iloc[list(draw_share(pd.factorize(truth)[0], 0.2, seed))]
            tables[table][column] = known

            db = ad.from_tables(tables, keys, links)
            result = ad.propagate(db, (table, column), n_jobs=1)

            assert result.nodes == [(table, key) for key in tables[table][keys[table]]]
            answers = list(result.labels.values()), *peers(joined, known), known.mode()[0]
            scored = truth.notna() & ~truth.index.isin(known.index)
            found.append([100 * (truth == answer)[scored].mean() for answer in answers])
        means = (f"{mean:.1f}" for mean in np.mean(found, axis=0))
        row(f"{case.__name__}: {table}.{column}", f"{len(truth):,}", truth.nunique(), *means)


def noise_columns(n_edges, rng):
    return {
        "amount": rng.lognormal(3, 1, n_edges),
        "balance": rng.normal(0, 50, n_edges),
        "channel": rng.choice(["card", "cash", "cheque", "wire"], n_edges).astype(object),
        "when": pd.Timestamp("2020-01-01")
        + pd.to_timedelta(rng.integers(10**8, size=n_edges), "s"),
    }


def payments(n_nodes, n_edges, seed):
    """Three classes. The largest quarter of the payments stay in a class. The rest are random."""
    rng, truth = np.random.default_rng(seed), np.arange(n_nodes) % 3
    edges = pd.DataFrame(rng.integers(n_nodes, size=(n_edges, 2)), columns=["source", "target"])
    edges = edges.assign(**noise_columns(n_edges, rng))
    large = edges["amount"] > edges["amount"].quantile(0.75)
    alike = 3 * rng.integers(n_nodes // 3, size=n_edges) + edges["source"] % 3
    return edges.assign(target=edges["target"].mask(large, alike)), truth


def accuracy(edges, truth, known, **options):
    labels = pd.Series(ad.propagate(edges, known.to_dict(), n_jobs=1, **options).labels)
    scored = labels.index.intersection(truth.dropna().index).difference(known.index)
    return 100 * (labels[scored] == truth[scored]).mean()


def a_tenth(truth, seed):
    return truth.iloc[list(draw_share(pd.factorize(truth)[0], 0.1, seed))]


def planted(args):
    columns = "Without the columns", "With all four", "Told which edges count"
    heading(
        "Accuracy (%) with a tenth labelled, where large payments join like nodes", "", *columns
    )
    for per_node in 6, 10:
        found = []
        for seed in range(args.draws):
            edges, truth = payments(3000, 3000 * per_node, seed)
            run = partial(accuracy, truth=pd.Series(truth), known=a_tenth(pd.Series(truth), seed))
            told = edges.assign(weight=1e-6 + (edges["amount"] > edges["amount"].quantile(0.75)))
            found.append([run(edges), run(edges, edge_features=True), run(told)])
        row(f"{per_node} payments per node", *(f"{x:.1f}" for x in np.mean(found, axis=0)))


def noise(args):
    heading("Accuracy (%) with a tenth labelled", "", "Edges alone", "With four columns of noise")
    for name in "cora_guess", "vis_papers", "citeseer_text":
        tables, found = read_tables(args.data, name), []
        edges = tables["edges"][["source", "target"]]
        truth = tables["nodes"].set_index("node")["label"]
        truth = truth[truth.index.isin(edges.to_numpy().ravel())]
        for seed in range(args.draws):
            run = partial(accuracy, truth=truth, known=a_tenth(truth, seed))
            noisy = edges.assign(**noise_columns(len(edges), np.random.default_rng(seed)))
            found.append([run(edges), run(noisy, edge_features=True)])
        row(name, *(f"{x:.1f}" for x in np.mean(found, axis=0)))


def _call(n_edges, edge_features):
    edges, truth = payments(n_edges // 10, n_edges, 0)
    return partial(ad.propagate, edges, draw_share(truth, 0.1, 0), edge_features=edge_features)


def _peak(n_edges, edge_features):
    """What the call adds once a smaller one has loaded all the code, and the process's peak."""
    warnings.simplefilter("ignore")
    _call(n_edges // 5, edge_features)()
    call = _call(n_edges, edge_features)
    forget_peak()
    before = megabytes("VmRSS")
    call()
    return megabytes() - before, megabytes()


def cost(args):
    heading(f"{args.edges:,} edges", "", "Without the columns", "With four", "Ratio")
    times = race(*(_call(args.edges, columns) for columns in (None, True)), repeats=2)
    peaks = [in_new_process(_peak, args.edges, columns) for columns in (None, True)]
    names = "Time (s)", "Memory that the call adds (MB)", "Memory of the process (MB)"
    for name, (without, with_four) in zip(names, [times, *np.transpose(peaks)], strict=True):
        row(name, f"{without:.1f}", f"{with_four:.1f}", f"{with_four / without:.2f}")


def main():
    parts = {f.__name__: f for f in (databases, planted, noise, cost)}
    sets = [f.__name__ for f in (imdb_movies, formula1, openflights)]
    options = parser(__doc__)
    options.add_argument("--parts", nargs="+", choices=parts, default=parts)
    options.add_argument("--sets", nargs="+", choices=sets, default=sets)
    options.add_argument("--draws", type=int, default=3)
    options.add_argument("--edges", type=int, default=1_000_000)
    args = options.parse_args()
    warnings.simplefilter("ignore")
    for name in args.parts:
        parts[name](args)


if __name__ == "__main__":
    main()
