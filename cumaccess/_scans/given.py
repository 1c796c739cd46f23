"""The arguments of a scan that are data, and the sides that they become."""

import operator
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from cumaccess_kernels.dtypes import for_kernels, kind_of
from cumaccess_kernels.operators import limits_of

from .._arrays import HostArray, adapt
from .._checks import fits, has_kernel
from .._chunks import Link
from .._sides import Bound, beside, constant
from .initial import check_scalar

_ENDLESS = {"lower": -np.inf, "upper": np.inf}


class Given(NamedTuple):
    """Those arguments, as the caller gave them. `by` may be `Groups` already."""

    initial: Any = None
    by: Any = None
    reset: Any = None
    lower: Any = None
    upper: Any = None
    decay: Any = None
    # The caller gives neither of these.
    periods: Any = None  # stand for `reset`: a run ends wherever these int64s change
    link: Link | None = None

    @staticmethod
    def of(
        initial: Any, by: Any, reset: Any, lower: Any = None, upper: Any = None, decay: Any = None
    ) -> "Given":
        """Return a caller's arguments. If there are none, that is `NOTHING` itself."""
        if initial is by is reset is lower is upper is decay is None:
            return NOTHING
        return Given(initial, by, reset, lower, upper, decay)

    @property
    def is_empty(self) -> bool:
        """Whether none is given."""
        return self is NOTHING or all(map(operator.is_, self, NOTHING))

    @property
    def cuts(self) -> bool:
        """Whether a lane has several runs or groups."""
        return self.by is not None or self.reset is not None or self.periods is not None

    @property
    def shows(self) -> bool:
        """Whether results are wanted, and not only a chunk's summary."""
        return self.link is None or self.link.shows

    def for_helper(self, name: str) -> "Given":
        """Return the same for another scan, which has a carry of its own."""
        return self._replace(link=self.link and self.link._replace(scan=name))

    def runs(self, initial: Any = None, name: str = "") -> "Given":
        """Return the same runs and groups, for another scan."""
        return self.for_helper(name)._replace(initial=initial, lower=None, upper=None, decay=None)


NOTHING = Given()


def check_reset(reset: Any, shape: tuple[int, ...], axis: int) -> Bound:
    """Return `reset` as a side. Where it is masked, it is false."""
    if not _could_be_array(reset):
        raise TypeError(
            f"reset must be an array of bools, not {reset!r}; accessors take names and frequencies"
        )
    array = adapt(reset.filled(False) if np.ma.isMaskedArray(reset) else reset, "reset")
    if array.dtype.kind != "b" and 0 not in array.shape:
        raise TypeError(f"reset must be an array of bools, not of {array.dtype}")
    return beside("reset", array, axes_for("reset", array.shape, shape, axis))


def check_decay(decay: Any, shape: tuple[int, ...], axis: int) -> Bound:
    """Return `decay` as a side. Where it is masked, it is NaN."""
    if isinstance(decay, Real) and not isinstance(decay, np.timedelta64):
        return constant("decay", np.float64(decay))
    array = adapt(decay if _could_be_array(decay) else np.array(None), "decay")
    if not has_kernel(array.dtype) or kind_of(array.dtype) not in "biuf":
        found = f"of {array.dtype}" if hasattr(decay, "dtype") else type(decay).__name__
        raise TypeError(f"decay must be a real number or an array of them, not {found}")
    if array.mask is not None:
        array = HostArray(np.where(array.mask, np.nan, array.array))
    return beside("decay", array, axes_for("decay", array.shape, shape, axis))


def _could_be_array(argument: Any) -> bool:
    protocols = "shape", "__dlpack__", "__cuda_array_interface__"
    return isinstance(argument, list | tuple | range | bool) or any(
        hasattr(argument, each) for each in protocols
    )


def axes_for(name: str, own: tuple[int, ...], shape: tuple[int, ...], axis: int) -> range:
    """Return the axes of the data along which an argument of the shape `own` lies."""
    if fits(own, (shape[axis],)):
        # A mask that is constant along the axis is of no use, so only a decay has two readings.
        if name == "decay" and axis < len(shape) - 1 and own[0] == shape[-1] > 1:
            raise ambiguous_decay(own[0], len(shape), axis)
        return range(axis, axis + 1)
    if not fits(own, shape, broadcast=True):
        raise ValueError(
            f"{name} must have a value for each of the {shape[axis]} steps along the axis, or "
            f"broadcast to the data's shape {shape}, not have shape {own}"
        )
    return range(len(shape) - len(own), len(shape))


def ambiguous_decay(size: int, ndim: int, axis: int) -> ValueError:
    """Return the error for a 1-D `decay` that is as long as the scanned axis and as the last."""
    steps, lanes = (tuple(size if a == own else 1 for a in range(ndim)) for own in (axis, ndim - 1))
    return ValueError(
        f"decay of shape ({size},) could be meant in two ways: reshape it to {steps} for one decay "
        f"for each step, or to {lanes} for one for each channel"
    )


def unbounded(given: Given) -> tuple[str, ...]:
    """Return those of "lower" and "upper" that set no bound."""

    def is_endless(name: str) -> bool:
        bound = getattr(given, name)
        return bound is None or (isinstance(bound, float | np.floating) and bound == _ENDLESS[name])

    return tuple(filter(is_endless, _ENDLESS))


def check_bounds(given: Given, dtype: np.dtype) -> list[Bound]:
    """Return `lower` and `upper` as sides. Integers always have both, if only their limits."""
    bounds = limits_of(for_kernels(dtype)).astype(for_kernels(dtype)).view(dtype)
    endless = unbounded(given)
    for index, name in enumerate(_ENDLESS):
        if name not in endless:
            bounds[index] = check_scalar(name, getattr(given, name), dtype)
    if bounds[0] > bounds[1]:
        raise ValueError(f"lower must not be above upper, but {bounds[0]} is above {bounds[1]}")
    counted = bounds.view(np.int64) if dtype.kind == "m" else bounds
    sides = map(constant, ("lower", "upper"), counted)
    is_float = kind_of(dtype) == "f"
    return [each for each in sides if not is_float or getattr(given, each.operand.name) is not None]
