"""The GPU workloads, on CuPy arrays."""

import math
from dataclasses import replace
from functools import lru_cache, partial
from importlib import import_module

import cumaccess as ca

from . import functions, groups, growth, training, windows
from .arrays import Arrays
from .checks import check, close
from .measure import QUEUED, Workload, tagged
from .peers import compile_ahead, peers
from .processes import FirstCall, TenOperations
from .shapes import (
    BITS,
    FLOATS,
    ROUNDING,
    SEQUENCES,
    all_shapes,
    copy_of,
    random_data,
    seven_shapes,
    title_of,
)

GPU = Arrays("cupy", BITS["cuda"])  # without peers
SIZE = 2**GPU.bits


def small(name, dtype):
    x = random_data(GPU.xp, name, (1024,), dtype)
    return replace(GPU.of(name, x, 0), peers={"cupy.cumsum": partial(GPU.xp.cumsum, x)})


def awkward(how, name, dtype, shape, axis):
    """Return work that is one longer in every dimension, or starts at its second element."""
    odd, start = (tuple(size + 1 for size in shape), 0) if how == "off by one" else (shape, 1)
    flat = random_data(GPU.xp, name, (SIZE + SIZE // 4,), dtype)
    work = GPU.of(name, flat[start : start + math.prod(odd)].reshape(odd), axis)
    return replace(work, peers={"round size": GPU.of(name, flat[:SIZE].reshape(shape), axis).ours})


@lru_cache(maxsize=1)
def _on_host(kind, dtype, size):
    return random_data(GPU.xp, kind, (size,), dtype).get()


def streamed(name, dtype, shape, axis):
    """Work on host data, beside CuPy's upload, call and download."""
    cp, along = GPU.xp, () if axis is None else (axis,)
    x = random_data(cp, name, shape, dtype)
    on_host = _on_host(name, dtype, x.size).reshape(shape)
    ours = partial(getattr(ca, name), on_host, *along)
    found = {"cupy": lambda: getattr(cp, name)(cp.asarray(on_host), *along).get(), "our cpu": ours}
    return Workload(
        ours=tagged(partial(ours, engine="cuda"), by_wall_clock=1),
        check=lambda result: check(cp, name, x, axis, cp.asarray(result)),
        copy=None,
        nbytes=0,
        peers={each: tagged(call, by_wall_clock=1) for each, call in found.items()},
    )


def half(name, dtype, shape, axis):
    """Scan a PyTorch tensor, since not every CuPy has bfloat16."""
    cp, torch = GPU.xp, import_module("torch")
    uniform = random_data(cp, "cumsum", shape, "float32")
    values = uniform - 0.5
    if name == "cumprod":  # few bits would soon drift out of range
        values = cp.copysign(2 ** cp.diff(cp.floor(16 * uniform) % 8, 1, axis, 0), values)
    x = torch.from_dlpack(values).to(getattr(torch, dtype))

    def check_widened(result):
        wide, result = (cp.from_dlpack(each.float()) for each in (x, result))
        near_zero = 1e-5 * shape[axis] ** 0.5 * (name == "cumsum")  # if it adds in float32
        check(cp, name, wide, axis, result, rtol=torch.finfo(x.dtype).eps, atol=near_zero)

    return Workload(partial(getattr(ca, name), x, axis), check_widened, copy_of(cp, x.nbytes), 0)


def guest(library, size):
    """Scan another library's array, beside its own `cumsum`."""
    cp, theirs = GPU.xp, import_module(library)
    x = random_data(cp, "cumsum", (size,), "float32")
    converted = theirs.from_dlpack(x) if library == "torch" else theirs.numpy.from_dlpack(x)
    ours = partial(ca.cumsum, converted)
    return Workload(
        ours=tagged(ours, by_wall_clock=QUEUED) if library == "jax" else ours,
        check=lambda result: close(cp.from_dlpack(result), cp.cumsum(x, 0, cp.float64)),
        copy=copy_of(cp, x.nbytes),
        nbytes=0,
        peers=peers([library], "cumsum", x, 0),
    )


def gated(dtype, shape, axis):
    """Scan with a decay of the data's shape, beside the sum of the two, which moves as much."""
    work = GPU.running("decay= for each element", dtype, shape, axis)
    work.peers["x + a"] = partial(GPU.xp.add, work.ours.args[0], work.ours.keywords["decay"])
    return work


def _plain(libraries, name, dtype, skipna=False, shapes=None):
    """Yield workloads, by default on the round shapes, each with what can compile `ahead`."""
    keywords = {"skipna": True} if skipna else {}
    for shape, axis in shapes or seven_shapes(GPU.bits):
        rounds = name in ROUNDING  # for which the shape makes no difference to the peers
        compared = () if rounds and len(shape) > 1 else libraries
        build = partial(replace(GPU, peers=compared).plain, name, dtype, shape, axis, **keywords)
        ahead = partial(compile_ahead, compared, name, shape, None if rounds else axis, dtype)
        title = title_of(f"{name}{' skipna' * skipna} {dtype}", shape, axis)
        yield title, tagged(build, ahead=ahead)


def workloads(libraries):
    shapes = all_shapes("cuda")
    for dtype in FLOATS:
        for skipna in False, True:
            for name in ("cumsum", "cummin", "cummax"):
                yield from _plain(libraries, name, dtype, skipna, None if skipna else shapes)
    for dtype in FLOATS:
        for name in ("min", "argmin"):
            yield from _plain(libraries, name, dtype, shapes=shapes)
    yield from _plain(libraries, "sum", "float32")
    yield from _plain((), "argmin", "float32", skipna=True)
    for name in ("cumprod", "cumargmax"):
        for dtype in FLOATS:
            yield from _plain((), name, dtype)
    for name, dtypes in ("cumsum", (64, 32, 8)), ("cummax", (32, 16, 8)):
        for bits in dtypes:
            yield from _plain((), name, f"int{bits}")
    for dtype in ("float16", "bfloat16"):
        for name in ("cumsum", "cummin", "cummax", "cumprod"):
            yield from GPU.on_seven(f"{name} {dtype}", half, name, dtype)
    yield from GPU.running_workloads()
    for dtype in FLOATS:
        for shape, axis in [*SEQUENCES, *seven_shapes(GPU.bits)]:
            build = partial(gated, dtype, shape, axis)
            yield title_of(f"decay= for each element {dtype}", shape, axis), build
    yield from windows.workloads(replace(GPU, peers=libraries))
    yield from groups.on_gpu()
    yield from functions.workloads(GPU)
    for dtype in ("float16", *FLOATS):
        for name in ROUNDING:
            yield from _plain(libraries, name, dtype)
        for name in ("floor", "round"):
            yield f"{name}(x, 2) {dtype}", partial(GPU.plain, name, dtype, (SIZE,), 0, decimals=2)
    for dtype in FLOATS:
        for name in ("cumsum", "cummin", "min", "argmin", "floor"):
            yield f"{name} {dtype} of 1,024", partial(small, name, dtype)
            for how in ("off by one", "unaligned"):
                yield from GPU.on_seven(f"{how}: {name} {dtype}", awkward, how, name, dtype)
    yield from GPU.memory_workloads()
    yield from growth.workloads(GPU)
    yield "ten operations in a new process", partial(TenOperations, "cupy")
    yield "first call ever: cumsum", partial(FirstCall, "cupy", "ca.cumsum(x)", 6000, 1)
    for library in ("torch", "jax"):
        for size in (1024, SIZE):
            yield f"from {library}: cumsum float32 of {size:,}", partial(guest, library, size)
    for dtype in FLOATS:
        yield from GPU.on_all(f"host data: cumsum {dtype}", streamed, "cumsum", dtype)
    for name, axis in ("argmin", 0), ("floor", None):
        yield f"host data: {name} float32", partial(streamed, name, "float32", (SIZE,), axis)
    for size in (1024, 1000):
        yield f"training: cumsum of a tensor ({size},)", partial(guest, "torch", size)
    yield from training.on_gpu(replace(GPU, peers=libraries))
