"""Each mode of rounding, on exact numbers."""

import math
from fractions import Fraction

WHOLE = {
    "floor": math.floor,
    "ceil": math.ceil,
    "trunc": math.trunc,
    "half_even": round,
    "half_away": lambda x: math.trunc(x + Fraction(1 if x > 0 else -1, 2)),
}
