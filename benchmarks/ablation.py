"""What each part of the default method earns: switch it off, and measure again.

A part is switched off through its number in `learning/constants.py`. None of the sets that were set
aside is used.
"""

import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import cycle, islice
from multiprocessing import get_context
from unittest.mock import patch

import numpy as np
from datasets import draw, draw_share, hidden, load, parser
from jobs import large_groups, precision
from many_labels import DEVELOPED, score
from measuring import heading, row
from nx_anisodiff.learning import constants
from points import cloud
from scipy.sparse.csgraph import breadth_first_order

import nx_anisodiff as ad

#: Each suite has its sets, and what to switch off on them.
SUITES = {
    "bare": (
        "pubmed lastfm_asia polblogs email_eu_core football airports_usa polbooks",
        {
            "AND": {"AND_SHARE": 0},
            "Poisson learning": {"AND_SHARE": 1},
            "Leaving q raw where triangles are few": {"TRIANGLES_PER_EDGE": 0},
            "Loyalty to the starting recipe": {"LOYALTY": 0},
            "Learning a bias for each class": {"BIAS_SPREAD": 0.01},
            "Doubt": {"DOUBT": 2e-4},
            "The stack": {"MAX_SCORES_TO_LEARN": 0},
            "The blend's loyalty to the pool": {"BLEND_LOYALTY": 0},
        },
    ),
    "features": (
        "cora citeseer cora_ml texas cornell chameleon_filtered county_2016",
        {
            "Diffusing the regression's guesses": {"GUESS_STEPS": 0},
            "Refitting to confident guesses": {"GUESS_WEIGHT": 1e-6},
            "The second refit": {"N_REFITS": 1},
            "Loyalty to the starting recipe": {"LOYALTY": 0, "LOYALTY_TO_A_HEDGE": 0},
            "The blend's loyalty to the pool": {"BLEND_LOYALTY": 0},
            "Less loyalty where the recipe is a hedge": {"LOYALTY_TO_A_HEDGE": constants.LOYALTY},
            "Learning a bias for each class": {"BIAS_SPREAD": 0.01},
            "Doubt": {"DOUBT": 2e-4},
        },
    ),
    "many": (
        " ".join(DEVELOPED),
        {
            "The stack": {"MAX_SCORES_TO_LEARN": 0},
            "Boosting": {"GAIN_TO_BOOST": 1},
            "The linear learner's strong penalty": {"LEARNER_PENALTY": 1},
            "Leaves of several labels": {"LEAF_SIZE": 1},
            "Trees that try most columns, not a few": {"COLUMNS_FOR_TREES": 0.3},
            "Shrinking the mean of few labels": {"SHRINKAGE": 1e-6},
            "The blend's loyalty to the pool": {"BLEND_LOYALTY": 0},
        },
    ),
    "patches": (
        "cora citeseer lastfm_asia email_eu_core airports_usa minesweeper",
        {"Doubting the stack on patches": {"CROWDED_SHARES": (2, 3)}},
    ),
    "wrong": (
        "cora citeseer lastfm_asia polblogs",
        {"Doubt": {"DOUBT": 2e-4}, "The blend's loyalty to the pool": {"BLEND_LOYALTY": 0}},
    ),
    "points": (
        "usps coil coil2 digit1 text",
        {
            "AND": {"AND_SHARE": 0},
            "Poisson learning": {"AND_SHARE": 1},
            "Sharpened weights": {"EDGES_TO_SHARPEN": 0},
            "Threshold dynamics": {"CLUSTER_SHARE": 0},
            "Judging threshold dynamics by its cut": {"CUT_RATIOS": (1e9, 2e9)},
        },
    ),
    "large": (
        "mnist",
        {"More steps for few labels": {"FAR_STEPS_AND_VISITS": (100, constants.EDGE_VISITS)}},
    ),
    "rankings": (
        "ppi_multi humloc_multi lastfm_asia cora cora_ml email_eu_core tolokers actor minesweeper",
        {
            "PageRank": {"PAGERANK_WEIGHT": 0},
            "Discounting hubs": {"HUB_DISCOUNT": 0},
            "The degree": {"DEGREE_WEIGHT": 0},
            "A node's own features": {"OWN_WEIGHT": 0},
            "Shrinking the discriminant": {"DISCRIMINANT_SHRINKAGE": 1e-5},
        },
    ),
}


