"""The GPU workloads, on CuPy arrays."""

import os
from functools import partial

import cupy as cp
import numpy as np

import cumaccess as ca

from . import cub
from .measure import Workload, installed
from .shapes import (
    RUNNING,
    check_rounded,
    check_running,
    random_data,
    running_keywords,
    seven_shapes,
)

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


def check_scan(name, x, axis, skipna, result):
    if name == "cumargmax":  # each position is that of the running maximum's last rise
        peaks = cp.moveaxis(reference("cummax", x, axis, False), axis, -1)
        rises = cp.zeros(peaks.shape, "int64")
        rises[..., 1:] = (peaks[..., 1:] > peaks[..., :-1]) * cp.arange(1, peaks.shape[-1])
        name, x = "cummax", cp.moveaxis(rises, -1, axis)
    right = reference(name, x, axis, skipna)
    tolerance = {"float32": 2e-6, "float64": 1e-7}.get(x.dtype.name)
    assert cp.allclose(result, right, tolerance, 0, True) if tolerance else (result == right).all()


def peers(name, x, axis=None):
    """Return each library's own call. Without an axis, it is one that rounds."""
    found, along = {}, {} if axis is None else {"axis": axis}
    if hasattr(cp, name):
        found["cupy"] = partial(getattr(cp, name), x, **along)
    if torch := installed("torch"):
        function = getattr(torch, {"min": "amin"}.get(name, name))
        found["torch"] = partial(function, torch.from_dlpack(x), *along.values())
    if jax := installed("jax"):
        function = getattr(jax.lax if name.startswith("cum") else jax.numpy, name)
        found["jax"] = partial(jax.jit(partial(function, **along)), jax.numpy.from_dlpack(x))
        found["jax"].by_wall_clock = True  # JAX works on a stream of its own
    if call := cub.peer(name, x):
        # Ours is checked too. CUB's float32 sums drift.
        assert cp.allclose(call(), getattr(ca, name)(x), 1e-3 * (name == "cumsum"), 0)
        found["cub"] = call
    return found


def data(name, shape, dtype, skipna=False, skew=0):
    flat = random_data(cp, name, (np.prod(shape) + skew,), dtype, missing=0.01 * skipna)
    return flat[skew:].reshape(shape)


def copy_of(size):
    """Return the driver's own copy of so many bytes, which is quicker than CuPy's `copy`."""
    spare = cp.random.randint(0, 256, size, "uint8")
    return lambda: cp.cuda.alloc(size).copy_from_device_async(spare.data, size)


