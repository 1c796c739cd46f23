"""Spans of time, as users write them."""

import datetime
import re
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from pandas.tseries.frequencies import to_offset

from .._execution.times import tick_of
from .._operations.spans import Duration

_SPANS = str | datetime.timedelta | np.timedelta64 | pd.offsets.BaseOffset
# A Timedelta would take a bare number for nanoseconds, and "1,5D" for 15 days. Of the ways to write
# months, it would take "MS" for a millisecond, and "3m" and ISO's "P3M" for minutes.
_MISREAD = re.compile(r"^[^a-zA-Z:]*$|,|MS|(?<![a-zA-Z])m(?![a-zA-Z])|^\W*P[^T]*M")


def as_duration(name: str, value: Any) -> Any:
    """Return a span of time as a `Duration`, and anything else as it is."""
    if not isinstance(value, _SPANS):
        return value
    if (nanoseconds := _nanoseconds(value)) is None or nanoseconds <= 0:
        raise ValueError(
            f'{name} must be a positive, fixed span of time, such as "30D" or "90min", not '
            f"{value!r}. Months, years and business days differ in length, and minutes are 'min'"
        )
    return Duration(nanoseconds)


def _nanoseconds(span: Any) -> int | None:
    if isinstance(span, str):
        span = _parsed(span)
    if isinstance(span, pd.offsets.Week):  # whose anchor says nothing of its length
        span = pd.offsets.Day(7 * span.n)
    if isinstance(span, pd.offsets.Tick | pd.offsets.Day):
        return span.n * span.base.nanos
    if isinstance(span, pd.Timedelta):
        span = span.to_timedelta64()
    if isinstance(span, datetime.timedelta):  # whose longest ones would wrap in NumPy
        return span // span.resolution * 1000
    if isinstance(span, np.timedelta64) and (tick := tick_of(span.dtype)):
        return int(int(span.view(np.int64)) * tick)
    return None


def _parsed(text: str) -> Any:
    if _MISREAD.search(text):
        return None
    for parse in pd.Timedelta, to_offset:
        # pandas warns of some outdated names, and a filter may make that an error.
        with suppress(ValueError, OverflowError, Warning):
            return parse(text)
    return None
