"""From the `initial` argument to the state that each lane starts in."""

from numbers import Real
from typing import Any

import numpy as np

from cumaccess_kernels.operators import Operator
from cumaccess_kernels.operators.words import pack

from .. import _engines
from .._arrays import adapt


def seeds_for(operator: Operator, initial: Any, shape: tuple[int, ...], axis: int) -> np.ndarray:
    """Return packed states, with one axis for each of the data's and a last one for the words."""
    values = _numbers(initial)
    lanes = shape[:axis] + shape[axis + 1 :]
    if values.ndim == len(shape) and values.shape[axis] == 1:
        values = values.squeeze(axis)
    sizes = zip(reversed(values.shape), reversed(lanes), strict=False)
    if values.ndim > len(lanes) or any(size not in (1, wanted) for size, wanted in sizes):
        raise ValueError(
            f"initial must be a scalar or have one value for each lane, shape {lanes}, "
            f"not shape {values.shape}"
        )
    values = np.expand_dims(values.reshape((1,) * (len(lanes) - values.ndim) + values.shape), axis)
    with np.errstate(all="ignore"):
        return pack(operator.lift(_cast(values, operator.dtype), np.int64(-1)), values.shape)


def _numbers(initial: Any) -> np.ndarray:
    if not hasattr(initial, "shape"):
        values = np.array(initial, object)  # NumPy would pass [2**63, 0] through floats
    elif hasattr(type(initial), "cum"):
        raise TypeError(
            f"initial must have no labels here, so cannot be a {type(initial).__name__}"
        )
    else:
        values = _engines.to_numpy(adapt(initial, "initial")).reshape(initial.shape)
    if values.dtype.kind not in "biuf":
        for value in values.flat:
            # NumPy counts a timedelta as an integer.
            if not isinstance(value, Real | np.bool_) or isinstance(value, np.timedelta64):
                raise TypeError(f"initial must be a real number or an array of them, not {value!r}")
    return np.asarray(values)


def _cast(values: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """Cast values that may round to a float dtype, but must not overflow or lose a fraction."""
    try:
        cast = values.astype(dtype)
        intact = ~np.isinf(cast) | (cast == values) if dtype.kind == "f" else cast == values
        if intact.all():
            return cast
        misfit = values[~intact][0]
    except (OverflowError, ValueError):
        misfit = values.item() if values.size == 1 else "one of its values"
    raise ValueError(f"initial must fit the result's dtype, {dtype}, which {misfit} does not")