def array(with_peers, name, shape, axis, dtype, skipna=False, skew=0):
    x = data(name, shape, dtype, skipna, skew)
    ours = partial(getattr(ca, name), x, axis, skipna=skipna)
    nbytes = ours().nbytes
    return Workload(
        ours=ours,
        check=partial(check_scan, name, x, axis, skipna),
        copy=copy_of((x.nbytes + nbytes) // 2),  # which moves as many bytes as we do
        nbytes=nbytes if nbytes > 2**20 else 0,
        peers=peers(name, x, axis) if with_peers else {},
    )


def running(kind, shape, axis, dtype):
    x = data("cumsum", shape, dtype)
    name, keywords = running_keywords(cp, kind, x, axis)
    arrays = *keywords.values(), *keywords.get("by", ())
    beside = sum(each.nbytes for each in arrays if isinstance(each, cp.ndarray))
    return Workload(
        ours=partial(getattr(ca, name), x, axis, **keywords),
        check=partial(check_running, cp.asnumpy, name, x, axis, keywords),
        copy=copy_of(x.nbytes + beside // 2),
        nbytes=x.nbytes,
    )


def streamed(name, shape, axis, dtype):
    """Work on host data, beside CuPy's upload, call and download."""
    x = data(name, shape, dtype)
    on_host, along = x.get(), () if axis is None else (axis,)
    ours = partial(getattr(ca, name), on_host, *along, engine="cuda")
    found = {
        "cupy": lambda: getattr(cp, name)(cp.asarray(on_host), *along).get(),
        "our cpu": partial(getattr(ca, name), on_host, *along),
    }
    for call in (ours, *found.values()):
        call.by_wall_clock = True

    def check(result):
        assert cp.allclose(cp.asarray(result), getattr(cp, name)(x.astype(float), *along), 2e-6, 0)

    return Workload(ours, check, None, 0, found)


def half(name, shape, axis, dtype):
    """Scan a PyTorch tensor, since not every CuPy has bfloat16."""
    torch, rng = installed("torch"), cp.random.default_rng(0)
    values = rng.random(shape, "float32") - 0.5
    if name == "cumprod":  # few bits would soon drift out of range
        values = cp.copysign(
            2 ** cp.diff(cp.floor(8 * rng.random(shape, "float32")), 1, axis, 0), values
        )
    x = torch.from_dlpack(values).to(getattr(torch, dtype))

    def check(result):
        right = reference(name, cp.from_dlpack(x.float()), axis, False)
        assert cp.allclose(cp.from_dlpack(result.float()), right, torch.finfo(x.dtype).eps, 1e-7)

    return Workload(partial(getattr(ca, name), x, axis), check, copy_of(x.nbytes), 0)


def guest(library, size):
    """Scan another library's array, beside its own `cumsum`."""
    x, theirs = data("cumsum", (size,), "float32"), installed(library)
    converted = theirs.from_dlpack(x) if library == "torch" else theirs.numpy.from_dlpack(x)
    ours = partial(ca.cumsum, converted)
    ours.by_wall_clock = library == "jax"
    return Workload(
        ours=ours,
        check=lambda result: check_scan("cumsum", x, 0, False, cp.from_dlpack(result)),
        copy=copy_of(x.nbytes),
        nbytes=0,
        peers={library: peers("cumsum", x, 0)[library]},
    )


def reduction(with_peers, name, shape, axis, dtype, skipna=False, skew=0):
    x = data(name, shape, dtype, skipna, skew)

    def check(result):
        right = getattr(cp, "nan" * skipna + name)(x.astype("float64"), axis)
        assert cp.allclose(result, right, 1e-6 if name == "sum" else 0, 0, True)

    ours = partial(getattr(ca, name), x, axis, skipna=skipna)
    return Workload(ours, check, copy_of(x.nbytes), 0, peers(name, x, axis) if with_peers else {})


def rounding(with_peers, name, shape, dtype, decimals=0, skew=0):
    x = data(name, shape, dtype, skew=skew)

    def check(result):
        check_rounded(name, x.ravel()[::1009].get(), decimals, result.ravel()[::1009].get())

    ours = partial(getattr(ca, name), x, decimals)
    return Workload(ours, check, copy_of(x.nbytes), x.nbytes, peers(name, x) if with_peers else {})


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
    scans += [("cumargmax", dtype, False) for dtype in floats]
    for name, dtype, skipna in scans:
        # Some peers take seconds a call, so they run for one sum and one extreme.
        compared = with_peers and not skipna and name in ("cumsum", "cummin") and dtype in floats
        for shape, axis in seven_shapes(27):
            title = f"{name}{' skipna' * skipna} {dtype} {shape} axis {axis}"
            yield title, partial(array, compared, name, shape, axis, dtype, skipna)
    for kind in (*RUNNING, "cumvar", "logcumsumexp"):
        for dtype in floats:
            for shape, axis in seven_shapes(27):
                yield (
                    f"{kind} {dtype} {shape} axis {axis}",
                    partial(running, kind, shape, axis, dtype),
                )
    for name in ("cumsum", "cummin", "cummax", "cumprod") * bool(installed("torch")):
        for dtype in ("float16", "bfloat16"):
            for shape, axis in seven_shapes(27):
                yield f"{name} {dtype} {shape} axis {axis}", partial(half, name, shape, axis, dtype)
    for library in filter(installed, ("torch", "jax")):
        for size in (1024, 2**27):
            yield f"cumsum float32 {size:,}, from {library}", partial(guest, library, size)
    reductions = [(name, dtype, False) for name in ("min", "argmin") for dtype in floats]
    reductions += [("sum", "float32", False), ("argmin", "float32", True)]
    for name, dtype, skipna in reductions:
        compared = with_peers and not skipna
        for shape, axis in seven_shapes(27):
            title = f"{name}{' skipna' * skipna} {dtype} {shape} axis {axis}"
            yield title, partial(reduction, compared, name, shape, axis, dtype, skipna)
    for dtype in ("float16", *floats):
        for name in ("floor", "ceil", "trunc", "round"):
            for shape in dict(seven_shapes(27)):
                compared = with_peers and len(shape) == 1
                yield f"{name} {dtype} {shape}", partial(rounding, compared, name, shape, dtype)
        for name in ("floor", "round"):
            yield f"{name}(x, 2) {dtype}", partial(rounding, False, name, (2**27,), dtype, 2)
    for name, build in ("cumsum", array), ("argmin", reduction):
        for shape, axis in seven_shapes(27):
            odd = tuple(size + 1 for size in shape)
            yield (
                f"off by one: {name} float32 {odd} axis {axis}",
                partial(build, False, name, odd, axis, "float32"),
            )
            yield (
                f"unaligned: {name} float32 {shape} axis {axis}",
                partial(build, False, name, shape, axis, "float32", skew=1),
            )
    for dtype in floats:
        for shape, axis in seven_shapes(27):
            title = f"host data: cumsum {dtype} {shape} axis {axis}"
            yield title, partial(streamed, "cumsum", shape, axis, dtype)
    yield "host data: argmin float32", partial(streamed, "argmin", (2**27,), 0, "float32")
    yield "host data: floor float32", partial(streamed, "floor", (2**27,), None, "float32")
    yield "off by one: floor float32", partial(rounding, False, "floor", (2**27 + 1,), "float32")
    yield "unaligned: floor float32", partial(rounding, False, "floor", (2**27,), "float32", skew=1)
