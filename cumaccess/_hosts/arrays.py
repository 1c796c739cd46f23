"""Arrays without labels: those of the array functions, and the columns of the other hosts."""

from collections.abc import Callable
from typing import Any

import pandas as pd

from .._arrays import is_lazy, shape_of
from .._checks import check_axis
from .._chunked import Context
from .._chunked.casts import like_earlier
from .._execution.packed import with_runs
from .._frameworks.dispatch import framework_for
from .._planning import Call
from .columns import Pending
from .host import BatchAxis, Host, with_times
from .moves import Gather, needs_gather


def lazily(each_chunk: Callable[..., Pending], call: Call, x: Any, axis: object, out: Any) -> Any:
    """Put a call into dask's graph."""
    from .._chunked.dask import blocks, maps, reductions, scans

    blocks.check_data(x, out)
    if call.span == "scan":
        return scans.scan(each_chunk, call, x, axis)
    return (
        reductions.reduction(call, x, axis) if call.span == "reduce" else maps.elementwise(call, x)
    )


def defer(
    call: Call, x: Any, axis: Any, context: Context | None = None, name: str = "the data"
) -> Callable[[], Any]:
    """Check a call on an array that may be lazy, or a batch. The function returned runs it."""
    gathers = needs_gather(call, x, context)
    if is_lazy(x):
        result = lazily(Gather if gathers else Pending, call, x, axis, None)
        return lambda: result
    if gathers:
        return Gather(call, x, axis, context)
    if context and call.operation.has_typed_states:
        x = like_earlier(x, context, narrows=not call.operation.infers_dtypes)
    return Pending(call, x, axis, context, name=name)


def _unnamed(argument: str, times: Any) -> Any:
    if pd.api.types.is_scalar(times) and not getattr(times, "shape", ()):  # which a tensor has
        raise TypeError(
            f"{argument} must be an array of times, not {times!r}; accessors take names"
        )
    return times


class ArrayHost(Host):
    """An array that has windows, or is given to an accumulator."""

    kind = "array"

    def __init__(self, x: Any, axis: object) -> None:
        self.x, self.axis = x, axis

    def resolve(self, call: Call) -> Call:
        """Convert any times, and keys that have several axes. No batch could go on from those."""
        if call.inputs and not (self.context or framework_for(call, self.x)):
            call = with_runs(call, self.x, self.axis)
        if not (call.operation.family and call.inputs):
            return call
        return with_times(call, _unnamed, None, self.batch_axis().length, self.context)

    def scan(self, call: Call) -> Any:
        """Scan along the axis."""
        if not self.context and (framework := framework_for(call, self.x)):
            return framework(call, self.x, self.axis, None)
        return defer(call, self.x, self.axis, self.context, self._name)()

    @property
    def _name(self) -> str:
        return "batch" if self.context else "x"

    def batch_axis(self) -> BatchAxis:
        """Describe the axis, which has no labels."""
        shape = shape_of(self.x, self._name) or (1,)
        axis = check_axis(self.axis, len(shape))
        return BatchAxis(shape[axis], {len(shape) - axis})
