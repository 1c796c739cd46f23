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

    def rehearse(self, fully):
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
