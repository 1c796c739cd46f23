"""The inputs that are values of the result's dtype: scalars, bounds and `initial`."""

import datetime
from numbers import Complex, Real
from typing import Any, NamedTuple

import numpy as np

from cumaccess_kernels.dtypes import for_kernels, has_nan, kind_of, nan_of
from cumaccess_kernels.jobs import Bound
from cumaccess_kernels.operators import NO_OPENING, OPENING, Element, Operator
from cumaccess_kernels.operators.base import choose
from cumaccess_kernels.operators.words import pack

from .._arrays import HostArray, adapt
from .._checks import fits
from . import transfers

# For each kind of result: its name, the kinds of array that suit it, and the types of scalar.
_REAL = "a real number", "biuf", (Real, np.bool_)
_ACCEPTED: dict[str, tuple[str, str, tuple[type, ...]]] = {
    "c": ("a number", "biufc", (Complex, np.bool_)),
    "m": ("a duration", "m", (np.timedelta64, datetime.timedelta)),
    "M": ("a date without a time zone", "M", (np.datetime64, datetime.date)),
}


class Initial(NamedTuple):
    """`initial`, with one axis for each of the data's."""

    values: np.ndarray
    absent: np.ndarray  # where it is masked

    def seeds(self, operator: Operator) -> np.ndarray:
        """Return packed states, with a last axis for the words."""
        values = self.values.view(for_kernels(self.values.dtype))
        with np.errstate(all="ignore"):
            state = operator.lift(Element(values))
        if self.absent.any():
            state = choose(self.absent, operator.empty, state)
        return pack(operator, state, values.shape)

    def operands(self) -> tuple[Bound, ...]:
        """Return `initial` for an operator that reads it at each element."""
        arrays = {OPENING.name: self.values.view(for_kernels(self.values.dtype))}
        arrays |= {NO_OPENING.name: self.absent} if self.absent.any() else {}
        return tuple(Bound.of(k, HostArray(v), range(v.ndim)) for k, v in arrays.items())


class Opening(NamedTuple):
    """`initial` as an operand, for data on a GPU. It needs no copy from or to the host."""

    given: Bound
    shape: tuple[int, ...]  # with one axis for each of the data's
    dtype: np.dtype  # that it is taken in

    def operands(self) -> tuple[Bound, ...]:
        """Return `initial` for an operator that reads it at each element."""
        return (self.given,)


def check_initial(
    initial: Any,
    dtype: np.dtype,
    shape: tuple[int, ...],
    axis: int,
    masked: bool,
    name: str = "initial",
) -> Initial:
    """Return `initial` in the result's dtype. Only if the data are `masked` can any stay absent."""
    cast, absent = in_dtype(name, initial, dtype)
    fitted = fitted_shape(name, cast.shape, shape, axis)
    if absent.any() and not masked:
        if not has_nan(dtype):
            raise ValueError(
                f"{name} must fit the result's dtype, {dtype}, so cannot be missing: fill its gaps"
            )
        cast[absent], absent = nan_of(dtype), np.zeros_like(absent)
    return Initial(cast.reshape(fitted), absent.reshape(fitted))


def in_dtype(name: str, given: Any, dtype: np.dtype) -> tuple[np.ndarray, np.ndarray]:
    """Return values that must fit a dtype, and where they are masked, which makes them a copy."""
    values, absent = _values(name, given)
    if not absent.any():
        cast = _cast(name, _checked(name, values.reshape(-1), dtype), dtype)
        return cast.reshape(values.shape), absent
    cast = np.zeros(values.shape, dtype)
    cast[~absent] = _cast(name, _checked(name, values[~absent], dtype), dtype)
    return cast, absent


def check_scalar(name: str, given: Any, dtype: np.dtype) -> np.generic:
    """Return an argument that must be one value of the result's dtype, and not a missing one."""
    values, absent = _values(name, given)
    if values.ndim:
        raise ValueError(f"{name} must be a scalar, not of shape {values.shape}")
    (value,) = _cast(name, _checked(name, values.ravel(), dtype), dtype)
    if absent or np.isnan(value):
        raise ValueError(f"{name} must be a value or None, not missing")
    return value


