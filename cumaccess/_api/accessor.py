"""What `.cum` is on every host."""

from collections.abc import Callable
from functools import partial
from typing import Any

from .._hosts.host import Host
from .._operations import (
    counts,
    drawdowns,
    extremes,
    fills,
    logsumexp,
    moments,
    rounding,
    shifts,
    totals,
)
from .._operations.extremes import TieKeywords
from .._operations.keywords import ReduceKeywords
from .._planning import Call
from .public import Container
from .windows import FAMILIES, WindowMethods

_VALUES = totals.SUM, totals.PROD, extremes.MIN, extremes.MAX
_POSITIONS = extremes.ARGMIN, extremes.ARGMAX, extremes.IDXMIN, extremes.IDXMAX
_MAPS = rounding.FLOOR, rounding.CEIL, rounding.TRUNC, rounding.ROUND
SCANS: tuple[Any, ...] = (
    *_VALUES,
    *_POSITIONS,
    counts.COUNT,
    counts.STREAK,
    moments.MEAN,
    moments.VAR,
    moments.STD,
    logsumexp.LOGSUMEXP,
    drawdowns.DRAWDOWN,
    fills.FFILL,
    fills.BFILL,
    shifts.SHIFT,
    shifts.DIFF,
)


def _at_once(host: Host, call: Call) -> Any:
    return host.apply(call)


class _Methods:
    def __init__(self, obj: Any, run: Callable[[Host, Call], Any] = _at_once) -> None:
        self._obj, self._run = obj, run  # an accumulator has its own way to run a call


class Accessor(_Methods):
    """A subclass names a `container`, whose function hands a host for `_obj` to `_run`."""

    _Reductions: type
    _windows: WindowMethods

    def __init_subclass__(cls, container: Container) -> None:
        """Give a host's accessor all the methods, by the host's conventions."""
        for method in *map(container.public, SCANS), *(container.public(e, "map") for e in _MAPS):
            setattr(cls, method.__name__, method)
        cls._windows = WindowMethods(container, partial(cls._window_example, container))
        for name, family in FAMILIES.items():
            setattr(cls, name, cls._opener(name, list(family.positional)))
        reductions = [container.public(each, "reduce", ReduceKeywords) for each in _VALUES]
        reductions += [container.public(each, "reduce", TieKeywords) for each in _POSITIONS]
        cls._Reductions = type("Reductions", (_Methods,), {e.__name__: e for e in reductions})

    @staticmethod
    def _window_example(container: Container, family: str, arguments: str) -> str:
        return f"{container.example.partition('{reduce}')[0]}.{family}({arguments})"

    @classmethod
    def _opener(cls, family: str, positional: list[str]) -> Any:
        return cls._windows.opener(family, positional)

    @property
    def reduce(self) -> Any:
        """The reductions, as in ``obj.cum.reduce.max()``. They return what the host's own do."""
        return self._Reductions(self._obj)


class _Uncached:
    """A class attribute that makes a new accessor each time."""

    def __init__(self, accessor: type) -> None:
        self.accessor = accessor

    def __get__(self, obj: Any, _: type | None = None) -> Any:
        return self.accessor if obj is None else self.accessor(obj)


def uncache(*classes: Any) -> None:
    """Keep objects from storing their `.cum`: in that cycle, data would stay in memory for long."""
    for each in classes:
        each.cum = _Uncached(each.cum)
