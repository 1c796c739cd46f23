"""A scan needs its result plus 5%, or with `out`, 5%."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import cumaccess as ca

from ..benchmarks.measure import Device, Host
from ..support.tiers import exhaustive
from ..support.windows import run

SIZE = 2**22
LAYOUTS = {
    "one row": lambda x: (x[:SIZE], 0),
    "reversed and strided": lambda x: (x[::-2], 0),
    "leading axis": lambda x: (x[:SIZE].reshape(1024, -1), 0),
    "few columns": lambda x: (x[:SIZE].reshape(-1, 8), 0),
    "short rows": lambda x: (x[:SIZE].reshape(-1, 8), 1),
    "Fortran": lambda x: (x[:SIZE].reshape(16, 512, -1).T, 1),
    "unmergeable": lambda x: (x.reshape(4, 4, 1024, -1)[:, :3, ::2, 1:], 2),
}


def peak(clock, call):
    call()  # compiling is not the scan's memory
    return clock.peak_bytes(call)


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
@pytest.mark.parametrize(
    ("name", "dtype"), [("cumsum", "i1"), *exhaustive(("cumprod", "f4"), ("cummax", "i1"))]
)
@pytest.mark.parametrize("engine", ["cpu", "cupy"], indirect=True)
def test_arrays(engine, name, dtype, layout):
    clock = Device(engine.cupy) if hasattr(engine, "cupy") else Host()
    x, axis = layout(engine.put(np.ones(2 * SIZE, dtype)))
    scan, keywords = getattr(ca, name), {"skipna": True, "gaps": "carry", "initial": 1}
    out = scan(x, axis, **keywords)
    assert out.nbytes <= peak(clock, lambda: scan(x, axis, **keywords)) <= 1.05 * out.nbytes
    assert peak(clock, lambda: scan(x, axis, out=out, **keywords)) <= 0.05 * out.nbytes
    assert peak(clock, lambda: scan(out, axis, out=out, **keywords)) <= 0.05 * out.nbytes


@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("copy", [True, False], ids=["consolidated", "a block a column"])
def test_frames(axis, copy):
    frame = pd.DataFrame({i: np.ones(2**18, "i4" if i % 2 else "f8") for i in range(16)}, copy=copy)
    assert peak(Host(), lambda: frame.cum.sum(axis)) <= 1.05 * 8 * frame.size


def test_several_dims():
    array = xr.DataArray(np.ones((256, 128, 128)))
    assert peak(Host(), array.cum.sum) <= 1.05 * array.nbytes


@pytest.mark.parametrize("dtype", ["float16", ">f4", "m8[s]"])
def test_no_converted_copy_is_made(dtype):
    x = np.zeros(SIZE, dtype)
    assert peak(Host(), lambda: ca.cumsum(x)) <= 1.05 * x.nbytes


def test_groups_of_integers_and_masks_need_no_copy():
    x, keys = np.ones(SIZE), np.arange(SIZE) % 1000
    for keywords in {"by": keys}, {"reset": keys == 0}:
        assert peak(Host(), partial(ca.cumsum, x, **keywords)) <= 1.05 * x.nbytes


WINDOWS = {
    "short": ("rolling.mean", {"window": 20}),
    "long": ("rolling.mean", {"window": 4000, "center": True}),
    "ewm": ("ewm.mean", {"span": 20}),
}


@pytest.mark.parametrize("layout", [*list(LAYOUTS)[:3], *exhaustive(*list(LAYOUTS)[3:])])
@pytest.mark.parametrize("kind", ["short", "long", *exhaustive("ewm")])
@pytest.mark.parametrize("engine", ["cpu", "cupy"], indirect=True)
def test_windows(engine, kind, layout):
    clock = Device(engine.cupy) if hasattr(engine, "cupy") else Host()
    (x, axis), (name, keywords) = LAYOUTS[layout](engine.put(np.ones(2 * SIZE))), WINDOWS[kind]
    assert x.nbytes <= peak(clock, partial(run, x, name, axis, **keywords)) <= 1.05 * x.nbytes


def test_windows_of_frames_copy_neither_integers_nor_times():
    times = pd.date_range("2020", periods=SIZE, freq="s")
    frame = pd.DataFrame({"x": np.ones(SIZE, "i4"), "y": np.ones(SIZE)}, times)
    for window in 20, "1h":
        assert peak(Host(), frame.cum.rolling(window).sum) <= 1.05 * 8 * frame.size


@pytest.mark.parametrize("center", [False, True])
def test_a_huge_window_takes_no_memory(center):
    windows = ca.rolling(np.ones(10), 10**12, min_periods=1, center=center)
    assert peak(Host(), windows.mean) < 2**16
