"""The time and memory of reading files, against pandas.read_csv in the same run.

python benchmarks/files.py [N_EDGES ...]
"""

import sys
import tempfile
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
    """The seconds of the whole command with its imports, those of the solve, and the peak."""
    import nx_anisodiff as ad

    solves = []

    def timed_propagate(*arguments, **options):
        result, seconds = timed(lambda: propagate(*arguments, **options))
        solves.append(seconds)
        return result

    def run():
        nonlocal propagate
        from nx_anisodiff.cli import main

        propagate, ad.propagate = ad.propagate, timed_propagate
        files = [folder / "edges.csv", "--labels", folder / "known.csv", "-o", folder / "out.csv"]
        assert main(["propagate", *map(str, files), "--method", "laplace", "-q"]) == 0

    propagate = None
    return timed(run)[1], solves[0], megabytes()


def time_readers(folder, n_rows):
    import numpy as np
    import pandas as pd

    from nx_anisodiff import io

    points = np.random.default_rng(0).normal(size=(n_rows, 8)).round(5)
    pd.DataFrame(points, columns=[*"abcdefgh"]).to_csv(folder / "points.csv", index=False)
    return {
        read.__name__: race(
            lambda read=read, path=path: read(path),
            lambda path=path: pd.read_csv(path),
            lambda path=path: pd.read_csv(path, dtype=str),
            repeats=2,
        )
        for read, path in [
            (io.read_graph, folder / "edges.csv"),
            (io.read_points, folder / "points.csv"),
        ]
    }


def main(sizes):
    heading(
        "From a CSV of edges to a CSV of predictions, with `--method laplace`",
        *["Edges", "pandas, as text (s)", "Command (s)", "Solve (s)"],
        *["Rest ÷ pandas", "Peak (MB)"],
    )
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        in_new_process(write_network, folder, 100_000)
        in_new_process(time_command, folder)  # Compiles the kernels.
        for n_edges in sizes:
            in_new_process(write_network, folder, n_edges)
            pandas = in_new_process(time_pandas, folder / "edges.csv")
            whole, solve, peak = in_new_process(time_command, folder)
            figures = pandas, whole, solve, (whole - solve) / pandas
            row(f"{n_edges:,}", *(f"{figure:.1f}" for figure in figures), f"{peak:,.0f}")

        in_new_process(write_network, folder, sizes[0])
        heading(f"Reading {sizes[0]:,} rows", "Reader", "Seconds", "÷ pandas", "÷ pandas, as text")
        for reader, (ours, *theirs) in in_new_process(time_readers, folder, sizes[0]).items():
            row(f"`{reader}`", f"{ours:.1f}", *(f"{ours / seconds:.1f}" for seconds in theirs))


if __name__ == "__main__":
    main([int(size) for size in sys.argv[1:]] or SIZES)
