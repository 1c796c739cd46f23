"""The operations that scans and reductions share."""

from typing import Literal, NamedTuple

import numpy as np

from cumaccess_kernels import operators
from cumaccess_kernels.operators import Extreme, Operator

from ._checks import KERNEL_DTYPE_NAMES, has_kernel


class Operation(NamedTuple):
    """What a scan keeps up to date, and a reduction finds once."""

    name: str
    operator: type[Operator]
    kinds: str  # of the dtypes for which it has a meaning
    # A total widens bool and small integers. On an accessor, a label is that of a position.
    result: Literal["total", "value", "position", "label"]

    @property
    def locates(self) -> bool:
        """Whether it tells where an extreme lies."""
        return self.result in ("position", "label")

    def result_dtype(self, source: np.dtype) -> np.dtype:
        """Return the dtype that NumPy would give."""
        if self.locates:
            return np.dtype(np.int64)
        if self.result == "total" and source.kind in "biu":
            return np.dtype(np.uint64 if source.kind == "u" else np.int64)
        return np.dtype(source.str)  # without metadata, which equal dtypes need not share

    def locator(self, source: np.dtype, skips: bool, later: bool, length: int) -> Operator:
        """Return the operator that finds a position among `length`."""
        assert issubclass(self.operator, Extreme)
        extreme = self.operator(np.dtype(source.str), "loses" if skips else "wins")
        return operators.Position(extreme, later, np.dtype("i4" if length <= 2**31 else "i8"))


SUM = Operation("sum", operators.Sum, "biufcm", "total")
PROD = Operation("prod", operators.Product, "biufc", "total")
MIN = Operation("min", operators.Minimum, "biufmM", "value")
MAX = Operation("max", operators.Maximum, "biufmM", "value")
ARGMIN = MIN._replace(name="argmin", result="position")
ARGMAX = MAX._replace(name="argmax", result="position")
IDXMIN = MIN._replace(name="idxmin", result="label")
IDXMAX = MAX._replace(name="idxmax", result="label")


def check_source(dtype: np.dtype, function: str) -> None:
    """Raise unless a scan or a reduction takes data of a dtype."""
    if not has_kernel(dtype):
        raise TypeError(
            f"the dtype of the data for {function} must be {KERNEL_DTYPE_NAMES}, not {dtype}"
        )
