"""What is computed. Operators are plain NumPy code, which every engine compiles for itself."""

from .arithmetic import Product, Sum
from .base import Operator, State, Values
from .complexes import ComplexProduct, ComplexSum
from .durations import DurationSum
from .elementwise import Elementwise, copying
from .extremes import Extreme, Maximum, Minimum
from .masks import SkipMasked, StopAtMasked
from .missing import KeepGaps, MissingUntilSeen, Skip
from .overflow import Magnitudes, Overflows
from .positions import Position
from .rounding import rounding
from .wrappers import Resumed

__all__ = [
    "ComplexProduct",
    "ComplexSum",
    "DurationSum",
    "Elementwise",
    "Extreme",
    "KeepGaps",
    "Magnitudes",
    "Maximum",
    "Minimum",
    "MissingUntilSeen",
    "Operator",
    "Overflows",
    "Position",
    "Product",
    "Resumed",
    "Skip",
    "SkipMasked",
    "State",
    "StopAtMasked",
    "Sum",
    "Values",
    "copying",
    "rounding",
]
