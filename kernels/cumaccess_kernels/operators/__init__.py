"""What is computed. Operators are plain NumPy code, which every engine compiles for itself."""

from .arithmetic import Product, Sum
from .base import Copy, Operator, State, Values
from .extremes import Extreme, Maximum, Minimum
from .missing import KeepGaps, MissingUntilSeen, Skip

__all__ = [
    "Copy",
    "Extreme",
    "KeepGaps",
    "Maximum",
    "Minimum",
    "MissingUntilSeen",
    "Operator",
    "Product",
    "Skip",
    "State",
    "Sum",
    "Values",
]
