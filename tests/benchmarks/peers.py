"""Other libraries' calls for the same work."""

from functools import cache, partial

import numpy as np

from ..support.reference import UFUNCS
from . import cub
from .measure import QUEUED, installed, tagged

ON_GPU = ("cupy", "torch", "jax", "cub")


def peers(libraries, name, x, axis, skipna=False, decimals=0):
    """Return the call of each library that has one. Without an axis, it is one that rounds.

    On the GPU they do not skip: few can, and their plain calls are the harder ones to beat.
    """
    if "numpy" in libraries:
        return {"numpy": call} if (call := _numpy(name, x, axis, skipna, decimals)) else {}
    makers = {"cupy": _cupy, "torch": _torch, "jax": _jax, "cub": _cub}
    calls = {each: makers[each](name, x, axis) for each in libraries}
    return {each: call for each, call in calls.items() if call}


def _numpy(name, x, axis, skipna, decimals):
    if name in UFUNCS:
        return partial(UFUNCS[name].accumulate, x, axis)
    function = getattr(np, "nan" * skipna + name, None)
    arguments = [decimals] if decimals else [] if axis is None else [axis]
    return function and partial(function, x, *arguments)


def _along(axis):
    return {} if axis is None else {"axis": axis}


def _cupy(name, x, axis):
    function = getattr(installed("cupy"), name, None)
    return function and partial(function, x, **_along(axis))


def _torch(name, x, axis):
    if not (torch := installed("torch")):
        return None
    function = getattr(torch, {"min": "amin"}.get(name, name))
    call = partial(function, torch.from_dlpack(x), *_along(axis).values())
    return tagged(call, same_work=("torch", name, x.shape, axis, x.dtype.name))


def _jax(name, x, axis):
    if not (jax := installed("jax")):
        return None
    call = partial(_jax_function(name, x.shape, axis, x.dtype.name), jax.numpy.from_dlpack(x))
    return tagged(call, by_wall_clock=QUEUED)  # JAX works on a stream of its own


@cache
def _jax_function(name, shape, axis, dtype):
    jax = installed("jax")
    function = partial(getattr(jax.lax if name[:3] == "cum" else jax.numpy, name), **_along(axis))
    return jax.jit(function).lower(jax.ShapeDtypeStruct(shape, dtype)).compile()


def _cub(name, x, axis):
    return cub.peer(name, x)


def compile_ahead(libraries, name, shape, axis, dtype):
    """Do the compiling that `peers` would, which other threads can do meanwhile."""
    if "jax" in libraries and installed("jax"):
        _jax_function(name, shape, axis, dtype)
    if "cub" in libraries and len(shape) == 1:
        cub.compile_ahead(name)
