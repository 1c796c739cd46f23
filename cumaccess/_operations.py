"""The operations that scans and reductions share."""

from collections.abc import Callable
from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np

from cumaccess_kernels import operators
from cumaccess_kernels.dtypes import for_kernels, has_nan, kind_of, native
from cumaccess_kernels.operators import Extreme, Operator

from ._checks import describe_kinds, has_kernel

_Maker = Callable[[np.dtype], Operator]


class Operation(NamedTuple):
    """What a scan keeps up to date, and a reduction finds once."""

    name: str
    operator: _Maker
    kinds: str  # of the dtypes for which it has a meaning
    # A total widens bool and small integers. On an accessor, a label is that of a position.
    result: Literal["total", "value", "position", "label"]
    ufunc: np.ufunc

    @property
    def locates(self) -> bool:
        """Whether it tells where an extreme lies."""
        return self.result in ("position", "label")

    @property
    def unlabelled(self) -> "Operation":
        """The same, with positions in place of labels."""
        return self._replace(result="position") if self.locates else self

    def takes(self, dtype: object) -> bool:
        """Tell whether the kernels do this for data of a dtype."""
        return has_kernel(dtype) and kind_of(dtype) in self.kinds

    def result_dtype(self, source: np.dtype) -> np.dtype:
        """Return the dtype that NumPy would give."""
        if self.locates:
            return np.dtype(np.int64)
        if self.result == "total" and source.kind in "biu":
            return np.dtype(np.uint64 if source.kind == "u" else np.int64)
        return native(source)

    def operator_for(self, result: np.dtype, probe: bool) -> Operator:
        """Return the operator for a total or an extreme or, as a `probe`, for its overflowing."""
        dtype = for_kernels(result)
        return operators.Overflows(dtype, self.ufunc) if probe else self.operator(dtype)

    def locator(self, source: np.dtype, skips: bool, later: bool, length: int) -> Operator:
        """Return the operator that finds a position among `length`."""
        extreme = self.operator(for_kernels(native(source)))
        assert isinstance(extreme, Extreme)
        extreme = replace(extreme, nan="loses" if skips and has_nan(source) else "wins")
        return operators.Position(extreme, later, np.dtype("i4" if length <= 2**31 else "i8"))


def _sum(dtype: np.dtype) -> Operator:
    special = {"c": operators.ComplexSum, "m": operators.DurationSum}
    return special.get(dtype.kind, operators.Sum)(dtype)


def _product(dtype: np.dtype) -> Operator:
    return operators.ComplexProduct(dtype) if dtype.kind == "c" else operators.Product(dtype)


SUM = Operation("sum", _sum, "biufcm", "total", np.add)
PROD = Operation("prod", _product, "biufc", "total", np.multiply)
MIN = Operation("min", operators.Minimum, "biufmM", "value", np.minimum)
MAX = Operation("max", operators.Maximum, "biufmM", "value", np.maximum)
ARGMIN = MIN._replace(name="argmin", result="position")
ARGMAX = MAX._replace(name="argmax", result="position")
IDXMIN = MIN._replace(name="idxmin", result="label")
IDXMAX = MAX._replace(name="idxmax", result="label")
MAGNITUDES = SUM._replace(operator=operators.Magnitudes)
POSITION_OF = {MIN: ARGMIN, MAX: ARGMAX}


def check_source(operation: Operation, dtype: np.dtype, function: str) -> None:
    """Raise unless a scan or a reduction takes data of a dtype."""
    if not operation.takes(dtype):
        raise TypeError(
            f"the dtype of the data for {function} must be {describe_kinds(operation.kinds)}, "
            f"not {dtype}"
        )
