"""`cumargmin` and `cumargmax`, against a plain loop."""

import numpy as np
import pytest
from numpy import inf, nan

import cumaccess as ca

from ..support.reference import DTYPES, assert_same, sample


@pytest.mark.parametrize(
    ("name", "x", "keywords", "right"),
    [
        ("cumargmin", [3, 1, 1, 2], {}, [0, 1, 1, 1]),
        ("cumargmin", [3, 1, 1, 2], {"ties": "last"}, [0, 1, 2, 2]),
        ("cumargmin", [3, 1, 1, 2], {"reverse": True}, [1, 1, 2, 3]),
        ("cumargmin", [3, 1, 1, 2], {"reverse": True, "ties": "last"}, [2, 2, 2, 3]),
        ("cumargmin", [3, 1, 1, 2], {"exclusive": True}, [-1, 0, 1, 1]),
        ("cumargmax", [5, 8, 6, 9], {}, [0, 1, 1, 3]),
        ("cumargmax", [-inf] * 3, {}, [0, 0, 0]),
        ("cumargmax", [2, nan, 7, nan], {}, [0, 1, 1, 1]),
        ("cumargmax", [2, nan, 7, nan], {"ties": "last"}, [0, 1, 1, 1]),
        ("cumargmax", [2, nan, 7, nan, 1], {"reverse": True}, [3, 3, 3, 3, 4]),
        ("cumargmin", [nan, inf, nan], {"skipna": True}, [-1, 1, 1]),
        ("cumargmin", [nan, inf, nan], {"skipna": True, "gaps": "keep"}, [-1, 1, -1]),
    ],
)
def test_cases(scan, name, x, keywords, right):
    assert_same(scan(name, x, **keywords), np.array(right))


@pytest.mark.parametrize(
    ("name", "dtype", "keywords"),
    [
        ("cumargmax", "float32", {"skipna": True, "reverse": True, "exclusive": True}),
        ("cumargmin", "float64", {"skipna": True, "gaps": "keep"}),
        ("cumargmin", "int8", {"ties": "last"}),
        ("cumargmax", "float64", {}),
    ],
    ids=str,
)
@pytest.mark.exhaustive
def test_across_blocks_and_tiles(engine, name, dtype, keywords):
    for shape, axis in [((2, 17_001), 1), ((17_001, 36), 0), ((999, 5), 1)]:
        missing = 0.3 if keywords.get("skipna") else 1 / shape[axis]
        x = sample(name.replace("arg", ""), shape, dtype, missing=missing, axis=axis)
        x = np.flip(x, axis).copy() if keywords.get("reverse") else x
        engine.check(name, x, axis, **keywords)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("ties", ["first", "last"])
def test_the_gpu_equals_the_cpu(cupy, dtype, ties):
    for shape, axis in [((2**20 + 3,), 0), ((70_000, 9), 0), ((300, 700), 1), ((9_000, 8), 1)]:
        x = sample("cummax", shape, dtype, missing=0.1, axis=axis)
        for index in (np.s_[:], np.s_[::-2]):
            here, there = (
                ca.cumargmax(each[index], axis, skipna=True, ties=ties)
                for each in (x, cupy.asarray(x))
            )
            assert_same(there.get(), here)


def test_threads_that_share_a_lane():
    x = np.repeat(np.arange(2.0**10), 2**10)
    with ca.set_options(threads=3):
        assert_same(ca.cumargmax(x), x.astype("int64") * 2**10)


def test_in_place(scan):
    x = scan.put(np.array([5, 8, 6, 9]))
    assert ca.cumargmax(x, out=x, engine=scan.engine) is x
    assert_same(scan.get(x), np.array([0, 1, 1, 3]))
    small = scan.put(np.int8([1, 2]))
    with pytest.raises(TypeError, match="out must have the result's dtype, int64"):
        ca.cumargmax(small, out=small, engine=scan.engine)


def test_positions_beyond_32_bits(cupy):
    if cupy.cuda.Device().mem_info[1] < 24 << 30:
        pytest.skip("needs a GPU of 24 GiB")
    x = cupy.zeros(2**31 + 8, "int8")
    x[-3] = 1
    assert ca.cumargmax(x)[-4:].tolist() == [0, *[2147483653] * 3]
    cupy.get_default_memory_pool().free_all_blocks()
