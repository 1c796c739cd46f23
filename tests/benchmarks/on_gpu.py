"""The GPU workloads, on CuPy arrays."""

import os
from functools import partial

import cupy as cp
import numpy as np

import cumaccess as ca

from .measure import Workload, installed
from .shapes import random_data, seven_shapes

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
os.environ.setdefault("JAX_ENABLE_X64", "true")


def reference(name, x, axis, skipna):
    """Scan by doubling, with CuPy's elementwise functions, in float64 or int64."""
    combine = {
        "cumsum": cp.add,
        "cumprod": cp.multiply,
        "cummin": cp.fmin if skipna else cp.minimum,
        "cummax": cp.fmax if skipna else cp.maximum,
    }[name]
    wide = x.astype("float64" if x.dtype.kind == "f" else "int64")
    if skipna and name in ("cumsum", "cumprod"):
        wide[cp.isnan(wide)] = name == "cumprod"
    steps = cp.moveaxis(wide, axis, 0)
    for distance in (2**n for n in range((len(steps) - 1).bit_length())):
        steps[distance:] = combine(steps[:-distance], steps[distance:])
    return wide


def peers(name, x, axis):
    found = {}
    if name in ("cumsum", "cumprod"):
        found["cupy"] = partial(getattr(cp, name), x, axis)
    if torch := installed("torch"):
        found["torch"] = partial(getattr(torch, name), torch.from_dlpack(x), axis)
    if jax := installed("jax"):
        compiled = jax.jit(partial(getattr(jax.lax, name), axis=axis))
        found["jax"] = partial(compiled, jax.numpy.from_dlpack(x))
        found["jax"].by_wall_clock = True  # JAX works on a stream of its own
    return found


def array(with_peers, name, shape, axis, dtype, skipna=False, skew=0):
    flat = random_data(cp, name, (np.prod(shape) + skew,), dtype, missing=0.01 * skipna)
    x = flat[skew:].reshape(shape)
    ours = partial(getattr(ca, name), x, axis, skipna=skipna)
    nbytes = ours().nbytes
    size = (x.nbytes + nbytes) // 2  # copying this moves as many bytes as we do
    spare = cp.random.randint(0, 256, size, "uint8")

    def copy():  # the driver's own, which is quicker than CuPy's `copy`
        cp.cuda.alloc(size).copy_from_device_async(spare.data, size)

    def check(result):
        right = reference(name, x, axis, skipna)
        tolerance = {"float32": 2e-6, "float64": 1e-7}.get(dtype)
        assert (
            cp.allclose(result, right, tolerance, 0, True) if tolerance else (result == right).all()
        )

    rivals = peers(name, x, axis) if with_peers else {}
    return Workload(ours, check, copy, nbytes if nbytes > 2**20 else 0, rivals)


def workloads(with_peers):
    yield "cumsum float32 1,024", partial(array, with_peers, "cumsum", (1024,), 0, "float32")
    floats = ("float32", "float64")
    scans = [
        (name, dtype, False)
        for name in ("cumsum", "cummin", "cummax", "cumprod")
        for dtype in floats
    ]
    scans += [(name, dtype, True) for name in ("cumsum", "cummin", "cummax") for dtype in floats]
    scans += [("cumsum", "int64", False), ("cumsum", "int32", False), ("cummax", "int32", False)]
    scans += [("cumsum", "int8", False), ("cummax", "int16", False), ("cummax", "int8", False)]
    for name, dtype, skipna in scans:
        # Some peers take seconds a call, so they run for one sum and one extreme.
        compared = with_peers and not skipna and name in ("cumsum", "cummin") and dtype in floats
        for shape, axis in seven_shapes(27):
            title = f"{name}{' skipna' * skipna} {dtype} {shape} axis {axis}"
            yield title, partial(array, compared, name, shape, axis, dtype, skipna)
    for shape, axis in seven_shapes(27):
        odd = tuple(size + 1 for size in shape)
        yield (
            f"off by one: cumsum float32 {odd} axis {axis}",
            partial(array, False, "cumsum", odd, axis, "float32"),
        )
        yield (
            f"unaligned: cumsum float32 {shape} axis {axis}",
            partial(array, False, "cumsum", shape, axis, "float32", skew=1),
        )
