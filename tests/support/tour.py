"""Every family of kernels on small arrays, for compute-sanitizer to watch. Results are checked."""

import numpy as np

import cumaccess as ca
from cumaccess._execution.streaming import slabs

from .backends import Backend, Cupy
from .cases import check_call
from .functions import TWO_LARGEST, assert_equal, bucket, loop_of_scan, loop_of_steps
from .operands import check_operands
from .reference import assert_same, contest, sample
from .tunings import SMALL_MARCHES, retune_scans, small_pipelines
from .windows import check_window_call, random_times

# Shapes and axes. Some are round, for wide loads, and the rest end in ragged tiles.
LONG_LANES = [((300_001,), 0), ((2**17,), 0), ((70_001, 3), 0), ((2**16, 4), 0)]
SHORT_LANES = [((1,), 0), ((9_001, 7), 1), ((4_096, 8), 1), ((7, 20_011), 1)]
LEADING_AXES = [((1_031, 515), 0), ((1_024, 128), 0), ((5, 777, 33), 1)]
SHAPES = LONG_LANES + SHORT_LANES + LEADING_AXES


def layouts(x):
    """Yield an array as it is, then one element off alignment, backwards and with gaps."""
    yield x
    yield np.append(x.flat[0], x)[1:].reshape(x.shape)
    yield np.flip(x)
    yield np.repeat(x, 2, -1)[..., ::2]


def scans(backend):
    every = {"float32": SHAPES, "float64": SHAPES, "float16": LONG_LANES, "int8": LEADING_AXES}
    for dtype, shapes in every.items():
        for shape, axis in shapes:
            x = sample("cumsum", shape, dtype)
            for laid_out in layouts(x):
                backend.check("cumsum", laid_out, axis)
            backend.check("cumsum", x, axis, reverse=True, initial=3)


def scans_with_sides(backend):
    rng = np.random.default_rng(0)
    for shape in (40_001,), (3_001, 11):
        x = sample("cumsum", shape)
        check_call(backend, "cumsum", x, 0, {"reset": rng.random(shape) < 1e-4})
        check_call(backend, "cumsum", x, 0, {"decay": rng.choice([0.5, 1], shape)})


def staged_operands(backend):
    """Move two inputs and three outputs of several sizes through shared memory, in each form."""
    inputs, outputs = ("u2 flipped", "u4 dense"), ("u8 dense", "u4 offset", "u2 dense")
    for shape, axis in ((40_001,), 0), ((1_031, 64), 0), ((1_001, 7), 1), ((9_001, 3), 0):
        check_operands(backend, shape, axis, inputs=inputs, outputs=outputs)
        check_operands(backend, shape, axis, reverse=True, exclusive=True, lags=True)


def large_scans(backend):
    """Take long rows and many lanes with the kernels for far larger arrays."""
    inputs, outputs = ("u2 dense", "u4 offset"), ("u8 dense", "u4 dense", "u2 offset")
    for shape, axis in ((300_001,), 0), ((7, 20_011), 1), ((3, 203, 131), 1):
        x = sample("cumsum", shape, "float32")
        for laid_out in layouts(x):
            backend.check("cumsum", laid_out, axis)
        backend.check("cumsum", x, axis, reverse=True, initial=3)
        check_call(backend, "cumvar", x, axis, {})
        check_operands(backend, shape, axis, "u4", inputs, outputs, "reset", True, True, True)


def groups(backend):
    """Go by tables and by sorts of one word or several, with even and with skewed keys."""
    rng = np.random.default_rng(0)
    for shape in (20_001,), (3_001, 3):
        x, length = sample("cumsum", shape), shape[0]
        for count, power in (3, 1), (300, 1), (300, 20), (10_000, 1), (10_000, 20):
            by = (rng.random(length) ** power * count).astype(int)
            check_call(backend, "cumsum", x, 0, {"by": [by]})
        check_call(backend, "cumargmax", x, 0, {"by": [by % 5, by % 2], "exclusive": True})
        check_call(backend, "cumsum", x, 0, {"by": [by % 3 / 7, by % 2 - 0.5]})
    check_window_call(backend, "rolling.argmax", x, 0, {"window": 5, "by": [by]}, most=20)


