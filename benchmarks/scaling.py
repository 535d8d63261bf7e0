"""How time and memory grow with the graph, up to 50 million edges. Linux; needs about 8 GB."""

import argparse
from functools import partial

import generated
from measuring import forget_peak, heading, in_new_process, megabytes, race, row

import nx_anisodiff as ad

LABELS = {node: node % 10 for node in range(1000, 1200)}


def measure(method, n_edges, repeats):
    """The best time, and the process's peak memory, with the graph."""
    ad.propagate(generated.planted(10_000, 100_000), LABELS, method=method)  # loads the kernels
    call = partial(ad.propagate, generated.planted(n_edges // 10, n_edges), LABELS, method=method)
    forget_peak()
    return race(call, repeats=repeats)[0], megabytes()


def main():
    argparse.ArgumentParser(description=__doc__).parse_args()
    columns = "Time (s)", "The process's peak (MB)"
    heading("Ten edges per node, 10 classes", "", "Edges", *columns)
    for method in "laplace", "and", "auto":
        small, large = (in_new_process(measure, method, n, 2) for n in (500_000, 5_000_000))
        row(f"`{method}`", "500,000", *cells(*small))
        growth = (
            f"{cell} (× {b / a:.1f})"
            for cell, a, b in zip(cells(*large), small, large, strict=True)
        )
        row("", "5,000,000", *growth)
    row("`laplace`", "50,000,000", *cells(*in_new_process(measure, "laplace", 50_000_000, 1)))


def cells(seconds, peak):
    return f"{seconds:.2f}", f"{peak:,.0f}"


if __name__ == "__main__":
    main()
