"""All that is used of dask's private API, but for the `_meta` that its manual describes.

Our tasks are one step of dask's query plan, which settles the partitions only when it is run.
"""

from collections.abc import Callable
from functools import cached_property
from typing import Any

from dask.dataframe.dask_expr import new_collection
from dask.dataframe.dask_expr._cumulative import CumulativeAggregations
from dask.dataframe.dask_expr._expr import Expr, _DelayedExpr, are_co_aligned
from dask.dataframe.dask_expr._reductions import Reduction

from ..._chunked.dask.names import token_of
from ..._chunked.graph import Key, Layer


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

    _parameters = ("frame", "pin", "label", "meta", "build", "settings", "token")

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
        self.operand("build")(layer, partitions, self._settings())
        return layer.tasks

    def _settings(self) -> Any:
        return self.operand("settings")


# Only by these bases does dask know that a result lines up with its frame. Without them, assigning
# it as a column would shuffle the rows by their labels.
class ScanStep(_Step, CumulativeAggregations):
    """A step that keeps the partitions. Their divisions are added to its settings."""

    def _settings(self) -> Any:
        return *self.operand("settings"), self.frame.divisions


class ReductionStep(_Step, Reduction):
    """A step that leaves one partition."""


class GroupsStep(_Step):
    """A step that leaves one partition, whose labels are not known beforehand."""

    def _divisions(self) -> tuple[None, None]:
        return None, None


def planned(
    kind: type[_Step],
    frame: Any,
    label: str,
    meta: Any,
    build: Callable[[Layer, list[Key], Any], None],
    settings: Any,
) -> Any:
    """Return the collection whose tasks `build` adds, given the keys of a frame's partitions."""
    step = kind(frame.expr, _Pin(frame.expr), label, meta, build, settings, token_of(settings))
    return new_collection(step)


def line_up(one: Any, other: Any) -> bool:
    """Tell whether two collections are sure to have the same rows in the same partitions."""
    return are_co_aligned(one.expr, other.expr)


def are_same(one: Any, other: Any) -> bool:
    """Tell whether two collections are one computation."""
    return one._name == other._name


def sample_of(frame: Any) -> Any:
    """Return a few made-up rows with a frame's columns and dtypes."""
    return frame._meta_nonempty
