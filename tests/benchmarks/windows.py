"""The workloads for windows of plain arrays."""

import math
from dataclasses import replace
from functools import partial

import numpy as np

import cumaccess as ca
from cumaccess import _options

from . import window_checks as checks
from .arrays import CODE_BYTES
from .checks import to_host
from .measure import Workload, installed
from .shapes import all_shapes, copy_of, random_data, title_of

WINDOWS = 20, 1000
ALPHA = 0.1


def as_lanes(x, axis):
    return x.reshape(math.prod(x.shape[:axis]), x.shape[axis], -1)


def window_bytes(xp, window):
    """Return the memory that windows may take beside their result: four for each CPU thread."""
    return 4 * 8 * window * (_options.threads() if xp is np else 1)


def _workload(arrays, call, check, shape, axis, beside=0):
    """Return `call(x)`, beside a copy that also moves the bytes that are read `beside` the data."""
    x = random_data(arrays.xp, "cumsum", shape, "float32")
    return Workload(
        ours=partial(call, x),
        check=lambda result: check(as_lanes(x, axis), as_lanes(result, axis)),
        copy=copy_of(arrays.xp, x.nbytes + beside // 2),
        nbytes=x.nbytes,
    )


def rolling(arrays, name, window, shape, axis):
    fewest = window if window <= shape[axis] else 1  # or else every result would be missing

    def call(x):
        return getattr(ca.rolling(x, window, axis, min_periods=fewest), name)()

    check = partial(checks.check_rolling, arrays.xp, name, window, fewest)
    work = _workload(arrays, call, check, shape, axis)
    return replace(work, extra_bytes=window_bytes(arrays.xp, min(window, shape[axis])))


def pooled(arrays, name, window, shape, axis):
    """Return a rolling window beside PyTorch's pooling, which leaves the first steps out."""
    work = rolling(arrays, name, window, shape, axis)
    if "torch" in arrays.peers and (torch := installed("torch")):
        x = torch.from_dlpack(as_lanes(random_data(arrays.xp, "cumsum", shape, "float32"), axis))
        pool = getattr(torch.nn.functional, {"mean": "avg_pool2d", "max": "max_pool2d"}[name])
        images = (x, (window, 1)) if x.shape[2] > 1 else (x.view(len(x), 1, -1), (1, window))
        work.peers["torch"] = partial(pool, *images, stride=1)
    return work


def by_time(arrays, window, is_even, shape, axis):
    """Return a mean over about so many steps. A long axis has its times beside the data."""
    xp, second = arrays.xp, 10**9
    gaps = xp.random.default_rng(1).integers(0, 2 * second, shape[axis])
    ticks = xp.cumsum(xp.full_like(gaps, second) if is_even else gaps)
    if xp is np or shape[axis] < 2**20:
        times = to_host(ticks).view("M8[ns]")
    else:  # CuPy has no dates
        times = installed("numba.cuda").as_cuda_array(ticks).view("M8[ns]")

    def call(x):
        return ca.rolling(x, f"{window}s", axis, on=times).mean()

    check = partial(checks.check_mean_by_time, xp, ticks, window * second)
    return _workload(arrays, call, check, shape, axis, ticks.nbytes)


def by_keys(arrays, window, shape, axis):
    keys = arrays.xp.random.default_rng(1).integers(0, 1000, shape[axis]).astype("int32")

    def call(x):
        return ca.rolling(x, window, axis, min_periods=1, by=keys).mean()

    check = partial(checks.check_mean_by_keys, arrays.xp, keys, window)
    work = _workload(arrays, call, check, shape, axis, keys.nbytes)
    work.extra_bytes = CODE_BYTES * len(keys)
    return work


def ewm_mean(arrays, adjust, shape, axis):
    def call(x):
        return ca.ewm(x, axis, alpha=ALPHA, adjust=adjust).mean()

    check = partial(checks.check_ewm_mean, arrays.xp, ALPHA, adjust)
    return _workload(arrays, call, check, shape, axis)


def lagged(arrays, name, shape, axis):
    check = partial(checks.check_lagged, arrays.xp, name)
    return _workload(arrays, partial(getattr(ca, name), axis=axis), check, shape, axis)


def workloads(arrays):
    shapes = all_shapes("cuda")
    row, cube = shapes[0], ((365, 721, 510), 0)

    def on(shapes, work, build, *arguments):
        for each in shapes:
            yield title_of(f"{work} float32", *each), partial(build, arrays, *arguments, *each)

    for name in ("sum", "mean", "max"):
        for window in WINDOWS:
            work, with_peer = f"rolling {name} of {window:,}", 0 if name == "sum" else 3
            yield from on(shapes[:with_peer], work, pooled, name, window)
            yield from on(shapes[with_peer:], work, rolling, name, window)
        for window in 5000, 10**5, 10**7:
            long = [(shape, axis) for shape, axis in shapes if shape[axis] > window]
            yield from on(long, f"rolling {name} of {window:,}", rolling, name, window)
    for window in WINDOWS:
        yield from on(shapes, f"rolling std of {window:,}", rolling, "std", window)
        work = f"rolling mean by time, of {window:,}"
        yield from on([*shapes, cube], work, by_time, window, False)
    yield from on(shapes, "ewm mean", ewm_mean, True)
    yield from on(shapes, "ewm mean, adjust=False", ewm_mean, False)
    for name in ("diff", "shift"):
        yield from on(shapes, name, lagged, name)
    yield from on([cube], "rolling mean by time, evenly spaced, of 20", by_time, 20, True)
    yield from on([row, shapes[2]], "rolling mean by 1,000 keys, of 20", by_keys, 20)
