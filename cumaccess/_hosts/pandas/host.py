"""A Series or a DataFrame as a host: its names, and how inputs align with it."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.exceptions import AxisError

from ..._checks import check_axis, check_flag
from ..._execution.keys import Key, values_of
from ..._operations import Keyword, Role
from ..._planning import Call
from ..host import BatchAxis, is_name
from ..labels import positions_of
from ..naming import Grouping, NamingHost
from . import chunks, groups, inputs, internals, reductions, rounding, scans
from .dtypes import lacks_missing
from .internals import Labelled

_AXIS_NAMES = {"index": 0, "rows": 0, "columns": 1}


def axis_number(axis: object, ndim: int) -> int:
    """Return an axis that may be given by name."""
    if not isinstance(axis, str):
        return check_axis(0 if axis is None else axis, ndim)
    names = [name for name, index in _AXIS_NAMES.items() if index < ndim]
    if axis not in names:
        raise AxisError(f"axis must be an integer or one of {names}, not {axis!r}")
    return _AXIS_NAMES[axis]


def select(obj: Labelled, numeric_only: object) -> Labelled:
    """Apply the argument `numeric_only`."""
    if numeric_only is False or not check_flag("numeric_only", numeric_only):
        return obj
    if obj.ndim == 1 and not pd.api.types.is_numeric_dtype(obj.dtype):
        raise TypeError(f"numeric_only=True needs a Series of numbers, not of {obj.dtype}")
    return internals.numeric_data(obj)


class Frame(NamingHost):
    """Along the rows, its columns and its index levels have names.

    If the object was chosen from a `source`, that has the names, and no column is left out.
    """

    kind = "pandas"

    def __init__(
        self, obj: Labelled, axis: object = 0, numeric_only: object = False, source: Any = None
    ) -> None:
        self.obj, self.axis, self.numeric_only = obj, axis_number(axis, obj.ndim), numeric_only
        self.source, self.is_chosen = obj if source is None else source, source is not None
        self.is_whole = axis is None  # which only a reduction minds
        self.named = []
        self.passed: tuple[int, pd.DataFrame] | None = None  # the column of times, with its place

    def scan(self, call: Call) -> Labelled:
        call = call._replace(widens=True) if call.operation.family else call
        result = scans.scan(call, self.obj, self.axis, self.context)
        if not self.passed:
            return result
        place, times = self.passed  # `insert` would warn if there are many blocks
        parts = [result.iloc[:, :place], times, result.iloc[:, place:]]
        return pd.concat(parts, axis=1).__finalize__(self.obj, method=call.name)

    def reduce(self, call: Call) -> Any:
        obj, axis, by = self.obj, None if self.is_whole else self.axis, call.inputs.get("by")
        if by is None:
            return reductions.reduce(call, obj, axis)
        if self.is_one_group:
            return groups.reduce_in_order(call, obj, axis)
        if axis is None and obj.ndim == 2:
            raise ValueError("axis must be 0 or 1 for groups or periods, not None")
        if axis:
            return groups.reduce(reductions.transposed(call), obj.T).T
        return groups.reduce(call, obj)

    def map(self, call: Call) -> Labelled:
        return rounding.round_numbers(call, self.obj)

    def batch_axis(self) -> BatchAxis:
        if self.axis:
            raise ValueError("axis must be 0, since batches add rows, not 1")
        return BatchAxis(len(self.obj), {self.obj.ndim}, self.obj.index)

    def resolve(self, call: Call) -> Call:
        # Keys across the columns are for those that stay, but a key column need not be a number.
        if self.axis or not (call.inputs or self.context):
            self.obj = select(self.obj, self.numeric_only)
            return super().resolve(call) if call.inputs else call
        call, obj = super().resolve(call), self.obj
        if obj.ndim == 2 and (self.named or self.passed):
            obj = self._unnamed(obj.shape[1])
        if self.passed:
            place, times = self.passed
            place = select(self._unnamed(place), self.numeric_only).shape[1]
            if self.context:  # whose columns get the first one's order
                place = self.context.fact("place of times", place)
            self.passed = place, times
        self.obj = select(obj, self.numeric_only)
        if self.context:
            self.obj = chunks.like_first(call, obj, self.obj, self.context)
        return call

    def _unnamed(self, count: int) -> pd.DataFrame:
        """Return those of the first so many columns that are no inputs."""
        kept = np.ones(self.obj.shape[1], bool)
        for name in filter(self._is_column, () if self.is_chosen else self.named):
            kept[self.obj.columns.get_loc(name)] = False
        if self.passed:
            kept[self.passed[0]] = False
        return self.obj.iloc[:, np.flatnonzero(kept[:count])]

    def align(self, name: str, keyword: Keyword, value: Any) -> Any:
        """For a frame, an input per lane gets 1 axis, and one that differs by step gets 2."""
        if keyword.role is Role.PER_LANE:
            return inputs.for_lanes(name, value, self.obj, self.axis)
        if keyword.role is Role.PER_ELEMENT:
            return inputs.for_elements(name, keyword, value, self.obj, self.axis)
        return value

    @property
    def labels(self) -> pd.Index:
        return self.obj.axes[self.axis]

    @property
    def nameable(self) -> str:
        if self._has_columns:
            return "a column or an index level"
        if self.obj.ndim == 2:
            return "a level of the axis"
        column = '"x"' if self.obj.name is None else repr(self.obj.name).replace("'", '"')
        return f"a level of the axis (to name its frame's other columns, write df.cum[{column}])"

    @property
    def _has_columns(self) -> bool:
        return self.source.ndim == 2 and self.axis == 0

    def _is_column(self, name: Any) -> bool:
        return self._has_columns and name in self.source.columns

    def has(self, key: Any) -> bool:
        return is_name(key) and (key in self.labels.names or self._is_column(key))

    def has_rows_of(self, grouping: Grouping) -> bool:
        if self.axis:
            raise ValueError("axis must be 0, since groupby groups the rows, not 1")
        return self.source.index.is_(grouping.labels)  # a sort in place may leave equal labels

    def find(self, argument: str, name: Any) -> Any:
        if not self._is_column(name):
            return self.labels.get_level_values(name)
        found = _places(self.source, name)
        if len(found) + self.labels.names.count(name) > 1:
            raise ValueError(f"{argument} must name one column or level, but several are {name!r}")
        return self.source.iloc[:, found[0]]

    def key_in_order(self, argument: str, key: Any) -> Key:
        if is_name(key):
            return Key(self.take(argument, key), key)
        name = key.name if isinstance(key, pd.Series | pd.Index) else None
        if isinstance(key, pd.Series) and self._owns(key):
            self.take(argument, name)  # which leaves the column out
        elif isinstance(key, pd.Series) and not key.index.equals(self.labels):
            if not key.index.is_unique:
                raise ValueError(
                    f"{argument} must have each label once, or exactly the data's labels"
                )
            # As in `groupby`, a label that it lacks has a missing key.
            found = key.index.get_indexer(self.labels)
            needs_na = lacks_missing(key.dtype) and (found < 0).any()
            values = pd.array(key.to_numpy()) if needs_na else values_of(key)
            key = pd.api.extensions.take(values, found, allow_fill=True)
        return Key(key, name)

    def times_in_order(self, argument: str, times: Any) -> Any:
        if isinstance(times, pd.Series):
            if not self._owns(times):
                return times.iloc[positions_of(self.labels, times.index, argument)]
            self._pass_through(argument, times.name)
        elif is_name(times):
            return self._pass_through(argument, times)
        return times

    def _pass_through(self, argument: str, name: Any) -> Any:
        found = self.look_up(argument, name)
        if self._is_column(name) and self.obj.ndim == 2 and name in self.obj.columns:
            place = _places(self.obj, name)[0]
            self.passed = place, self.obj.iloc[:, place : place + 1]
        return found

    def _owns(self, series: pd.Series) -> bool:
        """Tell whether a Series is a column or a view of one, which `groupby` leaves out too."""
        own = self.source[series.name] if self._is_column(series.name) else None
        if not isinstance(own, pd.Series) or series.name in self.labels.names:
            return False
        return own is series or (
            own.index.equals(series.index) and internals.share_memory(own, series)
        )

    def grouper_labels(self, argument: str, grouper: pd.Grouper) -> pd.Index:
        if grouper.key is not None:
            return pd.Index(self.take(argument, grouper.key))
        if grouper.level is None:
            return self.labels
        try:
            return self.labels.get_level_values(grouper.level)
        except (KeyError, IndexError):
            raise ValueError(
                f"{argument} must name a level of the axis, not {grouper.level!r}"
            ) from None


def _places(frame: pd.DataFrame, name: Any) -> np.ndarray:
    return np.ravel(np.arange(frame.shape[1])[frame.columns.get_loc(name)])
