"""What is computed. Operators are plain NumPy code, which every engine compiles for itself."""

from .arithmetic import CompensatedSum, Product, Sum
from .base import Element, Input, Operator, State, Values
from .bounds import (
    LOWER,
    UPPER,
    ClampedIntegerSum,
    ClampedSum,
    VaryingClampedIntegerSum,
    VaryingClampedSum,
)
from .complexes import ComplexProduct, ComplexSum
from .durations import OfDurations
from .elementwise import Elementwise, copying
from .extremes import Extreme, Maximum, Minimum, limits_of
from .leaks import LeakySum
from .masks import MASKED, SkipMasked, StopAtMasked
from .missing import KeepGaps, MissingUntilSeen, Skip
from .moments import DDOF, Deviation, Variance
from .overflow import Magnitudes, Misfits, Overflows, Rises, Saturates
from .positions import Outermost, Position
from .recurrences import DECAY, DecayedSum
from .rounding import rounding
from .segmented import (
    CARRY,
    HEAD,
    INITIAL,
    NULL_KEY,
    PERIOD,
    RESET,
    START,
    Continued,
    Finished,
    HideNullKeys,
    Seeded,
    Segmented,
    SegmentedInReverse,
    WithinPeriods,
)
from .spirals import ComplexDecayedSum
from .starts import NO_OPENING, OPENING, FromFirst, Opened
from .statistics import (
    Count,
    Drawdown,
    LogOdds,
    LogSumExp,
    Mean,
    RelativeDrawdown,
    SplitMean,
    Streak,
)
from .windows import TIME
from .wrappers import Cast, Resumed, WithConstants

__all__ = [
    "CARRY",
    "DDOF",
    "DECAY",
    "HEAD",
    "INITIAL",
    "LOWER",
    "MASKED",
    "NO_OPENING",
    "NULL_KEY",
    "OPENING",
    "PERIOD",
    "RESET",
    "START",
    "TIME",
    "UPPER",
    "Cast",
    "ClampedIntegerSum",
    "ClampedSum",
    "CompensatedSum",
    "ComplexDecayedSum",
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
    "Finished",
    "FromFirst",
    "HideNullKeys",
    "Input",
    "KeepGaps",
    "LeakySum",
    "LogOdds",
    "LogSumExp",
    "Magnitudes",
    "Maximum",
    "Mean",
    "Minimum",
    "Misfits",
    "MissingUntilSeen",
    "OfDurations",
    "Opened",
    "Operator",
    "Outermost",
    "Overflows",
    "Position",
    "Product",
    "RelativeDrawdown",
    "Resumed",
    "Rises",
    "Saturates",
    "Seeded",
    "Segmented",
    "SegmentedInReverse",
    "Skip",
    "SkipMasked",
    "SplitMean",
    "State",
    "StopAtMasked",
    "Streak",
    "Sum",
    "Values",
    "Variance",
    "VaryingClampedIntegerSum",
    "VaryingClampedSum",
    "WithConstants",
    "WithinPeriods",
    "copying",
    "limits_of",
    "rounding",
]
