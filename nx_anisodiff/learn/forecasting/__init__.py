"""Forecasting: sum up each node's past at each date, and learn what followed."""

from .events import Past
from .forecaster import Backtest, Forecaster, Outlook, Tested

__all__ = ["Backtest", "Forecaster", "Outlook", "Past", "Tested"]
