"""The CPU workloads."""

from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np
import pandas as pd

import cumaccess as ca

from ..support.reference import NAMES
from . import (
    functions,
    groups,
    growth,
    in_chunks,
    labelled_windows,
    queries,
    running,
    threads,
    training,
)
from .arrays import Arrays
from .checks import check
from .frames import cube, frame, typed_frame
from .measure import Workload
from .processes import FirstCall, TenOperations, warm_start
from .shapes import BITS, FLOATS, both_lengths, random_data

CPU = Arrays("numpy", BITS["cpu"], peers=("numpy",))
SIZE = 2**CPU.bits


def extreme_factors(shape, axis):
    """Return a product that takes the slower path."""
    x = random_data(np, "cumprod", shape, "float32").copy()
    steps = np.moveaxis(x, axis, 0)
    steps[0::2] *= 2.0**20
    steps[1::2] *= 2.0**-20
    return CPU.of("cumprod", x, axis)


def tiny(**keywords):
    x = random_data(np, "cumsum", (100,), "float64")
    ours, theirs = (partial(each.cumsum, x, **keywords) for each in (ca, np))
    return Workload(ours, partial(check, np, "cumsum", x, 0), None, 0, {"numpy": theirs})


def tiny_series():
    s = pd.Series(x := random_data(np, "cumsum", (100,), "float64"))
    peers = {"pandas": lambda: s.cumsum()}
    return Workload(
        lambda: s.cum.sum(), lambda r: check(np, "cumsum", x, 0, r.values), None, 0, peers
    )


def with_out():
    x, out = random_data(np, "cumsum", (SIZE,), "float64"), np.empty(SIZE)
    work, theirs = CPU.of("cumsum", x, 0), {"numpy": partial(np.cumsum, x, out=out)}
    ours = partial(work.ours, out=out)
    return replace(work, ours=ours, copy=partial(np.copyto, out, x), peers=theirs)


def masked():
    values = random_data(np, "cumsum", (SIZE,), "float64", missing=0.01)
    x = np.ma.masked_invalid(values)

    def check_filled(result):
        assert not np.ma.is_masked(result)
        check(np, "cumsum", values, 0, np.asarray(result), skipna=True)

    ours = partial(ca.cumsum, x, skipna=True)
    return Workload(ours, check_filled, x.copy, x.nbytes, extra_bytes=x.mask.nbytes)


def _frames():
    for method, shape in product(("min", "sum"), [(2**20, 16), (987_654, 17)]):
        title = f"df.cum.{method}()"
        for layout in ("one block", "a block a column", "row by row"):
            yield f"{title}, {layout} {shape}", partial(frame, method, shape, layout)
        typed = partial(typed_frame, method, shape)
        for dtype in ("Float64", "Int64", "double[pyarrow]", "int64[pyarrow]", "timedelta64[s]"):
            yield f"{title}, {dtype} {shape}", partial(typed, dtype)
        yield f"{title}, double[pyarrow] in 8 chunks {shape}", partial(typed, "double[pyarrow]", 8)
    for dtype in ("float64", "Float64", "double[pyarrow]"):
        for shape in (100, 5000), (100, 4):
            title = f"df.cum.sum() {shape[0]} x {shape[1]}, {dtype}, a block a column"
            yield title, partial(typed_frame, "sum", shape, dtype)
    yield "df.cum.min() 100 x 4", partial(frame, "min", (100, 4))
    for dtype, method, shape in product(
        FLOATS, ("sum", "max"), [(1024, 128, 128), (365, 181, 360)]
    ):
        yield f"da.cum.{method}('time') {dtype} {shape}", partial(cube, method, dtype, shape)


def _plain(name, dtype, **keywords):
    work = f"{name}{' skipna' * bool(keywords)} {dtype}"
    is_quoted = name in ("cumsum", "min", "argmin") and dtype in FLOATS and not keywords
    return (CPU.on_all if is_quoted else CPU.on_seven)(work, CPU.plain, name, dtype, **keywords)


def workloads():
    yield from _frames()
    yield "cumsum float64 2^15, in cache", partial(CPU.plain, "cumsum", "float64", (2**15,), 0)
    yield "cumsum float64 of 100", tiny
    yield "cumsum float64 of 100, axis=0", partial(tiny, axis=0)
    yield "s.cum.sum() of 100", tiny_series
    yield "ten operations in a new process", partial(TenOperations, "numpy")
    yield "new process, warm cache", warm_start
    yield "first call ever: cumsum", partial(FirstCall, "numpy", "ca.cumsum(x)", 6000, 3)
    yield "first call ever: cum.min()", partial(FirstCall, "pandas", "x.cum.min()", 1, 3)
    for dtype in (*FLOATS, "int64"):
        for name in NAMES:
            yield from _plain(name, dtype)
    yield from CPU.on_seven("cumprod float32, extreme factors", extreme_factors)
    for dtype in FLOATS:
        yield from _plain("cumargmax", dtype)
    yield from running.workloads()
    yield from CPU.running_workloads()
    yield from labelled_windows.workloads()
    yield from groups.on_cpu()
    yield from queries.workloads()
    yield from functions.workloads(CPU)
    for dtype in (*FLOATS, "int64", "uint8"):
        for name in ("min", "argmin"):
            yield from _plain(name, dtype)
    for dtype in FLOATS:
        yield from _plain("sum", dtype)
        yield from _plain("argmin", dtype, skipna=True)
    for dtype in ("float16", *FLOATS):
        yield f"floor {dtype} 2^24", partial(CPU.plain, "floor", dtype, (SIZE,), 0)
        yield (
            f"round(x, 2) {dtype} 2^24",
            partial(CPU.plain, "round", dtype, (SIZE,), 0, decimals=2),
        )
    for length in both_lengths(CPU.bits):
        yield f"on 16 cores: cumsum float64 ({length},)", partial(threads.on_16_cores, length)
    yield "cumsum out= float64 2^24", with_out
    yield "cumsum of a masked array", masked
    yield from CPU.memory_workloads()
    yield from growth.workloads(CPU)
    yield from in_chunks.workloads()
    yield from training.on_cpu(CPU)
