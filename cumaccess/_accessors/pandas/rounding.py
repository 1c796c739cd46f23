"""Round the numbers in a Series or a DataFrame."""

from functools import partial
from typing import Any

from pandas.api.types import is_bool_dtype, is_numeric_dtype

from ..._rounding import Request, can_round
from . import blocks
from .batches import Batch
from .blocks import Labelled
from .dtypes import column_of


def round_numbers(request: Request, obj: Labelled) -> Labelled:
    """Return the rounded data, with the labels, class and metadata of `obj`."""

    def prepare(batch: Batch) -> Any:
        dtype = batch.arrays[0].dtype
        if is_bool_dtype(dtype) or not is_numeric_dtype(dtype):
            return [values.copy() for values in batch.arrays]
        column = column_of(batch.arrays[0])
        if not (column and can_round(column.dtype)):
            return [_pandas_own(request, values) for values in batch.arrays]
        return request.prepare(batch.numbers(column)).then(partial(batch.split, column))

    return blocks.mapped(obj, prepare).__finalize__(obj, method=request.name)


def _pandas_own(request: Request, values: Any) -> Any:
    method = blocks.own_method(
        blocks.as_labelled(values),
        "round",
        engine=request.engine == "cuda",
        **{request.mode: request.mode != "half_even"},
    )
    return blocks.only_block(method(request.decimals)).copy()
