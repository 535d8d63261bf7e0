"""Read the labels of `evaluate`, `tune` and `suggest`, which may be classes, numbers or tags."""

from collections.abc import Iterator
from dataclasses import replace
from numbers import Real
from typing import Any, Literal

import numpy as np
from scipy import sparse

from nx_anisodiff._utils.errors import AnisodiffError
from nx_anisodiff._utils.options import check
from nx_anisodiff.data.adapters.features import names_in
from nx_anisodiff.data.adapters.frames import is_frame, plain
from nx_anisodiff.data.adapters.labels import known_by_row
from nx_anisodiff.data.adapters.question import Given, Question
from nx_anisodiff.data.adapters.reading import Reading
from nx_anisodiff.data.adapters.values import to_numbers
from nx_anisodiff.data.tasks import Classes, Numbers, Tags
from nx_anisodiff.results.warnings import are_measurements, doubt_labels

from .question import read_question

JobName = Literal["propagate", "regress", "tag", None]


def read_one_task(
    reading: Reading, given: Given, job: str | None, seed: int, metric: str | None = None
) -> Question:
    """The question of the job that was asked for, or that the metric or the labels imply."""
    check("job", job, JobName)
    given = replace(given, known=rereadable(given.known))
    by_metric: dict[Any, str] = {"r2": Numbers.job, "micro_f1": Tags.job}
    job = job or by_metric.get(metric) or job_of(reading, given.known) or Classes.job
    question = read_question(job, reading, given, seed)
    if job == Classes.job:
        doubt_labels(question.known.tasks[0], all_may_be_known=metric is not None)
    if len(question.known.tasks) > 1:
        raise AnisodiffError("These columns are known at different nodes. Take one at a time.")
    return question


def rereadable(labels: Any) -> Any:
    """The labels are read once for their kind and once for their values."""
    return list(labels) if isinstance(labels, Iterator) else labels


def job_of(reading: Reading, labels: Any) -> str | None:
    """The job that these labels look meant for, or None if they say nothing of any node."""
    if sparse.issparse(labels):
        return Tags.job
    if labels is None or (isinstance(labels, list | tuple) and not labels):
        return None
    # A text for each node is its class. Any other list of texts can only name columns.
    texts = isinstance(labels, list) and bool(names_in(labels))
    named = texts and len(labels) != len(reading.adapter.nodes)
    adapter, given, _ = reading.known(labels, "labels", several=named)
    if named or ((is_frame(given) or getattr(given, "ndim", 1) == 2) and given.shape[1] > 1):
        table = to_numbers(adapter, given, "labels")[0]
        if not len(cells := table[~np.isnan(table)]):
            return None
        return Tags.job if np.isin(cells, [0, 1]).all() else Numbers.job

    given = given.iloc[:, 0] if is_frame(given) else given
    values = [plain(value) for value in known_by_row(adapter, given, "labels").values()]
    several = any(isinstance(value, set | list) for value in values)
    if all(isinstance(value, list) for value in values):
        values = [cell for row in values for cell in row]
    numeric = all(isinstance(value, Real) for value in values)
    if numeric and are_measurements(list(set(values)), len(values)):
        return Numbers.job
    return Tags.job if several else Classes.job if values else None
