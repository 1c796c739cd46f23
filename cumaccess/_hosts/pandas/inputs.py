"""Labelled inputs, as arrays in the order of a Series or a DataFrame."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..._checks import fits
from ..._execution.elements import per_element, with_all_axes
from ..._execution.scalars import input_shape
from ..._execution.transfers import on_host, operand_on_host
from ..._operations import Keyword
from ..labels import positions_of, without_na
from .dtypes import exact
from .internals import Labelled

_PANDAS = pd.DataFrame | pd.Series | pd.Index | pd.api.extensions.ExtensionArray


class ByStep(NamedTuple):
    """A Series that is known to lie along the axis, whatever labels the lanes have."""

    series: pd.Series


def has_labels(series: pd.Series, labels: pd.Index) -> bool:
    """Tell whether a Series has all of some labels."""
    own = series.index
    return own.equals(labels) or bool((own.unique().get_indexer_for(labels) >= 0).all())


def for_lanes(name: str, value: Any, obj: Labelled, axis: int) -> Any:
    """Return a scalar, a value for each lane, or an array with all the object's axes."""
    if isinstance(value, ByStep):
        value = value.series
    elif obj.ndim == 2 and isinstance(value, Mapping | pd.Series):
        lanes = obj.axes[1 - axis]
        if isinstance(value, Mapping):
            value = pd.Series(value, dtype=object)  # so that no integer passes through a float
        elif _is_by_step(name, value, lanes, obj.axes[axis]):
            return for_lanes(name, ByStep(value), obj, axis)
        return exact(value.iloc[positions_of(lanes, value.index, name)])
    is_along, value = isinstance(value, pd.Series), _in_order(name, value, obj, axis)
    value = exact(value) if isinstance(value, _PANDAS) else value
    if obj.ndim == 1:
        return value
    if is_along:
        return np.expand_dims(value, 1 - axis)
    value = value if hasattr(value, "shape") else np.array(value, object)
    if value.ndim == 2 and fits(tuple(value.shape), obj.shape, broadcast=True):
        return value if isinstance(value, np.ndarray) else on_host(value, name)
    if value.shape not in ((), (count := obj.shape[1 - axis],)):
        raise ValueError(
            f"{name} must be a scalar, a Series, a dict, {count} values or have the frame's shape, "
            f"not the shape {value.shape}"
        )
    return value


def _is_by_step(name: str, series: pd.Series, lanes: pd.Index, steps: pd.Index) -> bool:
    """Tell how a Series lies in a frame. One that fits neither way is judged by its nearer miss."""
    if not has_labels(series, lanes):
        fits_steps = len(steps) > 0 and has_labels(series, steps)
        return fits_steps or not len(steps) or not lanes.isin(series.index).any()
    is_for_lanes = len(series) == len(lanes) or not (len(steps) and len(lanes))
    if not is_for_lanes and has_labels(series, steps) and series.nunique(dropna=False) > 1:
        raise ValueError(
            f"{name} has the labels of both the rows and the columns, so it could be meant in two "
            "ways: give a dict for one value for each lane, or a DataFrame for one for each element"
        )
    return False


def for_elements(name: str, keyword: Keyword, value: Any, obj: Labelled, axis: int) -> Any:
    """Return a scalar or, for a frame, an array with both its axes."""
    along = 1 - axis if keyword.gap is not False and _is_by_lane(value, obj, axis) else axis
    is_series, value = isinstance(value, pd.Series), _in_order(name, value, obj, along)
    if isinstance(value, _PANDAS):
        value = exact(value) if keyword.is_typed else without_na(value, keyword.gap)
    if obj.ndim == 1:
        return value
    value = np.expand_dims(value, 1 - along) if is_series else value
    if keyword.is_typed:
        if not input_shape(name, value):
            return value
        if not isinstance(value, np.ndarray):
            value = on_host(value, name) if hasattr(value, "shape") else np.array(value, object)
        return with_all_axes(name, keyword, value, obj.shape, axis)
    found = per_element(name, keyword, value, obj.shape, axis)  # here, so that no column is blamed
    return value if found.operand.constant else operand_on_host(found, 2)


def _is_by_lane(value: Any, obj: Labelled, axis: int) -> bool:
    """Tell whether a Series has a frame's lanes' labels, of a sort that no chunk's steps have."""
    if obj.ndim == 1 or not isinstance(value, pd.Series):
        return False
    steps, lanes = obj.axes[axis], obj.axes[1 - axis]
    is_named = value.index.inferred_type == "string" != steps.inferred_type
    return is_named and has_labels(value, lanes) and not steps.isin(value.index).any()


def _in_order(name: str, value: Any, obj: Labelled, axis: int) -> Any:
    """Align a DataFrame with a frame, or a Series with the axis."""
    if isinstance(value, pd.DataFrame) and obj.ndim == 2:
        rows, columns = (
            positions_of(*both, name) for both in zip(obj.axes, value.axes, strict=True)
        )
        return value.iloc[:, columns].iloc[rows]
    if isinstance(value, pd.Series):
        return value.iloc[positions_of(obj.axes[axis], value.index, name)]
    return value
