"""A hash of each group's keys, by which a few can be looked up among many.

Equal keys have equal hashes, in whichever dtype and process. Python's own differ between processes
for all but numbers. Unequal keys may share one, so a hash only narrows a search.
"""

import sys
import zlib
from collections.abc import Iterable
from contextlib import suppress
from datetime import date, timedelta
from itertools import repeat
from numbers import Number
from typing import Any
from uuid import UUID

import numpy as np
import pandas as pd

from .listing import Keys

# It spreads hashes evenly. With that of `numbering.py`, keys in the order of these hashes would
# crowd into one end of its table.
_SPREAD = np.uint64(0xD6E8FEB86659FD93).view(np.int64)
_NANOSECONDS = {"D": 86_400 * 10**9, "s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}
_NUMBERS = "integer", "floating", "mixed-integer-float", "boolean"


def hashes_of(keys: Keys | None) -> np.ndarray:
    """Return an int64 for each group."""
    hashes = np.zeros(len(keys[0]) if keys else 0, np.int64)
    for each in keys or ():
        hashes += _of_index(each)
        hashes *= _SPREAD
        hashes ^= hashes >> 32 & 0xFFFFFFFF  # twice, or keys with some strides would cluster
        hashes *= _SPREAD
    return hashes


def _of_index(keys: pd.Index) -> np.ndarray:
    if isinstance(keys, pd.DatetimeIndex | pd.TimedeltaIndex):
        return keys.asi8 * _NANOSECONDS[keys.unit]
    if isinstance(keys.dtype, pd.ArrowDtype) and keys.dtype.kind in "mM":
        times = keys.array.__arrow_array__().to_numpy()
        return times.view(np.int64) * _NANOSECONDS[np.datetime_data(times.dtype)[0]]
    if keys.dtype.kind in "biu":  # as `hash` does it
        whole = np.asarray(keys, np.uint64 if keys.dtype.kind == "u" else np.int64)
        if 0 <= whole.min(initial=0) <= whole.max(initial=0) < sys.hash_info.modulus:
            return whole.view(np.int64)
        hashes = np.fmod(whole, sys.hash_info.modulus).view(np.int64)
        return hashes - (hashes == -1)
    objects = keys.to_numpy(object)
    sort = pd.api.types.infer_dtype(objects, skipna=False)
    found = (
        _of_strings(objects)
        if sort == "string"
        else map(hash if sort in _NUMBERS else _of_object, objects)
    )
    return np.fromiter(found, np.int64, len(objects))


def _of_strings(keys: Iterable[str]) -> Iterable[int]:
    return map(zlib.crc32, map(str.encode, keys, repeat("utf-8"), repeat("surrogatepass")))


def _of_object(key: Any) -> int:
    if isinstance(key, str):
        return next(iter(_of_strings([key])))
    if isinstance(key, date | np.datetime64 | timedelta | np.timedelta64):
        return _of_time(key)
    if isinstance(key, Number | np.bool_ | UUID):
        return hash(key) if key == key else 0
    if isinstance(key, tuple):
        return hash(tuple(map(_of_object, key)))
    if isinstance(key, bytes):
        return zlib.crc32(key)
    if isinstance(key, pd.Interval):
        return _of_object((key.left, key.right))
    return key.ordinal if isinstance(key, pd.Period) else 0


def _of_time(key: Any) -> int:
    with suppress(ValueError, OverflowError, AttributeError):  # beyond pandas' range, or NaT
        time = (pd.Timestamp if isinstance(key, date | np.datetime64) else pd.Timedelta)(key)
        nanoseconds = int(time.asm8.view(np.int64)) * _NANOSECONDS[time.unit]
        return (nanoseconds + 2**63) % 2**64 - 2**63
    return 0
