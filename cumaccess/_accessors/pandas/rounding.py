"""Round the numbers in a Series or a DataFrame."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_bool_dtype, is_numeric_dtype

from ..._groups import values_of
from ..._prepare import Prepared
from ..._rounding import Request, can_round
from . import blocks, objects
from .batches import Batch
from .blocks import Labelled
from .dtypes import column_of


def round_numbers(request: Request, obj: Labelled) -> Labelled:
    """Return the rounded data, with the labels, class and metadata of `obj`."""
    return blocks.mapped(obj, partial(_prepare, request)).__finalize__(obj, method=request.name)


def rounded(request: Request, values: Any) -> Any:
    """Return one array of NumPy's or pandas', rounded if it holds numbers."""
    work = _prepare(request, Batch([values]))
    return (work() if isinstance(work, Prepared) else work)[0]


def holds_numbers(values: Any) -> bool:
    """Tell whether there are numbers in an array, in whatever form. Bools are none."""
    if isinstance(values, np.ndarray):
        if values.dtype == object:
            return objects.has_numbers(values)
        return values.dtype.kind in "fc" or (can_round(values.dtype) and values.dtype.kind != "b")
    if isinstance(values, pd.Categorical):
        return holds_numbers(values_of(values.categories))
    if isinstance(values, pd.arrays.SparseArray):
        return holds_numbers(values.sp_values)
    if isinstance(values.dtype, pd.ArrowDtype):
        from . import arrow_rounding

        if (dictionary := arrow_rounding.dictionary_of(values)) is not None:
            return holds_numbers(dictionary)
    return is_numeric_dtype(values.dtype) and not is_bool_dtype(values.dtype)


def _prepare(request: Request, batch: Batch) -> Any:
    first = batch.arrays[0]
    column = column_of(first)
    if not (column and can_round(column.dtype) and not column.encodes and holds_numbers(first)):
        return [
            _without_kernel(request, values) if holds_numbers(values) else values.copy()
            for values in batch.arrays
        ]
    if request.decimals < 0 and isinstance(first.dtype, pd.ArrowDtype) and first.dtype.kind in "iu":
        from . import arrow_rounding

        for values in batch.arrays:
            arrow_rounding.check_fits(request, values)
    return request.prepare(batch.numbers(column)).then(partial(batch.split, column))


def _without_kernel(request: Request, values: Any) -> Any:
    """Round numbers that the kernels do not take as they are."""
    inner = partial(rounded, request)
    if isinstance(values, pd.Categorical):  # categories that become equal are merged
        codes, categories = pd.factorize(inner(values_of(values.categories)))
        categories = pd.Index(categories, values.categories.dtype)
        codes = np.append(codes, -1)[values.codes]
        return pd.Categorical.from_codes(codes, categories, values.ordered)
    if isinstance(values, pd.arrays.SparseArray):
        (fill,) = inner(np.array([values.fill_value], object))
        dtype = pd.SparseDtype(values.dtype.subtype, fill)
        return pd.arrays.SparseArray._simple_new(inner(values.sp_values), values.sp_index, dtype)
    if isinstance(values.dtype, pd.ArrowDtype):
        from . import arrow_rounding

        if not arrow_rounding.is_decimal(values):
            return arrow_rounding.through_dictionary(values, inner)
        if request.engine != "cuda":
            return arrow_rounding.round_decimals(request, values)
    elif values.dtype == object:
        return objects.rounded(request, values, inner)
    return _pandas_own(request, values)


def _pandas_own(request: Request, values: Any) -> Any:
    method = blocks.own_method(
        blocks.as_labelled(values),
        "round",
        engine=request.engine == "cuda",
        **{request.mode: request.mode != "half_even"},
    )
    return blocks.only_block(method(request.decimals)).copy()
