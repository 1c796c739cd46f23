"""More than 2^32 elements, where an index or an offset of 32 bits would wrap."""

import os

import numpy as np
import pytest

import cumaccess as ca

from ..support.reference import assert_same
from ..support.tiers import exhaustive

SIZE = 2**32 + 24

pytestmark = pytest.mark.parametrize("engine", [*exhaustive("cpu", "cuda"), "cupy"], indirect=True)


@pytest.fixture
def x(engine):
    """Zeros but for a 1 near the start, and a 17 exactly 2^32 elements after it."""
    if cupy := getattr(engine, "cupy", None):
        memory = cupy.cuda.Device().mem_info[1]
    else:
        memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    if memory < 20 << 30:
        pytest.skip("needs 20 GiB of memory")
    if cupy:  # the pool would keep it from other processes
        with cupy.cuda.using_allocator(None):
            zeros = cupy.zeros(SIZE, "int8")
    else:
        zeros = np.zeros(SIZE, "int8")
    zeros[5], zeros[2**32 + 5] = 1, 17
    return zeros


def excerpt(engine, x):
    """Return the start, the middle and the end, which have all that is not zero."""
    return np.concatenate([engine.get(x[start:][:24]) for start in (0, 2**31, 2**32)])


@pytest.mark.parametrize(("shape", "axis"), [((-1,), 0), ((-1, 8), 0), ((-1, 8), 1)], ids=str)
def test_scans(engine, x, shape, axis):
    wanted = excerpt(engine, x).reshape(shape).cumsum(axis, "int8").ravel()
    lanes = x.reshape(shape)
    ca.cumsum(lanes, axis, out=lanes, engine=engine.engine)
    assert_same(excerpt(engine, x), wanted)


def test_reductions_and_rounding(engine, x):
    rows = x.reshape(-1, 8)
    with ca.set_options(engine=engine.engine):
        assert ca.sum(x) == 18
        assert ca.argmax(x) == ca.argmax(rows) == 2**32 + 5
        assert ca.max(rows, 1)[-4:].tolist() == [0, 17, 0, 0]
        assert excerpt(engine, ca.ceil(x, -1, out=x))[5::24].tolist() == [10, 0, 20]
