"""Learning: the default method. Sources vote, learners read them all, and one combiner adds up."""

from .fit import Fit, Fitted, HeldOut, Prediction
from .learned import Learned

__all__ = ["Fit", "Fitted", "HeldOut", "Learned", "Prediction"]
