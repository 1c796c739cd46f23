"""Our tasks as one step of dask's query plan, which settles the partitions only when it is run."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

from dask.dataframe.dask_expr import new_collection
from dask.dataframe.dask_expr._expr import Expr

from ..._lazy.graph import Key, Layer, task


class _Step(Expr):
    _parameters = ("frame", "label", "meta", "keeps_rows", "build", "settings")

    @cached_property
    def _funcname(self) -> str:
        return self.operand("label")

    @property
    def _meta(self) -> Any:
        return self.operand("meta")

    def _divisions(self) -> tuple[Any, ...]:
        return self.frame.divisions if self.operand("keeps_rows") else (None, None)

    def _layer(self) -> dict[Key, Any]:
        layer, frame = Layer(self._name), self.frame
        partitions = [(frame._name, number) for number in range(frame.npartitions)]
        self.operand("build")(layer, partitions, self.operand("settings"))
        return layer.tasks


def planned(
    frame: Any,
    label: str,
    meta: Any,
    build: Callable[[Layer, list[Key], Any], None],
    settings: Any,
    keeps_rows: bool = True,
) -> Any:
    """Return the collection whose tasks `build` adds, given the keys of a frame's partitions."""
    return new_collection(_Step(frame.expr, label, meta, keeps_rows, build, settings))


def mapped(function: Callable[..., Any], request: Any, frame: Any, *arguments: Any) -> Any:
    """Apply `function(request, partition, *arguments)` to each partition."""
    meta = function(request._replace(engine="cpu"), frame._meta, *arguments)
    call = task(_apply, function, request, arguments)
    return frame.map_partitions(call, meta=meta, enforce_metadata=False)


def _apply(function: Callable[..., Any], request: Any, arguments: tuple, partition: Any) -> Any:
    return function(request, partition, *arguments)
