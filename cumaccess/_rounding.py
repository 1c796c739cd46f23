"""From the arguments of a rounding function to its job."""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from cumaccess_kernels.dtypes import kind_of, native
from cumaccess_kernels.jobs import Map
from cumaccess_kernels.operators import rounding
from cumaccess_kernels.views import dense_strides

from ._arrays import Array, MaskedArray
from ._checks import ENGINES, MODES, Engine, as_integer, check_choice, describe_kinds, has_kernel
from ._prepare import Prepared, check_out, makes_requests, prepare


def can_round(dtype: object) -> bool:
    """Tell whether the engines round a dtype."""
    return has_kernel(dtype) and kind_of(dtype) in "biuf"


class Request(NamedTuple):
    """A function's name with the keywords that do not depend on the data, checked."""

    name: str
    decimals: int
    engine: Engine | None
    mode: Any  # as the operators name it

    def run(self, x: Any, out: Any = None) -> Any:
        """Return an array that is in memory, rounded."""
        return prepare(self, x, None, out, "x")()

    def prepare(self, x: Any, name: str = "x") -> Prepared:
        """Return the rounding, ready to run. Errors call `x` by `name`."""
        return prepare(self, x, None, None, name)

    def checked(self, source: Array, axis: None, target: Array | None) -> Prepared:
        """Return the rounding of one array into another, or into a new one. It has no axis."""
        job = _job(self, source.dtype, source.array.shape, source.array.strides)
        if target:
            check_out(target, source, job, job.operator.dtype, isinstance(source, MaskedArray))
        prepared = Prepared(job, job.operator.dtype, source, None, (), target, self.engine)
        if isinstance(source, MaskedArray):
            prepared = prepared.masked_by(None if source.mask is None else source.mask.copy("K"))
        return prepared


@makes_requests
def request(name: str, decimals: object, engine: object, mode: object = None) -> Request:
    """Check the keywords of `floor`, `ceil`, `trunc` or `round`."""
    places = as_integer(decimals)
    if places is None:
        raise ValueError(f"decimals must be an integer, not {decimals!r}")
    mode = check_choice("mode", mode, MODES) if name == "round" else name
    return Request(name, places, check_choice("engine", engine, ENGINES), mode)


@lru_cache(maxsize=256)
def _job(
    request: Request, dtype: np.dtype, shape: tuple[int, ...], strides: tuple[int, ...]
) -> Map:
    if not can_round(dtype) or (dtype.kind == "b" and request.decimals < 0):
        raise TypeError(
            f"the dtype of the data for {request.name} must be {describe_kinds('if')}, not {dtype}"
        )
    operator, constants = rounding(native(dtype), request.mode, request.decimals)
    target = dense_strides(shape, strides, dtype.itemsize)
    return Map(operator, dtype, shape, constants, strides, target)
