"""The seven shapes, random data for them, and a check that both engines share."""

import math

import numpy as np

from ..support.serial import serial


def seven_shapes(bits):
    """Return each shape of `2**bits` elements with the axis to scan."""
    size, side = 2**bits, 2 ** (bits // 2 - (bits % 2 == 0))
    plane = 2 ** ((bits + 3) // 3)
    return [
        ((size,), 0),
        ((side, size // side), 1),
        ((side, size // side), 0),
        ((size // plane**2, plane, plane), 1),
        ((size // 8, 8), 0),
        ((size // 8, 8), 1),
        ((8, size // 8), 1),
    ]


def random_data(xp, name, shape, dtype, missing=0.0):
    rng = xp.random.default_rng(0)
    uniform = rng.random(math.prod(shape)).reshape(shape)
    if xp.dtype(dtype).kind != "f":
        return (uniform * 100).astype(dtype) | 1
    if name in ("floor", "ceil", "trunc", "round"):
        return (uniform * 20 - 10).astype(dtype)
    # Products stay in range, so that neither we nor the peers meet only zeros or inf.
    x = (xp.exp((uniform - 0.5) * 1e-3) if name == "cumprod" else uniform).astype(dtype)
    if missing:
        x[rng.random(x.size).reshape(shape) < missing] = xp.nan
    return x


def check_rounded(name, x, decimals, result):
    """Compare with NumPy, whose `floor` has no decimals."""
    wide = x.astype(np.longdouble)
    if name == "round":
        right = np.round(x, decimals)
    else:
        right = (getattr(np, name)(wide * 10**decimals) / 10**decimals).astype(x.dtype)
    stays = np.round(wide, decimals).astype(x.dtype) == x
    assert (result == np.where(stays, x, right)).all()


RUNNING = [
    "reset=",
    "reset= for each lane",
    "lower=",
    "lower=, upper=",
    "decay=",
    "decay= for each step",
    "cummean",
    "drawdown",
    "by=",
]


def running_keywords(xp, kind, x, axis):
    """Return the function and the keywords for a workload."""
    rng, length = xp.random.default_rng(1), x.shape[axis]
    if kind.startswith("reset="):
        return "cumsum", {"reset": rng.random(length if kind == "reset=" else x.shape) < 0.01}
    if kind == "decay= for each step":
        return "cumsum", {"decay": (0.9 * (rng.random(length) > 0.01)).astype(x.dtype)}
    if kind == "by=":
        return "cumsum", {"by": [rng.integers(0, min(1000, length // 4), length)]}
    if kind.startswith("lower="):
        x -= 0.51
    keywords = {
        "lower=": {"lower": 0},
        "lower=, upper=": {"lower": 0, "upper": 3},
        "decay=": {"decay": 0.9},
    }
    return ("cumsum", keywords[kind]) if kind in keywords else (kind, {})


def check_running(to_host, name, x, axis, keywords, result):
    """Compare the start of the last lane with a serial loop, and its end if the past fades."""
    lane = tuple(slice(None) if each == axis else -1 for each in range(x.ndim))

    def check(steps, compared):
        def cut(array):
            if isinstance(array, list):
                return list(map(cut, array))
            if np.isscalar(array):
                return array
            return to_host((array[lane] if array.ndim > 1 else array)[steps])

        right = serial(name, cut(x), **{key: cut(value) for key, value in keywords.items()})
        np.testing.assert_allclose(cut(result)[compared], right[compared], 1e-6, 1e-7)

    check(np.s_[:100_000], np.s_[:])
    if keywords and "by" not in keywords:
        check(np.s_[-100_000:], np.s_[-1000:])
