"""Task: what is known at some nodes, and all that differs between the four jobs.

The rest of the package asks a task for its link, loss and metrics, and not which job it is.
"""

from .base import LABELS_TO_TELL, Task, check_size, in_order
from .classes import Classes
from .numbers import Numbers
from .ranking import Positives
from .tags import Tags

__all__ = [
    "LABELS_TO_TELL",
    "Classes",
    "Numbers",
    "Positives",
    "Tags",
    "Task",
    "check_size",
    "in_order",
]
