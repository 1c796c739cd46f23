"""How users' functions are recorded and checked, and when they compile again."""

import math

import numba
import numpy as np
import pandas as pd
import pytest

import cumaccess as ca
from cumaccess_kernels.cpu import serial
from cumaccess_kernels.cpu.scan import kernel

from ..support.functions import (
    AFFINE,
    BEST_RUN,
    MATRICES,
    TWO_LARGEST,
    WEIGHTED_MEAN,
    restock,
)


@pytest.mark.parametrize("dtype", ["f4", "f8", "i8", "u1"])
def test_the_laws_hold_for_the_usual_operators(interpreted, dtype):
    x = np.array([1, 2, 1], dtype)
    assert ca.scan(AFFINE, (x, x)).tolist() == [1, 4, 5]
    assert ca.scan(WEIGHTED_MEAN, (x, x)).tolist()[2] == 1.5
    assert [each.tolist() for each in ca.scan(TWO_LARGEST, x)] == [[1, 2, 2], [-np.inf, 1, 1]]
    assert ca.scan(BEST_RUN, x).tolist() == [1, 3, 4]
    (a, b), (c, d) = ca.scan(MATRICES, (1, x, 0, 1))
    assert [each.tolist() for each in (a, b, c, d)] == [[1] * 3, [1, 3, 4], [0] * 3, [1] * 3]
    logarithms = ca.Operator(np.logaddexp, -np.inf, lift=lambda x: x * 1.0)
    np.testing.assert_allclose(ca.scan(logarithms, x), np.logaddexp.accumulate(x * 1.0), 1e-6)


@pytest.mark.parametrize(
    ("combine", "identity", "message"),
    [
        (np.subtract, 0.0, r"associative, but for a = -?[\d.]+, b = .* use recurrence"),
        (lambda a, b: 0.999 * a + b, 0.0, "associative"),
        (lambda a, b: np.maximum(a + b, 0), 0.0, "associative"),
        (lambda a, b: np.minimum(a + b, 5000), 0.0, "associative"),
        (lambda a, b: np.where(np.isnan(b), 0, a + b), 0.0, "associative"),
        (lambda a, b: np.where(a + b > 2e6, b, a + b), 0.0, "associative"),
        (np.add, 1.0, r"identity must change no state, but combine\(1, "),
        (np.maximum, 0.0, "identity"),
        (lambda a, b: b, 0.0, "identity"),
    ],
)
def test_an_operator_that_breaks_a_law_is_refused(combine, identity, message):
    with pytest.raises(ValueError, match=message):
        ca.scan(ca.Operator(combine, identity), np.ones(3, np.float32))


def test_the_samples_suit_the_operator(interpreted):
    def mean(a, b):
        total = a[0] + b[0]
        return total, np.where(total > 0, (a[0] * a[1] + b[0] * b[1]) / total, 0)

    assert ca.scan(ca.Operator(mean, (0, 0)), ([1.0, 3.0], [2.0, 6.0]))[1].tolist() == [2, 5]
    with pytest.raises(ValueError, match="Guard any division"):
        ca.scan(
            ca.Operator(
                lambda a, b: (a[0] + b[0], (a[0] * a[1] + b[0] * b[1]) / (a[0] + b[0])), (0, 0)
            ),
            ([1.0], [2.0]),
        )
    with pytest.raises(ValueError, match="associative"):
        ca.scan(ca.Operator(lambda a, b: np.maximum(a + b, 0), 0, lift=lambda _, y: y), ([1], [1]))


RATE = 2.0


def test_no_kernel_is_stale(monkeypatch):
    def made(offset):
        return lambda s, x: s * RATE + x + offset

    x = np.ones(2)
    assert ca.recurrence(step := made(0.0), x, initial=0).tolist() == [1, 3]
    assert ca.recurrence(made(1.0), x, initial=0).tolist() == [2, 6]
    monkeypatch.setitem(globals(), "RATE", 3.0)
    assert ca.recurrence(step, x, initial=0).tolist() == [1, 4]
    signs = [ca.recurrence(lambda s, x, z=z: np.copysign(x, z), x, initial=0) for z in (0.0, -0.0)]
    assert np.array(signs)[:, 0].tolist() == [1, -1]


