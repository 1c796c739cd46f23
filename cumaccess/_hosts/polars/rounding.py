"""Round the numbers in a column. Decimals are rounded as the integers that they are stored as."""

from typing import Any

import polars as pl

from ..._planning import Call
from ..columns import Pending, check_rounded
from .dtypes import column_of


def prepare(call: Call, values: pl.Series) -> Any:
    """Return what is pending or, if it has no numbers, the column itself."""
    if not (kind := values.dtype).is_numeric():
        return values
    decimals = call.parameters["decimals"] - getattr(kind, "scale", 0)
    if kind.is_decimal():  # which gain a digit, as in polars
        kind = pl.Decimal(min(kind.precision + 1, 38), kind.scale)
    column = column_of(kind)
    call = call.with_options(decimals=decimals)
    if column.dtype.kind != "f":
        if decimals >= 0:
            return values
        stored = column.stored(values)
        check_rounded(call, [stored.min(), stored.max()], column.dtype)
    data, mask = column.numbers(values)
    work = Pending(call, data, None, out=data if data.flags.writeable else None)
    return work.then(lambda result: column.restored(result, mask))
