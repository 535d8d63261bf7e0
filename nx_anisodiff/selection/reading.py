"""Read the labels of `evaluate`, `tune` and `suggest`, which may be classes, numbers or tags."""

from collections.abc import Mapping
from numbers import Real
from typing import Any, Literal

from ..adapters.base import is_frame, plain
from ..adapters.labels import known_by_row
from ..adapters.reading import Reading
from ..api.question import Question, read_question
from ..errors import AnisodiffError
from ..options import check
from ..tasks import Numbers, Tags
from ..trust.warnings import are_measurements

JobName = Literal["propagate", "regress", "tag", None]


def read_one_task(reading: Reading, labels: Any, arguments: Mapping[str, Any]) -> Question:
    question = read_question(_job(reading, labels, arguments), reading, labels, arguments)
    if len(question.known.tasks) > 1:
        raise AnisodiffError("These columns are known at different nodes. Take one at a time.")
    return question


def _job(reading: Reading, labels: Any, arguments: Mapping[str, Any]) -> str:
    """The one that was asked for, or that the metric or the labels imply."""
    check("job", job := arguments["job"], JobName)
    if job or labels is None:
        return job or "propagate"
    if (metric := arguments.get("metric")) in ("r2", "micro_f1"):
        return Numbers.job if metric == "r2" else Tags.job
    adapter, given, _ = reading.known(labels)
    if is_frame(given) and given.shape[1] > 1:
        return Tags.job if given.dropna().isin([0, 1]).all(axis=None) else Numbers.job
    values = [plain(value) for value in known_by_row(adapter, given, "labels").values()]
    if any(isinstance(value, set | list) for value in values):
        return Tags.job
    numeric = all(isinstance(value, Real) for value in values)
    return (
        Numbers.job if numeric and are_measurements(list(set(values)), len(values)) else "propagate"
    )
