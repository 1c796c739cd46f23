"""What rounding needs of Arrow: its decimals, its dictionaries and its refusal to wrap."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ..._overflow import refuse_overflow
from ..._prepare import Rules
from ..._rounding import Request
from .objects import exactly

_MODES = {
    "floor": "down",
    "ceil": "up",
    "trunc": "towards_zero",
    "half_even": "half_to_even",
    "half_away": "half_towards_infinity",
}
_MOST_DIGITS = 76  # of a decimal


def check_fits(request: Request, values: Any) -> None:
    """Raise if rounded integers would wrap. Rounding is monotone, so the extremes tell."""
    dtype = values.dtype.numpy_dtype
    limits = np.iinfo(dtype)
    request = request._replace(decimals=max(request.decimals, -_MOST_DIGITS))
    extremes = pc.min_max(values.__arrow_array__()).as_py().values()
    fits = [limits.min <= exactly(request, x) <= limits.max for x in extremes if x is not None]
    refuse_overflow(np.logical_not(fits), Rules(pa.ArrowInvalid), request.name, dtype)


def is_decimal(values: Any) -> bool:
    """Tell whether an Arrow array holds decimals."""
    return pa.types.is_decimal(values.dtype.pyarrow_dtype)


def round_decimals(request: Request, values: Any) -> Any:
    """Round decimals. A result with more digits than their type has raises."""
    kind = values.dtype.pyarrow_dtype
    # Arrow refuses to round to more digits than the type has, even if all results are zero.
    wide = values.__arrow_array__().cast(pa.decimal256(_MOST_DIGITS, kind.scale))
    rounded = pc.round(wide, min(request.decimals, kind.scale), _MODES[request.mode])
    return pd.arrays.ArrowExtensionArray(rounded.cast(kind))


def dictionary_of(values: Any) -> Any | None:
    """Return no values, of the dtype that an Arrow array's codes stand for, if it has codes."""
    kind = values.dtype.pyarrow_dtype
    return pd.array([], pd.ArrowDtype(kind.value_type)) if pa.types.is_dictionary(kind) else None


def through_dictionary(values: Any, work: Callable[[Any], Any]) -> Any:
    """Return the work on the values that codes stand for, as codes again."""
    kind = values.dtype.pyarrow_dtype
    plain = pd.arrays.ArrowExtensionArray(values.__arrow_array__().cast(kind.value_type))
    coded = work(plain).__arrow_array__().dictionary_encode()
    return pd.arrays.ArrowExtensionArray(coded.cast(kind))
