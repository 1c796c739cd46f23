"""Round the numbers in a Series or a DataFrame."""

from typing import Any

import pandas as pd
from pandas.api.types import is_bool_dtype, is_numeric_dtype

from ..._rounding.request import Request, can_round
from . import blocks
from .blocks import Labelled


def round_numbers(request: Request, obj: Labelled) -> Labelled:
    """Return the rounded data, with the labels, class and metadata of `obj`."""

    def prepare(values: Any, _: Any) -> Any:
        if is_bool_dtype(values.dtype) or not is_numeric_dtype(values.dtype):
            return values.copy()
        if can_round(values.dtype):
            return request.prepare(values)
        if can_round(getattr(values.dtype, "numpy_dtype", None)):
            return _round_nullable(request, values)
        method = blocks.own_method(
            blocks.as_labelled(values),
            "round",
            engine=request.engine == "cuda",
            **{request.mode: request.mode != "half_even"},
        )
        return blocks.only_block(method(request.decimals)).copy()

    result = blocks.with_blocks(obj, blocks.each_block(obj, prepare))
    return result.__finalize__(obj, method=request.name)


def _round_nullable(request: Request, values: Any) -> Any:
    rounded = request.prepare(values.to_numpy(values.dtype.numpy_dtype, na_value=0))()
    if not isinstance(values.dtype, pd.ArrowDtype):
        return type(values)(rounded, values.isna())
    import pyarrow

    return type(values)(pyarrow.array(rounded, mask=values.isna()))
