"""The kernels of recurrences compile for a GPU."""

import numpy as np
import pytest

import cumaccess as ca
from cumaccess_kernels.cuda.tuning import tuning_for

from ..support.functions import bucket
from ..support.tiers import exhaustive


@pytest.mark.parametrize(
    ("axis", "keywords"),
    [(0, {}), (1, {}), *exhaustive((0, {"by": np.arange(40) // 9, "reverse": True}))],
)
def test_they_compile_and_round_each_product(simulator, ptx_of, monkeypatch, axis, keywords):
    from cumaccess_kernels.cuda import building, driver  # which need numba-cuda
    from cumaccess_kernels.cuda.serial import plan

    texts = []
    monkeypatch.setattr(plan, "tuning_for", lambda _: tuning_for((9, 0)))
    monkeypatch.setattr(building, "build", lambda *given: texts.append(given[:2]))
    monkeypatch.setattr(driver, "launch", lambda *_: None)
    x = simulator.put(np.ones((40, 40), "f4"))
    ca.recurrence(bucket, (x, x), axis, initial=(0.0, 0), **keywords)
    monkeypatch.undo()
    ptx = ptx_of(*texts[-1], (9, 0))
    assert "mul.rn.f32" in ptx
    assert "fma" not in ptx
