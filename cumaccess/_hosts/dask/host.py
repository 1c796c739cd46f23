"""A dask Series or DataFrame as a host. Its results are lazy, and keep the partitions."""

from typing import Any, NamedTuple

from ..._chunked import Context
from ..._chunked.graph import task
from ..._operations import Keyword
from ..._planning import Call
from ..host import Host
from ..pandas.host import Frame, axis_number
from . import groups, inputs, reductions, scans


class LazyFrame(Host):
    """Names are left for the pandas host to look up, in each partition."""

    kind = "dask"

    def __init__(
        self, frame: Any, axis: object = 0, numeric_only: object = False, source: Any = None
    ) -> None:
        self.frame, self.source = frame, source
        chosen = None if source is None else [frame.name if frame.ndim == 1 else [*frame.columns]]
        self.settings = _Settings(axis, numeric_only, chosen)
        self.down_rows = axis_number(axis, frame.ndim) == 0
        self.lazy = [frame]  # and then the inputs that have partitions too

    def resolve(self, call: Call) -> Call:
        """Add the source's columns that the inputs name, and no others, so that dask reads few."""
        call = inputs.without_nullables(call)
        call = inputs.marked_stepwise(call, self.frame) if self.down_rows else call
        if self.source is None or not (call.inputs and self.down_rows):
            self.settings = self.settings._replace(chosen=None)
            return call
        wanted = [self.frame.name] if self.frame.ndim == 1 else [*self.frame.columns]
        wanted += inputs.names_in(call)
        self.lazy = [self.source[[each for each in self.source.columns if each in wanted]]]
        return call

    def align(self, name: str, keyword: Keyword, value: Any) -> Any:
        return inputs.deferred(name, keyword, value, self.frame, self.lazy, self.down_rows)

    def scan(self, call: Call) -> Any:
        return scans.scan(call, self.lazy, self.settings, self.down_rows)

    def reduce(self, call: Call) -> Any:
        if not self.down_rows:
            if call.is_segmented:
                raise ValueError("axis must be 0 for the groups or periods of a dask frame, not 1")
            return self.scan(call) if call.inputs else self.map(call)  # which has no operands
        if call.is_segmented or call.operation.infers_dtypes:
            return groups.reduce(call, self.lazy, self.settings)
        return reductions.reduce(call, self.frame, *self.settings[:2])

    def map(self, call: Call) -> Any:
        meta = self.settings.apply(call._replace(engine="cpu"), self.frame._meta)
        work = task(self.settings.apply, call)
        return self.frame.map_partitions(work, meta=meta, enforce_metadata=False)


class _Settings(NamedTuple):
    """What makes each partition a host."""

    axis: object
    numeric_only: object
    chosen: list[Any] | None  # if it has columns that are only to be named: the key of the others

    def host(self, partition: Any) -> Frame:
        if self.chosen is None:
            return Frame(partition, self.axis, self.numeric_only)
        return Frame(partition[self.chosen[0]], self.axis, self.numeric_only, partition)

    def apply(self, call: Call, partition: Any, context: Context | None = None) -> Any:
        return self.host(partition).apply(call, context)

    def scan(self, context: Context | None, call: Call, packed: Any, is_last: bool) -> Any:
        own = inputs.for_partition(call, packed, context.start if context else 0, is_last)
        return self.apply(own, packed[0], context)