def draws(data, suite):
    """Sets of labels, from other seeds than those of the tables of accuracy."""
    truth, n_classes = data.truth, data.truth.max() + 1
    for seed in range(5, 8 if suite == "many" else 10):
        rng = np.random.default_rng(seed)
        if suite == "many":
            yield draw_share(truth, 0.1, seed)
        elif suite == "wrong":
            known = draw_share(truth, 0.1, seed).items()
            yield {i: int(rng.integers(n_classes)) if rng.random() < 0.2 else c for i, c in known}
        elif suite == "patches":
            known = {}
            for start, name in draw(truth, 1, seed).items():
                near = breadth_first_order(data.adjacency, start, return_predecessors=False)
                count = min(30, (truth == name).sum() // 2)
                known |= dict.fromkeys(near[truth[near] == name][:count].tolist(), name)
            yield known
        else:
            counts = {"points": (1, 10), "large": (1,)}.get(suite, (3, 20))
            yield from (draw(truth, count, seed) for count in counts)


def classes(folder, suite, name):
    """A function that gives the score and the squared error of each draw, in per cent."""
    data = load(folder, name)
    if suite in ("points", "large"):
        prepared = ad.prepare(cloud(folder, name)[0])
    else:
        prepared = ad.prepare(data.arcs(), features=data.x)
    label_sets = list(draws(data, suite))

    def measure(known):
        result, scored = ad.propagate(prepared, known, n_jobs=1), hidden(data.truth, known)
        scores = np.zeros((len(data.truth), data.truth.max() + 1))
        scores[:, result.classes] = result.scores
        errors = scores[scored] - np.eye(scores.shape[1])[data.truth[scored]]
        return score(data, scores, scored), 100 * (errors**2).sum(axis=1).mean()

    return lambda: [measure(known) for known in label_sets]


def rankings(folder, name):
    """A function that gives the average precision for each of some groups, in per cent."""
    data = load(folder, name)
    groups = list(enumerate(islice(cycle(large_groups(data)), 12), start=100))

    def measure_all():
        prepared = ad.prepare(data.adjacency, features=data.x)  # it depends on the constants
        return [(100 * precision(prepared, g, 20, seed, "auto"), np.nan) for seed, g in groups]

    return measure_all


def changes(folder, suite, name):
    """What switching off each part does: an array of parts × draws × the two measures."""
    warnings.simplefilter("ignore")
    run = rankings(folder, name) if suite == "rankings" else classes(folder, suite, name)
    whole, found = np.array(run()), []
    for values in SUITES[suite][1].values():
        with patch.multiple(constants, **values):
            found.append(run() - whole)
    return np.array(found)


def main():
    options = parser(__doc__)
    options.add_argument("--parts", nargs="+", choices=SUITES, default=SUITES)
    args = options.parse_args()
    columns = "Change in the score", "Standard error", "Worst set", "Change in the squared error"
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as processes:
        for suite in args.parts:
            names, parts = SUITES[suite][0].split(), SUITES[suite][1]
            found = list(processes.map(partial(changes, args.data, suite), names))
            means = np.array([of_set.mean(axis=1) for of_set in found])
            variances = [of_set[..., 0].var(axis=1, ddof=1) / of_set.shape[1] for of_set in found]
            errors = np.sqrt(np.sum(variances, axis=0)) / len(names)
            heading(f"{suite}: {', '.join(names)}", "Without", *columns)
            for i, part in enumerate(parts):
                (gain, loss), worst = means[:, i].mean(axis=0), means[:, i, 0].argmin()
                worst_set = f"{names[worst]} {means[worst, i, 0]:+.1f}"
                row(
                    part,
                    f"{gain:+.2f}",
                    f"{errors[i]:.2f}",
                    worst_set,
                    "" if np.isnan(loss) else f"{loss:+.2f}",
                )


if __name__ == "__main__":
    main()