def windows(backend):
    rng = np.random.default_rng(0)
    for shape, axis in SHAPES:
        x, times = sample("cumsum", shape, "float32"), random_times(rng, shape[axis])
        for window in 3, 40, 700, 9_000, "4s", "900s":
            keywords = {"window": window, "min_periods": 1, "on": times, "center": window == 40}
            check_window_call(backend, "rolling.sum", x, axis, keywords, most=20)
    x = sample("cumsum", (3_001, 40), "float32")  # whose blocks keep the elements in a ring
    check_window_call(backend, "rolling.sum", x, 0, {"window": 900, "center": True}, most=20)
    x = sample("cumsum", (40_001,))
    for laid_out in layouts(x):
        check_window_call(backend, "rolling.argmax", laid_out, 0, {"window": 100}, most=20)
    cuts = {"by": [rng.integers(5, size=len(x))], "reset": rng.random(len(x)) < 1e-3}
    for center in False, True:
        keywords = {"window": 300, "min_periods": 2, "center": center, **cuts}
        check_window_call(backend, "rolling.var", x, 0, keywords, most=20)
    keywords = {"halflife": "9s", "times": random_times(rng, len(x)), "adjust": False, **cuts}
    check_window_call(backend, "ewm.corr", x, 0, keywords | {"other": x[::-1].copy()}, most=20)


def reductions(backend):
    for shape, axis in [*SHAPES, ((5, 777, 33), (0, 2)), ((4_001, 2), 1), ((1_001, 3, 3), 1)]:
        for x in layouts(contest("sum", shape, "float32")):
            backend.check("sum", x, axis)
    backend.check("argmin", contest("argmin", (300_001,), missing=0.1), skipna=True)


def maps(backend):
    for shape in (100_003,), (259, 131):
        for x in layouts(sample("cumsum", shape, "float32") / 4):
            assert_same(backend("floor", x, 0), np.floor(x))
    x = sample("cumsum", (20_011,))
    there = backend.put(x)
    ca.cumsum(there[:-1], out=there[1:])  # the overlap takes a copy
    assert_same(backend.get(there)[1:], x[:-1].cumsum())


def users_functions(backend):
    """Take steps down columns, along rows and by groups, with two operands and two results."""
    rng = np.random.default_rng(0)
    for shape, axis in ((203, 131), 0), ((131, 203), 1), ((5_001,), 0):
        values = rng.random(shape) * 3, rng.integers(9, size=shape)
        there, keys = tuple(map(backend.put, values)), rng.integers(300, size=shape[axis])
        for keywords in {}, {"reverse": True}, {"by": keys, "reset": rng.random(shape) < 0.01}:
            found = ca.recurrence(bucket, there, axis, initial=(0.0, 0), **keywords)
            wanted = loop_of_steps(bucket, values, axis, initial=(0.0, 0), **keywords)
            assert_equal(tuple(map(backend.get, found)), wanted)
        found = ca.scan(TWO_LARGEST, there[0], axis)
        assert_equal(tuple(map(backend.get, found)), loop_of_scan(TWO_LARGEST, values[:1], axis))
    x = rng.integers(9, size=(19, 66_001))  # with so many lanes, warps keep in step
    assert_same(backend.get(ca.recurrence(np.add, backend.put(x), 0, initial=0)), x.cumsum(0))


def tour(backend):
    for family in (
        users_functions,
        scans,
        scans_with_sides,
        staged_operands,
        groups,
        windows,
        reductions,
        maps,
    ):
        family(backend)


if __name__ == "__main__":
    import cupy

    from cumaccess_kernels.cuda import driver
    from cumaccess_kernels.cuda.groups import plan

    cupy.cuda.set_allocator(None)  # an overrun into a pool's spare memory would go unseen
    tour(Cupy(cupy))
    usual = plan.tuning_for(driver.describe(0).capability)
    plan.tuning_for = lambda _: usual._replace(
        sort=usual.sort._replace(ranked=0, routed=1, segment_bits=9)
    )
    groups(Cupy(cupy))
    variants = retune_scans(
        setattr, SMALL_MARCHES | (small_pipelines(80) if usual.pipelines else {})
    )
    large_scans(Cupy(cupy))
    assert len(set(map(type, variants))) == 1 + bool(usual.pipelines)
    slabs.BYTES = 2**18  # each slab leaves its final states for the next
    Backend("cuda").check("cumsum", sample("cumsum", (100_003,)))
    print("The tour is complete.")
