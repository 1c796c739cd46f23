"""Each lane and group goes on from its own carry, whichever way a compiled kernel finds it."""

import numpy as np
import pytest

import cumaccess as ca

from ..support.reference import assert_same


# The CPU's vectors hold steps of several groups if the lanes are few or lie apart, and else one
# step, and so one group, of several lanes.
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("lanes", [2, 70])
def test_grouped_sums(engine, da, order, lanes):
    rng = np.random.default_rng(0)
    x, keys = rng.integers(1, 99, (600, lanes)).astype(float), rng.integers(3, size=600)
    wanted = np.empty_like(x)
    for key in range(3):
        wanted[keys == key] = x[keys == key].cumsum(0)

    def arranged(chunk):
        return engine.view(np.asarray(chunk, order=order))

    lazy = da.from_array(x, ((210, 199, 191), lanes)).map_blocks(arranged, meta=arranged(x[:0]))
    assert_same(engine.get(ca.cumsum(lazy, 0, by=keys, engine=engine.engine).compute()), wanted)
