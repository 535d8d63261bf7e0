"""The file of a history: nodes, dates, and what happened after each."""

import pandas as pd

from ..adapters.history import columns_of_history
from ..errors import AnisodiffError
from .headers import split_header
from .nodes import Nodes
from .sources import Source
from .table_files import read_table


def read_history(source: Source) -> tuple[pd.DataFrame, str]:
    """The table, by line, with its nodes as text in the first column; and how it was read."""
    table = read_table(source)
    split_header(table, lambda row: [], [source.node_column], Nodes())
    cells = pd.DataFrame({table.name(i): table.texts(i).array for i in table.named()})
    said = {"node": table.name(table.column(source.node_column))} if source.node_column else {}
    try:
        names = columns_of_history(cells, said)
    except AnisodiffError as error:
        raise AnisodiffError(f"{source.path}: {error}") from None
    places = {role: table.named()[[*cells].index(name)] for role, name in names.items()}
    columns = {
        names["node"]: table.texts(places["node"]).astype(object).to_numpy(),
        "time": table.texts(places["time"]).array,
        "value": table.values(places["value"]),
    }
    account = table.account({f"{role}s": [places[role]] for role in ("node", "time", "value")})
    return pd.DataFrame(columns).set_axis(
        pd.Index(table.lines, name=f"{source.path}, line")
    ), account
