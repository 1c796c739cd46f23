"""A bad argument raises, says what is accepted, and leaves `out` untouched."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.exceptions import AxisError

import cumaccess as ca
from cumaccess_kernels.cuda import support

BAD = [
    ({"axis": 2}, AxisError, "axis must be an integer from -2 to 1"),
    ({"axis": -3}, AxisError, "axis"),
    ({"axis": None}, AxisError, "axis"),
    ({"axis": 1.0}, AxisError, "axis"),
    ({"axis": True}, AxisError, "axis"),
    ({"axis": (0, 1)}, AxisError, "axis"),
    ({"dtype": "float128 or so"}, TypeError, "dtype must be bool, an integer type"),
    ({"dtype": str}, TypeError, "dtype"),
    ({"dtype": [("a", "f8")]}, TypeError, "dtype must be"),
    ({"gaps": "drop"}, ValueError, "gaps must be one of 'keep', 'carry', 'fill'"),
    ({"gaps": None}, ValueError, "gaps"),
    ({"gaps": ["keep"]}, ValueError, "gaps"),
    ({"skipna": "no"}, ValueError, "skipna must be True or False"),
    ({"skipna": 0}, ValueError, "skipna"),
    ({"reverse": None}, ValueError, "reverse"),
    ({"exclusive": np.ones(2)}, ValueError, "exclusive"),
    ({"engine": "gpu"}, ValueError, "engine must be one of None, 'cpu', 'cuda'"),
    ({"initial": [1, 2]}, ValueError, r"initial .* shape \(3,\)"),
    ({"initial": np.ones((3, 3))}, ValueError, "initial"),
    ({"initial": "1"}, TypeError, "initial"),
    ({"initial": np.timedelta64(5, "ns")}, TypeError, "initial must be a real number"),
    ({"initial": np.datetime64(5, "ns")}, TypeError, "initial must be a real number"),
    ({"initial": [np.timedelta64(5, "ns")] * 3}, TypeError, "initial must be a real number"),
    ({"initial": np.ones(3, "m8[s]")}, TypeError, "initial must be a real number"),
    ({"initial": 1j}, TypeError, "initial"),
    ({"initial": [[1], [2, 3], []]}, TypeError, "initial must be a real number"),
    ({"initial": 0.5}, ValueError, "initial must fit the result's dtype, int64"),
    ({"initial": np.nan}, ValueError, "initial must fit"),
    ({"initial": 2**63}, ValueError, "initial must fit"),
    ({"initial": -(2**63) - 1}, ValueError, "initial must fit"),
    ({"initial": pd.Series([1, 2, 3])}, TypeError, "initial must have no labels"),
    ({"initial": 2**80}, ValueError, "initial must fit"),
    ({"dtype": "int32"}, TypeError, "out must have the result's dtype, int32"),
    ({"by": [0, 1, 2, 3, 4, 5, 6]}, ValueError, "by"),
]


@pytest.mark.parametrize(("keywords", "error", "message"), BAD, ids=lambda value: str(value)[:30])
def test_bad_argument(scan, keywords, error, message):
    x, out = scan.put(np.ones((2, 3), "int64")), scan.put(np.full((2, 3), 7))
    with pytest.raises(error, match=message):
        ca.cumsum(x, **{"axis": 0, "engine": scan.engine, **keywords}, out=out)
    assert (scan.get(out) == 7).all()


def read_only(array):
    array.flags.writeable = False
    return array


@pytest.mark.parametrize(
    ("out", "error", "message"),
    [
        (np.zeros(4), ValueError, r"out must have the result's shape, \(3,\)"),
        (np.zeros((1, 3)), ValueError, "shape"),
        (np.zeros(3, "float32"), TypeError, "dtype"),
        (read_only(np.zeros(3)), ValueError, "writable"),
        (np.lib.stride_tricks.as_strided(np.zeros(1), (3,), (0,)), ValueError, "memory of its own"),
        ([0, 0, 0], TypeError, "out must be a NumPy"),
        (np.ma.zeros(3), TypeError, "MaskedArray"),
    ],
)
def test_bad_out(out, error, message):
    with pytest.raises(error, match=message):
        ca.cumsum(np.ones(3), out=out)
    assert not np.any(out)


class WithUnits(np.ndarray):
    def __array_ufunc__(self, *args, **kwargs):
        raise AssertionError


@pytest.mark.parametrize(
    ("x", "message"),
    [
        (["a", "b"], "dtype"),
        ([1, None], "dtype"),
        (np.zeros(2, "M8[s]"), "dtype"),
        ([np.ma.ones(2)] * 2, r"np\.ma\.stack"),
        (None, "x must be"),
        ({1: 2}, "x must be"),
        (np.ma.array(np.ones(2).view(WithUnits)), "MaskedArray"),
        (np.ones(2, np.longdouble), "dtype"),
        (np.ones(2).view(WithUnits), "WithUnits"),
        (pd.Series([1]), r"\.cum accessor"),
    ],
)
def test_bad_data(x, message):
    with pytest.raises(TypeError, match=message):
        ca.cumsum(x)


@pytest.mark.parametrize("dtype", ["int64", "bool"])
def test_exclusive_extremes_need_a_start(dtype):
    with pytest.raises(ValueError, match="give initial"):
        ca.cummin(np.ones(2, dtype), exclusive=True)


@pytest.mark.parametrize(
    "initial", [1e300, 10**400, np.array(1e300)], ids=["float", "int", "array"]
)
def test_initial_must_not_overflow_a_float(initial):
    with pytest.raises(ValueError, match="initial must fit"):
        ca.cumsum(np.float32([1]), initial=initial)


def test_cuda_without_a_gpu_never_falls_back(monkeypatch):
    monkeypatch.setattr(support, "_problem", lambda: "no GPU was found")
    out = np.zeros(2)
    calls = [
        lambda **keywords: ca.cumsum(np.ones(2), out=out, **keywords),
        lambda **keywords: ca.cumsum([], **keywords),
        pd.Series([1]).cum.sum,
        xr.DataArray([1]).cum.sum,
    ]
    for call in calls:
        with pytest.raises(RuntimeError, match=r'no GPU was found.*pip install "\.\[cu12\]"'):
            call(engine="cuda")
        with ca.set_options(engine="cuda"), pytest.raises(RuntimeError):
            call()
    assert not out.any()


def test_running_out_of_memory_is_survived():
    with pytest.raises(MemoryError):
        ca.cumsum(np.broadcast_to(1.0, 2**55))
    assert ca.cumsum([1, 2]).tolist() == [1, 3]


@pytest.mark.parametrize("name", ["cumsum", "sum"])
def test_a_good_call_does_not_vouch_for_the_next(compiled_if_exhaustive, name):
    function, x = getattr(ca, name), np.ones((2, 2))
    right = function(x, 1)
    for axis in (True, 1.0):
        with pytest.raises(np.exceptions.AxisError):
            function(x, axis)
    function(x, 1, out=np.empty_like(right))
    with pytest.raises(TypeError, match="out must have the result's dtype"):
        function(x, 1, out=np.empty_like(right, "float32"))
    with pytest.raises(ValueError, match="out must be writable"):
        function(x, 1, out=np.broadcast_to(right, right.shape))

    function(np.array([1, 2], "m8[s]"))
    with pytest.raises(ValueError, match="overflow"):
        function(np.array([2**62, 2**62], "m8[s]"))

    small = np.ones(3, "int8")
    assert ca.cumsum(small, out=small).dtype == "int8"
    assert ca.cumsum(small).dtype == "int64"
