"""What the API asks of a container, and the walk over a call's inputs that all of them share."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd

from .._chunked import Context
from .._execution.keys import Groups, Periods
from .._execution.times import Times
from .._operations import Keyword, Role
from .._operations.spans import Labels
from .._planning import Call
from .times import times_of


class BatchAxis(NamedTuple):
    """The scanned axis of a container that is a batch."""

    length: int
    depths: set[int]  # where it lies in each array, counting from 1 for the last
    labels: Any = None  # an index of pandas'
    dim: Hashable = None


def map_inputs(call: Call, change: Callable[[str, Keyword, Any], Any]) -> Call:
    """Replace each input by `change(name, keyword, value)`, which goes by the keyword's role.

    Groups, periods and times are in the data's order already, and the same for all columns.
    """
    if not call.inputs:
        return call
    changes = {
        name: change(name, call.keywords[name], value)
        for name, value in call.inputs.items()
        if not isinstance(value, Groups | Periods | Times)
    }
    return call.with_inputs(**changes) if changes else call


class Host(ABC):
    """One container, with the axis that one call works along.

    The methods for the spans take its columns out, run the call on each, and rebuild it.
    """

    kind: ClassVar[str]  # which all the batches of an accumulator must share
    path = "."  # tells the nodes of a tree apart
    context: Context | None = None  # if it is a chunk of a longer one

    def apply(self, call: Call, context: Context | None = None) -> Any:
        """Return a call's result, in the container's own kind."""
        self.context = context
        call = self.resolve(call)
        return getattr(self, call.span)(map_inputs(call, self.align))

    def resolve(self, call: Call) -> Call:
        """Look up the inputs that are names, and choose the columns to work on."""
        return call

    def align(self, name: str, keyword: Keyword, value: Any) -> Any:
        """Return an input in the order of the data, as its keyword's role asks."""
        return value

    @abstractmethod
    def scan(self, call: Call) -> Any:
        """Return a result with the container's shape and labels."""

    def reduce(self, call: Call) -> Any:
        """Return what the container's own reduction would."""
        raise TypeError(f"{self.kind} has no reductions")

    def map(self, call: Call) -> Any:
        """Return the container with its numbers rounded."""
        raise TypeError(f"{self.kind} has no rounding")

    def batch_axis(self) -> BatchAxis | None:
        """Describe the axis for an accumulator, or return None if the container lacks it."""
        raise TypeError(f"an Accumulator takes no {self.kind}")


def is_name(key: Any) -> bool:
    """Tell whether an argument could be the name of a column, a level or a variable."""
    if isinstance(key, bool | np.bool_ | range | pd.Grouper | pd.offsets.BaseOffset | None):
        return False
    return pd.api.types.is_hashable(key) and not (getattr(key, "shape", ()) or callable(key))


class AllNames(list):
    """A `by` in which no item is a key itself, even if there are as many as rows."""


def with_times(
    call: Call, in_order: Callable[[str, Any], Any], labels: Any, length: Any, context: Any
) -> Call:
    """Return a call with its input of times as the kernels take it, if they need it at all."""
    for name, given in call.inputs.items():
        if call.keywords[name].role is Role.TIME:
            given = given if isinstance(given, Labels) else in_order(name, given)
            is_read = call.parameters["by_time"]
            times = times_of(name, given, labels, length, context) if is_read else None
            return call.with_inputs(**{name: times})
    return call
