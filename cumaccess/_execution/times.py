"""The time of each step, as an operand, and the check that times never turn back."""

from collections.abc import Callable
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from cumaccess_kernels.dtypes import NAT
from cumaccess_kernels.jobs import Bound, Operand

from .._arrays import Array, HostArray, adapt
from .._checks import fits
from .._operations.extremes import MAX, MIN
from .._operations.turns import TURNS
from .._planning import Call
from . import transfers
from .keys import Groups

_PART = 2**15  # times whose differences stay in the cache
_SECONDS = {"W": 604_800, "D": 86_400, "h": 3600, "m": 60, "s": 1}
_FRACTIONS = "ms", "us", "ns", "ps", "fs", "as"
_NANOSECONDS = {unit: Fraction(seconds * 10**9) for unit, seconds in _SECONDS.items()}
_NANOSECONDS |= {unit: Fraction(10**6, 1000**n) for n, unit in enumerate(_FRACTIONS)}


def tick_of(dtype: np.dtype) -> Fraction | None:
    """Return the nanoseconds in a dtype's unit, if it has a fixed one."""
    unit, count = np.datetime_data(dtype) if dtype.kind in "mM" else ("", 0)
    return _NANOSECONDS[unit] * count if unit in _NANOSECONDS else None


class Times:
    """An input of dates, durations or int64s. A frame's blocks share one, to check it once."""

    def __init__(self, name: str, values: Any, length: int) -> None:
        self.name, self.values, self.is_checked = name, adapt(values, name), False
        self.subject = name  # of errors about their order
        if not fits(self.values.array.shape, (length,)):
            raise ValueError(
                f"{name} must have a time for each of the {length} steps along the axis, not "
                f"shape {self.values.array.shape}"
            )
        if self.values.dtype.kind not in "mM" and self.values.dtype != np.int64:
            are_counts = self.values.dtype.kind in "iu"
            hint = "; on a device or in JAX, counts must be int64" if are_counts else ""
            raise TypeError(f"{name} must be dates or durations, not {self.values.dtype}{hint}")

    def operand(self, axes: tuple[int, ...]) -> Bound:
        """Return them as counts of ticks."""
        ticks = self.values
        if isinstance(ticks, HostArray):  # which may have to move into a library without dates
            ticks = HostArray(ticks.array.view(np.int64))
        return Bound(Operand("time", np.dtype(np.int64)), ticks, axes)

    def check(self, execute: Callable[..., Any], by: Groups | None, may_descend: bool) -> None:
        """Raise if a time is missing, or if times go back within a group."""
        as_given = by is None or by.order is None
        self.is_checked |= self.values.is_in_graph()
        if not (self.is_checked or 0 in self.values.shape or (as_given and self._plainly_ascend())):
            lowest, highest = self._turns(execute, by)
            if highest > 1:
                raise ValueError(f"{self.subject} must have no missing times")
            if lowest < 0 and (highest > 0 or not may_descend):
                raise ValueError(
                    f"{self.subject} must be in order{' within each group' * bool(by)}, but the "
                    "times go back; sort the data by time"
                )
        self.is_checked = True

    @cached_property
    def spacing(self) -> int:
        """The ticks between neighbours, if the times are on the host and evenly spaced, or 0."""
        if not isinstance(self.values, HostArray) or self.values.shape[0] < 2:
            return 0
        ticks = self.values.array.view(np.int64)
        step, rest = divmod(int(ticks[-1]) - int(ticks[0]), len(ticks) - 1)
        parts = (ticks[start : start + _PART + 1] for start in range(0, len(ticks), _PART))
        return abs(step) if not rest and all((np.diff(each) == step).all() for each in parts) else 0

    def _plainly_ascend(self) -> bool:
        """Tell in one pass whether the times ascend, as they usually do."""
        values: Any = self.values
        if not isinstance(values, HostArray):
            with values.stream:
                (times,), heads, _ = values.sorter(values.shape[0]).survey([values])
            return heads is not None and times.lowest != NAT
        ticks = self.values.array.view(np.int64)
        return ticks[0] != NAT and not (ticks[1:] < ticks[:-1]).any()

    def _turns(self, execute: Callable[..., Any], by: Groups | None) -> list[int]:
        scan = Call(TURNS, exclusive=True, hides_null_keys=False).with_inputs(by=by)
        turns: Array = adapt(execute(scan, self.values, 0), self.name)
        extremes = (execute(Call(each, "reduce", keepdims=True), turns, 0) for each in (MIN, MAX))
        return [transfers.on_host(each, self.name).item() for each in extremes]
