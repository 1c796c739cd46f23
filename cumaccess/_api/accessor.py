"""What `.cum` is on every host."""

from collections.abc import Callable
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd

from .._checks import check_flag
from .._hosts.host import Host, is_name
from .._operations import (
    counts,
    drawdowns,
    ends,
    extremes,
    fills,
    logsumexp,
    moments,
    rounding,
    shifts,
    totals,
)
from .._operations.keywords import ByGroupOrPeriod, LabelledKeywords, ReduceKeywords, Reducing
from .._planning import Call
from . import custom
from .dynamo import opaque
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


class _OfTotals(ReduceKeywords, totals.Counting, ByGroupOrPeriod): ...


class _OfPositions(extremes.TieKeywords, ByGroupOrPeriod): ...


class _OfCounts(Reducing, ByGroupOrPeriod): ...


class _OfSpreads(ReduceKeywords, moments.Freed, ByGroupOrPeriod): ...


_REDUCTIONS: dict[type, tuple[Any, ...]] = {  # by their keywords
    LabelledKeywords: (extremes.MIN, extremes.MAX, moments.MEAN, ends.FIRST, ends.LAST),
    _OfTotals: (totals.SUM, totals.PROD),
    _OfPositions: _POSITIONS,
    _OfCounts: (counts.COUNT,),
    _OfSpreads: (moments.VAR, moments.STD),
}


def _at_once(host: Host, call: Call) -> Any:
    return host.apply(call)


class _Methods:
    def __init__(
        self,
        obj: Any,
        run: Callable[[Host, Call], Any] = _at_once,
        source: Any = None,
        kept: Any = None,
    ) -> None:
        self._obj, self._run = obj, run  # an accumulator has its own way to run a call
        self._source = source  # the object from which `obj` was chosen, which has the names
        self._kept = kept  # what `groupby` has made of its keys

    def _with_keys(self, call: Call) -> Call:
        """Give a call the keys of `groupby`."""
        if self._kept is None or call.span == "map":
            return call
        if "by" in call.inputs:
            raise TypeError("by must be left out after groupby, which has all the keys")
        return call.with_inputs(by=self._kept)


class Accessor(_Methods):
    """A subclass names a `container`, whose function hands a host for `_obj` to `_run`."""

    _Reductions: type
    _container: Container
    _windows: WindowMethods

    def __init_subclass__(cls, container: Container) -> None:
        """Give a host's accessor all the methods, by the host's conventions."""
        methods = [*map(container.public, filter(container.offers, SCANS))]
        methods += [container.public(each, "map") for each in _MAPS]
        for method in *methods, custom.method(container), custom.method(container, "step"):
            setattr(cls, method.__name__, method)
        cls._container = container
        cls._windows = WindowMethods(container, partial(cls._window_example, container))
        for name, family in FAMILIES.items():
            setattr(cls, name, cls._opener(name, list(family.positional)))
        reductions = [
            container.public(each, "reduce", keywords)
            for keywords, operations in _REDUCTIONS.items()
            for each in filter(container.offers, operations)
        ]
        reductions.append(custom.method(container, keywords=LabelledKeywords, span="reduce"))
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
        return self._Reductions(self._obj, self._run, self._source, self._kept)

    @opaque
    def groupby(self, by: Any = None, *, order_by: Any = None, dropna: bool = True) -> Self:
        """Return `.cum` with some keys bound, for every scan, window and reduction.

        The keys are factorized once, at this call. Changing them later does not change the groups.

        Parameters
        ----------
        by : optional
            The keys, as the methods take `by`. Without any, all rows are one group.
        order_by : name, array_like or list of them, optional
            Each group is taken in the stable order of these, with missing values last. Results
            return to the rows' own places. Lazy data refuse it.
        dropna : bool
            Whether a missing key gives a missing result, or else is one more group, as it is by
            default in polars.

        Returns
        -------
        accessor
            It has the methods of `.cum`, which then take no `by`.

        Examples
        --------
        >>> sales = pd.DataFrame({"shop": ["N", "S", "N"], "day": [2, 1, 1], "sold": [1, 2, 4]})
        >>> shops = sales.cum.groupby("shop", order_by="day")["sold"]
        >>> shops.sum().tolist()
        [5, 2, 4]
        >>> shops.reduce.sum().to_dict()
        {'N': 5, 'S': 2}
        """
        if self._kept is not None:
            raise TypeError("groupby takes all its keys at once, as a list, and cannot be repeated")
        dropna = check_flag("dropna", dropna)
        if by is None and order_by is None:
            return self
        if order_by is not None and self._is_lazy:
            raise ValueError(
                "order_by needs all the rows at once, which lazy data do not have; sort them, or "
                "compute them first"
            )
        return type(self)(self._obj, self._run, self._source, self._group(by, order_by, dropna))

    def _group(self, by: Any, order_by: Any, dropna: bool) -> Any:
        """Return what stands for `by` in the host's calls."""
        raise TypeError(f"a {type(self._obj).__name__} has no groupby")

    def __getitem__(self, key: Any) -> Self:
        """Choose the columns or variables to compute. Keys and times may still name the others.

        Examples
        --------
        >>> prices = pd.DataFrame({"ticker": ["A", "B", "A"], "px": [3, 9, 2]})
        >>> prices.cum["px"].max(by="ticker").tolist()
        [3, 9, 3]
        """
        source = self._obj if self._source is None else self._source
        if not self._has_columns:
            raise TypeError(f"a {type(self._obj).__name__} has no columns or variables to choose")
        key = list(key) if isinstance(key, pd.Index | np.ndarray) else key
        return type(self)(self._choose(key), self._run, source, self._kept)

    def _choose(self, key: Any) -> Any:
        if not (all(map(is_name, key)) if isinstance(key, list) else is_name(key)) or (
            isinstance(key, slice)
        ):
            raise TypeError(f"choose by a name or a list of names, not by a {type(key).__name__}")
        return self._obj[key]

    __iter__ = None  # or else Python would try to choose 0, 1 and so on

    @property
    def _is_lazy(self) -> bool:
        return False

    @property
    def _has_columns(self) -> bool:
        return getattr(self._obj, "ndim", None) == 2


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
