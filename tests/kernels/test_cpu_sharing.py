"""Threads that share a lane give the bits of one thread, however they take their turns."""

import ctypes

import numpy as np
import pytest

import cumaccess as ca
from cumaccess_kernels.cpu import pool
from cumaccess_kernels.cpu.scan import plan

from ..support.tiers import exhaustive

BLOCK = 8192
CALLS = {
    "sum": ca.cumsum,
    "decay": lambda x, axis, **out: ca.cumsum(x, axis, decay=0.999, reverse=True, initial=3, **out),
    "groups": lambda x, axis, **out: ca.cumsum(x, axis, by=np.arange(x.shape[axis]) % 7, **out),
    "var": ca.cumvar,
    "max": ca.cummax,
}


@pytest.fixture
def short_stretches(monkeypatch):
    monkeypatch.setattr(pool, "ELEMENTS_PER_THREAD", 1)
    monkeypatch.setattr(plan, "HUGE_PAGE", 2 * BLOCK * 8)
    monkeypatch.setattr(plan, "_plan", plan._plan.__wrapped__)


@pytest.mark.parametrize(
    ("name", "shape", "axis"),
    [
        ("sum", (40 * BLOCK + 5,), 0),
        ("groups", (40 * BLOCK,), 0),
        *exhaustive(
            ("decay", (3, 20 * BLOCK + 77), 1),
            ("var", (40 * BLOCK + 5,), 0),
            ("max", (40 * BLOCK + 5,), 0),
            ("sum", (20 * BLOCK + 1, 7), 0),
        ),
    ],
    ids=str,
)
def test_any_number_of_threads_in_place_or_not(short_stretches, name, shape, axis):
    x = np.random.default_rng(0).normal(size=shape)
    with ca.set_options(threads=1):
        wanted = CALLS[name](x, axis)
    for threads in 2, 3, 8:
        with ca.set_options(threads=threads):
            np.testing.assert_array_equal(CALLS[name](x, axis), wanted)
            for _ in range(10):
                own = x.copy()
                np.testing.assert_array_equal(CALLS[name](own, axis, out=own), wanted)


def test_no_thread_waits_for_one_that_is_asleep(short_stretches, monkeypatch):
    def after_a_sleeper(calls, arguments, memory):
        ctypes.c_int64.from_address(arguments[-1]).value = 3  # it has drawn the first stretches
        calls[0](arguments)

    x, out = np.random.default_rng(0).normal(size=40 * BLOCK), np.zeros(40 * BLOCK)
    with ca.set_options(threads=1):
        wanted = ca.cumsum(x)
    wanted[: 6 * BLOCK] = 0
    monkeypatch.setattr(pool, "call_each", after_a_sleeper)
    with ca.set_options(threads=4):
        np.testing.assert_array_equal(ca.cumsum(x, out=out), wanted)


@pytest.mark.parametrize("reverse", [False, True])
def test_pages_that_threads_touch_ahead_keep_their_data(reverse):
    x = np.random.default_rng(0).integers(1, 99, (700, 2_051))
    way = np.s_[:: -1 if reverse else 1]
    wanted = x[way].cumsum(0)[way]
    with ca.set_options(threads=2):
        np.testing.assert_array_equal(ca.cumsum(x, 0, reverse=reverse, out=x), wanted)
