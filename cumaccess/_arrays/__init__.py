"""One adapter for each kind of container."""

import sys
from typing import Any

import numpy as np

from .base import Array
from .host import HostArray

__all__ = ["Array", "HostArray", "adapt"]

_PLAIN = (list, tuple, range, int, float, complex, np.generic)


def adapt(x: Any, name: str, *, convert: bool = True) -> Array:
    """Return the adapter for the argument `name`. With `convert`, it may be a copy.

    A container that could not be handed back, or whose mask or units would be lost, is refused.
    """
    if isinstance(x, np.ndarray) and _is_plain(type(x)):
        return HostArray(x if x.dtype.isnative or not convert else x.astype(x.dtype.newbyteorder()))
    if convert and isinstance(x, _PLAIN):
        try:
            return HostArray(np.asarray(x))
        except ValueError as error:
            raise ValueError(f"{name} must be rectangular: {error}") from None
    # No library is imported for this: if the array is theirs, they are loaded already.
    is_cupy = isinstance(x, getattr(sys.modules.get("cupy"), "ndarray", ()))
    if is_cupy or hasattr(type(x), "__cuda_ndarray__"):
        from cumaccess_kernels.cuda import support

        support.require()
        from .device import CupyArray, NumbaArray

        return CupyArray(x) if is_cupy else NumbaArray(x)
    kind = f"{type(x).__module__.partition('.')[0]}.{type(x).__name__}"
    raise TypeError(
        f"{name} must be a NumPy, CuPy or Numba device array{', or a list' * convert}, not {kind}"
        + ("; pandas and xarray objects have the .cum accessor" if hasattr(type(x), "cum") else "")
    )


def _is_plain(kind: type[np.ndarray]) -> bool:
    return kind is np.ndarray or (
        kind.__array_ufunc__ is np.ndarray.__array_ufunc__
        and not issubclass(kind, np.ma.MaskedArray)
    )
