"""Small inputs whose right values are known."""

import numpy as np
import pytest
from numpy import inf, nan

from ..support.reference import DTYPES, assert_same, sample
from ..support.tiers import exhaustive

B = 2**53 + 1
GAPPY = [nan, 2, nan, 1]

CASES = {
    "minimum": ("cummin", [3, 1, 4, 1, 5], {}, [3, 1, 1, 1, 1]),
    "maximum": ("cummax", [3, 1, 4, 1, 5], {}, [3, 3, 4, 4, 5]),
    "axis": ("cumsum", [[1, 2], [3, 4], [5, 6]], {"axis": 0}, [[1, 2], [4, 6], [9, 12]]),
    "negative axis": ("cumsum", [[1, 2], [3, 4]], {"axis": -1}, [[1, 3], [3, 7]]),
    "NaN in the middle": ("cummin", [3, nan, 1, 2], {}, [3, nan, nan, nan]),
    "NaN first": ("cummax", [nan, 1, 2], {}, [nan, nan, nan]),
    "all negative": ("cummax", [-3, -5, -1], {}, [-3, -3, -1]),
    "inf is a value": ("cummin", [inf, inf, 4], {}, [inf, inf, 4]),
    "inf is not skipped": ("cummin", [nan, inf, 4], {"skipna": True}, [nan, inf, 4]),
    "start does not leak": ("cummax", [nan, 2], {"skipna": True}, [nan, 2]),
    "integers stay exact": ("cummin", [B + 2, B], {}, [B + 2, B]),
    "unsigned": ("cummax", np.uint64([1, 2**63, 5]), {}, np.uint64([1, 2**63, 2**63])),
    "small integers widen": ("cumsum", np.int8([90, 90, 90]), {}, [90, 180, 270]),
    "integers wrap": ("cumsum", [2**63 - 1, 1], {}, [2**63 - 1, -(2**63)]),
    "cast first": ("cumsum", [3, -3], {"dtype": bool}, [True, True]),
    "truncate first": ("cumsum", [1.9, 1.9, -0.9], {"dtype": int}, [1, 2, 2]),
    "skip, then cast": ("cumsum", GAPPY, {"dtype": int, "skipna": True}, [0, 2, 2, 3]),
    "upper half of uint64": ("cumsum", [2.0**63], {"dtype": "u8"}, np.uint64([2**63])),
    "keep": ("cumsum", GAPPY, {"skipna": True, "gaps": "keep"}, [nan, 2, nan, 3]),
    "carry": ("cumsum", GAPPY, {"skipna": True, "gaps": "carry"}, [nan, 2, 2, 3]),
    "fill": ("cumsum", GAPPY, {"skipna": True}, [0.0, 2, 2, 3]),
    "fill with one": ("cumprod", GAPPY, {"skipna": True}, [1.0, 2, 2, 2]),
    "NaN that arises stays": ("cumsum", [inf, -inf, 1], {"skipna": True}, [inf, nan, nan]),
    "reverse": ("cumsum", [1, 2, 3], {"reverse": True}, [6, 5, 3]),
    "exclusive sum": ("cumsum", [1, 2, 3], {"exclusive": True}, [0, 1, 3]),
    "exclusive minimum": ("cummin", [2.0, 1, 3], {"exclusive": True}, [nan, 2, 1]),
    "exclusive from initial": ("cummin", [2, 1, 3], {"exclusive": True, "initial": 9}, [9, 2, 1]),
    "exact initial": ("cumsum", [1, 1], {"initial": B}, [B + 1, B + 2]),
    "initials are not floats": ("cumsum", [[0, 0]], {"axis": 0, "initial": [B, 1.0]}, [[B, 1]]),
    "huge initial": ("cumsum", [0.0], {"initial": 2**80}, [2.0**80]),
    "any byte is true": (
        "cumsum",
        np.uint8([2, 0, 255] * 3).view(bool),
        {},
        [1, 1, 2, 3, 3, 4, 5, 5, 6],
    ),
    "missing initial": ("cumsum", [1.0], {"initial": nan}, [nan]),
    "skipped initial": ("cummax", [1.0], {"initial": nan, "skipna": True}, [1.0]),
    "zero times inf": ("cumprod", [0, inf, 2], {}, [0, nan, nan]),
    "inf product": ("cumprod", [-2, inf, 1e-300], {}, [-2, -inf, -inf]),
    "subnormal": ("cumprod", [5e-324, 2.0**1000, 2.0**-999], {}, [5e-324, 2.0**-74, 1e-323]),
    "scalar": ("cumsum", 5, {}, [5]),
}


@pytest.mark.parametrize(("name", "x", "keywords", "right"), CASES.values(), ids=CASES)
def test_case(scan, name, x, keywords, right):
    assert_same(scan(name, x, **keywords), np.asarray(right))


@pytest.mark.parametrize(("name", "x", "keywords", "right"), CASES.values(), ids=CASES)
def test_case_in_other_libraries(guest, x64, name, x, keywords, right):
    x = np.asarray(x)
    assert_same(guest(name, x != 0 if x.dtype == bool else x, **keywords), np.asarray(right))


@pytest.mark.parametrize(
    ("name", "x", "keywords", "negative"),
    [
        ("cumsum", [-0.0, -0.0, 0.0], {}, [True, True, False]),
        ("cumsum", [nan, 1], {"skipna": True}, [False, False]),
        ("cumsum", [1.0, 1], {"exclusive": True}, [False, False]),
        ("cumprod", [0.0, -1, -1], {}, [False, True, False]),
        ("cummin", [0.0, -0.0] * 20, {}, [False] * 40),
        ("cummax", [-0.0, 0.0] * 20, {}, [True] * 40),
    ],
)
def test_sign_of_zero(scan, name, x, keywords, negative):
    assert np.signbit(scan(name, x, **keywords)).tolist() == negative


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("name", ["cumsum", *exhaustive("cummin", "cumprod", "cummax")])
def test_every_dtype(engine, name, dtype):
    for shape, axis in [((20_011,), 0), ((20_000,), 0), ((300, 44), 0)]:
        engine.check(name, sample(name, shape, dtype), axis)


@pytest.mark.parametrize("dtype", ["int8", "uint16", "int64", "uint64"])
def test_extremes_of_the_dtype(engine, dtype):
    info = np.iinfo(dtype)
    for name, x in [("cummin", [info.max, info.min]), ("cummax", [info.min, info.max])]:
        assert engine(name, np.array(x, dtype)).tolist() == x


@pytest.mark.parametrize(
    ("source", "dtype"),
    [
        ("int8", "int8"),
        ("int64", "uint8"),
        ("uint32", "float32"),
        ("int16", "float64"),
        ("bool", "float32"),
        ("float32", "float64"),
        ("float64", "float32"),
        ("float32", "int16"),
        ("float64", "bool"),
    ],
)
@pytest.mark.parametrize("name", ["cumsum", *exhaustive("cumprod")])
def test_dtype_keyword(compiled_if_exhaustive, engine, name, source, dtype):
    # Short enough for every product to be exact; the fractions show when the cast is made.
    x = np.random.default_rng(0).integers(0, 24, (40, 4)) / 4
    engine.check(name, x.astype(source), 1, dtype=dtype)


@pytest.mark.parametrize("shape", [(0,), (0, 3), (3, 0), (2, 0, 2)])
def test_empty(scan, shape):
    assert_same(scan("cumsum", np.zeros(shape, "int8"), 0, initial=1), np.zeros(shape, "int64"))