def check_bound(name: str, given: Any, dtype: np.dtype, endless: float | None) -> np.ndarray:
    """Return a bound of any shape in a dtype. With integers, `endless` stands for their limit."""
    values, absent = _values(name, given)
    if values.ndim and kind_of(dtype) == "f":  # as a map's cells at sea are
        cast, absent = in_dtype(name, given, dtype)
        return np.where(absent, nan_of(dtype), cast) if absent.any() else cast
    if not absent.any():
        values = _checked(name, values.reshape(-1), dtype).reshape(values.shape)
    if absent.any() or (values != values).any():
        raise ValueError(f"{name} must be a value or None, not missing")
    if not (endless and dtype.kind in "iu" and (is_open := values == endless).any()):
        return _cast(name, values.reshape(-1), dtype).reshape(values.shape)
    cast = np.full(values.shape, np.iinfo(dtype).max if endless > 0 else np.iinfo(dtype).min, dtype)
    cast[~is_open] = _cast(name, values[~is_open], dtype)
    return cast


def lane_axes(name: str, own: tuple[int, ...], shape: tuple[int, ...], axis: int) -> list[int]:
    """Return the axes of the data along which an input per lane of the shape `own` lies.

    The scanned axis is among them only if it has all the data's axes. Any size may be 1.
    """
    axes = [each for each in range(len(shape)) if each != axis or len(own) == len(shape)]
    if not fits(own, tuple(shape[each] for each in axes), broadcast=True):
        raise ValueError(
            f"{name} must be a scalar or have one value for each lane, shape "
            f"{shape[:axis] + shape[axis + 1 :]}, or for each element, shape {shape}, "
            f"not shape {own}"
        )
    return axes[len(axes) - len(own) :]


def fitted_shape(
    name: str, own: tuple[int, ...], shape: tuple[int, ...], axis: int
) -> tuple[int, ...]:
    """Return the shape of such an input with one axis for each of the data's."""
    sizes = dict(zip(lane_axes(name, own, shape, axis), own, strict=True))
    return tuple(sizes.get(each, 1) for each in range(len(shape)))


def input_shape(name: str, given: Any) -> tuple[int, ...]:
    """Return the shape of an input that has no labels."""
    is_plain = hasattr(given, "shape") and not hasattr(type(given), "cum")
    return tuple((given if is_plain else _values(name, given)[0]).shape)


def _values(name: str, initial: Any) -> tuple[np.ndarray, np.ndarray]:
    if hasattr(type(initial), "cum"):
        raise TypeError(f"{name} must have no labels here, so cannot be a {type(initial).__name__}")
    if hasattr(initial, "shape") or hasattr(initial, "__dlpack__"):
        array = adapt(initial, name)
        values = transfers.on_host(array, name)
        if array.mask is not None:
            return values, array.mask
    else:
        values = np.array(initial, object)  # NumPy would pass [2**63, 0] through floats
    return values, np.zeros(values.shape, bool)


def _checked(name: str, values: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """Raise unless the values are of the dtype's sort."""
    sort, kinds, types = _ACCEPTED.get(dtype.kind, _REAL)
    if kind_of(values.dtype) in kinds:
        return values
    scalars = [_as_numpy(value, dtype) for value in values]
    for value in scalars:
        # NumPy counts a timedelta as an integer.
        mistaken = isinstance(value, np.timedelta64) and dtype.kind != "m"
        if mistaken or not isinstance(value, types) or getattr(value, "tzinfo", None):
            several = " or an array of them" * (name != "fill_value")
            raise TypeError(f"{name} must be {sort}{several}, not {value!r}")
    return np.array(scalars, dtype.kind + "8") if dtype.kind in "mM" and scalars else values


def _as_numpy(value: Any, dtype: np.dtype) -> Any:
    """Return pandas' dates and durations with their nanoseconds, which NumPy would drop."""
    if dtype.kind not in "mM" or not hasattr(value, "asm8") or getattr(value, "tzinfo", None):
        return value
    return value.asm8 if value == value else nan_of(dtype)


def _cast(name: str, values: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """Cast values that may round to a float dtype, but must not overflow or lose a fraction."""
    if values.dtype == dtype or (dtype.kind in "iufc" and np.can_cast(values.dtype, dtype)):
        return values.astype(dtype, copy=False)
    try:
        with np.errstate(all="ignore"):
            if kind_of(dtype) in "fc":
                wide = values.astype(complex if dtype.kind == "c" else np.longdouble)
                cast = wide.astype(dtype)
                intact = ~np.isinf(cast) | np.isinf(wide)
            else:
                cast = values.astype(dtype)
                intact = cast == values
            if dtype.kind in "mM" and values.size:  # comparing two units can overflow
                intact = (cast.astype(values.dtype) == values) | np.isnan(values)
        if intact.all():
            return cast
        misfit = values[~intact][0]
    except (OverflowError, ValueError):
        misfit = values.item() if values.size == 1 else "one of its values"
    raise ValueError(f"{name} must fit the result's dtype, {dtype}, which {misfit} does not")
