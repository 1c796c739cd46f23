"""Keys on the host, of any hashable dtype, as small integers or as runs.

Hashing takes longer than the scan does, so it is the last resort.
"""

from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cumaccess_kernels.cpu import pool
from cumaccess_kernels.dtypes import HALVES, native

from ... import _options
from ..._arrays.host import cpu_module
from .coding import coded

_SAMPLE = 1000  # the keys that are looked at before all are compared with their neighbours
_ALL_MET = 1 << 16  # steps, among which a few groups usually all have one
_PART = 1 << 18  # keys for a thread to take at a time


class Factorized(NamedTuple):
    """Some groups. They have either `heads`, or `numbers` in a `span`."""

    heads: np.ndarray | None = None  # where a group starts, if each is a run
    numbers: Any = None
    span: range = range(1)
    null_keys: np.ndarray | None = None  # such elements have groups of their own
    order: np.ndarray | None = None  # of all steps, if groups do not take theirs as they stand

    def from_zero(self) -> tuple[np.ndarray, int]:
        """Return a number for each element's group, and one more than the highest there can be."""
        if self.heads is None:
            return np.subtract(self.numbers, self.span.start, dtype=np.int64), len(self.span)
        starts = np.flatnonzero(self.heads)
        return np.arange(len(starts)).repeat(np.diff(starts, append=len(self.heads))), len(starts)

    def as_key(self) -> np.ndarray:
        """Return one array of numbers that has the same groups, and NaN for a missing key."""
        numbers = self.numbers if self.heads is None else self.from_zero()[0]
        return numbers if self.null_keys is None else np.where(self.null_keys, np.nan, numbers)

    def in_order(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the positions group by group, and which of them is a group's first."""
        if self.order is not None:
            numbers, count = self.from_zero()
            order, heads = Factorized(None, numbers[self.order], range(count)).in_order()
            return self.order[order], heads
        if self.heads is not None:
            return np.arange(len(self.heads)), self.heads
        return cpu_module("sorting").sorted_by(self.numbers, self.span, _options.threads())

    def ends(self, reverse: bool = False) -> np.ndarray:
        """Return the step that each group with a key takes last."""
        if self.order is not None:
            order, heads = self.in_order()
            ends = order[_ends_of_runs(heads, reverse)]
        elif self.heads is not None:
            ends = _ends_of_runs(self.heads, reverse)
        elif reverse:
            ends = len(self.numbers) - 1 - _last_steps(self.numbers[::-1], self.span)
        else:
            ends = _last_steps(self.numbers, self.span)
        return ends if self.null_keys is None else ends[~self.null_keys[ends]]

    def slots(self, ends: np.ndarray, absent: int) -> np.ndarray:
        """Return which of some `ends` each element's group has, or else `absent`."""
        numbers, count = self.from_zero()
        slots = np.full(count, absent)
        slots[numbers[ends]] = np.arange(len(ends))
        return slots[numbers]


def _ends_of_runs(heads: np.ndarray, reverse: bool) -> np.ndarray:
    starts = np.flatnonzero(heads)
    return starts if reverse else np.append(starts[1:], len(heads)) - 1


def _last_steps(numbers: np.ndarray, span: range) -> np.ndarray:
    last, size = np.full(len(span), -1), max(_ALL_MET, 4 * len(span))
    for stop in range(len(numbers), 0, -size):
        part = np.subtract(numbers[max(stop - size, 0) : stop], span.start, dtype=np.int64)
        np.maximum.at(last, part, np.arange(stop - len(part), stop))
        if last.min() >= 0:
            return last
    return last[last >= 0]


def values_of(labelled: pd.Series | pd.Index) -> Any:
    """Return the values as NumPy's array if they have its dtype, or else as pandas' own."""
    return labelled.to_numpy() if isinstance(labelled.dtype, np.dtype) else labelled.array


def factorize(keys: list[Any]) -> Factorized:
    """Return the groups of one or more arrays of NumPy's or pandas', which are not empty."""
    keys = list(map(_plain, keys))
    if len(keys) == 1 and (heads := _heads_if_sorted(keys[0])) is not None:
        return Factorized(heads)
    found = reduce(_paired, map(_numbered, keys))
    if found.numbers is not keys[0] and (heads := _heads_if_sorted(found.numbers)) is not None:
        return Factorized(heads, null_keys=found.null_keys)
    return found


def as_they_come(keys: list[Any]) -> np.ndarray:
    """Return each element's group, with groups counted as they come. Missing keys are one more."""
    if len(keys) == 1 and (codes := coded(_plain(keys[0]))[0]).min() >= 0:
        return codes
    return coded(factorize(keys).from_zero()[0])[0]


def subdivided(groups: Factorized, key: Any) -> Factorized:
    """Return the groups that one more key, which is never missing, makes of some others."""
    numbers, count = groups.from_zero()
    found = factorize([numbers, key]) if count > 1 else factorize([key])
    return found._replace(null_keys=groups.null_keys, order=groups.order)


def _plain(key: Any) -> Any:
    """Return keys as an array that pandas can hash, and integers as NumPy's if none is missing."""
    if isinstance(key, np.ma.MaskedArray):
        codes, distinct = pd.factorize(_plain(key.data))
        return pd.Categorical.from_codes(np.where(key.mask, -1, codes), range(len(distinct)))
    if not isinstance(key, np.ndarray):
        is_whole = key.dtype.kind in "biu" and hasattr(key.dtype, "numpy_dtype")
        return (
            _plain(key.to_numpy(key.dtype.numpy_dtype))
            if is_whole and not key.isna().any()
            else key
        )
    if not key.dtype.isnative:
        key = key.astype(native(key.dtype))
    if key.dtype.kind == "b" or key.dtype == np.uint64:
        return key.astype(np.int8) if key.dtype.kind == "b" else key.view(np.int64)
    if key.dtype in HALVES:
        return key.astype(np.float32)
    return key.astype(object) if key.dtype.char in "gGVT" else key


def _heads_if_sorted(key: Any) -> np.ndarray | None:
    if isinstance(key, pd.Categorical) or pd.isna(key[:1]).any():
        return None
    try:
        if not (_ascends(key[:_SAMPLE]) and _ascends(key[:: len(key) // _SAMPLE + 1])):
            return None
        heads = np.ones(len(key), bool)
        heads[1:] = np.asarray(key[1:] != key[:-1], bool)
        return heads if _ascends(key[heads]) else None
    except (TypeError, ValueError, NotImplementedError, ArithmeticError):  # no order, or an NA
        return None


def _ascends(key: Any) -> bool:
    with np.errstate(invalid="ignore"):
        return bool(np.asarray(key[1:] >= key[:-1], bool).all())


def _numbered(key: Any) -> Factorized:
    if isinstance(key, pd.Categorical):
        return _numbered(key.codes)._replace(null_keys=_if_any(key.codes < 0))
    if isinstance(key, np.ndarray) and key.dtype.kind in "mM":
        return _numbered(key.view(np.int64))._replace(null_keys=_if_any(np.isnat(key)))
    if isinstance(key, np.ndarray) and key.dtype.kind in "iu":
        span = _span(key)
        if span.stop - span.start <= max(len(key), 256):
            return Factorized(numbers=key, span=span)
    try:
        numbers, count = coded(key)
    except (TypeError, NotImplementedError) as error:
        raise TypeError(f"by must have hashable keys: {error}") from None
    null_keys = _if_any(numbers < 0)
    return Factorized(None, numbers, range(-(null_keys is not None), count), null_keys)


def _span(key: np.ndarray) -> range:
    ends: list[int] = []

    def look_at(start: int) -> None:  # at few enough to stay in cache from `min` to `max`
        part = key[start : start + _PART]
        ends.extend((int(part.min()), int(part.max())))

    starts = range(0, len(key), _PART)
    if len(starts) == 1:
        look_at(0)
    else:
        pool.run((partial(look_at, start) for start in starts), _options.threads())
    return range(min(ends), max(ends) + 1)


def _if_any(flags: np.ndarray) -> np.ndarray | None:
    return flags if flags.any() else None


def _paired(one: Factorized, other: Factorized) -> Factorized:
    """Return the groups in which two keys both agree."""
    numbers = one.from_zero()[0]
    numbers *= len(other.span)
    numbers += other.from_zero()[0]
    flags = [each.null_keys for each in (one, other) if each.null_keys is not None]
    return _numbered(numbers)._replace(null_keys=reduce(np.logical_or, flags) if flags else None)
