"""Users' operators and steps on arrays, against plain loops."""

from collections import namedtuple

import numpy as np
import pytest
from ml_dtypes import bfloat16

import cumaccess as ca
from cumaccess_kernels.cpu import serial

from ..support import functions
from ..support.cases import random_keys
from ..support.chunking import along, chunked, random_slices
from ..support.functions import (
    AFFINE,
    BEST_RUN,
    MATRICES,
    TWO_LARGEST,
    WEIGHTED_MEAN,
    assert_equal,
    bucket,
    flat,
    loop_of_scan,
    loop_of_steps,
)
from ..support.tiers import exhaustive, sampled

SHAPES = [((300,), 0), ((70, 3), 0), ((40, 37), 0), ((11, 45), 1), ((2, 90), 1), ((9, 20, 2), 1)]
nan = np.nan


def random_case(seed, is_step, shapes=SHAPES):
    """Return a function, two values, the axis and the keywords."""
    rng = np.random.default_rng([seed, is_step])

    def pick(*choices):
        return choices[rng.integers(len(choices))]

    shape, axis = shapes[seed % len(shapes)]
    dtype = pick("f8", "f8", "i8", "f4" if is_step else "i4")
    x = (rng.standard_normal(shape) * 3).astype(dtype)
    beside = pick(shape, shape, tuple(n if a == axis else 1 for a, n in enumerate(shape)), None)
    y = pick(2, 0.5) if beside is None else rng.integers(-4, 5, beside).astype(pick(dtype, "i2"))
    keywords = {"reverse": pick(False, False, True)}
    cuts = ["by", "", "reset", "by reset", "by reset"][seed % 5]
    if "by" in cuts:
        keywords["by"] = random_keys(rng, shape[axis])
    if "reset" in cuts:
        keywords["reset"] = rng.random(pick(shape, shape[axis])) < 0.08
    if not is_step:
        if dtype == "f8":
            x[rng.random(shape) < 0.1] = nan
        keywords |= {"skipna": True, "exclusive": pick(False, True)}
        return functions.random_operator(rng), (x, y), axis, keywords
    shapes = (), shape, tuple(np.delete(shape, axis))
    initial = tuple(rng.integers(5, size=pick(*shapes)).astype(x.dtype) for _ in range(pick(1, 2)))
    if dtype == "f4" and np.ndim(y):  # or else a loop's first step would be narrower than the rest
        y = y.astype(dtype)
    step = functions.random_step(rng, len(initial))
    return step, (x, y), axis, keywords | {"initial": initial}


def run_on(backend, function, values, axis, **keywords):
    def moved(value):
        if isinstance(value, tuple):
            return tuple(map(moved, value))
        return backend.view(value) if np.ndim(value) else value

    keywords = {name: moved(value) for name, value in keywords.items()}
    results = function_for(function)(
        function, moved(values), axis, engine=backend.engine, **keywords
    )
    return tuple(map(backend.get, flat(results)))


def function_for(function):
    return ca.scan if isinstance(function, ca.Operator) else ca.recurrence


def looped(function, values, axis, **keywords):
    loop = loop_of_scan if isinstance(function, ca.Operator) else loop_of_steps
    return loop(function, values, axis, **keywords)


def cases(count, stride):
    return sampled([(seed, is_step) for seed in range(count) for is_step in (True, False)], stride)


@pytest.mark.parametrize(("seed", "is_step"), cases(10, 7))
def test_random_functions(scan, eager_threads, seed, is_step):
    function, values, axis, keywords = random_case(seed, is_step)
    wanted = looped(function, values, axis, **keywords)
    assert_equal(run_on(scan, function, values, axis, **keywords), wanted)


@pytest.mark.parametrize(("seed", "is_step"), cases(5, 9))
def test_random_functions_in_chunks(engine, da, seed, is_step):
    function, (x, y), axis, keywords = random_case(seed + 20, is_step)
    wanted, rng = looped(function, (x, y), axis, **keywords), np.random.default_rng(seed)
    lazy = chunked(da, rng, x), chunked(da, rng, y) if np.ndim(y) and seed % 2 else y
    results = function_for(function)(function, lazy, axis, engine=engine.engine, **keywords)
    assert_equal(tuple(each.compute() for each in results), wanted)


@pytest.mark.parametrize(("seed", "is_step"), cases(5, 9))
def test_random_functions_in_batches(engine, seed, is_step):
    function, (x, y), axis, keywords = random_case(seed + 20, is_step)
    del keywords["reverse"]
    wanted, found = looped(function, (x, y), axis, **keywords), []
    own = {name: keywords.pop(name) for name in ("by", "reset", "initial") if name in keywords}
    accumulator = ca.Accumulator(function, axis=axis, engine=engine.engine, **keywords)

    def part(value, cut):
        if isinstance(value, tuple):
            return tuple(part(each, cut) if np.ndim(each) == x.ndim else each for each in value)
        return along(value, x.shape, axis, cut)

    for cut in random_slices(np.random.default_rng(seed), x.shape[axis]):
        batch = tuple(engine.view(e) if np.ndim(e) else e for e in part((x, y), cut))
        results = accumulator.update(batch, **{k: part(v, cut) for k, v in own.items()})
        found.append(list(map(engine.get, results)))
    assert_equal(tuple(np.concatenate(each, axis) for each in zip(*found, strict=True)), wanted)


