"""What guesses from a language model add, with no labels or a few; and cells in AnnData.

The first run embeds the texts with a sentence model, which takes minutes, and keeps the vectors.
"""

import hashlib
import tempfile
import warnings
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
from datasets import draw, draw_share, hidden, load_tables, parser, read_tables
from measuring import heading, row
from sklearn.linear_model import LogisticRegressionCV
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.neighbors import KNeighborsClassifier

import nx_anisodiff as ad

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
DEVELOPED = ["cora_guess", "citeseer_text", "cora_text", "wikispeedia"]
SET_ASIDE = ["debian_packages"]


@cache
def sentence_model():
    from sentence_transformers import SentenceTransformer

    return SentenceTransformer(MODEL)


def embedded(folder, texts):
    path = folder / f"{hashlib.sha256(repr([MODEL, *texts]).encode()).hexdigest()[:20]}.npy"
    if not path.exists():
        folder.mkdir(parents=True, exist_ok=True)
        np.save(path, sentence_model().encode(texts))
    return np.load(path)


def case(args, name, described=False):
    """The graph, the graph with its features, the truth, and the guesses. Classes are numbers."""
    data, tables = load_tables(args.data, name), read_tables(args.data, name)
    nodes, names = tables["nodes"], sorted(tables["nodes"]["label"].dropna().unique())
    if "guess" in nodes:
        words = pd.crosstab(tables["words"]["node"], tables["words"]["word"])
        features = words.loc[nodes["node"]].to_numpy()
        guesses = pd.get_dummies(nodes["guess"], dtype=float)
    else:
        meanings = dict.fromkeys(names) | (dict(tables["classes"].values) if described else {})
        features = data.x
        guesses = ad.guess(nodes["text"], meanings, encoder=partial(embedded, args.vectors))
    guesses = guesses[names].set_axis(range(len(names)), axis=1)
    return data.arcs(), ad.prepare(data.arcs(), features=features), data.truth, guesses


def accuracy(G, truth, known, guesses=None):
    said = ad.propagate(G, known or None, guesses=guesses, n_jobs=1).labels.values()
    return 100 * np.mean((np.array([*said]) == truth)[hidden(truth, known)])


def no_labels(args):
    heading("No labels: accuracy (%)", "", "The guess", "With the edges", "And the features")
    for name in args.sets:
        described = {"classes", "words"} & read_tables(args.data, name).keys() == {"classes"}
        for own in [False, True][: 1 + described]:
            edges, both, truth, guesses = case(args, name, own)
            alone = 100 * np.mean((guesses.to_numpy().argmax(axis=1) == truth)[truth >= 0])
            found = alone, *(accuracy(G, truth, {}, guesses) for G in (edges, both))
            row(name + ", with descriptions" * own, *(f"{x:.1f}" for x in found))


def with_labels(args):
    """Random guesses are drawn for each node. Misnamed ones are the real ones, with the classes'
    names moved on by one, so that they agree along the edges and are wrong."""
    columns = "Labels", "Alone", "With the guesses", "With random ones", "With misnamed ones"
    heading("With labels and features: accuracy (%)", "", *columns)
    for name in args.sets:
        _, G, truth, guesses = case(args, name)
        for amount in args.labels:
            found = []
            for seed in range(args.seed, args.seed + args.draws):
                known = draw_share(truth, amount, seed) if amount < 1 else draw(truth, amount, seed)
                noise = np.random.default_rng(seed).choice(guesses.columns, len(truth))
                misnamed = guesses.set_axis(np.roll(guesses.columns, 1), axis=1)
                kinds = None, guesses, noise, misnamed
                found.append([accuracy(G, truth, known, kind) for kind in kinds])
            labels = f"{amount:.0%}" if amount < 1 else f"{amount} per class"
            row(name, labels, *(f"{x:.1f}" for x in np.mean(found, axis=0)))


def cells(args):
    import anndata

    adata = anndata.read_h5ad(args.data / "files" / "pbmc68k_reduced.h5ad")
    truth, X = adata.obs["bulk_labels"].cat.codes.to_numpy(), adata.obsm["X_pca"]
    found = []
    for seed in range(args.seed, args.seed + 10):
        asked = hidden(truth, draw_share(truth, 0.2, seed))
        adata.obs["known"] = adata.obs["bulk_labels"].mask(asked)
        said = {}
        for features in None, "X_pca", "X":
            ad.propagate(adata, "known", features=features, n_jobs=1)
            codes = pd.Categorical(adata.obs["prediction"], adata.obs["known"].cat.categories).codes
            said[f"`propagate`, features={features!r}"] = codes
        grid = {"n_neighbors": [1, 3, 5, 10, 15], "weights": ["uniform", "distance"]}
        peers = {
            "Vote of the 5 nearest labels": KNeighborsClassifier(),
            "The vote, tuned": GridSearchCV(KNeighborsClassifier(), grid, cv=KFold(5)),
            "Logistic regression, tuned": LogisticRegressionCV(cv=3),
        }
        for name, peer in peers.items():
            said[name] = peer.fit(X[~asked], truth[~asked]).predict(X)
        found.append({name: np.mean((own == truth)[asked]) for name, own in said.items()})
    heading("pbmc68k_reduced with a fifth labelled, over ten draws", "", "Accuracy (%)")
    for name, share in pd.DataFrame(found).mean().items():
        row(name, f"{100 * share:.1f}")


def main():
    parts = {f.__name__: f for f in (no_labels, with_labels, cells)}
    options = parser(__doc__)
    options.add_argument("--parts", nargs="+", choices=parts, default=parts)
    options.add_argument("--sets", nargs="+", default=DEVELOPED + SET_ASIDE)
    options.add_argument(
        "--labels",
        nargs="+",
        type=lambda text: float(text) if "." in text else int(text),
        default=[1, 5, 0.1],
        help="labels per class, or shares of the nodes",
    )
    options.add_argument("--draws", type=int, default=5)
    options.add_argument("--seed", type=int, default=0)
    options.add_argument(
        "--vectors",
        type=Path,
        default=Path(tempfile.gettempdir(), "nx-anisodiff-vectors"),
        help="the folder in which the texts' vectors are kept",
    )
    args = options.parse_args()
    warnings.simplefilter("ignore")
    for name in args.parts:
        parts[name](args)


if __name__ == "__main__":
    main()
