"""Checks of large results, for NumPy's arrays and CuPy's, that take only a few passes."""

import operator

import numpy as np

from ..support.serial import serial
from .shapes import ROUNDING


def same(actual, right):
    _compare(actual, right, operator.eq)


def close(actual, right, rtol=None, atol=0):
    rtol = rtol or (2e-6 if actual.dtype == "float32" else 1e-9)
    _compare(actual, right, lambda a, b: abs(a - b) <= abs(b) * rtol + atol)


def _compare(actual, right, agree):
    assert actual.shape == right.shape, f"the shape is {actual.shape}, not {right.shape}"
    parts = [(actual, right)]
    if isinstance(actual, np.ndarray):  # large temporaries would take longer than all the timing
        parts = np.nditer(parts[0], ["external_loop", "buffered", "zerosize_ok"], buffersize=2**13)
    for a, b in parts:
        good = agree(a, b)
        assert good.all() or (good | ((a != a) & (b != b))).all(), "wrong values"


def to_host(array):
    return array if isinstance(array, np.ndarray) else array.get()


def check(xp, name, x, axis, result, skipna=False, decimals=0, **tolerances):
    """Check a plain scan, a reduction or a rounding."""
    if name in ROUNDING:
        _check_rounded(xp, name, x, decimals, result)
    elif name in ("cumsum", "cumprod"):
        _check_totals(xp, name, x, axis, result, skipna, tolerances)
    elif name.startswith("cum"):
        _check_extremes(xp, name, *(xp.moveaxis(each, axis, -1) for each in (x, result)), skipna)
    elif name == "sum":
        close(result, x.sum(axis, xp.float64))
    else:
        same(result, getattr(xp, "nan" * skipna + name)(x, axis))


def _check_totals(xp, name, x, axis, result, skipna, tolerances):
    if x.dtype.kind != "f":
        return same(result, getattr(xp, name)(x, axis, xp.int64))
    if skipna:
        x = xp.where(xp.isnan(x), x.dtype.type(name == "cumprod"), x)
    if name == "cumprod" and x.dtype == "float64":  # every factor adds to a product's error
        tolerances = {"rtol": max(x.shape[axis], 8) * 2.0**-51}
    return close(result, getattr(xp, name)(x, axis, xp.float64), **tolerances)


def _check_extremes(xp, name, x, result, skipna):
    """Check that the first step is right, and that each of the others follows from the last."""
    later, before = x[..., 1:], result[..., :-1]
    if name == "cumargmax":
        assert not result[..., 0].any(), "wrong first positions"
        rises = later > xp.take_along_axis(x, before, -1)
        same(result[..., 1:], xp.where(rises, xp.arange(1, x.shape[-1]), before))
    else:
        combine = getattr(xp, f"f{name[3:]}" if skipna else f"{name[3:]}imum")
        same(result[..., 0], x[..., 0])
        same(result[..., 1:], combine(before, later))


def _check_rounded(xp, name, x, decimals, result):
    if not decimals:
        return same(result, getattr(xp, "rint" if name == "round" else name)(x))
    # NumPy's `floor` has no decimals, so a sample is worked out in a wider dtype.
    x, result = (to_host(each.ravel()[:: (x.size >> 18) | 1]) for each in (x, result))
    wide = x.astype(np.longdouble)
    if name == "round":
        right = np.round(x, decimals)
    else:
        right = (getattr(np, name)(wide * 10**decimals) / 10**decimals).astype(x.dtype)
    stays = np.round(wide, decimals).astype(x.dtype) == x
    return same(result, np.where(stays, x, right))


def check_running(name, x, axis, keywords, result):
    """Compare the start of the last lane with a serial loop, and its end if the past fades."""
    lane = tuple(slice(None) if each == axis else -1 for each in range(x.ndim))

    def compare(steps, compared):
        def cut(array):
            if isinstance(array, list):
                return list(map(cut, array))
            if np.isscalar(array):
                return array
            return to_host((array[lane] if array.ndim > 1 else array)[steps])

        right = serial(name, cut(x), **{key: cut(value) for key, value in keywords.items()})
        np.testing.assert_allclose(cut(result)[compared], right[compared], 1e-6, 1e-7)

    compare(np.s_[:70_000], np.s_[:])  # several of the largest tiles
    if keywords and "by" not in keywords and x.shape[axis] > 70_000:
        compare(np.s_[-30_000:], np.s_[-1000:])
