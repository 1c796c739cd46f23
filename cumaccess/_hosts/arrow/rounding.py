"""What rounding needs of Arrow: its decimals, its dictionaries and its refusal to wrap."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..._operations import Rules
from ..._planning import Call
from ..columns import check_rounded

_MODES = {
    "floor": "down",
    "ceil": "up",
    "trunc": "towards_zero",
    "half_even": "half_to_even",
    "half_away": "half_towards_infinity",
}
_MOST_DIGITS = 76  # of a decimal


def check_fits(call: Call, integers: Any) -> None:
    """Raise Arrow's error if rounded integers would wrap."""
    extremes, dtype = pc.min_max(integers).as_py(), np.dtype(integers.type.to_pandas_dtype())
    check_rounded(call._replace(rules=Rules(pa.ArrowInvalid)), [*extremes.values()], dtype)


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
