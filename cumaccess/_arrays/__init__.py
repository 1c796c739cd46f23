"""One adapter for each kind of container."""

import sys
from collections.abc import Callable
from functools import lru_cache
from inspect import getattr_static
from typing import Any

import numpy as np

from cumaccess_kernels.cuda import support

from .base import Array
from .host import HostArray
from .masked import MaskedArray

__all__ = [
    "Array",
    "HostArray",
    "MaskedArray",
    "adapt",
    "is_arrow",
    "is_lazy",
    "is_polars",
    "is_tensor",
    "is_trainable",
    "loaded",
    "shape_of",
]

_PLAIN = (list, tuple, range, int, float, complex, np.generic)
# An unknown array with one of these has more to it than its memory.
_EXTRAS = ("unit", "units", "mask", "loc")


def adapt(x: Any, name: str, *, convert: bool = True) -> Array:
    """Return the adapter for the argument `name`. With `convert`, it may be a list or a scalar.

    A container whose labels or units would be lost is refused.
    """
    if type(x) is np.ndarray:
        return HostArray(x)
    if isinstance(x, Array):
        return x
    if adapter := _adapter_of(x.__class__):
        return adapter(x, name)
    if isinstance(x, np.ma.MaskedArray):
        if _is_plain(x.baseclass):
            return MaskedArray(x)
    elif isinstance(x, np.ndarray):
        if _is_plain(type(x)):
            return HostArray(x)
    elif isinstance(x, _PLAIN):
        if convert:
            return HostArray(_as_array(x, name))
    elif is_lazy(x):  # an argument of a call on data in memory: lazy data never get here
        if convert:
            return adapt(x.compute(), name)
    elif array := _adapt_foreign(x, name):
        return array
    kind = f"{type(x).__module__.partition('.')[0]}.{type(x).__name__}"
    raise TypeError(
        f"{name} must be a NumPy, CuPy, PyTorch, JAX or Numba array"
        f"{', a dask or pyarrow array, a polars Series, a list' * convert} or a plain array with "
        f"DLPack or the CUDA array interface, not {kind}"
        + ("; pandas, polars and xarray have the .cum accessor" if hasattr(type(x), "cum") else "")
    )


def shape_of(x: Any, name: str) -> tuple[int, ...]:
    """Return the shape of any data that an array function takes."""
    if is_polars(x) or is_arrow(x):
        return (len(x),)
    return tuple(x.shape if is_lazy(x) or is_trainable(x) else adapt(x, name).array.shape)


def is_tensor(x: Any) -> bool:
    """Tell whether something is a PyTorch tensor."""
    return isinstance(x, loaded("torch", "Tensor"))


def is_trainable(x: Any) -> bool:
    """Tell whether something is PyTorch's or JAX's array, which may have a shape but no values."""
    return is_tensor(x) or isinstance(x, loaded("jax", "Array"))


def is_lazy(x: Any) -> bool:
    """Tell whether something is a dask array."""
    return type(x) is not np.ndarray and isinstance(x, loaded("dask.array", "Array"))


def is_polars(x: Any) -> bool:
    """Tell whether something is a Series of polars'."""
    return isinstance(x, loaded("polars", "Series"))


def is_arrow(x: Any) -> bool:
    """Tell whether something is an array of pyarrow's, which may be chunked."""
    return isinstance(x, (loaded("pyarrow", "Array"), loaded("pyarrow", "ChunkedArray")))


def loaded(library: str, kind: str) -> Any:
    """Return a library's class, or no classes. If an object is theirs, they are loaded already."""
    return getattr(sys.modules.get(library), kind, ())


def _is_plain(kind: type[np.ndarray]) -> bool:
    return kind.__array_ufunc__ is np.ndarray.__array_ufunc__


def _as_array(x: Any, name: str) -> np.ndarray:
    try:
        array = np.asarray(x)
    except ValueError as error:
        raise ValueError(f"{name} must be rectangular: {error}") from None
    if array.ndim > 1 and _holds_masks(x, array.ndim - 1):
        raise TypeError(
            f"{name} must be one masked array, as np.ma.stack gives, not a list of them"
        )
    return array


def _holds_masks(rows: Any, depth: int) -> bool:
    if not isinstance(rows, list | tuple):
        return np.ma.isMaskedArray(rows)
    return depth > 0 and any(_holds_masks(row, depth - 1) for row in rows)


@lru_cache(maxsize=64)
def _adapter_of(kind: type) -> Callable[[Any, str], Array] | None:
    """Return the adapter for all the arrays of a type, if it is CuPy's, Numba's or PyTorch's."""
    if issubclass(kind, loaded("torch", "Tensor")):
        from .pytorch import adapt_tensor

        return adapt_tensor
    is_cupy = issubclass(kind, loaded("cupy", "ndarray"))
    if not (is_cupy or hasattr(kind, "__cuda_ndarray__")):
        return None
    support.require()
    from .device import CupyArray, adapt_numba

    return lambda x, _: CupyArray.of(x) if is_cupy else adapt_numba(x)


def _adapt_foreign(x: Any, name: str) -> Array | None:
    if isinstance(x, loaded("jax", "Array")):
        from .jax import adapt_jax

        return adapt_jax(x, name)
    if any(getattr_static(x, extra, None) is not None for extra in _EXTRAS):
        return None
    if hasattr(type(x), "__dlpack__"):
        from .dlpack import ForeignLibrary
        from .producers import adapt_producer

        return adapt_producer(
            x, name, ForeignLibrary(x) if hasattr(x, "__array_namespace__") else None
        )
    if getattr_static(x, "__cuda_array_interface__", None):
        support.require()
        from .borrowed import adapt_interface

        return adapt_interface(x, name)
    return None
