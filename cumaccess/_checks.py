"""Checks of single arguments. Each error names the argument and says what is accepted."""

import operator
from collections.abc import Callable
from typing import Any, Literal, TypeAlias, TypeGuard, get_args

import numpy as np
from numpy.exceptions import AxisError

from cumaccess_kernels.dtypes import BFLOAT16, native

Engine: TypeAlias = Literal["cpu", "cuda"]
ENGINES = (None, *get_args(Engine))

_NUMBERS = frozenset({*map(np.dtype, "?bhiqBHIQefdFD"), BFLOAT16})
_KIND_NAMES = {
    "b": "bool",
    "i": "an integer type",
    "f": "float16, bfloat16, float32, float64",
    "c": "complex64, complex128",
    "m": "timedelta64",
    "M": "datetime64",
}
_SPELLINGS: dict[str, Callable[[str], str]] = {  # from a library's names of dtypes to NumPy's
    "torch": lambda name: name.removeprefix("torch."),
    "polars": lambda name: name.lower().removesuffix("ean"),
    "pyarrow": lambda name: {"halffloat": "float16", "float": "float32"}.get(name, name),
}


def describe_kinds(kinds: str) -> str:
    """List the dtypes of some kinds that the engines take."""
    names = ", ".join(name for kind, name in _KIND_NAMES.items() if kind in kinds)
    return " or ".join(names.rsplit(", ", 1))


def has_kernel(dtype: object) -> TypeGuard[np.dtype]:
    """Tell whether the engines take a dtype, in either byte order."""
    return isinstance(dtype, np.dtype) and (
        dtype in _NUMBERS
        or dtype.kind in "mM"
        or (not dtype.isnative and native(dtype) in _NUMBERS)
    )


def _converted(dtype: Any) -> np.dtype | None:
    try:
        converted = np.dtype(dtype)
    except (TypeError, ValueError, SyntaxError):
        return None
    return native(converted) if has_kernel(converted) else None


def check_dtype(name: str, dtype: Any) -> np.dtype | None:
    """Return a dtype, which may be PyTorch's, polars' or Arrow's, as NumPy's."""
    if dtype is None:
        return None
    spelling = _SPELLINGS.get(type(dtype).__module__.partition(".")[0])
    if (converted := _converted(spelling(str(dtype)) if spelling else dtype)) is None:
        raise TypeError(f"{name} must be {describe_kinds('bifcm')}, not {dtype!r}")
    return converted


def check_dtype_name(name: str) -> np.dtype:
    """Return the NumPy dtype of another library's data."""
    if (converted := _converted(name)) is None:
        raise TypeError(f"the dtype of the data must be {describe_kinds('bifc')}, not {name}")
    return converted


def is_missing(value: Any) -> bool:
    """Tell whether an argument is None, NaN, NaT, pandas' NA or NumPy's masked."""
    same = value == value  # to which the last two answer with themselves
    return value is None or (not same if isinstance(same, bool | np.bool_) else same is value)


def check_flag(name: str, value: object) -> bool:
    """Return an argument that must be True or False."""
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def check_choice(name: str, value: Any, choices: tuple[str | None, ...]) -> Any:
    """Return an argument that must be one of a few names."""
    if not (value is None or isinstance(value, str)) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")
    return value


def as_integer(value: Any) -> int | None:
    """Return an integer of any type as an int, and anything else, a bool too, as None."""
    try:
        return None if isinstance(value, bool) else operator.index(value)
    except TypeError:
        return None


def check_integer(name: str, value: Any, least: int | None = None) -> int:
    """Return an argument that must be an integer. One with a `least` value must fit an int64."""
    if (number := as_integer(value)) is None or (least is not None and not least <= number < 2**63):
        more = "" if least is None else f" of {least} or more"
        raise ValueError(f"{name} must be an integer{more}, not {value!r}")
    return number


def check_axis(axis: object, ndim: int) -> int:
    """Return an axis counted from the front."""
    index = 0 if axis is None and ndim == 1 else as_integer(axis)
    if index is None or not -ndim <= index < ndim:
        raise AxisError(
            f"axis must be an integer from {-ndim} to {ndim - 1} for {ndim}-dimensional data, "
            f"not {axis!r}"
        )
    return index % ndim


class Axes(tuple[int, ...]):
    """The axes to reduce, checked and in order."""


def check_axes(axis: object, ndim: int, several: bool) -> Axes:
    """Return the axes to reduce. None is all of them."""
    if axis is None:
        return Axes(range(ndim))
    if several and isinstance(axis, list):
        raise AxisError(f"axis must be an integer, a tuple of them or None, not {axis!r}")
    if not (several and isinstance(axis, tuple)):
        return Axes([check_axis(axis, ndim)])
    axes = sorted(check_axis(axis if each is None else each, ndim) for each in axis)
    if len(set(axes)) < len(axes):
        raise AxisError(f"axis must name each axis once, not {axis}")
    return Axes(axes)


def fits(shape: tuple[float, ...], wanted: tuple[float, ...], broadcast: bool = False) -> bool:
    """Tell whether a shape is the wanted one. A size that dask does not know, NaN, may be any."""
    if broadcast:
        wanted = wanted[max(len(wanted) - len(shape), 0) :]
    return len(shape) == len(wanted) and all(
        own == size or (broadcast and own == 1) or own != own or size != size
        for own, size in zip(shape, wanted, strict=True)
    )