@pytest.mark.parametrize(
    ("op", "count"),
    [(AFFINE, 2), *exhaustive((MATRICES, 4), (WEIGHTED_MEAN, 2), (TWO_LARGEST, 1), (BEST_RUN, 1))],
)
def test_the_usual_operators_over_many_tiles(engine, op, count):
    values = np.random.default_rng(0).choice([-1, 1, 1], (count, 20_001))
    if op is MATRICES:  # which wrap, as NumPy's integers do
        op = ca.Operator(op.combine, op.identity, lift=lambda a, b, c, d: ((a, b), (c, d + 3)))
    if op is WEIGHTED_MEAN:
        values[1] += 2
    assert_equal(run_on(engine, op, tuple(values), 0), loop_of_scan(op, tuple(values)))


@pytest.mark.exhaustive
def test_masked_integers_in_chunks(da):
    x = np.ma.MaskedArray([1, 2, 4, 8], [False, False, True, False])
    lazy = da.from_array(x, 2, asarray=False)
    assert ca.recurrence(np.fmin, lazy, initial=9).compute().tolist() == [1] * 4
    found = ca.recurrence(lambda s, x, y: x + y, (lazy, lazy[::-1]), initial=0).compute()
    assert found.tolist() == [9, None, None, 9]


@pytest.mark.parametrize("shape", [[700, 1], *exhaustive([700, 9], [30, 300])])
@pytest.mark.parametrize("reverse", [False, *exhaustive(True)])
def test_threads_and_vectors_share_groups(engine, eager_threads, monkeypatch, da, shape, reverse):
    monkeypatch.setattr(serial, "_COSTLY", 0)
    monkeypatch.setattr(serial, "_plan", serial._plan.__wrapped__)
    rng = np.random.default_rng(1)
    values, by = (rng.random(shape) * 3, 4.5), rng.integers(20, size=shape[0])
    for keys in by, np.sort(by):
        keywords = {"initial": (1.0, 0), "by": keys, "reverse": reverse}
        wanted = loop_of_steps(bucket, values, **keywords)
        assert_equal(run_on(engine, bucket, values, 0, **keywords), wanted)
    keywords["by"] = by // 7
    lazy = ca.recurrence(bucket, (da.from_array(values[0], 200), 4.5), 0, **keywords)
    assert_equal(lazy, loop_of_steps(bucket, values, **keywords))


@pytest.mark.parametrize("shape", [[33, 70], *exhaustive([70], [2, 3, 40])])
@pytest.mark.parametrize("reverse", [False, *exhaustive(True)])
def test_rows(scan, shape, reverse):
    rng = np.random.default_rng(7)
    values = rng.random(shape, "f4") * 3, rng.integers(9, size=shape, dtype="i2")
    keywords = {"initial": (rng.random(shape[:-1], "f4"), 0), "reverse": reverse}
    wanted = loop_of_steps(bucket, values, len(shape) - 1, **keywords)
    assert_equal(run_on(scan, bucket, values, -1, **keywords), wanted)


@pytest.mark.exhaustive
def test_elementary_functions_in_a_step(engine):
    def step(s, x):
        return np.tanh(s) * np.exp(-x) + np.log1p(x) ** 1.5 + np.sin(s)

    x = np.random.default_rng(2).random((50, 11))
    (actual,), (wanted,) = (
        run_on(engine, step, x, 0, initial=0.0),
        looped(step, [x], 0, initial=0.0),
    )
    np.testing.assert_allclose(actual, wanted, 1e-13)


@pytest.mark.parametrize(
    ("step", "values", "initial", "dtype"),
    [
        (lambda s, x, a: s * (1 - a) + x, (np.float32([1, 2]), 0.5), 0.0, "f4"),
        (lambda s, x: s | (x > 1), np.uint8([1, 2]), False, "?"),
        (lambda s, x: s / 2 + x, np.int32([1, 2]), 0, "f8"),
        *exhaustive(
            (lambda s, x, a: s * a + x, (np.float32([1, 2]), np.float64(0.5)), 0, "f8"),
            (lambda s, x: s + x, np.int8([100, 100]), 0, "i1"),
            (lambda s, x: s + x, np.int8([100, 100]), np.int64(0), "i8"),
            (lambda s, x: s + (x < 1000), np.int8([1, 2]), 0, "i8"),
            (lambda s, x: s * 0.1 + x, np.float16([1, 2]), 0, "f2"),
            (lambda s, x: s + x, np.array([256, 1], bfloat16), 0, bfloat16),
            (lambda s, x: s + x.astype(int), np.array([1.5, 2.5], ">f8"), 0, "i8"),
            (lambda s, x: np.select([x > 1], [np.round(s + x, 1)], x), [0.26, 2], 0, "f8"),
        ),
    ],
)
def test_dtypes_follow_numpy(step, values, initial, dtype):
    result = ca.recurrence(step, values, initial=initial)
    assert result.dtype == dtype
    values = values if isinstance(values, tuple) else (np.asarray(values),)
    assert_equal(result, loop_of_steps(step, values, initial=initial))


