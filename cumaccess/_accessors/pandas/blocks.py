"""A Series or a DataFrame as arrays, block by block.

This is the one module that uses pandas' internals. Its public API copies a frame of several
blocks to show it as arrays, and costs more than a small scan does.
"""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.exceptions import AxisError

from ..._checks import KERNEL_DTYPE_NAMES, blame, check_axis, check_flag, has_kernel
from ..._prepare import Prepared
from ..._several import run_all

Labelled: TypeAlias = pd.Series | pd.DataFrame

_AXIS_NAMES = {"index": 0, "rows": 0, "columns": 1}
_REFUSALS = (TypeError, ValueError, NotImplementedError)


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
    if not check_flag("numeric_only", numeric_only):
        return obj
    if obj.ndim == 1 and not pd.api.types.is_numeric_dtype(obj.dtype):
        raise TypeError(f"numeric_only=True needs a Series of numbers, not of {obj.dtype}")
    return obj._get_numeric_data()


def columns_by_block(obj: Labelled) -> list[np.ndarray]:
    """Return the numbers of the columns in each block."""
    return [block.mgr_locs.as_array for block in obj._mgr.blocks]


def each_block(obj: Labelled, prepare: Callable[[Any, Any], Any]) -> list[Any]:
    """Return a result for each block.

    `prepare` takes a block's values, whose last axis is the index, and an indexer of its columns.
    It returns a `Prepared`, to be run once all have been checked, or else the result itself.
    """
    parts = []
    for block in obj._mgr.blocks:
        try:
            parts.append(prepare(block.values, block.mgr_locs.indexer))
        except _REFUSALS as error:
            if obj.ndim == 2:
                names = ", ".join(map(repr, obj.columns[block.mgr_locs.as_array[:5]]))
                blame(error, f"column {names}{', ...' * (len(block.mgr_locs) > 5)}")
            raise
    done = iter(run_all([part for part in parts if isinstance(part, Prepared)]))
    return [next(done) if isinstance(part, Prepared) else part for part in parts]


def with_blocks(obj: Labelled, blocks: list[Any]) -> Labelled:
    """Return an object with the class and the labels of `obj`, and these values in its blocks."""
    remaining = iter(blocks)
    manager = obj._mgr.apply(lambda _: next(remaining))
    return obj._constructor_from_mgr(manager, axes=manager.axes)


def as_labelled(values: Any) -> Labelled:
    """Return a block's values as a Series or a DataFrame."""
    holder = pd.Series if values.ndim == 1 else pd.DataFrame
    return holder(values.T, dtype=values.dtype, copy=False)


def only_block(obj: Labelled) -> Any:
    """Undo `as_labelled`."""
    (block,) = obj._mgr.blocks
    return block.values


def common_dtype(frame: pd.DataFrame, bool_is_number: bool) -> np.dtype | None:
    """Return the dtype in which the kernels can work across the columns, if there is one.

    To pandas, bool and numbers have only `object` in common.
    """
    dtypes = {block.dtype for block in frame._mgr.blocks} or {np.dtype(float)}
    objects = len(dtypes) > 1 and np.dtype(bool) in dtypes and not bool_is_number
    return None if objects or not all(map(has_kernel, dtypes)) else np.result_type(*dtypes)


def is_one_array(frame: pd.DataFrame) -> bool:
    """Tell whether `to_numpy` can give a view."""
    return len(frame._mgr.blocks) <= 1


def own_method(obj: Labelled, name: str, **beyond_pandas: bool) -> Callable[..., Any]:
    """Return pandas' own method, for data without a kernel, if no keyword is in use beyond it."""
    for keyword, used in beyond_pandas.items():
        if used:
            dtypes = " with ".join(sorted({str(block.dtype) for block in obj._mgr.blocks}))
            raise TypeError(
                f"data of dtype {dtypes} goes to pandas' own {name}, which has no {keyword}; "
                f"convert it to one NumPy dtype: {KERNEL_DTYPE_NAMES}"
            )
    return getattr(obj, name)
