"""From any ordered values to numbers whose extremes lie alike, and from positions to labels."""

from typing import Any

import numpy as np
import pandas as pd

from ..._checks import has_kernel
from ..labels import with_missing
from .blocks import Labelled, common_dtype


def comparable(values: Any) -> np.ndarray:
    """Return a block's values or, if they have no kernel, numbers in the same order."""
    if has_kernel(values.dtype):
        return values
    if values.ndim == 1:
        return _stand_ins(values)
    return np.array([_stand_ins(column) for column in values])


def comparable_rows(frame: pd.DataFrame) -> np.ndarray:
    """Return a frame's values or ranks, fit for comparing across its columns."""
    if (common := common_dtype(frame, bool_is_number=True)) is not None:
        return frame.to_numpy(common)
    columns = pd.concat([column for _, column in frame.items()], ignore_index=True)
    return _stand_ins(columns.array).reshape(frame.shape, order="F")


def _stand_ins(values: Any) -> np.ndarray:
    """Return a column as floats that compare as its values do, with NaN for the missing ones."""
    dtype = getattr(values.dtype, "numpy_dtype", values.dtype)
    if isinstance(dtype, np.dtype) and dtype.kind == "f" and dtype.itemsize <= 8:
        return (
            np.asarray(values, float)
            if isinstance(values, np.ndarray)
            else values.to_numpy(float, na_value=np.nan)
        )
    if hasattr(values, "asi8"):  # dates, durations and periods
        integers = values.asi8
    elif has_kernel(dtype) and hasattr(values, "to_numpy"):
        integers = values.to_numpy(np.promote_types(dtype, "u1"), na_value=0)
    else:
        return _ranks(values)
    missing = values.isna()
    present = integers[~missing] if missing.any() else integers
    if not present.size or int(present.max()) - int(present.min()) >= 2**62:
        return _ranks(values)
    # Positive floats are in the order of their bits, so no integer is rounded.
    floats = (integers.astype(np.int64) - present.min().astype(np.int64) + 2**52).view(float)
    floats[missing] = np.nan
    return floats


def _ranks(values: Any) -> np.ndarray:
    if isinstance(values, np.ndarray):
        values = values.astype(values.dtype.newbyteorder("="), copy=False)
    if not getattr(values.dtype, "ordered", True):
        raise TypeError("a categorical needs an order to have extremes; use .cat.as_ordered()")
    codes, distinct = pd.factorize(values)
    ranks = np.full(len(distinct) + 1, np.nan)  # a missing value has the code -1
    ranks[distinct.argsort()] = np.arange(len(distinct))
    return ranks[codes]


def labels_at(index: pd.Index, positions: np.ndarray) -> Any:
    """Return an array of the labels at some positions, of which -1 gives a missing value."""
    absent = positions < 0
    if len(positions) < len(index):  # a range or a MultiIndex would take long to spell out
        index, positions = index.take(positions), np.where(absent, -1, np.arange(len(positions)))
    labels = index.to_numpy() if isinstance(index.dtype, np.dtype) else index.array
    if absent.any():
        labels = with_missing(pd.array(labels) if _lacks_missing(index) else labels)
    return labels.take(positions)


def _lacks_missing(index: pd.Index) -> bool:
    return isinstance(index.dtype, np.dtype) and index.dtype.kind in "biu"


def labelled(positions: Labelled, index: pd.Index) -> Labelled:
    """Replace each position in a Series or a DataFrame by its label."""
    values = positions.to_numpy(np.int64)
    if positions.ndim == 1:
        labels = labels_at(index, values)
        return positions._constructor(
            labels, positions.index, labels.dtype, positions.name, copy=False
        )
    labels, rows = labels_at(index, values.ravel("F")), len(values)
    if isinstance(labels, np.ndarray):
        labels = labels.reshape(values.shape, order="F")
        return positions._constructor(labels, *positions.axes, dtype=labels.dtype, copy=False)
    columns = {i: labels[i * rows : (i + 1) * rows] for i in range(values.shape[1])}
    if _lacks_missing(index):  # a column is nullable only if it needs to be
        for i in np.flatnonzero((values >= 0).all(0)).tolist():
            columns[i] = columns[i].to_numpy(index.dtype)
    frame = positions._constructor(columns, positions.index, copy=False)
    frame.columns = positions.columns
    return frame
