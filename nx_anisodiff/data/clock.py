"""What times are counted in, and how far a forecast looks ahead."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from nx_anisodiff.graph.linalg.matrices import Floats


@dataclass(frozen=True)
class Clock:
    """Dates are held as seconds since 1970, in UTC if they have a zone."""

    dates: bool = False
    zoned: bool = False

    def __str__(self) -> str:
        return f"dates {'with' if self.zoned else 'without'} a zone" if self.dates else "numbers"

    def shown(self, times: Floats) -> Any:
        """An index of these times in the user's terms."""
        import pandas as pd

        times = np.where(np.isfinite(times), times, np.nan)
        if self.dates:
            return pd.to_datetime((1000 * times).round(), unit="ms", utc=self.zoned)
        return pd.Index(times if (times % 1).any() else times.astype(int))

    def text(self, time: float) -> str:
        return str(self.shown(np.array([time]))[0]).removesuffix(" 00:00:00")


@dataclass(frozen=True)
class Horizon:
    length: float
    #: If it goes by the calendar, and `length` is only a mean.
    months: int = 0

    def after(self, times: Floats) -> Floats:
        """When the windows that open at these times close."""
        if not self.months:
            return (times + self.length).round(9)
        import pandas as pd

        later = Clock(dates=True).shown(times) + pd.DateOffset(months=self.months)
        return later.to_numpy("datetime64[ms]").astype(np.int64) / 1000
