"""What the summary and the page say about each kind of result."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

N_LISTED = 15


class Listing(NamedTuple):
    title: str
    explanation: str
    rows: pd.DataFrame


class Findings(NamedTuple):
    """`picture` names a function of `nx_anisodiff.plot`."""

    title: str
    picture: str
    counts: Callable[[Any], dict[str, str]]
    estimate: Callable[[Any], dict[str, str]]
    listings: Callable[[Any], list[Listing]]


def _class_counts(result: Any) -> dict[str, str]:
    return {
        "labels": f"{result.labelled.sum():,} used, in {len(result.classes):,} classes",
        "not reached": f"{(result.confidence == 0).sum():,} nodes",
    }


def _class_estimate(report: Any) -> dict[str, str]:
    estimate, (low, high) = "none, as no label could be held out", report.interval
    if report.accuracy is not None:
        estimate = (
            f"{report.accuracy:.1%} of the held-out labels right "
            f"(95% interval {low:.1%} to {high:.1%})"
        )
    baseline = f"{report.baseline:.1%} by always naming the largest class"
    return {"estimate": estimate, "baseline": baseline}


def _class_listings(result: Any) -> list[Listing]:
    suspects = [row for row in result.suspects(N_LISTED) if row.score > 0]
    guessed = result.to_pandas()[~result.labelled & (result.confidence > 0)]
    return [
        Listing(
            "Labels to check",
            "When each of these labels was hidden, the other labels pointed to another class. "
            "The nearer the score is to 1, the more likely the given label is wrong.",
            pd.DataFrame(suspects, columns=["node", "given", "predicted", "score"], dtype=object),
        ),
        Listing(
            "Least sure nodes",
            "These predictions have the lowest confidence.",
            guessed.nsmallest(N_LISTED, "confidence")[["prediction", "confidence"]].reset_index(),
        ),
    ]


def _number_counts(result: Any) -> dict[str, str]:
    unreached = np.isnan(result.values).reshape(len(result.values), -1).any(axis=1)
    return {
        "values": f"{result.labelled.sum():,} used",
        "not reached": f"{unreached.sum():,} nodes",
    }


def _number_estimate(report: Any) -> dict[str, str]:
    parts = [
        f"{row.column}: " * (len(report.per_column) > 1)
        + (
            f"R² {row.r2:.2f} and mean error {row.mae:.4g} on held-out values"
            if np.isfinite(row.r2)
            else "none, as the held-out values are too few or all alike"
        )
        for row in report.per_column
    ]
    return {"estimate": "\n".join(parts), "baseline": "R² 0 by always giving the mean"}


def _number_listings(result: Any) -> list[Listing]:
    frame, listings = result.to_pandas(details=True), []
    for name in result.columns or [None]:
        suffix = "" if name is None else f"_{name}"
        rows = frame[[f"prediction{suffix}", f"held_out{suffix}"]].dropna()
        rows.columns = ["given", "predicted"]
        rows["error"] = (rows["given"] - rows["predicted"]).abs()
        listings.append(
            Listing(
                "Values to check" + f": {name}" * (name is not None),
                "When each of these values was hidden, its estimate was furthest off.",
                rows[rows["error"] > 0].nlargest(N_LISTED, "error").reset_index(),
            )
        )
    return listings


def _tag_counts(result: Any) -> dict[str, str]:
    return {
        "tags": f"{len(result.classes):,}, known for {result.labelled.sum():,} nodes",
        "not reached": f"{sum(tags is None for tags in result.labels.values()):,} nodes",
    }


def _tag_estimate(report: Any) -> dict[str, str]:
    return {
        "estimate": f"F1 {report.micro_f1:.1%} on held-out nodes",
        "baseline": f"F1 {report.baseline:.1%} by giving every node the commonest tags",
    }


def _tag_listings(result: Any) -> list[Listing]:
    frame = result.to_pandas(details=True)
    tested = frame[["prediction", "held_out"]].dropna().set_axis(["given", "predicted"], axis=1)
    tested["differences"] = np.array([len(a ^ b) for a, b in tested.to_numpy()], int)
    gaps = abs(result.scores - result.thresholds)
    closest = [result.classes[i] for i in gaps.argmin(axis=1)]
    guessed = frame[["prediction"]].assign(**{"tag in doubt": closest, "margin": gaps.min(axis=1)})
    return [
        Listing(
            "Tags to check",
            "When the tags of each of these nodes were hidden, the prediction differed most.",
            tested[tested["differences"] > 0].nlargest(N_LISTED, "differences").reset_index(),
        ),
        Listing(
            "Least sure nodes",
            "For these nodes, the score of a tag was closest to the threshold for giving it.",
            guessed[~result.labelled].dropna().nsmallest(N_LISTED, "margin").reset_index(),
        ),
    ]


def _rank_counts(result: Any) -> dict[str, str]:
    return {
        "examples": f"{result.labelled.sum():,} used",
        "ranked": f"{result.to_pandas()['rank'].count():,} nodes",
    }


def _rank_estimate(report: Any) -> dict[str, str]:
    if not report.recall:
        return {"estimate": "none, as no positive could be held out"}
    return {
        "estimate": f"half of the held-out positives came in the top {report.median_rank:,.0f}",
        "baseline": f"the top {(report.n_candidates + 1) / 2:,.0f} in a random order",
    }


def _rank_listings(result: Any) -> list[Listing]:
    frame = result.to_pandas(details=True)
    places = frame["held_out"].dropna()
    hidden = places[places > places.median()].nlargest(N_LISTED).round().astype(int)
    return [
        Listing(
            "Top nodes",
            "These nodes are most like the positives.",
            frame[["rank", "score"]].dropna().nsmallest(N_LISTED, "rank").reset_index(),
        ),
        Listing(
            "Positives to check",
            "When each of these positives was hidden, it came lowest in the ranking.",
            hidden.rename("rank when hidden").reset_index(),
        ),
    ]


FINDINGS = {
    "propagate": Findings("Classes", "classes", _class_counts, _class_estimate, _class_listings),
    "regress": Findings("Numbers", "values", _number_counts, _number_estimate, _number_listings),
    "tag": Findings("Tags", "tags", _tag_counts, _tag_estimate, _tag_listings),
    "rank": Findings("Ranking", "ranking", _rank_counts, _rank_estimate, _rank_listings),
}
