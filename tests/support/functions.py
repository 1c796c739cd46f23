"""Users' operators and steps, random ones too, and the plain loops that define their results."""

import numpy as np
import pandas as pd

import cumaccess as ca

from .serial import runs_of

AFFINE = ca.Operator(
    lambda a, b: (a[0] * b[0], a[1] * b[0] + b[1]), (1.0, 0.0), finish=lambda state: state[1]
)
MATRICES = ca.Operator(
    lambda a, b: tuple(tuple(x * b[0][j] + y * b[1][j] for j in range(2)) for x, y in a),
    ((1, 0), (0, 1)),
)
WEIGHTED_MEAN = ca.Operator(
    lambda a, b: (a[0] + b[0], a[1] + b[1]),
    (0.0, 0.0),
    lift=lambda x, weight: (x * weight, weight),
    finish=lambda state: state[0] / state[1],
)
TWO_LARGEST = ca.Operator(
    lambda a, b: (
        np.maximum(a[0], b[0]),
        np.maximum(np.minimum(a[0], b[0]), np.maximum(a[1], b[1])),
    ),
    (-np.inf, -np.inf),
    lift=lambda x: (x, -np.inf),
)
BEST_RUN = ca.Operator(  # the total, and the best prefix, suffix and run
    lambda a, b: (
        a[0] + b[0],
        np.maximum(a[1], a[0] + b[1]),
        np.maximum(b[2], a[2] + b[0]),
        np.maximum(np.maximum(a[3], b[3]), a[2] + b[1]),
    ),
    (0, 0, 0, 0),
    lift=lambda x: (x, *[np.maximum(x, 0)] * 3),
    finish=lambda state: state[3],
)


def restock(stock, sold, low, full):
    stock = np.maximum(stock - sold, 0)
    return np.where(stock < low, full, stock)


def bucket(state, rain, capacity):
    """Return the water in a bucket, and how often it has overflowed."""
    water = state[0] * 0.75 + rain
    return np.clip(water, 0, capacity), state[1] + (water > capacity)


_PARTS = [
    lambda a, b, c: a + b * c,
    lambda a, b, c: -a - b,
    lambda a, b, c: np.where((a < b) | ~np.greater(c, 0), a, c),
    lambda a, b, c: np.clip(a, -3, abs(b)),
    lambda a, b, c: a // (abs(b) + 1) + np.square(c),
    lambda a, b, c: np.minimum(a, b) * np.sign(c),
    lambda a, b, c: np.logical_xor(a > 1, b < c) + c,
]


def random_expression(rng, count, depth):
    """Return a function of so many numbers, whose results are exact or correctly rounded."""
    if not depth:
        at = rng.integers(count)
        return lambda *values: values[at]
    part = _PARTS[rng.integers(len(_PARTS))]
    inner = [random_expression(rng, count, rng.integers(depth)) for _ in range(3)]
    return lambda *values: part(*(each(*values) for each in inner))


def random_step(rng, fields):
    """Return a step of two values. Its state stays small, and remembers every rounding."""
    parts = [random_expression(rng, fields + 2, 2) for _ in range(fields)]

    def step(state, x, y):
        return tuple((own + f(*state, x, y)) % 23 - 9 for own, f in zip(state, parts, strict=True))

    return step


def random_operator(rng):
    """Return an exact operator of two values, whose states are max(x + a, b) or ±x + b."""
    first, second = (random_expression(rng, 2, 2) for _ in range(2))
    last = random_expression(rng, 2, 1)

    def finish(state):
        return state[1], last(*state) > 2

    if rng.random() < 0.5:
        return ca.Operator(
            AFFINE.combine,
            (1, 0),
            lift=lambda x, y: (np.where(first(x, y) < 1, -1, 1), np.floor(second(x, y) * 1.0)),
            finish=finish,
        )
    return ca.Operator(
        lambda a, b: (a[0] + b[0], np.maximum(a[1] + b[0], b[1])),
        (0, -np.inf),
        lift=lambda x, y: (np.floor(first(x, y) * 1.0), np.floor(second(x, y) * 1.0)),
        finish=finish,
    )


def flat(value):
    return [each for item in value for each in flat(item)] if isinstance(value, tuple) else [value]


@np.errstate(all="ignore")
def _looped(walk, count, values, axis, reverse, by, reset):
    """Return float64 results, from `walk` over the elements of each run of each lane."""
    shape = np.broadcast_shapes(*map(np.shape, values))
    length, results = shape[axis], np.full((count, *shape), np.nan)
    if np.shape(reset) == (length,):
        reset = np.reshape(reset, (-1, *[1] * (len(shape) - 1 - axis)))
    keys = [None if pd.isna(key) else key for key in ([0] * length if by is None else by)]
    values = [e if np.isscalar(e) else np.broadcast_to(e, shape) for e in values]
    for lane in np.ndindex(*np.delete(shape, axis)):
        places = [(*lane[:axis], step, *lane[axis:]) for step in range(length)]
        resets = np.broadcast_to(reset, shape)[(*lane[:axis], slice(None), *lane[axis:])]
        for run in runs_of(keys, resets):
            run = [places[step] for step in run[:: -1 if reverse else 1]]
            elements = ([e if np.isscalar(e) else e[at] for e in values] for at in run)
            for at, result in zip(run, walk(elements, run[0], shape), strict=True):
                results[:, *at] = flat(result)
    return list(results)


def loop_of_steps(step, values, axis=0, *, initial, reverse=False, by=None, reset=None):
    def first(value, at, shape):
        if isinstance(value, tuple):
            return tuple(first(each, at, shape) for each in value)
        if not np.ndim(value):
            return value
        value = value if np.ndim(value) == len(shape) else np.expand_dims(value, axis)
        return np.broadcast_to(value, shape)[at]

    def walk(elements, at, shape):
        state = first(initial, at, shape)
        for element in elements:
            yield (state := step(state, *element))

    return _looped(walk, len(flat(initial)), values, axis, reverse, by, reset)


def loop_of_scan(
    op, values, axis=0, *, skipna=False, exclusive=False, reverse=False, by=None, reset=None
):
    lift = op.lift or (lambda *values: values if len(values) > 1 else values[0])
    finish = op.finish or (lambda state: state)

    def as_numpy(state):
        return tuple(map(as_numpy, state)) if isinstance(state, tuple) else np.array(state)[()]

    def walk(elements, *_):
        state = as_numpy(op.identity)
        for element in elements:
            before = state
            if not (skipna and np.isnan(element).any()):
                state = op.combine(state, lift(*element))
            yield finish(before if exclusive else state)

    with np.errstate(all="ignore"):
        count = len(flat(finish(as_numpy(op.identity))))
    return _looped(walk, count, values, axis, reverse, by, reset)


def assert_equal(results, wanted):
    for actual, reference in zip(flat(results), wanted, strict=True):
        np.testing.assert_array_equal(np.asarray(actual, float), reference)
