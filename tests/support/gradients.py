"""Random calls that have gradients. The plain loops, a little to each side, say what those are."""

from typing import NamedTuple

import numpy as np

import cumaccess as ca

from . import cases, windows
from .serial import serial

SCANS = [
    *("cumsum", "cumprod", "cummin", "cummax", "cummean", "cumvar", "cumstd", "logcumsumexp"),
    *("drawdown", "ffill", "bfill", "decayed", "clamped", "varying", "leaky", "turned", "complex"),
]
MOMENTS = "sum", "mean", "var", "std"
WINDOWS = [
    *(f"{family}.{e}" for family in ("rolling", "expanding") for e in (*MOMENTS, "min", "max")),
    *(f"ewm.{each}" for each in MOMENTS),
    *("shift", "diff"),
]
KINDS = [*SCANS, *WINDOWS]
_MODELS = {"varying": "clamped", "leaky": "clamped", "turned": "decayed", "complex": "cumprod"}
_STEP = 1e-6


class Case(NamedTuple):
    name: str
    axis: int
    arrays: dict  # that get a gradient, from "x" on
    keywords: dict

    def ours(self, put):
        """Return the call as a function of its arrays."""
        keywords = dict(self.keywords)
        if "reset" in keywords:
            keywords["reset"] = put(keywords["reset"])
        if "by" in keywords:  # only integers can be traced
            keywords["by"] = [put(e) if e.dtype.kind == "i" else e for e in keywords["by"]]

        def call(x, *others):
            given = keywords | dict(zip(list(self.arrays)[1:], others, strict=True))
            if self.name in WINDOWS:
                return windows.run(x, self.name, self.axis, **given)
            return getattr(ca, self.name)(x, self.axis, **given)

        return call

    def looped(self, x, *others):
        given = self.keywords | dict(zip(list(self.arrays)[1:], others, strict=True))
        loop = windows.directly if self.name in WINDOWS else serial
        return loop(self.name, x, self.axis, **given)


def random_case(kind, seed, shapes, cuts=None):
    """Return a call on numbers without ties. `cuts` may name the only ones to keep."""
    rng = np.random.default_rng([seed, KINDS.index(kind)])
    if kind in WINDOWS:
        name, x, axis, keywords = windows.random_window_call(kind, seed, shapes)
    else:
        name, x, axis, keywords = cases.random_call(_MODELS.get(kind, kind), seed, shapes)
    if cuts is not None:
        keywords = {k: v for k, v in keywords.items() if k not in {"by", "reset"} - {*cuts.split()}}
    length, has_gaps = x.shape[axis], keywords.get("skipna", True)
    noise = rng.normal(size=x.shape)
    if name == "cumprod":
        noise = np.where(x < 0, -1, 1) * np.exp(noise / length**0.5)
    x = np.where(np.isnan(x) & has_gaps, np.nan, noise * (1 if name == "cumprod" else 3))

    def beside(low, high):
        shape = [(), (length,), x.shape, x.shape, (*x.shape[:-1], 1)][rng.integers(5)]
        return np.asarray(rng.uniform(low, high, shape))

    arrays = {"x": x * np.exp(1j * rng.normal(size=x.shape)) if kind == "complex" else x}
    if kind in ("decayed", "leaky", "turned"):
        arrays["decay"] = beside(0 if kind == "leaky" else -1, 1)
    if kind == "turned":
        arrays["decay"] = np.asarray(arrays["decay"] * np.exp(2j))
        arrays["x"] = x * (1 + 1j if seed % 2 else 1)
    for key, (low, high) in {"lower": (-4, -1), "upper": (1, 4)}.items():
        if kind in ("clamped", "varying", "leaky") and keywords.pop(key, None) is not None:
            arrays[key] = np.asarray(float(high)) if kind == "clamped" else beside(low, high)
    for key in "initial", "fill_value":
        if keywords.get(key) is not None:
            shape = x.shape if key == "initial" and seed % 5 == 4 else np.shape(keywords[key])
            arrays[key] = np.asarray(rng.uniform(0.5, 2, shape))
    # Some stay plain numbers or NumPy's arrays, and get no gradient.
    fixed = {key: arrays.pop(key) for key in list(arrays)[1:] if rng.random() < 0.25}
    fixed = {key: each if each.ndim else each.item() for key, each in fixed.items()}
    return Case(name, axis, arrays, {k: v for k, v in keywords.items() if k not in arrays} | fixed)


def _like(rng, array):
    found = rng.normal(size=(2, *array.shape))
    return np.asarray(found[0] + 1j * found[1] if np.iscomplexobj(array) else found[0])


def check_slopes(guest, function, looped, arrays, seed=0):
    """Compare each gradient with a function's change in a random direction.

    A result that is not finite has a gradient of 0, as a loss that leaves it out gives it.
    """
    rng, right = np.random.default_rng(seed), looped(*arrays)
    weights = np.where(np.isfinite(right), _like(rng, right), 0)
    result, grads = guest.vjp(function, arrays, weights)
    np.testing.assert_allclose(result, right, 1e-7, 1e-7)
    for at, (array, grad) in enumerate(zip(arrays, grads, strict=True)):
        assert (grad.shape, grad.dtype) == (array.shape, array.dtype)
        way = _like(rng, array)
        ahead, behind = (
            np.nan_to_num(looped(*arrays[:at], array + sign * _STEP * way, *arrays[at + 1 :]))
            for sign in (1, -1)
        )
        changes = weights * (ahead - behind) / (2 * _STEP)
        scale = np.sqrt((abs(changes) ** 2).sum()) + 1e-2
        assert abs((grad * way).sum().real - changes.sum().real) < 1e-5 * scale, at


def check_case(guest, case):
    check_slopes(guest, case.ours(guest.put), case.looped, list(case.arrays.values()))


def check_second_derivatives(guest, case):
    """Do the same for the first gradients, as a function of the arrays and of the results' own."""
    rng, arrays = np.random.default_rng(1), list(case.arrays.values())
    function, right = case.ours(guest.put), case.looped(*arrays)
    is_finite, ways = guest.put(np.isfinite(right)), [guest.put(_like(rng, e)) for e in arrays]

    def slope(weights, *own):
        grads = guest.pulled_back(function, own, weights * is_finite)
        return sum((grad * way).sum().real for grad, way in zip(grads, ways, strict=True))

    def plainly(*given):
        return guest.get(slope(*(guest.put(np.asarray(each)) for each in given)))

    check_slopes(guest, slope, plainly, [_like(rng, right), *arrays])
