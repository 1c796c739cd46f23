"""From a scan's named and labelled arguments to plain arrays in the order of the data."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from ..._arrays import Array
from ..._checks import has_kernel
from ..._engines import to_numpy
from ..._scans.given import Given, check_decay, check_reset
from ..labels import IN_PLACE_OF_NA, positions_of, without_na
from ..names import Names, is_name
from . import blocks
from .batches import Batch
from .blocks import Labelled

_LABELLED = pd.Series | pd.Index | pd.api.extensions.ExtensionArray


def with_names_resolved(obj: Labelled, axis: int, given: Given) -> tuple[Labelled, Given]:
    """Look up `by`, and a `reset` that is a name or a frequency. Drop the columns named."""
    names = _Names(obj, axis)
    given = names.resolved(given)
    return obj.iloc[:, np.flatnonzero(names.unused)] if not names.unused.all() else obj, given


class _Names(Names):
    """The columns and the levels that lie along an axis."""

    def __init__(self, obj: Labelled, axis: int) -> None:
        self.obj, self.index, self.length = obj, obj.axes[axis], obj.shape[axis]
        self.has_columns = obj.ndim == 2 and axis == 0
        self.sorts = "a column or an index level" if self.has_columns else "a level of the axis"
        self.unused = np.ones(obj.shape[1] if self.has_columns else 0, bool)

    def labels(self) -> pd.Index:
        return self.index

    def has(self, key: Any) -> bool:
        return is_name(key) and (key in self.index.names or self._is_column(key))

    def _is_column(self, name: Any) -> bool:
        return self.has_columns and name in self.obj.columns

    def _take(self, argument: str, name: Any) -> Any:
        if not self._is_column(name):
            return self.index.get_level_values(name)
        found = np.ravel(np.arange(self.obj.shape[1])[self.obj.columns.get_loc(name)])
        if len(found) + self.index.names.count(name) > 1:
            raise ValueError(f"{argument} must name one column or level, but several are {name!r}")
        self.unused[found] = False
        return self.obj.iloc[:, found[0]]

    def _aligned(self, key: Any) -> Any:
        if isinstance(key, pd.Series) and self._owns(key):
            self._named(key.name)  # which leaves the column out
            return key
        if isinstance(key, pd.Series) and not key.index.equals(self.index):
            if not key.index.is_unique:
                raise ValueError("by must have each label once, or exactly the data's labels")
            # As in `groupby`, a label that it lacks has a missing key.
            codes, distinct = pd.factorize(key)
            found = np.append(codes, -1)[key.index.get_indexer(self.index)]
            if isinstance(distinct, pd.CategoricalIndex):
                distinct = distinct.categories[distinct.codes]
            return pd.Categorical.from_codes(found, distinct)
        return self._named(key) if is_name(key) else key

    def _owns(self, series: pd.Series) -> bool:
        """Tell whether a Series is a column or a view of one, which `groupby` leaves out too."""
        own = self.obj[series.name] if self._is_column(series.name) else None
        if not isinstance(own, pd.Series) or series.name in self.index.names:
            return False
        return own is series or (
            own.index.equals(series.index) and blocks.share_memory(own, series)
        )

    def _grouped(self, grouper: pd.Grouper) -> pd.Index:
        return pd.Index(self._of_grouper(grouper))

    def _of_grouper(self, grouper: pd.Grouper) -> Any:
        if grouper.key is not None:
            return self._named(grouper.key)
        if grouper.level is None:
            return self.index
        try:
            return self.index.get_level_values(grouper.level)
        except (KeyError, IndexError):
            raise ValueError(f"by must name a level of the axis, not {grouper.level!r}") from None


def aligned(obj: Labelled, axis: int, given: Given) -> Given:
    """Align the other arguments. For a frame, `reset` and `decay` become scalars or 2-D."""
    if obj.ndim == 2 and given.initial is not None:
        given = given._replace(initial=_for_lanes(given.initial, obj.axes[1 - axis]))
    for name, gap in IN_PLACE_OF_NA.items():
        if (values := getattr(given, name)) is not None:
            given = given._replace(**{name: _for_elements(name, values, gap, obj, axis)})
    return given


def _for_lanes(initial: Any, lanes: pd.Index) -> Any:
    """Return `initial` as a scalar, or with one value for each of `lanes`."""
    if isinstance(initial, Mapping):
        initial = pd.Series(initial, dtype=object)  # so that no integer passes through a float
    if isinstance(initial, pd.Series):
        initial = initial.iloc[positions_of(lanes, initial.index, "initial")]
    if isinstance(initial, _LABELLED):
        initial = initial.to_numpy(None if has_kernel(initial.dtype) else object)
    elif not hasattr(initial, "shape"):
        initial = np.array(initial, object)
    if initial.shape not in ((), lanes.shape):
        raise ValueError(
            f"initial must be a scalar, a Series, a dict or {len(lanes)} values, "
            f"not of shape {initial.shape}"
        )
    return initial


def _for_elements(name: str, values: Any, gap: Any, obj: Labelled, axis: int) -> Any:
    is_along = isinstance(values, pd.Series)
    if isinstance(values, pd.DataFrame) and obj.ndim == 2:
        rows, columns = (
            positions_of(*pair, name) for pair in zip(obj.axes, values.axes, strict=True)
        )
        values = values.iloc[:, columns].iloc[rows]
    elif isinstance(values, pd.Series):
        values = values.iloc[positions_of(obj.axes[axis], values.index, name)]
    if isinstance(values, pd.DataFrame | _LABELLED):
        values = without_na(values, gap)
    if obj.ndim == 1:
        return values
    values = np.expand_dims(values, 1 - axis) if is_along else values
    # Here, so that no column is blamed for it.
    side = (check_reset if name == "reset" else check_decay)(values, obj.shape, axis)
    if not isinstance(side.values, Array):
        return values
    array = to_numpy(side.values)
    return np.expand_dims(array, tuple({0, 1}.difference(side.axes)))


def transposed(given: Given, columns: Any = slice(None)) -> Given:
    """Return a frame's `reset` and `decay` with a row for each of some columns, as blocks have."""

    def part(values: Any) -> Any:
        if not isinstance(values, np.ndarray):
            return values
        if values.shape[1] > 1:
            return values.T[columns]
        return values[:, 0] if np.isscalar(columns) else values.T

    return given._replace(reset=part(given.reset), decay=part(given.decay))


def for_batch(given: Given, batch: Batch) -> Given:
    """Return a frame's arguments for a scan down some of its columns."""
    columns = batch.columns
    if given.initial is not None and given.initial.ndim:
        given = given._replace(initial=given.initial[columns])
    return transposed(given, columns if batch.stacked or batch.arrays[0].ndim == 2 else columns[0])
