"""Forecasting: sum up each node's past at each date, and learn what followed."""

from .forecaster import Backtest, Forecaster, Outlook, Tested
from .past import Past

__all__ = ["Backtest", "Forecaster", "Outlook", "Past", "Tested"]
