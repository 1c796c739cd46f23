"""Between a Series or a DataFrame and its arrays and dtypes."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from ..._checks import has_kernel
from ..labels import fit_floats
from . import internals
from .internals import Labelled

LEAVE_OUT = 'To leave it out of a frame, choose the other columns, as in df.cum[["x", "y"]]'


def from_columns(like: pd.DataFrame, arrays: list[Any]) -> pd.DataFrame:
    """Return a frame with the class and the labels of another."""
    frame = like._constructor(dict(enumerate(arrays)), index=like.index.view(), copy=False)
    frame.columns = like.columns.view()
    return frame


def as_labelled(values: Any) -> Labelled:
    """Return a block's values as a Series or a DataFrame."""
    holder = pd.Series if values.ndim == 1 else pd.DataFrame
    return holder(values.T, dtype=values.dtype, copy=False)


def only_block(obj: Labelled) -> Any:
    """Undo `as_labelled`."""
    (values,) = internals.blocks(obj)
    return values


def dtypes_of(obj: Labelled) -> set[Any]:
    """Return the different dtypes of the columns."""
    return {values.dtype for values in internals.blocks(obj)} or {np.dtype(float)}


def common_dtype(frame: pd.DataFrame, bool_is_number: bool) -> Any:
    """Return the dtype for working across the columns.

    To pandas, bool and numbers have only `object` in common.
    """
    dtypes = dtypes_of(frame)
    if bool_is_number and all(has_kernel(each) and each.kind in "biufc" for each in dtypes):
        return np.result_type(*dtypes)
    return internals.find_common_type(list(dtypes))


def exact_dtype(frame: pd.DataFrame) -> Any:
    """Return the columns' common dtype, or `object` if that would change a value."""
    common = common_dtype(frame, bool_is_number=False)
    whole = (each for each in internals.blocks(frame) if each.dtype.kind in "iu")
    if common.kind in "fc" and not all(fit_floats(np.asarray(e[~pd.isna(e)])) for e in whole):
        return np.dtype(object)
    return common


def describe_dtypes(obj: Labelled) -> str:
    """List the different dtypes, for an error."""
    return " with ".join(sorted(set(map(str, dtypes_of(obj)))))


def own_method(obj: Labelled, name: str, **beyond_pandas: bool) -> Callable[..., Any]:
    """Return pandas' own method, for data without a kernel, if no keyword is in use beyond it."""
    for keyword, used in beyond_pandas.items():
        if used:
            raise TypeError(
                f"data of dtype {describe_dtypes(obj)} goes to pandas' own {name}, which has no "
                f"{keyword}; convert it to one dtype of numbers or, for minima and maxima, of "
                f"dates or ordered categories. {LEAVE_OUT}"
            )
    return getattr(obj, name)