def test_an_integer_that_does_not_fit_is_refused():
    x = np.int8([1, 2])
    for values, initial in ((x, 300), 0), ((x, 1), 300):
        with pytest.raises(TypeError, match="300 does not fit int8"):
            ca.recurrence(lambda s, x, more: s + x + more, values, initial=initial)


def test_missing_values(compiled_if_exhaustive):
    x, weights = np.array([nan, 2, 4, 8]), np.array([1, 1, nan, 2])
    for keywords, wanted in [
        ({}, [nan] * 4),
        ({"skipna": True}, [nan, 2, 2, 6]),
        ({"skipna": True, "gaps": "keep"}, [nan, 2, nan, 6]),
    ]:
        assert_equal(ca.scan(WEIGHTED_MEAN, (x, weights), **keywords), [wanted])
    total = ca.Operator(np.add, 0)
    assert_equal(ca.scan(total, x, skipna=True), [[0, 2, 6, 14]])
    assert_equal(ca.scan(total, x, skipna=True, gaps="carry"), [[nan, 2, 6, 14]])
    masked = np.ma.MaskedArray([1, 2, 4], [False, True, False])
    assert ca.scan(total, masked).tolist() == [1, None, None]
    assert ca.scan(total, masked, skipna=True).tolist() == [1, 1, 5]
    assert ca.recurrence(np.add, masked, initial=0).tolist() == [1, None, None]
    exact = np.ma.MaskedArray([2**60, 1], False)
    assert ca.recurrence(np.add, exact, initial=0).tolist() == [2**60, 2**60 + 1]
    assert ca.recurrence(np.fmax, masked, initial=0).tolist() == [1, 1, 4]


def test_one_group_among_missing_keys(scan):
    (found,) = run_on(scan, np.subtract, np.arange(4.0), 0, initial=0, by=np.array([7, nan, 7, 7]))
    assert_equal(found, [[0, nan, -2, -5]])


def test_operands_broadcast(interpreted):
    column, row = np.array([[1.0], [2.0]]), np.array([1.0, 3.0])
    assert ca.scan(AFFINE, (row, column), 0).tolist() == [[1, 1], [3, 5]]
    assert ca.scan(AFFINE, (2, [1, 1, 1])).tolist() == [1, 3, 7]
    assert ca.scan(AFFINE, (np.empty((0, 1)), row), 0).shape == (0, 2)
    with pytest.raises(ValueError, match=r"shapes \(3,\), \(3, 2\).*a\[:, None\]"):
        ca.scan(AFFINE, (np.ones(3), np.ones((3, 2))), 0)


def test_several_results_take_one_job(monkeypatch):
    jobs, run = [], serial.run
    monkeypatch.setattr(serial, "run", lambda job, *rest: (jobs.append(job), run(job, *rest)))
    State = namedtuple("State", "water spills")
    result = ca.recurrence(bucket, (np.array([4.0, 4.0]), 5.0), initial=State(0.0, 0))
    assert (result.water.tolist(), result.spills.tolist(), len(jobs)) == ([4, 5], [0, 1], 1)
    assert result.spills.dtype == np.int64


def test_windows(compiled_if_exhaustive, da):
    rng = np.random.default_rng(3)
    a, b = rng.choice([-1, 1], 40).astype("f4"), rng.integers(9, size=40).astype("f4")
    b[7] = nan
    wanted = [
        loop_of_scan(AFFINE, (a[max(i - 4, 0) : i + 1], b[max(i - 4, 0) : i + 1]), skipna=True)[0][
            -1
        ]
        for i in range(40)
    ]
    assert_equal(ca.rolling(a, 5, min_periods=1).scan(AFFINE, b), [wanted])
    assert_equal(ca.rolling((da.from_array(a, 3), b), 5, min_periods=1).scan(AFFINE), [wanted])
    assert np.isnan(ca.rolling(a, 5).scan(AFFINE, b)).nonzero()[0].tolist() == [
        *range(4),
        *range(7, 12),
    ]
    assert_equal(ca.expanding(a).scan(AFFINE, b), loop_of_scan(AFFINE, (a, b), skipna=True))
    halved = ca.rolling((0.1, da.from_array(b, 3)), 2).scan(AFFINE).compute()
    np.testing.assert_array_equal(halved, np.append(nan, b[:-1] * 0.1 + b[1:]))
