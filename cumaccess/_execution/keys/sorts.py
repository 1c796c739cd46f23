"""Keys of another sort than earlier ones, which would silently open new groups."""

from collections.abc import Sequence
from datetime import date, datetime, timedelta
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from .listing import NAN_KEY, NO_KEY


class Sort:
    """What some keys are like. It is kept, since they may be many and each batch asks."""

    def __init__(self, keys: pd.Index) -> None:
        if _is_mixed(keys):
            keys = keys[[not (type(each) is tuple and each in (NO_KEY, NAN_KEY)) for each in keys]]
        self.keys = keys
        self._rounded: dict[np.dtype, list[np.ndarray]] = {}

    @cached_property
    def is_mixed(self) -> bool:
        """Whether they are objects of any types."""
        return _is_mixed(self.keys)

    @cached_property
    def name(self) -> str:
        """That of the first one's sort."""
        return _sort(self.keys[0])

    @cached_property
    def numbers(self) -> list[np.ndarray]:
        """The keys as arrays, with the integers among objects apart from the floats."""
        if (keys := self.keys).dtype != object:
            return [keys.to_numpy()]
        whole = np.array([isinstance(each, int | np.integer) for each in keys])
        unsigned = whole & (keys >= 2**63)  # which together with the others would become floats
        return [np.array(keys[each].tolist()) for each in (whole & ~unsigned, unsigned, ~whole)]

    def rounded_by(self, dtype: np.dtype) -> list[np.ndarray]:
        """Return the numbers that a float dtype would change."""
        if dtype not in self._rounded:
            with np.errstate(all="ignore"):
                self._rounded[dtype] = [
                    each[each.astype(dtype).astype(each.dtype) != each]
                    for each in self.numbers
                    if each.dtype.kind in "iuf"
                ]
        return self._rounded[dtype]


def _is_mixed(keys: pd.Index) -> bool:
    return keys.dtype == object and keys.inferred_type in ("mixed", "mixed-integer")


def check_same_sorts(known: Sequence[Sort], new: Sort) -> None:
    """Raise if a key could stand for a known group without being equal to that group's."""
    if not len(new.keys) or any(each.is_mixed for each in (new, *known)):
        return
    for old in known:
        if not len(old.keys):
            continue
        if old.name != new.name:
            raise ValueError(
                f"by must keep its sort of keys, {old.name} such as {old.keys[:1].tolist()[0]!r}, "
                f"not turn into {new.name} such as {new.keys[:1].tolist()[0]!r}; convert them, or "
                "each would be a new group"
            )
        if old.name == "numbers" and not (old.keys.dtype == new.keys.dtype != object):
            _check_not_rounded(old, new)
            _check_not_rounded(new, old)


def _sort(key: Any) -> str:
    if isinstance(key, datetime):
        return "times with a zone" if key.tzinfo else "times with no zone"
    if isinstance(key, np.datetime64):
        return "times with no zone"
    if isinstance(key, pd.Period):
        return f"periods of {key.freqstr!r}"
    sorts = {
        "dates": date,
        "durations": timedelta | np.timedelta64,
        "numbers": Real | np.bool_,
        "strings": str,
        "bytes": bytes,
    }
    return next((name for name, kind in sorts.items() if isinstance(key, kind)), type(key).__name__)


def _check_not_rounded(exact: Sort, others: Sort) -> None:
    """Raise if one of the others is what a key would be if it were rounded to their dtype."""
    for floats in others.numbers:
        if floats.dtype.kind != "f" or not len(floats):
            continue
        for changed in filter(len, exact.rounded_by(floats.dtype)):
            with np.errstate(all="ignore"):
                found = changed[np.isin(changed.astype(floats.dtype), floats)]
            if found.size:
                raise ValueError(
                    f"by has keys in {floats.dtype}, which cannot tell {found[0]} from its "
                    "neighbours; give every batch's keys in one dtype"
                )
