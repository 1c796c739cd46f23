"""The workloads that start a new process."""

import os
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from functools import partial

import numpy as np

from .measure import Workload

_FIRST_CALL = """
import time, cumaccess as ca, {library} as xp
x = xp.{make}([2.0, 1.0, 3.0] * 1000)
start = time.perf_counter()
last = float({call}[2999])  # which waits for a GPU
print(time.perf_counter() - start)
assert last == {last}, last
"""
_TEN_OPERATIONS = """
import time, numpy as np, {library} as xp
rng = np.random.default_rng(0)
values, numbers = rng.random(1_000_003, "float32"), rng.integers(1000, size=1_000_003)
x, keys = xp.asarray(values), xp.asarray(numbers)
start = time.perf_counter()
import cumaccess as ca
results = [
    ca.cumsum(x), ca.cummax(x), ca.cumsum(x, by=keys), ca.rolling(x, 20).mean(),
    ca.rolling(x, 20).std(ddof=1), ca.ewm(x, alpha=0.1).mean(), ca.ffill(x), ca.diff(x),
    ca.drawdown(x), ca.argmin(x),
]
results = [each if xp is np else xp.asnumpy(each) for each in results]  # waits for a GPU
print(time.perf_counter() - start)
import pandas as pd
s = pd.Series(values, dtype="float64")
right = [
    s.cumsum(), s.cummax(), s.groupby(numbers).cumsum(), s.rolling(20).mean(), s.rolling(20).std(),
    s.ewm(alpha=0.1).mean(), s.ffill(), s.diff(), s - s.cummax(), s.argmin(),
]
for pair in zip(results, right, strict=True):
    np.testing.assert_allclose(*pair, 1e-5, 1e-6)
"""
_CACHES = "NUMBA_CACHE_DIR", "CUDA_CACHE_PATH", "CUPY_CACHE_DIR"


def _run(script, **variables):
    """Return the number that a script prints."""
    return float(
        subprocess.check_output([sys.executable, "-c", script], env=os.environ | variables)
    )


@dataclass
class FirstCall:
    """Times a call that has to import Numba and compile, in processes with empty caches."""

    library: str
    call: str
    last: float  # the right value of its last result
    processes: int

    def measure(self, clock, effort, only=None):
        return {"seconds": {"ours": statistics.median(map(self._seconds, range(self.processes)))}}

    def _seconds(self, _):
        make = "Series" if self.library == "pandas" else "array"
        script = _FIRST_CALL.format(make=make, **vars(self))
        with tempfile.TemporaryDirectory() as empty:
            return _run(script, NUMBA_CACHE_DIR=empty, CUDA_CACHE_PATH=empty)

    def rehearse(self, fully, only=None):
        """Do nothing, since no cache can help."""


@dataclass
class TenOperations:
    """Times a job from our import to its last result: with empty caches, then with those."""

    library: str

    def measure(self, clock, effort, only=None):
        script = _TEN_OPERATIONS.format(library=self.library)
        with tempfile.TemporaryDirectory() as folder:
            cold, warm = (_run(script, **dict.fromkeys(_CACHES, folder)) for _ in range(2))
        return {"seconds": {"ours": cold, "warm": warm}}

    def rehearse(self, fully, only=None):
        """Do nothing, since no cache can help."""


def warm_start():
    def run(imports, call):
        frame = "pandas.DataFrame({'a': [2.0, 1, 3]})"
        return _run(f"import {imports}; print({frame}.{call}().a.sum())")

    return Workload(
        ours=partial(run, "pandas, cumaccess", "cum.min"),
        check=partial(np.testing.assert_equal, 4),
        copy=None,
        nbytes=0,
        peers={"pandas": partial(run, "pandas", "cummin")},
    )
