"""Learning: the default method. Sources vote, learners read them all, and one combiner adds up."""

from .fit import Fit
from .learned import Learned
from .prediction import Fitted, HeldOut, Prediction

__all__ = ["Fit", "Fitted", "HeldOut", "Learned", "Prediction"]
