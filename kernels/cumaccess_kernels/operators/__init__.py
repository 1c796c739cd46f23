"""What is computed. Operators are plain NumPy code, which every engine compiles for itself."""

from .arithmetic import Product, Sum
from .base import Operator, State, Values
from .elementwise import Elementwise, copying
from .extremes import Extreme, Maximum, Minimum
from .missing import KeepGaps, MissingUntilSeen, Skip
from .positions import Position
from .rounding import rounding
from .wrappers import Resumed

__all__ = [
    "Elementwise",
    "Extreme",
    "KeepGaps",
    "Maximum",
    "Minimum",
    "MissingUntilSeen",
    "Operator",
    "Position",
    "Product",
    "Resumed",
    "Skip",
    "State",
    "Sum",
    "Values",
    "copying",
    "rounding",
]
