"""Learning: the default method. Sources vote, learners read them all, and one combiner adds up."""

from .fit import Fit, HeldOut, Prediction
from .learned import Learned

__all__ = ["Fit", "HeldOut", "Learned", "Prediction"]
