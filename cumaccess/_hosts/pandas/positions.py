"""From any ordered values to numbers whose extremes lie alike, and from positions to labels."""

from typing import Any

import numpy as np
import pandas as pd

from ..._chunked import Context
from ..._execution.keys import values_of
from ..._operations.extremes import ARGMIN
from ..labels import among_labels, with_missing
from .blocks import Stack
from .dtypes import column_for, lacks_missing
from .frames import common_dtype, from_columns, only_block
from .internals import Labelled


def comparable_rows(frame: pd.DataFrame) -> np.ndarray:
    """Return a frame's values or ranks, fit for comparing across its columns."""
    if ARGMIN.takes(common := common_dtype(frame, bool_is_number=True)):
        return frame.to_numpy(common)
    values = only_block(pd.concat([column for _, column in frame.items()], ignore_index=True))
    column = column_for(values, ARGMIN)
    numbers = Stack([values]).numbers(column) if column else ranks(values)
    return numbers.reshape(frame.shape[::-1]).T


def ranks(values: Any) -> np.ndarray:
    """Return floats in the order of a block's values that have no kernel, with NaN for missing."""
    if values.ndim == 2:
        return np.array([ranks(column) for column in values])
    if isinstance(values, np.ndarray):
        values = values.astype(values.dtype.newbyteorder("="), copy=False)
    if not getattr(values.dtype, "ordered", True):
        raise TypeError("a categorical needs an order to have extremes; use .cat.as_ordered()")
    codes, distinct = pd.factorize(values)
    found = np.full(len(distinct) + 1, np.nan)  # a missing value has the code -1
    try:
        found[distinct.argsort()] = np.arange(len(distinct))
    except NotImplementedError:  # Arrow's, as for a dictionary
        raise TypeError(f"{values.dtype} has no order, and so no extremes; cast it") from None
    return found[codes]


def labels_at(index: pd.Index, positions: np.ndarray) -> Any:
    """Return an array of the labels at some positions, of which -1 gives a missing value."""
    absent = positions < 0
    if len(positions) < len(index):  # a range or a MultiIndex would take long to spell out
        index, positions = index.take(positions), np.where(absent, -1, np.arange(len(positions)))
    elif isinstance(index, pd.MultiIndex):  # each tuple takes long, and extremes are few
        used = np.zeros(len(index) + 1, bool)
        used[positions] = True
        kept, places = np.flatnonzero(used[:-1]), np.full(len(used), -1)
        places[kept] = np.arange(len(kept))
        index, positions = index.take(kept), places[positions]
    labels = values_of(index)
    if absent.any():
        labels = with_missing(pd.array(labels) if lacks_missing(index.dtype) else labels)
    return labels.take(positions)


def labelled(positions: Labelled, index: pd.Index, context: Context | None = None) -> Labelled:
    """Replace each position in a Series or a DataFrame by its label."""
    values = positions.to_numpy(np.int64)
    if context:
        values, index = among_labels(values, index, context)
    if positions.ndim == 1:
        labels = labels_at(index, values)
        return positions._constructor(
            labels, positions.index, labels.dtype, positions.name, copy=False
        )
    labels, rows = labels_at(index, values.ravel("F")), len(values)
    if isinstance(labels, np.ndarray):
        labels = labels.reshape(values.shape, order="F")
        return positions._constructor(labels, *positions.axes, dtype=labels.dtype, copy=False)
    columns = [labels[i * rows : (i + 1) * rows] for i in range(values.shape[1])]
    if lacks_missing(index.dtype):  # a column is nullable only if it needs to be
        for i in np.flatnonzero((values >= 0).all(0)).tolist():
            columns[i] = columns[i].to_numpy(index.dtype)
    return from_columns(positions, columns)
