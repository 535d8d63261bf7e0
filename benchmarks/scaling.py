"""How time and memory grow with the graph, up to 50 million edges. Linux; needs about 8 GB."""

import argparse

import generated
from measuring import forget_peak, heading, in_new_process, megabytes, race, row

import nx_anisodiff as ad

LABELS = {node: node % 10 for node in range(1000, 1200)}


def measure(method, n_edges, repeats):
    """The best time; and the peak memory, of the whole process and above the libraries alone."""
    ad.propagate(generated.planted(20_000, 200_000), LABELS, method=method)
    libraries = megabytes("VmRSS")
    W = generated.planted(n_edges // 10, n_edges)
    forget_peak()
    [seconds] = race(lambda: ad.propagate(W, LABELS, method=method), repeats=repeats)
    return seconds, megabytes(), megabytes() - libraries


def main():
    argparse.ArgumentParser(description=__doc__).parse_args()
    sizes = "500,000 edges", "5 million edges"
    heading("Ten edges per node, 10 classes", "", *sizes, "Growth in time", "Growth in memory")
    for method in "laplace", "and", "auto":
        small, large = (in_new_process(measure, method, n, 2) for n in (500_000, 5_000_000))
        cells = (f"{seconds:.2f} s, {own:,.0f} MB" for seconds, _, own in (small, large))
        row(f"`{method}`", *cells, f"{large[0] / small[0]:.1f}", f"{large[2] / small[2]:.1f}")

    heading("50 million edges", "", "Time (s)", "The process's peak, with the graph (MB)")
    seconds, peak, _ = in_new_process(measure, "laplace", 50_000_000, 1)
    row("`laplace`", f"{seconds:.1f}", f"{peak:,.0f}")


if __name__ == "__main__":
    main()
