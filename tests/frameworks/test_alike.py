"""What holds alike for PyTorch's and JAX's arrays."""

import subprocess
import sys

import numpy as np
import pytest
from ml_dtypes import bfloat16

import cumaccess as ca
from cumaccess._arrays import adapt

from ..support.reference import assert_same, sample
from ..support.windows import check_window_call, random_times, random_window_call


@pytest.mark.parametrize("dtype", ["bool", "uint8", "int32", "float16", bfloat16, "f4", "c8"])
def test_every_kind_of_call(guest, dtype):
    x = sample("cumsum", (6, 20), "int64").clip(0).astype(dtype)
    own = {"uint64": "int64"} if hasattr(guest, "torch") else {"int64": "i4", "uint64": "u4"}
    calls = [("cumsum", 1), ("sum", None)]
    calls += [("argmax", 1), ("ceil", 0)] * (x.dtype.kind != "c")
    for name, axis in calls:
        result, right = guest(name, x, axis), np.asarray(getattr(ca, name)(x, axis))
        assert result.dtype == own.get(right.dtype.name, right.dtype)
        assert_same(result.astype(complex), right.astype(complex))


@pytest.mark.parametrize(
    ("dtype", "count"), [(np.float16, 4096), (bfloat16, 512), ("f4", 2**24 + 4096)]
)
def test_totals_do_not_stall(guest, dtype, count):
    assert guest("cumsum", np.ones(count, dtype))[-1] == count


@pytest.mark.parametrize(
    "name", ["rolling.mean", "rolling.argmax", "rolling.cov", "ewm.mean", "diff"]
)
@pytest.mark.parametrize("cuts", ["", "by reset"])
def test_windows(guest, name, cuts):
    check_window_call(guest, *random_window_call(name, 0, [((300, 20), 0)], cuts=cuts))


def test_windows_by_time(guest):
    x, times = sample("cumsum", (3, 500), "float32"), random_times(np.random.default_rng(0), 500)
    check_window_call(guest, "rolling.max", x, 1, {"window": "1min", "on": times})
    steps = guest.put(np.int64([1, 1, 2, 3]))
    before = ca.expanding(guest.put(np.float32([1, 2, 4, 8])), on=steps, closed="left").sum()
    assert_same(guest.get(before), np.float32([np.nan, np.nan, 3, 7]))


def test_nothing_is_copied(guest):
    x = guest.put(np.ones((300, 70), "float32"))
    address = x.data_ptr() if hasattr(x, "data_ptr") else x.unsafe_buffer_pointer()
    source = adapt(x, "x")
    assert source.address == address
    target = source.like(source, source.dtype)
    assert adapt(target.container(), "result").address == target.address


def test_the_other_engine_and_initial(guest, gpu):
    x = sample("cumsum", (300, 50), "float32")
    for guest.engine in ("cpu", "cuda"):
        assert_same(guest("cumsum", x, 0, initial=guest.put(x[0])), x.cumsum(0) + x[0])


def test_empty_and_scalar(guest):
    assert guest("cumsum", np.zeros((0, 3), "float32"), 0).shape == (0, 3)
    assert guest("sum", np.zeros((0, 3), "float32"), 0).tolist() == [0, 0, 0]
    assert_same(guest("floor", np.float32(2.5), 0), np.array(2, "float32"))


def test_no_library_is_imported_for_other_data():
    script = """
import sys, numpy, pandas, cumaccess
cumaccess.cumsum(numpy.ma.array([1.0]))
try:
    cumaccess.cumsum(object())
except TypeError:
    print(sorted({"torch", "jax", "cupy"} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"


def test_a_users_function_returns_their_arrays(guest):
    x, row = guest.put(np.ones((3, 1), "float32")), guest.put(np.float32([1, 2]))
    found = ca.recurrence(lambda s, x, y: (s[0] + x * y, s[0] > 1), (x, row), 0, initial=(0, False))
    assert all(type(each) is type(x) for each in found)
    assert [guest.get(each)[-1].tolist() for each in found] == [[3, 6], [True, True]]
