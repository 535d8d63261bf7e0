"""The time and memory of reading files, against pandas.read_csv in the same run.

python benchmarks/files.py [N_EDGES ...]
"""

import os
import sys
import tempfile
from importlib import import_module
from pathlib import Path

from measuring import heading, in_new_process, megabytes, race, row, timed

SIZES = 1_000_000, 10_000_000
N_CLASSES = 4


def write_network(folder, n_edges):
    """Five weighted edges to a node, most of them within a class; a hundredth labelled."""
    import numpy as np
    import pandas as pd

    rng, n_nodes = np.random.default_rng(0), n_edges // 5
    source = np.arange(n_edges) % n_nodes
    target = rng.integers(0, n_nodes, n_edges)
    alike = rng.random(n_edges) < 0.8
    target[alike] = (target + (source - target) % N_CLASSES)[alike] % n_nodes
    edges = {"source": source, "target": target, "weight": rng.uniform(0.5, 2, n_edges).round(3)}
    pd.DataFrame(edges).sample(frac=1, random_state=0).to_csv(folder / "edges.csv", index=False)
    known = rng.choice(n_nodes, n_nodes // 100, replace=False)
    labels = pd.DataFrame({"node": known, "class": known % N_CLASSES})
    labels.to_csv(folder / "known.csv", index=False)


def time_pandas(path):
    import pandas as pd

    return race(lambda: pd.read_csv(path, dtype=str), repeats=2)[0]


def time_command(folder):
    """The seconds of the command's imports, of its work and of the solve in that; and the peak."""
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")  # As the command does first.
    imports = timed(
        lambda: [*map(import_module, ["nx_anisodiff.cli.commands", "nx_anisodiff.io"])]
    )[1]
    import nx_anisodiff as ad
    from nx_anisodiff.cli import main

    propagate, solves = ad.propagate, []

    def timed_propagate(*arguments, **options):
        result, seconds = timed(lambda: propagate(*arguments, **options))
        solves.append(seconds)
        return result

    ad.propagate = timed_propagate
    files = [folder / "edges.csv", "--labels", folder / "known.csv", "-o", folder / "out.csv"]
    status, work = timed(lambda: main(["propagate", *map(str, files), "--method", "laplace", "-q"]))
    assert status == 0
    return imports, work, solves[0], megabytes()


def write_points(folder, n_rows):
    import numpy as np
    import pandas as pd

    points = np.random.default_rng(0).normal(size=(n_rows, 8)).round(5)
    pd.DataFrame(points, columns=[*"abcdefgh"]).to_csv(folder / "points.csv", index=False)


def time_reader(name, path):
    """The seconds of our reader, of pandas and of pandas reading text; and our reader's peak."""
    import pandas as pd

    from nx_anisodiff import io

    read = getattr(io, name)
    read(path)
    peak = megabytes()
    calls = lambda: read(path), lambda: pd.read_csv(path), lambda: pd.read_csv(path, dtype=str)
    return *race(*calls, repeats=2), peak


def main(sizes):
    heading(
        "From a CSV of edges to a CSV of predictions, with `--method laplace`",
        *["Edges", "pandas, as text (s)", "Imports (s)", "Solve (s)", "Rest (s)"],
        *["Rest ÷ pandas", "Rest and imports ÷ pandas", "Peak (MB)"],
    )
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        in_new_process(write_network, folder, min(sizes[0], 200_000))
        in_new_process(time_command, folder)  # Compiles the kernels.
        for n_edges in sizes:
            in_new_process(write_network, folder, n_edges)
            pandas = in_new_process(time_pandas, folder / "edges.csv")
            imports, work, solve, peak = in_new_process(time_command, folder)
            rest = work - solve
            figures = pandas, imports, solve, rest, rest / pandas, (rest + imports) / pandas
            row(f"{n_edges:,}", *(f"{figure:.1f}" for figure in figures), f"{peak:,.0f}")

        in_new_process(write_network, folder, sizes[0])
        in_new_process(write_points, folder, sizes[0])
        columns = "Reader", "Seconds", "÷ pandas", "÷ pandas, as text", "Peak (MB)"
        heading(f"Reading {sizes[0]:,} rows", *columns)
        for reader, file in ("read_graph", "edges.csv"), ("read_points", "points.csv"):
            ours, *theirs, peak = in_new_process(time_reader, reader, folder / file)
            figures = ours, *(ours / seconds for seconds in theirs)
            row(f"`{reader}`", *(f"{figure:.1f}" for figure in figures), f"{peak:,.0f}")


if __name__ == "__main__":
    main([int(size) for size in sys.argv[1:]] or SIZES)
