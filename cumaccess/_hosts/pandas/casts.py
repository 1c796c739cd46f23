"""A later chunk's column in the dtype of the first one's, or in the nearest that holds both."""

from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from ..._chunked import Context
from ..._chunked.casts import add_mask, forget_dtype, refine_unit
from ..._chunked.states import States, widens
from ..._chunked.tails import Tail
from ..._operations import Operation
from . import frames
from .dtypes import column_of, lacks_missing
from .internals import find_common_type

_FLOAT = np.dtype(float)
_WITH_GAPS = {"b": object, "i": float, "u": float}  # as pandas holds them
_FRACTIONS = {"Int64": "Float64", "int64[pyarrow]": "double[pyarrow]"}


def wanted_dtype(first: Any, context: Context) -> Any:
    """Return the dtype that a column had at first, unless it has turned into floats."""
    states = context.before.states.get((context.owners[0], "main"))
    return (
        states.dtype if isinstance(states, States | Tail) and widens(first, states.dtype) else first
    )


def goes_on(wanted: Any, dtype: Any) -> bool:
    """Tell whether a column can be scanned as it is."""
    if isinstance(wanted, pd.CategoricalDtype) or isinstance(dtype, pd.CategoricalDtype):
        # Only ordered categories reach the kernels, as codes.
        is_alike = type(wanted) is type(dtype)
        return is_alike and (wanted == dtype or not (wanted.ordered or dtype.ordered))
    if wanted == dtype or widens(wanted, dtype):
        return True
    return not any(
        column_of(frames.only_block(pd.Series([], dtype=each))) for each in (wanted, dtype)
    )


def like_earlier(
    operation: Operation, values: pd.Series, wanted: Any, context: Context, subject: str
) -> pd.Series:
    """Return a column that does not go on as it is, with no value changed."""
    if operation.is_blank and values.notna().any() and forget_dtype(operation, context):
        is_plain = lacks_missing(values.dtype)
        return values.astype(_WITH_GAPS[values.dtype.kind]) if is_plain else values
    if not values.size or _holds(wanted, values.dtype):
        return values.astype(wanted)
    if values.dtype == object and wanted.kind in "biuf":  # as a missing value makes bools
        values = values.convert_dtypes()
    if operation.infers_dtypes and context.is_batch and _is_wider(values.dtype, wanted):
        common = find_common_type([wanted, values.dtype])  # which a user's code may need
        if context.earlier() and isinstance(wanted, np.dtype) and not isinstance(common, np.dtype):
            add_mask(context)
        return values.astype(common)
    if (cast := _exactly(values, wanted)) is not None:
        return cast
    has_states = context.is_batch and any(
        isinstance(each, States | Tail) for each in context.earlier()
    )
    becomes_float = operation.family and lacks_missing(wanted) and values.dtype.kind in "biu"
    if (
        has_states
        and not becomes_float
        and (cast := _with_revised_states(values, wanted, context)) is not None
    ):
        return cast
    if widens(wanted, _FLOAT) and (
        values.dtype.kind == "f" or becomes_float or values.isna().all()
    ):
        return pd.Series(values.to_numpy(_FLOAT, na_value=np.nan), values.index, name=values.name)
    if _sort(wanted) == _sort(values.dtype) and wanted.kind in "mM":
        raise ValueError(f"{subject} has times that do not fit {wanted}, as earlier ones did")
    raise TypeError(f"{subject} must stay {wanted!r} throughout, not turn into {values.dtype!r}")


def _with_revised_states(values: pd.Series, wanted: Any, context: Context) -> pd.Series | None:
    """Return a column in a wider dtype than `wanted`, if the earlier states can go on in that."""
    if lacks_missing(wanted) and values.dtype.kind in "biu":
        if (cast := _exactly(values, pd.array(np.empty(0, wanted)).dtype)) is not None:
            add_mask(context)
        return cast
    if str(wanted) in _FRACTIONS and values.dtype.kind == "f":
        return values.astype(_FRACTIONS[str(wanted)])
    if wanted.kind in "mM" and not isinstance(wanted, pd.ArrowDtype):
        for unit in ("ms", "us", "ns"):
            finer = pd.Series([], dtype=wanted).dt.as_unit(unit).dtype
            if not _holds(wanted, finer) and (cast := _exactly(values, finer)) is not None:
                refine_unit(context, np.dtype(f"{wanted.kind}8[{unit}]"))
                return cast
    return None


def _is_wider(dtype: Any, other: Any) -> bool:
    """Tell whether a dtype has numbers that another lacks."""
    own, theirs = (getattr(each, "numpy_dtype", each) for each in (dtype, other))
    return {own.kind, theirs.kind} <= set("iuf") and not np.can_cast(own, theirs)


def _holds(dtype: Any, other: Any) -> bool:
    if isinstance(dtype, pd.CategoricalDtype) or (dtype.kind in "mM") != (other.kind in "mM"):
        return pd.api.types.is_object_dtype(dtype)
    return find_common_type([dtype, other]) == dtype


def _sort(dtype: Any) -> Any:
    """Return what the values of a dtype mean. A cast to another sort would change that."""
    if dtype.kind in "iuf":
        return "numbers"
    zone = getattr(getattr(dtype, "pyarrow_dtype", dtype), "tz", None)
    return (dtype.kind, zone is None) if dtype.kind in "bmM" else dtype


def _exactly(values: pd.Series, dtype: Any) -> pd.Series | None:
    """Return a column in a dtype, if that keeps every value."""
    if values.isna().all():
        return None if lacks_missing(dtype) else pd.Series(None, values.index, dtype, values.name)
    if _sort(values.dtype) not in (_sort(dtype), ("b", True) if dtype.kind in "iuf" else None):
        return None
    with (
        suppress(TypeError, ValueError, NotImplementedError, OverflowError),
        np.errstate(all="ignore"),
    ):
        cast = values.astype(dtype)
        present = cast.notna().to_numpy()
        old, new = values[present], cast[present]
        keeps_sign = (
            dtype.kind not in "iu" or old.dtype.kind == "b" or (old.min() < 0) == (new.min() < 0)
        )
        if keeps_sign and new.astype(old.dtype).equals(old):
            return cast
    return None
