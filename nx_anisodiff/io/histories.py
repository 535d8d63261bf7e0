"""The file of a history: nodes, dates, and what happened after each."""

from dataclasses import replace

import pandas as pd

from nx_anisodiff._utils.errors import AnisodiffError
from nx_anisodiff.data.adapters.history import columns_of_history
from nx_anisodiff.data.adapters.times import columns_of_dates

from .headers import split_header
from .nodes import Nodes, warn_of_twins
from .sources import Source
from .table_files import read_table
from .tables import is_number


def read_history(source: Source) -> tuple[pd.DataFrame, str]:
    """The table, by line, with its nodes as text in the first column; and how it was read."""
    table = read_table(source)
    if source.header is None:  # every row of data holds a time
        first = next((row for row in table.head(200) if sum(map(bool, row)) > 2), [])
        cells = {place: [cell] for place, cell in enumerate(first)}
        timed = any(map(is_number, first)) or columns_of_dates(cells, cells)
        table.source = replace(source, header=None if timed else True)
    split_header(table, lambda row: [], [source.node_column], Nodes())
    texts = pd.DataFrame({table.name(i): table.texts(i).array for i in table.named()})
    said = {"node": table.name(table.column(source.node_column))} if source.node_column else {}
    try:
        names = columns_of_history(texts, said)
    except AnisodiffError as error:
        raise AnisodiffError(f"{source.path}: {error}") from None
    places = {role: table.named()[[*texts].index(name)] for role, name in names.items()}
    columns = {
        names["node"]: table.texts(places["node"]).astype(object).to_numpy(),
        "time": table.texts(places["time"]).array,
        "value": table.values(places["value"]),
    }
    if not any(map(is_number, table.sample(places["value"]))):
        warn_of_twins(source.path, "classes", texts[names["value"]].dropna().unique())
    account = table.account({f"{role}s": [places[role]] for role in ("node", "time", "value")})
    return pd.DataFrame(columns).set_axis(
        pd.Index(table.lines, name=f"{source.path}, line")
    ), account
