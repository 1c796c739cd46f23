"""What the API asks of a container, and the walk over a call's inputs that all of them share."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd

from .._chunked import Context
from .._execution import execute
from .._execution.keys import Groups, Periods, several_keys
from .._execution.times import Times
from .._operations import Keyword, Role
from .._operations.spans import Labels
from .._planning import Call
from . import periods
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


class NamingHost(Host):
    """A host with labels along the axis, some of whose data can be named as inputs."""

    @property
    @abstractmethod
    def labels(self) -> pd.Index:
        """Those along the axis."""

    @property
    @abstractmethod
    def nameable(self) -> str:
        """What can be named, in words."""

    @abstractmethod
    def has(self, key: Any) -> bool:
        """Tell whether an input is one of the names."""

    @abstractmethod
    def take(self, argument: str, name: Any) -> Any:
        """Return what one of the names stands for, and note that it is left out of the result."""

    @abstractmethod
    def grouper_labels(self, grouper: pd.Grouper) -> pd.Index:
        """Return the labels that a `pd.Grouper` names."""

    @abstractmethod
    def key_in_order(self, key: Any) -> Any:
        """Return keys, which may be a name or have labels, in the order of the data."""

    def times_in_order(self, argument: str, times: Any) -> Any:
        """Do that for times. A column or variable that they are passes through to the result."""
        raise TypeError(f"{self.kind} has no times")

    def named_key(self, name: Any) -> Any:
        """Return the keys that `by` names."""
        if not self.has(name):
            raise ValueError(f"by must name {self.nameable}, but there is no {name!r}")
        return self.take("by", name)

    def resolve(self, call: Call) -> Call:
        """Look up the times, `by`, and a `reset` that is a name or a frequency."""
        if call.operation.family:
            call = with_times(
                call, self.times_in_order, self.labels, len(self.labels), self.context
            )
        by, reset, length = call.inputs.get("by"), call.inputs.get("reset"), len(self.labels)
        batch = self.context if self.context and self.context.is_batch else None
        if by is not None:
            listed = self._listed(by, length, batch.before.facts.get("by", []) if batch else [])
            by = Groups(list(map(self._key, listed)), length)
            if batch:
                _keep_keys(batch, [k if self.has(k) else periods.settings_of(k) for k in listed])
        for times in call.inputs.values():
            is_known = isinstance(times, Times) and not (by and by.lazy)
            if is_known and times.values.dtype.kind in "mM":  # here, so that no column is blamed
                times.check(execute, by, may_descend=call.moves_a_window)
        if self.has(reset):
            reset = self.take("reset", reset)
        elif reset is not None and periods.is_frequency(reset):
            reset = periods.resets_for(reset, self.labels, by, self.context, self.nameable)
            if by and call.reach and not self.context and isinstance(reset, Periods):
                # A window reads no periods. They run one way, so they may as well be a key.
                by, reset = Groups([*by.eager, *by.lazy, reset.numbers], length), None
            return call.with_inputs(by=by, reset=reset)
        if batch and length:
            periods.keep_frequency(batch, None)
        return call.with_inputs(by=by, reset=reset)

    def _listed(self, by: Any, length: int, earlier: list[Any]) -> list[Any]:
        """Return the keys in `by`. As in pandas, a list may also be a single one."""
        if not isinstance(by, list):
            return list(by) if several_keys(by) else [by]
        if isinstance(by, AllNames) or len(by) != length:
            return by

        def is_key(key: Any) -> bool:
            was_name = is_name(key) and key in earlier
            return was_name or self.has(key) or isinstance(key, pd.Grouper) or several_keys([key])

        return by if by and all(map(is_key, by)) else [by]

    def _key(self, key: Any) -> Any:
        if isinstance(key, pd.Grouper):
            return periods.grouper_keys(key, self.grouper_labels(key), self.context)
        return self.key_in_order(key)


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


def _keep_keys(context: Context, keys: list[Any]) -> None:
    """Raise if a batch's keys stand for other things than the first one's.

    Each is a name, the settings of a frequency, or None for an array.
    """
    first = context.fact("by", keys)
    for old, new in zip(first, keys, strict=False):  # their number is checked with their values
        if old == new:
            continue
        if isinstance(old, dict) or isinstance(new, dict):
            raise ValueError(f"by must have the same periods in every batch, {old}, not {new}")
        if new is not None and new in first:
            raise ValueError(
                f"by must have its keys in the first batch's order, {first}, not {keys}"
            )


def blame(error: Exception, culprit: str) -> None:
    """Make an error name the column or variable at fault."""
    error.args = (f"{culprit}: {error}",)
