"""What is computed. Operators are plain NumPy code, which every engine compiles for itself."""

from .arithmetic import CompensatedSum, Product, Sum
from .base import Element, Operator, State, Values
from .complexes import ComplexProduct, ComplexSum
from .durations import OfDurations
from .elementwise import Elementwise, copying
from .extremes import Extreme, Maximum, Minimum, limits_of
from .masks import SkipMasked, StopAtMasked
from .missing import KeepGaps, MissingUntilSeen, Skip
from .overflow import Magnitudes, Overflows, Rises, Saturates
from .positions import Position
from .recurrences import ClampedIntegerSum, ClampedSum, DecayedSum
from .rounding import rounding
from .runs import Continued, HideKeyless, Restarted, RestartedInReverse, Seeded, WithinPeriods
from .statistics import (
    Count,
    Deviation,
    Drawdown,
    LogSumExp,
    Mean,
    RelativeDrawdown,
    SplitMean,
    Streak,
    Variance,
)
from .wrappers import Resumed

__all__ = [
    "ClampedIntegerSum",
    "ClampedSum",
    "CompensatedSum",
    "ComplexProduct",
    "ComplexSum",
    "Continued",
    "Count",
    "DecayedSum",
    "Deviation",
    "Drawdown",
    "Element",
    "Elementwise",
    "Extreme",
    "HideKeyless",
    "KeepGaps",
    "LogSumExp",
    "Magnitudes",
    "Maximum",
    "Mean",
    "Minimum",
    "MissingUntilSeen",
    "OfDurations",
    "Operator",
    "Overflows",
    "Position",
    "Product",
    "RelativeDrawdown",
    "Restarted",
    "RestartedInReverse",
    "Resumed",
    "Rises",
    "Saturates",
    "Seeded",
    "Skip",
    "SkipMasked",
    "SplitMean",
    "State",
    "StopAtMasked",
    "Streak",
    "Sum",
    "Values",
    "Variance",
    "WithinPeriods",
    "copying",
    "limits_of",
    "rounding",
]