def test_a_parameter_or_an_equal_function_compiles_nothing():
    def compiled():
        return [each._kernel_for.cache_info().misses for each in [serial]] + [
            kernel.kernel_for.cache_info().misses
        ]

    sold = np.array([60.0, 30.0])
    assert ca.recurrence(restock, (sold, 20, 100.0), initial=70).tolist() == [100, 70]
    assert ca.scan(AFFINE, (0.5, sold)).tolist() == [60, 60]
    before = compiled()
    again = ca.recurrence(lambda *values: restock(*values), (sold, 5, 80.0), initial=90)
    assert (again.tolist(), ca.scan(AFFINE, (2.0, sold)).tolist()) == ([30, 80], [60, 150])
    assert compiled() == before


TABLE = np.arange(3.0)


def abs_of(x):
    return abs(x)


@pytest.mark.parametrize(
    ("step", "advice"),
    [
        (lambda s, x: x if x > s else s, "np.where"),
        (lambda s, x: max(s, x), "np.maximum"),
        (lambda s, x: np.where(x > 0 and s > 0, s, x), r"&, \| and ~"),
        (lambda s, x: s + math.exp(x), r"np.exp\(x\)"),
        (lambda s, x: s + np.float32(x), "astype"),
        (lambda s, x: s + int(x), "astype"),
        (lambda s, x: s + round(x), "np.round"),
        (lambda s, x: s + TABLE, "pass arrays as operands"),
        (lambda s, x: s + TABLE[x], "no index"),
        (lambda s, x: np.array([s, x]).sum(), "in a tuple"),
        (lambda s, x: np.interp(x, TABLE, TABLE), "np.interp cannot be compiled"),
        (lambda s, x: np.modf(x)[0], "modf cannot be compiled"),
        (lambda s, x: np.add(s, x, where=x > 0), "add with where="),
        (lambda s, x: s + x.mean(), "has no mean"),
        (lambda s, x: s + x * 1j, "real numbers"),
        (lambda s, x: s & x, "bitwise_and cannot take float64"),
        (lambda s, x: s[0] + x, "must be a tuple"),
        (lambda s, x: np.where(pd.isna(x), s, x), "np.isnan"),
        (lambda s, x: numba.njit(abs_of)(x), "py_func"),
    ],
)
def test_what_cannot_be_traced_shows_its_line(step, advice):
    with pytest.raises(TypeError, match=advice) as caught:
        ca.recurrence(step, np.ones(2), initial=0.0)
    assert f'test_recording.py", line {step.__code__.co_firstlineno}' in str(caught.value)
    assert "(lambda s, x: " in str(caught.value)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: ca.scan(np.add, x), "must be a cumaccess.Operator"),
        (lambda x: ca.recurrence(AFFINE, x, initial=0), "goes to scan"),
        (lambda x: ca.recurrence(np.add, x), "initial"),
        (lambda x: ca.recurrence(np.add, x, initial=None), "needs initial"),
        (lambda x: ca.scan(AFFINE, x), "the state has 2 values"),
        (lambda x: ca.scan(AFFINE, (x, None)), "NoneType"),
        (lambda x: ca.scan(AFFINE, (x, x * 1j)), "real number"),
        (lambda x: ca.scan(AFFINE, (x.astype("m8[s]"), x)), "dtype of the data"),
        (
            lambda x: ca.recurrence(lambda s, x: (s, x), x, initial=0),
            r"as initial is, _, not \(_, _",
        ),
        (lambda x: ca.recurrence(lambda s, x: None, x, initial=0), "must return a value"),
        (lambda x: ca.recurrence(restock, x, initial=0), r"step\(_, _\).*'low' and 'full'"),
        (lambda x: ca.Operator(np.add, "0"), "identity must be a number"),
        (lambda x: ca.Operator(0, np.add), "combine must be a function"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(TypeError, match=message):
        call(np.ones(2))
