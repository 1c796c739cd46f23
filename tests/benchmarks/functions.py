"""Users' operators beside the built-ins that they restate, and their steps beside a serial loop."""

from functools import partial

import numba
import numpy as np

import cumaccess as ca

from .checks import close, same, to_host
from .measure import Workload
from .shapes import FLOATS, all_shapes, copy_of, random_data, title_of

OPERATORS = {
    "cumsum": lambda dtype: ca.Operator(np.add, np.float64(0), finish=lambda s: s.astype(dtype)),
    "cummax": lambda dtype: ca.Operator(np.maximum, -np.inf),
}
AFFINE = ca.Operator(lambda a, b: (a[0] * b[0], a[1] * b[0] + b[1]), (1, 0), finish=lambda s: s[1])


def restock(stock, sold):
    stock = np.maximum(stock - sold, 0)
    return np.where(stock < 2, 10, stock)


def soil(water, rain):
    return water * np.exp(-0.1 * water) + np.tanh(rain)


@numba.njit
def _restock(stock, sold):
    stock = max(stock - sold, type(sold)(0))
    return type(sold)(10) if stock < 2 else stock


@numba.njit
def _soil(water, rain):
    return water * np.exp(type(rain)(-0.1) * water) + np.tanh(rain)


@numba.njit
def _loop(step, x, result):
    """Go through `(outer, steps, inner)` in the order of memory, as a careful user would."""
    for outer in range(x.shape[0]):
        if x.shape[2] == 1:
            state = x.dtype.type(0)
            for at in range(x.shape[1]):
                result[outer, at, 0] = state = step(state, x[outer, at, 0])
            continue
        states = np.zeros(x.shape[2], x.dtype)
        for at in range(x.shape[1]):
            for lane in range(x.shape[2]):
                result[outer, at, lane] = states[lane] = step(states[lane], x[outer, at, lane])


@numba.njit
def _loop_by(step, x, keys, count, result):
    states = np.zeros(count, x.dtype)
    for at in range(len(x)):
        result[at] = states[keys[at]] = step(states[keys[at]], x[at])


def looped(step, x, axis, keys=None):
    result, step = np.empty_like(x), {restock: _restock, soil: _soil}[step]
    if keys is not None:
        _loop_by(step, x, keys, 1000, result)
    else:
        shape = int(np.prod(x.shape[:axis])), x.shape[axis], -1
        _loop(step, x.reshape(shape), result.reshape(shape))
    return result


def restated(xp, name, dtype, shape, axis):
    x = random_data(xp, "cumsum", shape, dtype)
    if name == "decay":
        a = xp.random.default_rng(1).random(shape).astype(dtype)
        ours, built_in = (
            partial(ca.scan, AFFINE, (a, x), axis),
            partial(ca.cumsum, x, axis, decay=a),
        )
    else:
        x = random_data(xp, name, shape, dtype)
        ours = partial(ca.scan, OPERATORS[name](dtype), x, axis)
        built_in = partial(getattr(ca, name), x, axis)
    copy = copy_of(xp, x.nbytes * (3 if name == "decay" else 2) // 2)
    return Workload(
        ours, lambda found: close(found, built_in()), copy, x.nbytes, {"built-in": built_in}
    )


def stepped(xp, step, dtype, shape, axis, keys=None):
    x = random_data(xp, "cumsum", shape, dtype)
    by = xp.random.default_rng(1).integers(0, 1000, shape[axis]) if keys else None
    by = xp.sort(by) if keys == "sorted" else by
    loop = partial(looped, step, to_host(x), axis, to_host(by) if keys else None)
    check = same if step is restock else partial(close, rtol=1e-5)
    return Workload(
        partial(ca.recurrence, step, x, axis, initial=x.dtype.type(0), by=by),
        lambda found: check(to_host(found), loop()),
        copy_of(xp, x.nbytes),
        0 if keys else x.nbytes,
        {"loop": loop} if xp is np else {},
    )


def with_capacities(xp, each, dtype, shape, axis):
    """Return a sum with an upper bound for each cell or element, beside one with a scalar."""
    x = random_data(xp, "cumsum", shape, dtype) - 0.5
    room = xp.full(shape if each == "element" else (1, *shape[1:]), 3, dtype)
    ours, scalar = (partial(ca.cumsum, x, axis, lower=0, upper=upper) for upper in (room, 3))
    copy = copy_of(xp, x.nbytes + room.nbytes // 2)
    return Workload(
        ours, lambda found: close(found, scalar(), atol=1e-6), copy, x.nbytes, {"scalar": scalar}
    )


def workloads(arrays):
    engine = "cpu" if arrays.library == "numpy" else "cuda"

    def row(title, build, *arguments, **keywords):
        lazily = partial(_built, arrays, build, *arguments, **keywords)
        return title_of(title, *arguments[-2:]), lazily

    for dtype in FLOATS:
        for name in (*OPERATORS, "decay"):
            for shape in all_shapes(engine):
                yield row(f"Operator as {name} {dtype}", restated, name, dtype, *shape)
        for each in "cell", "element":
            shape = _SHAPES[engine]["down a cube"][-1]
            yield row(f"a bound for each {each} {dtype}", with_capacities, each, dtype, *shape)
        for step in restock, soil:
            for kind, shapes in _SHAPES[engine].items():
                for shape in shapes:
                    title = f"recurrence {step.__name__} {kind} {dtype}"
                    yield row(title, stepped, step, dtype, *shape)
            for keys in "interleaved", "sorted":
                title = f"recurrence {step.__name__} by 1,000 {keys} keys {dtype}"
                yield row(title, stepped, step, dtype, (9_999_991,), 0, keys=keys)


def _built(arrays, build, *arguments, **keywords):
    return build(arrays.xp, *arguments, **keywords)


_SHAPES = {
    "cpu": {
        "down a cube": [((1024, 128, 128), 0), ((365, 181, 360), 0)],
        "along one row": [((2**24,), 0), ((14_999_981,), 0)],
        "along rows": [((4001, 3001), 1)],
    },
    "cuda": {
        "down a cube": [((1000, 131072), 0), ((997, 361, 359), 0)],
        "along rows": [((131072, 1000), 1), ((9001, 13337), 1)],
    },
}
