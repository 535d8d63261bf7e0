"""Model: the default method. Sources vote, learners read them all, and one combiner adds up."""

from .evidence import Tables
from .fit import auto, stack
from .fitted import Fitted
from .prediction import HeldOut, Prediction

__all__ = ["Fitted", "HeldOut", "Prediction", "Tables", "auto", "stack"]
