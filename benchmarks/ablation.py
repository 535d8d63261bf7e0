"""What each part of the default method earns: leave it out, and measure again."""

import warnings
from unittest.mock import patch

import numpy as np
from datasets import draw, draw_share, load, parser
from many_labels import SET_ASIDE, score
from measuring import heading, row
from points import cloud

import nx_anisodiff as ad
from nx_anisodiff.learn.sources import SOURCES


def without(*names):
    return lambda: patch.dict(SOURCES, {k: v for k, v in SOURCES.items() if k not in names}, True)


def learners(kept):
    from nx_anisodiff.learn.stack import LEARNERS

    return lambda: patch("nx_anisodiff.learn.stack.LEARNERS", LEARNERS[kept])


PARTS = {
    "All training: the prior weights alone": lambda: patch(
        "nx_anisodiff.learn.table.IDLE_ROWS", 10**9
    ),
    "The forests": learners(slice(2)),
    "The linear learners": learners(slice(2, None)),
    "The learners that see no votes": learners(slice(None, None, 2)),
    "Further rounds": without("rounds"),
    "Diffusion between similar nodes": without("fused"),
    "The diffused regression": without("smoothed"),
    "The regression on every word": without("words"),
    "The labels nearby": without("labels"),
    "Degrees and triangles": without("structure", "triangles"),
    "Poisson learning": lambda: patch("nx_anisodiff.learn.sources.diffusions._POISSON_SHARE", 0),
    "Sharpened weights": without("sharpened"),
    "Threshold dynamics": without("clusters"),
}
#: The sets, how their labels are drawn, and the parts that can matter there.
SUITES = {
    "many": (SET_ASIDE, lambda truth, seed: draw_share(truth, 0.1, seed), slice(10)),
    "few": (
        ["cora", "citeseer", "texas", "polblogs", "airports_usa"],
        lambda t, s: draw(t, 3, s),
        slice(11),
    ),
    "points": (
        ["usps", "coil", "coil2", "digit1", "text"],
        lambda t, s: draw(t, 2, s),
        slice(10, None),
    ),
}


def scores(folder, suite, name, seeds):
    """The whole method's score in each draw, and then that without each part."""
    data, (_, labels, parts) = load(folder, name), SUITES[suite]
    G = (
        ad.prepare(cloud(folder, name)[0])
        if suite == "points"
        else ad.prepare(data.arcs(), features=data.x)
    )
    draws = [labels(data.truth, seed) for seed in range(5, 5 + seeds)]

    def run():
        results = (ad.propagate(G, known, n_jobs=1) for known in draws)
        return [score(data, r.scores, (data.truth >= 0) & ~r.labelled) for r in results]

    found = [run()]
    for switch in list(PARTS.values())[parts]:
        with switch():
            found.append(run())
    return found


def main():
    options = parser(__doc__)
    options.add_argument("--parts", nargs="+", choices=SUITES, default=SUITES)
    options.add_argument("--seeds", type=int, default=2)
    args = options.parse_args()
    warnings.simplefilter("ignore")
    for suite in args.parts:
        names, _, parts = SUITES[suite]
        found = np.array([scores(args.data, suite, name, args.seeds) for name in names])
        changes = (found[:, 1:] - found[:, :1]).mean(axis=2).T
        heading(f"{suite}: {', '.join(names)}", "Without", "Mean change", "Largest loss")
        for part, change in zip(list(PARTS)[parts], changes, strict=True):
            row(part, f"{change.mean():+.2f}", f"{names[change.argmin()]} {change.min():+.1f}")


if __name__ == "__main__":
    main()
