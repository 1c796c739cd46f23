"""Round the numbers in a Series or a DataFrame."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_bool_dtype, is_numeric_dtype

from ..._execution.keys import values_of
from ..._operations.rounding import ROUND
from ..._planning import Call
from ..columns import Pending, run_all
from . import blocks, frames, internals, objects
from .blocks import Stack
from .dtypes import column_of
from .internals import Labelled


def round_numbers(call: Call, obj: Labelled) -> Labelled:
    """Return the rounded data, with the labels, class and metadata of `obj`."""
    return blocks.mapped(obj, partial(_prepare, call)).__finalize__(obj, method=call.name)


def rounded(call: Call, values: Any) -> Any:
    """Return one array of NumPy's or pandas', rounded if it holds numbers."""
    ((result,),) = run_all([_prepare(call, Stack([values]))])
    return result


def holds_numbers(values: Any) -> bool:
    """Tell whether there are numbers in an array, in whatever form. Bools are none."""
    if isinstance(values, np.ndarray):
        if values.dtype == object:
            return objects.has_numbers(values)
        return values.dtype.kind in "fc" or (ROUND.takes(values.dtype) and values.dtype.kind != "b")
    if isinstance(values, pd.Categorical):
        return holds_numbers(values_of(values.categories))
    if isinstance(values, pd.arrays.SparseArray):
        return holds_numbers(values.sp_values)
    if isinstance(values.dtype, pd.ArrowDtype):
        from ..arrow import rounding as arrow

        return arrow.holds_numbers(values.dtype.pyarrow_dtype)
    return is_numeric_dtype(values.dtype) and not is_bool_dtype(values.dtype)


def _prepare(call: Call, stack: Stack) -> Any:
    first = stack.arrays[0]
    column = column_of(first)
    if not (column and ROUND.takes(column.dtype) and not column.encodes and holds_numbers(first)):
        return [
            _without_kernel(call, values) if holds_numbers(values) else values.copy()
            for values in stack.arrays
        ]
    is_arrow = isinstance(first.dtype, pd.ArrowDtype)
    if is_arrow and first.dtype.kind in "iu" and call.parameters["decimals"] < 0:
        from ..arrow import rounding as arrow

        for values in stack.arrays:
            arrow.check_fits(call, values.__arrow_array__())
    return Pending(call, stack.numbers(column), None).then(partial(stack.split, column))


def _without_kernel(call: Call, values: Any) -> Any:
    """Round numbers that the kernels do not take as they are."""
    inner = partial(rounded, call)
    if isinstance(values, pd.Categorical):  # categories that become equal are merged
        codes, categories = pd.factorize(inner(values_of(values.categories)))
        categories = pd.Index(categories, values.categories.dtype)
        codes = np.append(codes, -1)[values.codes]
        return pd.Categorical.from_codes(codes, categories, values.ordered)
    if isinstance(values, pd.arrays.SparseArray):
        (fill,) = inner(np.array([values.fill_value], object))
        dtype = pd.SparseDtype(values.dtype.subtype, fill)
        return internals.from_parts(type(values), inner(values.sp_values), values.sp_index, dtype)
    if isinstance(values.dtype, pd.ArrowDtype):
        from ..arrow import rounding as arrow

        wrap, array = pd.arrays.ArrowExtensionArray, values.__arrow_array__()
        result = arrow.rounded(call, array, lambda plain: inner(wrap(plain)).__arrow_array__())
        if result is not None:
            return wrap(result)
    elif values.dtype == object:
        return objects.rounded(call, values, inner)
    return _pandas_own(call, values)


def _pandas_own(call: Call, values: Any) -> Any:
    mode, decimals = (call.parameters[name] for name in ("mode", "decimals"))
    method = frames.own_method(
        frames.as_labelled(values),
        "round",
        engine=call.engine == "cuda",
        **{mode: mode != "half_even"},
    )
    return frames.only_block(method(decimals)).copy()
