"""What a user has asked for, in all but the data and the axis."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from cumaccess_kernels.jobs import Reach

from .._checks import Axes, Engine, check_axes, check_axis
from .._operations import Keyword, Operation, Rules, Span
from .._operations.keywords import Gaps, declared


class Call(NamedTuple):
    """An operation over a span, with checked options. All but its `inputs` decide the plan."""

    operation: Operation
    span: Span = "scan"
    skipna: bool = False
    keepdims: bool = False
    gaps: Gaps = "fill"
    reverse: bool = False
    exclusive: bool = False
    dtype: np.dtype | None = None
    engine: Engine | None = None
    own_options: tuple[tuple[str, Any], ...] = ()  # the operation's, such as `ddof`
    rules: Rules = Rules()
    hides_null_keys: bool = True  # or else a missing key is one more group
    widens: bool = False  # whether integers become floats, even if none is missing
    # Whether the inputs per lane may differ by step. A chunk's own shape cannot always tell.
    stepwise: bool = False
    substitutes: tuple[tuple[np.dtype, np.dtype], ...] = ()  # as the data's `Array` has them
    inputs: Mapping[str, Any] = {}  # the keywords that are data, if they are given

    @property
    def name(self) -> str:
        """The name of the array function, and of pandas' own method."""
        return (self.span == "scan" and self.operation.function) or self.operation.name

    @property
    def keywords(self) -> dict[str, Keyword]:
        """The operation's, which tell the role of each input."""
        return declared(self.operation.keywords)

    @property
    def parameters(self) -> dict[str, Any]:
        """The operation's own options, with the defaults of those that are not given."""
        return {name: each.default for name, each in self.keywords.items()} | dict(self.own_options)

    @property
    def arguments(self) -> dict[str, Any]:
        """The inputs that go to a user's function, in their own dtypes."""
        names = self.inputs.keys() - {"by", "reset", "on"} if self.operation.infers_dtypes else ()
        return {name: value for name, value in self.inputs.items() if name in names}

    @property
    def reach(self) -> Reach | None:
        """How far its windows reach, unless each result covers all so far."""
        return self.operation.reach and self.operation.reach(self.parameters)

    @property
    def is_scan_of_neighbours(self) -> bool:
        """Whether it needs just an adjacent value, which a scan finds without sorting groups."""
        reach = None if self.operation.family else self.reach
        return reach is not None and reach.behind + reach.ahead == 1

    @property
    def moves_a_window(self) -> bool:
        """Whether its jobs are windows, and not scans."""
        return self.operation.reach is not None and not self.is_scan_of_neighbours

    @property
    def is_segmented(self) -> bool:
        """Whether a lane has several groups or runs."""
        return "by" in self.inputs or "reset" in self.inputs

    def axes(self, axis: object, ndim: int) -> Axes:
        """Return the axes that it works along. A 0-D array is taken as 1-D."""
        if isinstance(axis, Axes):
            return axis
        if self.span == "reduce":
            return check_axes(axis, ndim or 1, several=not self.operation.locates)
        return Axes([check_axis(axis, ndim or 1)] if self.span == "scan" else ())

    def result_dtype(self, source: np.dtype) -> np.dtype:
        """Return the dtype of the result, unless a missing key makes it float64."""
        return self.operation.dtype(source) if self.dtype is None else self.dtype

    def with_inputs(self, **changes: Any) -> "Call":
        """Return this call with other inputs. None removes one."""
        inputs = {**self.inputs, **changes}
        return self._replace(inputs={k: v for k, v in inputs.items() if v is not None})

    def with_options(self, **changes: Any) -> "Call":
        """Return this call with other values for its operation's own options."""
        return self._replace(own_options=(*self.own_options, *changes.items()))

    def helper(self, operation: Operation) -> "Call":
        """Return a plain call over the same runs and groups, to find out something about this."""
        return Call(
            operation,
            self.span,
            reverse=self.reverse,
            exclusive=self.exclusive,
            engine=self.engine,
            own_options=self.own_options,
            hides_null_keys=False,
            inputs={k: v for k, v in self.inputs.items() if k in ("by", "reset")},
        )
