"""Scan a Series or a DataFrame block by block.

This is the one module that uses pandas' internals. Its public API copies a frame of several
blocks to show it as arrays, and costs more than a small scan does.
"""

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.exceptions import AxisError

from .._checks import KERNEL_DTYPE_NAMES, blame, check_axis, check_flag, has_kernel
from .._prepare import Prepared, prepare
from .._request import Request
from .._several import run_all
from .labels import positions_of

Labelled: TypeAlias = pd.Series | pd.DataFrame

_AXIS_NAMES = {"index": 0, "rows": 0, "columns": 1}
_REFUSALS = (TypeError, ValueError, NotImplementedError)


def scan(
    request: Request, obj: Labelled, axis: object, numeric_only: object, initial: Any
) -> Labelled:
    """Return a scan with the labels, class and metadata of `obj`."""
    index = _check_axis(axis, obj.ndim)
    if check_flag("numeric_only", numeric_only):
        if obj.ndim == 1 and not pd.api.types.is_numeric_dtype(obj.dtype):
            raise TypeError(f"numeric_only=True needs a Series of numbers, not of {obj.dtype}")
        obj = obj._get_numeric_data()
    if obj.ndim == 2 and initial is not None:
        initial = _align(initial, obj.axes[1 - index])
    result = _scan_rows(request, obj, initial) if index else _scan_columns(request, obj, initial)
    return result.__finalize__(obj, method=request.operation.name)


def _check_axis(axis: object, ndim: int) -> int:
    if not isinstance(axis, str):
        return check_axis(0 if axis is None else axis, ndim)
    names = [name for name, index in _AXIS_NAMES.items() if index < ndim]
    if axis not in names:
        raise AxisError(f"axis must be an integer or one of {names}, not {axis!r}")
    return _AXIS_NAMES[axis]


def _align(initial: Any, lanes: pd.Index) -> Any:
    """Return `initial` as a scalar, or with one value for each of `lanes`."""
    if isinstance(initial, Mapping):
        initial = pd.Series(initial, dtype=object)  # so that no integer passes through a float
    if isinstance(initial, pd.Series):
        initial = initial.iloc[positions_of(lanes, initial.index, "initial")]
    if isinstance(initial, pd.Series | pd.Index | pd.api.extensions.ExtensionArray):
        initial = initial.to_numpy(None if has_kernel(initial.dtype) else object)
    elif not hasattr(initial, "shape"):
        initial = np.array(initial, object)
    if initial.shape not in ((), lanes.shape):
        raise ValueError(
            f"initial must be a scalar, a Series, a dict or {len(lanes)} values, "
            f"not of shape {initial.shape}"
        )
    return initial


def _scan_columns(request: Request, obj: Labelled, initial: Any) -> Labelled:
    parts = []
    per_column = obj.ndim == 2 and initial is not None and initial.ndim > 0
    for block in obj._mgr.blocks:
        try:
            own = initial[block.mgr_locs.indexer] if per_column else initial
            parts.append(_prepare_block(request, block.values, own))
        except _REFUSALS as error:
            if obj.ndim == 2:
                names = ", ".join(map(repr, obj.columns[block.mgr_locs.as_array[:5]]))
                blame(error, f"column {names}{', ...' * (len(block.mgr_locs) > 5)}")
            raise
    scanned = iter(run_all([part for part in parts if isinstance(part, Prepared)]))
    results = (next(scanned) if isinstance(part, Prepared) else part for part in parts)
    manager = obj._mgr.apply(lambda _: next(results))
    return obj._constructor_from_mgr(manager, axes=manager.axes)


def _prepare_block(request: Request, values: Any, initial: Any) -> Any:
    """Return a block's prepared scan or, if it has no kernel, its result."""
    if has_kernel(values.dtype):
        return prepare(request, values, -1, initial)  # a block's rows are the frame's columns
    holder = pd.Series if values.ndim == 1 else pd.DataFrame
    # pandas refuses a dtype only by trying, so this has to run before the kernels do.
    result = _pandas_own(request, holder(values.T, dtype=values.dtype, copy=False), 0, initial)
    (block,) = result._mgr.blocks
    return block.values


def _scan_rows(request: Request, frame: pd.DataFrame, initial: Any) -> pd.DataFrame:
    """Scan across the columns, in their common dtype."""
    dtypes = {block.dtype for block in frame._mgr.blocks} or {np.dtype(float)}
    # To pandas, bool and numbers have only `object` in common.
    objects = len(dtypes) > 1 and np.dtype(bool) in dtypes and request.dtype is None
    if objects or not all(map(has_kernel, dtypes)):
        return _pandas_own(request, frame, 1, initial)
    common = np.result_type(*dtypes)
    result = request.result_dtype(common)
    if len(frame._mgr.blocks) > 1 and np.can_cast(common, result):
        values = out = frame.to_numpy(result, copy=True)  # gathering makes the only copy
    else:
        values, out = frame.to_numpy(common), None
    values = prepare(request, values, 1, initial, out)()
    return frame._constructor(
        values, index=frame.index.view(), columns=frame.columns.view(), copy=False
    )


def _pandas_own(request: Request, obj: Labelled, axis: int, initial: Any) -> Labelled:
    """Use pandas' own method, for data that has no kernel and a request that it can express."""
    beyond_pandas = {
        "gaps": request.skipna and request.gaps != "keep",
        "reverse": request.reverse,
        "exclusive": request.exclusive,
        "initial": initial is not None,
        "dtype": request.dtype is not None,
        "engine": request.engine == "cuda",
    }
    for keyword, used in beyond_pandas.items():
        if used:
            dtypes = " with ".join(sorted({str(block.dtype) for block in obj._mgr.blocks}))
            raise TypeError(
                f"data of dtype {dtypes} goes to pandas' own {request.operation.name}, which has "
                f"no {keyword}; convert it to one NumPy dtype: {KERNEL_DTYPE_NAMES}"
            )
    return getattr(obj, request.operation.name)(axis=axis, skipna=request.skipna)
