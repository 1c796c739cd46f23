"""Numbers that are held as Python objects."""

import decimal
from collections import defaultdict
from collections.abc import Callable
from numbers import Number
from typing import Any

import numpy as np
import pandas as pd

from ..._rounding import Request

_EXACT = decimal.Context(decimal.MAX_PREC, Emin=decimal.MIN_EMIN, Emax=decimal.MAX_EMAX)
_MODES = {
    "floor": decimal.ROUND_FLOOR,
    "ceil": decimal.ROUND_CEILING,
    "trunc": decimal.ROUND_DOWN,
    "half_even": decimal.ROUND_HALF_EVEN,
    "half_away": decimal.ROUND_HALF_UP,
}


def _is_number(kind: type) -> bool:
    return issubclass(kind, Number) and not issubclass(kind, bool | np.timedelta64)


def has_numbers(objects: np.ndarray) -> bool:
    """Tell whether any object is a number. The NaN that marks a missing string is none."""
    flat = objects.ravel()
    if pd.api.types.infer_dtype(flat, skipna=True) == "string":  # the usual case, and quicker
        return False
    return any(map(_is_number, set(map(type, flat[pd.notna(flat)]))))


def rounded(
    request: Request, objects: np.ndarray, round_array: Callable[[np.ndarray], np.ndarray]
) -> np.ndarray:
    """Round those objects that are numbers. Floats go to `round_array`, as their own dtype."""
    result, by_kind = objects.flatten(), defaultdict(list)
    for at, each in enumerate(result):
        by_kind[type(each)].append(at)
    for kind, places in by_kind.items():
        if issubclass(kind, float | complex | np.inexact):
            found = round_array(np.array(result[places].tolist()))
            result[places] = list(found) if issubclass(kind, np.generic) else found.tolist()
        elif _is_number(kind):
            if request.engine == "cuda" or not issubclass(kind, int | np.integer | decimal.Decimal):
                where = " on a GPU" * (request.engine == "cuda")
                raise TypeError(
                    f"{request.name} cannot take objects of type {kind.__name__}{where}; "
                    "convert them to a dtype of numbers"
                )
            result[places] = [exactly(request, each) for each in result[places]]
    return result.reshape(objects.shape)


def exactly(request: Request, number: Any) -> Any:
    """Round an integer or a Decimal of any size, whatever the thread's decimal context."""
    if not isinstance(number, decimal.Decimal):
        if request.decimals >= 0:
            return number
        return int(exactly(request, decimal.Decimal(int(number))))
    exponent = number.as_tuple().exponent  # a letter for NaN and infinity
    if isinstance(exponent, str) or exponent >= -request.decimals:
        return number
    unit = decimal.Decimal((0, (1,), -request.decimals))
    return number.quantize(unit, _MODES[request.mode], _EXACT)
