"""Every scan, with keywords in random combinations, against a serial loop."""

import numpy as np
import pytest

import cumaccess as ca

from ..support.cases import LARGE, SCANS, SIMULATED, SMALL, assert_close, check_call, random_call
from ..support.serial import serial
from ..support.tiers import exhaustive, sampled


@pytest.mark.parametrize("kind", SCANS)
def test_operators(interpreted, kind):
    for seed in range(60):
        check_call(interpreted, *random_call(kind, seed, SMALL))


@pytest.mark.parametrize("kind", SCANS)
def test_a_mask_acts_as_nan_does(interpreted, kind):
    for seed in range(60):
        name, x, axis, keywords = random_call(kind, seed, SMALL, masked=True)
        mask = np.isnan(x) | (np.random.default_rng(seed).random(x.shape) < 0.05 * (seed % 2))
        data = np.ma.MaskedArray(np.where(mask, 3, x), mask if mask.any() else np.ma.nomask)
        result = getattr(ca, name)(data, axis, **keywords)
        wanted = serial(name, np.where(mask, np.nan, x), axis, **keywords)
        assert_close(np.ma.getdata(result)[~np.isnan(wanted)], wanted[~np.isnan(wanted)])
        if np.ma.isMaskedArray(result) and not keywords.get("relative"):  # for which 0 / 0 is NaN
            np.testing.assert_array_equal(np.ma.getmaskarray(result), np.isnan(wanted))
        else:
            assert_close(np.ma.filled(result, np.nan), wanted)


@pytest.mark.parametrize("kind", sampled(SCANS, 3))
def test_engines(engine, eager_threads, kind, costly_seed):
    check_call(engine, *random_call(kind, costly_seed, LARGE), moves=costly_seed % 4 != 3)


@pytest.mark.parametrize("kind", ["cumargmax", *exhaustive(*sorted(set(SCANS) - {"cumargmax"}))])
def test_simulator(simulator, kind, costly_seed):
    check_call(simulator, *random_call(kind, costly_seed, SIMULATED))
