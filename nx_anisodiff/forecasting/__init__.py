"""Forecasting: sum up each node's past at each date, and learn what followed."""

from .backtest import Backtest
from .forecaster import Forecaster, Outlook, Tested
from .past import History, Past

__all__ = ["Backtest", "Forecaster", "History", "Outlook", "Past", "Tested"]
