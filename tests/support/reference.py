"""What scans and reductions should give, from NumPy's own functions and from plain loops."""

import warnings

import numpy as np

UFUNCS = {"cumsum": np.add, "cumprod": np.multiply, "cummin": np.minimum, "cummax": np.maximum}
NAMES = list(UFUNCS)
DTYPES = [np.dtype(code).name for code in "?bhiqBHIQfd"]


def expected(
    name,
    x,
    axis=0,
    *,
    skipna=False,
    gaps="fill",
    reverse=False,
    exclusive=False,
    initial=None,
    dtype=None,
):
    x = np.moveaxis(np.asarray(x), axis, 0)[:: -1 if reverse else 1]
    neutral = {"cumsum": 0, "cumprod": 1}.get(name)
    if dtype is None:
        dtype = x.dtype if neutral is None else np.cumsum(x[:0]).dtype
    # Row 0 stands for what comes before the first element.
    rows = np.zeros((len(x) + 1, *x.shape[1:]), dtype)
    absent = np.zeros(rows.shape, bool)
    absent[0] = initial is None or (skipna and np.isnan(initial))
    absent[1:] = skipna and np.isnan(x)
    rows[0] = 0 if initial is None else initial
    rows[1:] = np.where(absent[1:], x.dtype.type(0), x).astype(dtype)
    if neutral is not None:
        rows[absent] = neutral
    elif rows.dtype.kind == "f":
        rows[absent] = np.inf if name == "cummin" else -np.inf
    elif initial is None:
        rows[0] = rows[1]
    with np.errstate(all="ignore"):
        wide = np.longdouble if rows.dtype.kind == "f" else dtype
        running = UFUNCS[name].accumulate(rows, axis=0, dtype=wide).astype(dtype)
    if running.dtype.kind == "f" and (neutral is None or (gaps == "carry" and not exclusive)):
        running[np.logical_and.accumulate(absent, axis=0)] = np.nan
    result = running[:-1] if exclusive else running[1:]
    if gaps == "keep" and result.dtype.kind == "f":
        result[absent[1:]] = np.nan
    return np.moveaxis(result[:: -1 if reverse else 1], 0, axis)


def located(
    name, x, axis=0, *, skipna=False, gaps="fill", reverse=False, exclusive=False, ties="first"
):
    """Return `cumargmin` or `cumargmax`, by a loop over the steps."""
    steps = np.moveaxis(np.asarray(x), axis, 0)
    result = np.empty(steps.shape, np.int64)
    best, where = np.zeros(steps.shape[1:], steps.dtype), np.full(steps.shape[1:], -1)
    for step in range(len(steps))[:: -1 if reverse else 1]:
        value, before = steps[step], where
        better = value < best if name == "cumargmin" else value > best
        tie = (value == best) & (step < where if ties == "first" else step > where)
        taken = ((where < 0) | better | tie | np.isnan(value)) & ~np.isnan(best)
        taken &= ~(skipna & np.isnan(value))
        best, where = np.where(taken, value, best), np.where(taken, step, where)
        result[step] = before if exclusive else where
    if skipna and gaps == "keep":
        result[np.isnan(steps)] = -1
    return np.moveaxis(result, 0, axis)


def reduced(name, x, axis=None, *, skipna=False, keepdims=False, ties="first"):
    x = np.asarray(x)
    with warnings.catch_warnings(action="ignore"):  # of lanes with only NaN
        if not name.startswith("arg"):
            wide = x.astype(np.longdouble) if x.dtype.kind == "f" else x
            result = np.asarray(getattr(np, "nan" * skipna + name)(wide, axis, keepdims=keepdims))
            return result.astype(x.dtype) if x.dtype.kind == "f" else result
        steps = x.ravel() if axis is None else np.moveaxis(x, axis, 0)
        best = getattr(np, "nan" * skipna + name[3:])(steps, 0)
    hits = steps == best
    where = hits.argmax(0) if ties == "first" else len(steps) - 1 - hits[::-1].argmax(0)
    where = np.where(np.isnan(best), -1 if skipna else np.isnan(steps).argmax(0), where)
    return where.reshape(np.zeros_like(x).any(axis, keepdims=keepdims).shape)


def contest(name, shape, dtype="float64", *, missing=0.0, seed=0):
    """Return data whose reduction is exact in any order, and whose extremes tie, but not often."""
    rng, dtype = np.random.default_rng(seed), np.dtype(dtype)
    if dtype.kind == "b":
        return rng.random(shape) < (0.9 if name[-3:] in ("min", "rod") else 0.1)
    sign = rng.choice([-1, 1], shape)
    x = sign * rng.geometric(0.5, shape)
    if name == "prod":
        rare = rng.random(shape) < 200 / max(1, x.size)
        x = sign * np.where(rare, rng.choice([0.5, 2], shape), 1) if dtype.kind == "f" else x | 1
    x = np.asarray(x).astype(dtype)
    if missing and dtype.kind == "f":
        x[rng.random(shape) < missing] = np.nan
    return x


def sample(name, shape, dtype="float64", *, missing=0.0, axis=0, seed=0):
    """Return data whose scan is exact in any order, and keeps changing to the end of its lanes."""
    rng, dtype = np.random.default_rng(seed), np.dtype(dtype)
    if dtype.kind == "b":
        return rng.random(shape) < (0.9 if name in ("cumprod", "cummin") else 0.1)
    if name == "cumprod" and dtype.kind == "f":
        exponents = np.diff(rng.integers(-3, 4, shape), axis=axis, prepend=0)
        x = rng.choice([-1.0, 1.0], shape) * 2.0**exponents
    elif name == "cumprod":
        x = rng.integers(-4, 4, shape) * 2 + 1  # odd, so that wrapping never reaches zero
    elif name == "cumsum":
        x = rng.integers(-9, 10, shape)
    else:
        x = rng.integers(-3, 5, shape).cumsum(axis) * (1 if name == "cummax" else -1)
    x = x.astype(dtype)
    if missing and dtype.kind == "f":
        x[rng.random(shape) < missing] = np.nan
    return x


def assert_same(actual, wanted):
    np.testing.assert_array_equal(actual, wanted, strict=True)
