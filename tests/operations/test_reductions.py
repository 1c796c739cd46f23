"""Reductions of arrays, against NumPy."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy import inf, nan
from numpy.exceptions import AxisError

import cumaccess as ca

from ..support.reference import assert_same, contest, reduced
from ..support.tiers import exhaustive

NAMES = ["sum", "prod", "min", "max", "argmin", "argmax"]


@pytest.mark.parametrize(
    ("name", "x", "keywords", "right"),
    [
        ("argmax", [4.0, 9, 9, 1], {}, 1),
        ("argmax", [4.0, 9, 9, 1], {"ties": "last"}, 2),
        ("argmax", [-inf] * 3, {}, 0),
        ("argmax", [-inf] * 3, {"ties": "last"}, 2),
        ("argmax", [0.0, -0.0, 0.0], {}, 0),
        ("argmax", [2, nan, 7, nan], {}, 1),
        ("argmax", [2, nan, 7, nan], {"ties": "last"}, 1),
        ("argmin", [nan, inf], {"skipna": True}, 1),
        ("argmax", [[1, 2], [nan, nan]], {"skipna": True, "axis": 1}, [1, -1]),
        ("min", [[nan, inf], [nan, nan]], {"skipna": True, "axis": 1}, [inf, nan]),
        ("sum", [[nan, 2], [nan, nan]], {"skipna": True, "axis": 1}, [2.0, 0]),
        ("prod", [[nan, 2], [nan, nan]], {"skipna": True, "axis": 1}, [2.0, 1]),
        ("max", [3, nan, 1], {}, nan),
        ("max", [-3.0, -5], {}, -3.0),
        ("min", [2**53 + 3, 2**53 + 1], {}, 2**53 + 1),
        ("sum", np.int8([90, 90, 90]), {}, 270),
    ],
)
def test_cases(scan, name, x, keywords, right):
    assert_same(scan(name, x, **keywords), np.array(right))


# Around the sizes of vectors, chunks, warps, boxes and parts, and in each form of kernel.
SHAPES = [
    ((1,), 0),
    ((31,), 0),
    ((2**16 + 1,), 0),
    ((2**20 + 36,), 0),
    ((3, 200_003), 1),
    ((700, 300), 1),
    ((4_000, 41), 1),
    ((70_001, 8), 1),
    ((5_000, 3), 1),
    ((5_003, 2), 1),
    ((70_001, 8), 0),
    ((70_001, 3), 0),
    ((70_001, 7), 0),
    ((1_100, 2_052), 0),
    ((600, 77), 0),
    ((2, 9_001), 0),
    ((5, 700, 44), 1),
    ((3_000, 4, 2), 1),
    ((3_001, 3, 3), 1),
    ((1_001, 129), 1),
]


def kinds(name, dtype, **keywords):
    return pytest.param(name, dtype, keywords, id=f"{name}-{dtype}-{keywords}")


KINDS = [
    kinds("sum", "float64", skipna=True),
    kinds("sum", "int8"),
    kinds("prod", "float64", skipna=True),
    kinds("min", "float64", skipna=True),
    kinds("argmin", "float64", skipna=True),
    kinds("argmax", "float32", skipna=True, ties="last"),
    *exhaustive(
        kinds("argmax", "int8"),
        kinds("max", "float64"),
        kinds("argmax", "float64"),
        kinds("sum", "bool"),
        kinds("prod", "uint16"),
        kinds("min", "int64"),
        kinds("max", "bool"),
        kinds("argmin", "uint64", ties="last"),
        kinds("argmax", "float64", ties="last"),
        kinds("argmin", "int16", ties="last"),
        kinds("sum", "float32"),
    ),
]


@pytest.mark.parametrize(("name", "dtype", "keywords"), KINDS)
def test_shapes(engine, name, dtype, keywords):
    for shape, axis in SHAPES:
        missing = 0.4 if keywords.get("skipna") else 0.7 / shape[axis]
        engine.check(name, contest(name, shape, dtype, missing=missing), axis, **keywords)


@pytest.mark.parametrize("dtype", [np.dtype(code).name for code in "?bhiqBHIQfd"])
@pytest.mark.parametrize("name", NAMES)
def test_the_gpu_equals_the_cpu(cupy, name, dtype):
    for shape, axis in SHAPES[3:14:2]:
        x = contest(name, shape, dtype, missing=0.1)
        for index in (np.s_[:], np.s_[..., 1:], np.s_[::-2]):
            here, there = (
                getattr(ca, name)(each[index], axis, skipna=True) for each in (x, cupy.asarray(x))
            )
            assert_same(there.get(), np.asarray(here))


@st.composite
def layouts(draw):
    """Draw a sliced, transposed or broadcast array, and some of its axes."""
    shape = draw(st.lists(st.sampled_from([1, 2, 3, 5, 12, 37]), min_size=1, max_size=4))
    x = contest("sum", shape, missing=draw(st.sampled_from([0, 0.3])), seed=draw(st.integers(0, 9)))
    x = x[tuple(slice(None, None, draw(st.sampled_from([1, 1, -1, 2]))) for _ in shape)]
    if draw(st.booleans()):
        x = np.broadcast_to(x, (3, *x.shape))
    x = x.transpose(draw(st.permutations(range(x.ndim))))
    return x, tuple(draw(st.lists(st.integers(-x.ndim, -1), unique=True)))


@settings(max_examples=150)
@given(layout=layouts(), keepdims=st.booleans())
def test_any_layout_and_axes(engine, layout, keepdims):
    x, axes = layout
    for axis in (axes, None):
        engine.check("sum", x, axis, skipna=True, keepdims=keepdims)
    for axis in (*axes[:1], None):
        engine.check("argmin", x, axis, skipna=True, keepdims=keepdims)
        engine.check("argmax", x, axis, ties="last", keepdims=keepdims)


@pytest.mark.parametrize("order", "CF")
def test_the_lowest_position_wins_across_parts_and_threads(engine, order):
    x = np.zeros((1_500, 1_400), order=order)
    x[[1_499, 700, 700, 701], [0, 1_399, 900, 3]] = 1
    assert engine("argmax", x) == 700 * 1_400 + 900
    assert engine("argmax", x, ties="last") == 1_499 * 1_400


@pytest.mark.parametrize("engine", ["cpu", "cupy"], indirect=True)
def test_positions_beyond_32_bits(engine):
    x = np.zeros(2**31 + 8, "int8")  # untouched pages take no memory
    x[-3] = 1
    assert engine("argmax", x) == 2147483653


@pytest.mark.parametrize("dtype", ["int8", "float64"])
def test_a_single_peak_is_found_anywhere(engine, dtype):
    peaks = np.random.default_rng(4).integers(0, 20_011, 300)
    x = np.full((300, 20_011), -128, dtype)
    x[np.arange(300), peaks] = 1
    assert_same(engine("argmax", x, 1), peaks)
    assert_same(engine("argmax", x.T.copy(), 0), peaks)


def test_float32_sums_do_not_drift(engine):
    tenths = np.full((10**6, 8), 0.1, "float32")
    assert engine("sum", tenths) == np.float32(8e6 * float(tenths[0, 0]))
    assert (engine("sum", tenths, 0) == np.float32(1e6 * float(tenths[0, 0]))).all()


def test_splitting_invents_no_overflow(engine):
    tens = np.full(10**6, 10.0)
    tens[0] = 0
    assert engine("prod", tens, skipna=True) == 0
    swings = np.tile([2.0**900, 2.0**-900], 10**5)
    assert engine("prod", swings, skipna=True) == 1
    moderate = np.repeat([2.0**11, 2.0**-11], 2**14)  # each half leaves the range many times over
    assert engine("prod", moderate, skipna=True) == 1
    assert (engine("prod", np.outer(moderate, np.ones(40)), 0, skipna=True) == 1).all()


@pytest.mark.parametrize(("shape", "axis"), [((2**21,), 0), ((2**18, 8), 0), ((900, 2_300), None)])
def test_equal_bits_on_every_run_and_thread_count(engine, shape, axis):
    x = np.random.default_rng(3).normal(size=shape).T.copy().T
    results = set()
    for threads in (1, 2, 3, 7):
        with ca.set_options(threads=threads):
            results.add(engine("sum", x, axis, skipna=True).tobytes())
    assert len(results) == 1


def test_out(scan):
    x = contest("sum", (6, 5))
    memory = scan.put(np.zeros((10, 1)))
    out = memory[::-2, 0]
    assert ca.sum(scan.put(x), 0, skipna=True, out=out, engine=scan.engine) is out
    assert_same(scan.get(memory)[::-2, 0], x.sum(0))
    assert not scan.get(memory)[::2].any()
    overlapping = scan.put(x)
    ca.sum(
        overlapping, 1, skipna=True, keepdims=True, out=overlapping[::-1, :1], engine=scan.engine
    )
    assert_same(scan.get(overlapping)[::-1, 0], x.sum(1))
    single = scan.put(np.array(0))
    assert ca.argmax(scan.put(x), out=single, engine=scan.engine) is single
    assert scan.get(single) == x.argmax()


@pytest.mark.parametrize("name", ["sum", "argmax"])
@pytest.mark.parametrize("keepdims", [False, True])
def test_a_single_value(scan, name, keepdims):
    assert_same(
        scan(name, np.array(2.0), skipna=True, keepdims=keepdims),
        np.array(2.0 if name == "sum" else 0),
    )


@pytest.mark.parametrize("name", NAMES)
def test_empty(scan, name):
    x = np.zeros((0, 3), "float32")
    scan.check(name, x, 1)
    for axis in (0, None):
        if name in ("sum", "prod"):
            assert scan(name, x, axis).tobytes() == reduced(name, x, axis).tobytes()
        else:
            with pytest.raises(ValueError, match=f"axis is empty, but {name} needs at least one"):
                scan(name, x, axis, skipna=True)


@pytest.mark.parametrize(
    ("name", "keywords", "error", "message"),
    [
        ("sum", {"axis": 2}, AxisError, "axis must be an integer from -2 to 1"),
        ("sum", {"axis": (0, 2)}, AxisError, "axis"),
        ("sum", {"axis": (0, None)}, AxisError, "axis"),
        ("sum", {"axis": (0, -2)}, AxisError, "each axis once"),
        ("sum", {"axis": [0]}, AxisError, "axis must be an integer, a tuple"),
        ("argmin", {"axis": (0, 1)}, AxisError, "axis must be an integer"),
        ("argmin", {"ties": "any"}, ValueError, "ties must be one of 'first', 'last'"),
        ("cumargmin", {"ties": None}, ValueError, "ties must be one of"),
        ("min", {"keepdims": 1}, ValueError, "keepdims must be True or False"),
        ("min", {"skipna": None}, ValueError, "skipna"),
        ("min", {"engine": "gpu"}, ValueError, "engine"),
        ("min", {"axis": 1}, ValueError, r"out must have the result's shape, \(2,\)"),
        ("min", {"keepdims": True}, ValueError, r"shape, \(1, 3\)"),
        ("min", {"x": np.ones((2, 3))}, TypeError, "out must have the result's dtype, float64"),
        ("min", {"x": [["a"]]}, TypeError, "dtype of the data for min"),
    ],
)
def test_errors(name, keywords, error, message):
    out = np.full(3, 7)
    with pytest.raises(error, match=message):
        getattr(ca, name)(**{"x": np.ones((2, 3), "int64"), "axis": 0, **keywords}, out=out)
    assert (out == 7).all()
