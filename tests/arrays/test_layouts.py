"""Every shape and stride, with sizes on both sides of each boundary inside the engines."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cumaccess as ca

from ..support.reference import NAMES, assert_same, sample
from ..support.tiers import exhaustive


def around(*sizes):
    return sorted({size + step for size in sizes for step in (-1, 0, 1)} - {0})


# Vectors, segments, warps, tiles, blocks and look-back windows are all powers of two.
POWERS = around(*(2**n for n in range(1, 16)))


@pytest.mark.parametrize("dtype", ["float32", *exhaustive("float64")])
@pytest.mark.parametrize("name", NAMES)
def test_lengths_of_one_row(engine, name, dtype):
    x = sample(name, (2**22 + 1,), dtype)
    x[-3] = np.nan
    for length in [*POWERS, *around(3 * 2**14, 2**19), len(x)]:
        engine.check(name, x[:length], reverse=length % 3 == 0)


@pytest.mark.parametrize("dtype", ["float32", *exhaustive("int64", "uint8")])
@pytest.mark.parametrize("axis", [0, *exhaustive(1)])
def test_aspect_ratios(engine, axis, dtype):
    name = "cummax" if dtype == "uint8" else "cumsum"
    for rows, columns in itertools.product([1, 2, 3, *POWERS[3::2], 20_000], repeat=2):
        if rows * columns < 700_000:
            engine.check(name, sample(name, (rows, columns), dtype, axis=axis), axis)


@pytest.mark.parametrize("lanes", [2, 3, 4, 8, 12, 32, 40])
@pytest.mark.parametrize("name", ["cummin", *exhaustive("cumprod")])
def test_few_long_lanes(engine, name, lanes):
    x = sample(name, (2**21 // lanes + 5, lanes), "float32")
    x[len(x) // 2, 1] = np.nan
    engine.check(name, x, 0)
    engine.check(name, np.ascontiguousarray(x.T), 1)


# Rows that no wide access fits: few long columns, short rows, small planes and long rows.
RAGGED = [
    *[((70_001, columns), 0) for columns in (3, 5, 9, 15)],
    *[((5_001, length), 1) for length in (3, 9, 33)],
    ((3_001, 3, 3), 1),
    ((3, 9_001, 7), 1),
    ((3, 70_001), 1),
    ((1_025, 131), 0),
]


@pytest.mark.parametrize("dtype", ["float32", *exhaustive("float64", "int8")])
@pytest.mark.parametrize("resets", [False, *exhaustive(True)])
def test_ragged_rows(engine, dtype, resets):
    for shape, axis in RAGGED:
        x = sample("cumsum", shape, dtype)
        starts = (np.random.default_rng(0).random(shape) < 0.003) & resets
        total = x.cumsum(axis, "int64")
        steps = np.indices(shape)[axis]
        first = np.maximum.accumulate(steps * starts, axis)
        right = total - np.take_along_axis(total - x.astype("int64"), first, axis)
        keywords = {"reset": engine.view(starts)} if resets else {}
        assert_same(engine("cumsum", x, axis, dtype=dtype, **keywords), right.astype(dtype))
        assert_same(engine("sum", x, axis), x.sum(axis))


@pytest.mark.parametrize("name", ["cummin", "cumargmin"])
def test_rare_records(engine, name):
    x = np.ones(40_000, "float32")
    for place, value in (7, 1), (8_191, 0.5), (8_192, 0.5), (20_015, -1), (39_000, np.nan):
        x[place] = value
    for reverse in False, True:
        engine.check(name, x, reverse=reverse)


def test_threads_side_by_side_leave_what_they_read(eager_threads):
    x = sample("cumsum", (9, 64), "float64") + 0.1
    right, decays = ca.cumsum(x, 0, decay=np.full(x.shape, 0.9)), np.full(x.shape, 0.9)
    assert_same(ca.cumsum(x, 0, decay=decays, out=decays), right)
    right = x.cumsum(0)
    assert_same(ca.cumsum(x, 0, out=x), right)


LAYOUTS = {
    "Fortran": np.asfortranarray,
    "transposed": lambda x: x.transpose(1, 2, 0),
    "sliced": lambda x: x[1:, ::2, 1:-2],
    "every other": lambda x: x[..., ::2],
    "reversed": lambda x: x[::-1, ::-1, ::-1],
    "reversed columns": lambda x: x[..., ::-1],
    "off alignment": lambda x: x.ravel()[1 : 1 - x[0].size].reshape(-1, *x.shape[1:]),
    "broadcast": lambda x: np.broadcast_to(x[:1, :, :1], x.shape),
    "sliding window": lambda x: np.lib.stride_tricks.sliding_window_view(x[0], 3, axis=1),
    "five unmergeable axes": lambda x: x.reshape(2, 2, -1, 4, 4)[:, :, ::2, :3, 1:],
}


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
@pytest.mark.parametrize("dtype", ["float32", "int16"])
def test_layouts(engine, layout, dtype):
    x = layout(sample("cumsum", (36, 70, 272), dtype))
    for axis, reverse in itertools.product(range(x.ndim), [False, True]):
        engine.check("cumsum", x, axis, reverse=reverse)


@st.composite
def views(draw):
    shape = draw(st.lists(st.sampled_from([1, 2, 3, 4, 8, 9, 17]), min_size=1, max_size=4))
    steps = [draw(st.sampled_from([1, 1, -1, 2])) for _ in shape]
    base = sample("cumsum", [size * abs(step) for size, step in zip(shape, steps, strict=True)])
    view = base[tuple(slice(None, None, step) for step in steps)]
    return view.transpose(draw(st.permutations(range(len(shape)))))


@settings(max_examples=300)
@given(x=views(), axis=st.integers(0, 3), reverse=st.booleans(), exclusive=st.booleans())
def test_any_view(engine, x, axis, reverse, exclusive):
    engine.check("cumsum", x, axis % x.ndim, reverse=reverse, exclusive=exclusive)


def test_a_subclass_comes_back():
    class Tagged(np.ndarray):
        def __array_finalize__(self, source):
            self.tag = getattr(source, "tag", None)

    x = np.ones(3).view(Tagged)
    x.tag = "kept"
    result = ca.cumsum(x)
    assert (type(result), result.tag, result.tolist()) == (Tagged, "kept", [1, 2, 3])


def test_result_keeps_the_order_of_axes_in_memory():
    x = np.zeros((3, 4, 5)).transpose(1, 2, 0)
    assert ca.cumsum(x, 1).strides == x.strides
    assert ca.cumsum(np.broadcast_to(1.0, (3, 4)), 1).flags.c_contiguous


@pytest.mark.parametrize("engine", ["cpu", "cuda"], indirect=True)
def test_host_arrays_as_files_hand_them_over(engine, tmp_path):
    x = sample("cumsum", (40, 30))
    packed = np.zeros(x.shape, [("flag", "u1"), ("value", "f8")])
    packed["value"] = x
    np.save(tmp_path / "x.npy", x)
    unaligned = np.frombuffer(b"\0" + x.tobytes(), offset=1).reshape(x.shape)
    mapped = np.load(tmp_path / "x.npy", mmap_mode="r")
    for given_as in (packed["value"], unaligned, mapped, x.astype(">f8"), x.tolist()):
        for axis in (0, 1):
            result = ca.cumsum(given_as, axis, engine=engine.engine)
            assert type(result) is np.ndarray
            assert_same(result, x.cumsum(axis))


@pytest.mark.parametrize("engine", ["cpu", "cupy"], indirect=True)
def test_offsets_beyond_32_bits(engine):
    x = getattr(engine, "cupy", np).zeros(2**31 + 8, "int8")
    x[-3] = 1
    assert ca.cummax(x, out=x) is x
    assert engine.get(x[-4:]).tolist() == [0, 1, 1, 1]
    assert not x[:-3].any()
