"""What rounding needs of Arrow: its decimals, its dictionaries and its refusal to wrap."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..._execution.tasks import refuse_overflow
from ..._operations import Rules
from ..._operations.rounding import exactly
from ..._planning import Call

_MODES = {
    "floor": "down",
    "ceil": "up",
    "trunc": "towards_zero",
    "half_even": "half_to_even",
    "half_away": "half_towards_infinity",
}
_MOST_DIGITS = 76  # of a decimal


def check_fits(call: Call, integers: Any) -> None:
    """Raise if rounded integers would wrap. Rounding is monotone, so the extremes tell."""
    limits, own = np.iinfo(integers.type.to_pandas_dtype()), call.parameters
    extremes = [each for each in pc.min_max(integers).as_py().values() if each is not None]
    rounded = [exactly(x, own["mode"], max(own["decimals"], -_MOST_DIGITS)) for x in extremes]
    wraps = np.array([not limits.min <= each <= limits.max for each in rounded])
    refuse_overflow(wraps, Rules(pa.ArrowInvalid), call.name, limits.dtype)


def holds_numbers(kind: pa.DataType) -> bool:
    """Tell whether the values of a type, or those that its codes stand for, are numbers."""
    kind = kind.value_type if pa.types.is_dictionary(kind) else kind
    return pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)


def rounded(call: Call, array: Any, round_plain: Callable[[Any], Any]) -> Any | None:
    """Round decimals, or the values that codes stand for. Return None if that cannot be done."""
    kind, own = array.type, call.parameters
    if pa.types.is_dictionary(kind):
        return round_plain(array.cast(kind.value_type)).dictionary_encode().cast(kind)
    if call.engine == "cuda":
        return None
    # Arrow refuses to round to more digits than the type has, even if all results are zero.
    wide = array.cast(pa.decimal256(_MOST_DIGITS, kind.scale))
    return pc.round(wide, min(own["decimals"], kind.scale), _MODES[own["mode"]]).cast(kind)
