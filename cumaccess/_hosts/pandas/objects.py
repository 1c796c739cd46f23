"""Numbers that are held as Python objects."""

import decimal
from collections import defaultdict
from collections.abc import Callable
from numbers import Number

import numpy as np
import pandas as pd

from ..._operations.rounding import exactly
from ..._planning import Call


def _is_number(kind: type) -> bool:
    return issubclass(kind, Number) and not issubclass(kind, bool | np.timedelta64)


def has_numbers(objects: np.ndarray) -> bool:
    """Tell whether any object is a number. The NaN that marks a missing string is none."""
    flat = objects.ravel()
    if pd.api.types.infer_dtype(flat, skipna=True) == "string":  # the usual case, and quicker
        return False
    return any(map(_is_number, set(map(type, flat[pd.notna(flat)]))))


def rounded(
    call: Call, objects: np.ndarray, round_array: Callable[[np.ndarray], np.ndarray]
) -> np.ndarray:
    """Round those objects that are numbers. Floats go to `round_array`, as their own dtype."""
    result, by_kind, own = objects.flatten(), defaultdict(list), call.parameters
    for at, each in enumerate(result):
        by_kind[type(each)].append(at)
    for kind, places in by_kind.items():
        if issubclass(kind, float | complex | np.inexact):
            found = round_array(np.array(result[places].tolist()))
            result[places] = list(found) if issubclass(kind, np.generic) else found.tolist()
        elif _is_number(kind):
            if call.engine == "cuda" or not issubclass(kind, int | np.integer | decimal.Decimal):
                where = " on a GPU" * (call.engine == "cuda")
                raise TypeError(
                    f"{call.name} cannot take objects of type {kind.__name__}{where}; "
                    "convert them to a dtype of numbers"
                )
            result[places] = [
                exactly(each, own["mode"], own["decimals"]) for each in result[places]
            ]
    return result.reshape(objects.shape)
