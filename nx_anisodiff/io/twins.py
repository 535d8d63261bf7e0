"""Names that differ only as a spreadsheet or a typist makes them: 12 and 12.0, cy and Cy."""

import re
import unicodedata
from collections.abc import Iterable
from pathlib import Path

from ..errors import warn

_REFORMATTED = re.compile(r"\d+\.0+|\d(\.\d+)?e\+\d\d|[1-9]\d{0,2}(,\d{3})+")


def warn_of_twins(path: Path, what: str, names: Iterable[str]) -> None:
    names = list(names)
    spellings: dict[str, str] = {}
    for name in () if "".join(names).encode(errors="replace").isdigit() else names:
        plain = unicodedata.normalize("NFKC", name).casefold().rstrip(".")
        if _REFORMATTED.fullmatch(plain):
            plain = f"{float(plain.replace(',', '')):.17g}"
        if (twin := spellings.setdefault(plain, name)) != name:
            warn(
                f"{path}: {twin!r} and {name!r} are read as two {what}. "
                "If they are one, spell them alike."
            )
            return
