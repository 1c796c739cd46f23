"""The planner knows a result's shape and dtype, and its steps, without data or kernels."""

import numpy as np
import pytest

import cumaccess as ca
from cumaccess._arrays import HostArray
from cumaccess._execution import prepare
from cumaccess._planning import Facts, plan_for
from cumaccess_kernels.views import c_strides

from ..support.cases import SCANS, SMALL, random_call


def planned(function, dtype, shape, axis, facts=(), **keywords):
    dtype = np.dtype(dtype)
    layout = dtype, shape, c_strides(shape, dtype.itemsize)
    return plan_for(function.check(keywords)[:-1], *layout, axis, Facts(frozenset(facts)))


@pytest.mark.parametrize(
    ("function", "dtype", "keywords", "shape", "wanted"),
    [
        (ca.cumsum, "u1", {}, (10**9, 10**6), "u8"),
        (ca.cumsum, "i1", {"decay": 0.5}, (10**9, 10**6), "f8"),
        (ca.cumargmax, "M8[s]", {}, (10**9, 10**6), "i8"),
        (ca.drawdown, "M8[s]", {}, (10**9, 10**6), "m8[s]"),
        (ca.sum, "?", {}, (10**6,), "i8"),
        (ca.min, "f2", {"keepdims": True}, (1, 10**6), "f2"),
        (ca.floor, "i2", {}, (10**9, 10**6), "i2"),
    ],
)
def test_data_that_no_machine_could_hold(function, dtype, keywords, shape, wanted):
    plan = planned(function, dtype, (10**9, 10**6), 0, **keywords)
    assert (plan.shape, plan.dtype) == (shape, np.dtype(wanted))


def test_a_missing_key_is_a_fact():
    assert planned(ca.cumsum, "i4", (5,), 0, ["group"]).dtype == np.int64
    assert planned(ca.cumsum, "i4", (5,), 0, ["group", "null_key"]).dtype == np.float64


def test_only_what_may_not_wrap_has_a_probe():
    assert planned(ca.cumsum, "i8", (5,), 0).overflow is None
    assert planned(ca.cumsum, "m8[s]", (5,), 0).overflow.dtype == bool


def test_an_input_that_the_operator_would_ignore_is_refused():
    assert "decay" in planned(ca.cumsum, "f8", (5,), 0, ["decay"], decay=0.5).main.reads
    with pytest.raises(TypeError, match="must list decay among its inputs"):
        planned(ca.cumsum, "f8", (5,), 0, ["decay"])


def test_checking_runs_no_kernel(monkeypatch):
    monkeypatch.setattr(HostArray, "run", lambda *_: pytest.fail("a kernel ran"))
    wraps = np.ma.array([2**62, 2**62, 2**62], "m8[s]", mask=[0, 0, 1])
    assert prepare(ca.cumsum.check({"exclusive": True}), wraps, 0).plan.dtype == "m8[s]"


@pytest.mark.parametrize("kind", SCANS)
def test_results_are_as_planned(interpreted, kind):
    for seed in range(10):
        name, x, axis, keywords = random_call(kind, seed, SMALL)
        task = prepare(getattr(ca, name).check(keywords), x, axis)
        result = task()
        assert (result.shape, result.dtype) == (task.plan.shape, task.plan.dtype)
