"""Our tasks as one step of dask's query plan, which settles the partitions only when it is run."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

from dask.dataframe.dask_expr import new_collection
from dask.dataframe.dask_expr._cumulative import CumulativeAggregations
from dask.dataframe.dask_expr._expr import Expr, _DelayedExpr, are_co_aligned
from dask.dataframe.dask_expr._reductions import Reduction

from ..._lazy.graph import Key, Layer, task


class _Pin(_DelayedExpr):
    """A second user of a frame, with no tasks, that keeps filters from moving past it.

    dask moves a filter ahead of sorts, merges and other filters, and rewrites its condition to
    match. A scan in the condition would then see other rows. dask refrains if something else uses
    the same rows, and it counts only this base class as being no part of the condition.
    """

    @property
    def _name(self) -> str:
        return "pin-" + self.obj._name

    @property
    def _meta(self) -> None:
        return None

    def _layer(self) -> dict[Key, Any]:
        return {}


class _Step(Expr):
    """Brings its own tasks, so there is nothing to lower, and no column to prune."""

    _parameters = ("frame", "pin", "label", "meta", "build", "settings")

    @cached_property
    def _funcname(self) -> str:
        return self.operand("label")

    @property
    def _meta(self) -> Any:
        return self.operand("meta")

    def __str__(self) -> str:
        return f"{self.frame}.{self._funcname}()"

    def _lower(self) -> None:
        return None

    def _simplify_up(self, parent: Any, dependents: Any) -> None:
        return None

    def _layer(self) -> dict[Key, Any]:
        layer, frame = Layer(self._name), self.frame
        partitions = [(frame._name, number) for number in range(frame.npartitions)]
        self.operand("build")(layer, partitions, self.operand("settings"))
        return layer.tasks


# Only by these bases does dask know that a result lines up with its frame. Without them, assigning
# it as a column would shuffle the rows by their labels.
class ScanStep(_Step, CumulativeAggregations):
    """A step that keeps the partitions."""


class ReductionStep(_Step, Reduction):
    """A step that leaves one partition."""


def planned(
    kind: type[_Step],
    frame: Any,
    label: str,
    meta: Any,
    build: Callable[[Layer, list[Key], Any], None],
    settings: Any,
) -> Any:
    """Return the collection whose tasks `build` adds, given the keys of a frame's partitions."""
    return new_collection(kind(frame.expr, _Pin(frame.expr), label, meta, build, settings))


def line_up(one: Any, other: Any) -> bool:
    """Tell whether two collections are sure to have the same rows in the same partitions."""
    return are_co_aligned(one.expr, other.expr)


def mapped(function: Callable[..., Any], request: Any, frame: Any, *arguments: Any) -> Any:
    """Apply `function(request, partition, *arguments)` to each partition."""
    meta = function(request._replace(engine="cpu"), frame._meta, *arguments)
    call = task(_apply, function, request, arguments)
    return frame.map_partitions(call, meta=meta, enforce_metadata=False)


def _apply(function: Callable[..., Any], request: Any, arguments: tuple, partition: Any) -> Any:
    return function(request, partition, *arguments)
