"""The table of operations, for scans and reductions."""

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
    # A total widens bool and small integers, and a fall gives them a sign too. On an accessor, a
    # label is that of a position.
    result: Literal["total", "value", "position", "label", "count", "float", "fall"]
    neutral: bool = False  # whether it has a result for no values, as a sum has 0
    differentiable: bool = False
    ufunc: np.ufunc | None = None  # of a total that can wrap
    # A level lies on the data's scale. An amount has their units but not their origin, as a
    # duration has of dates. Any other result is not in their units.
    measures: Literal["level", "amount", "other"] = "other"

    @property
    def locates(self) -> bool:
        """Whether it tells where an extreme lies."""
        return self.result in ("position", "label")

    @property
    def compares(self) -> bool:
        """Whether it needs no more of the values than their order."""
        return self.locates or self.result == "value"

    @property
    def keeps_masks(self) -> bool:
        """Whether its result for masked data is masked. Positions and counts are plain."""
        return not self.locates and self.result != "count"

    @property
    def unlabelled(self) -> "Operation":
        """The same, with positions in place of labels."""
        return self._replace(result="position") if self.locates else self

    def takes(self, dtype: object) -> bool:
        """Tell whether the kernels do this for data of a dtype."""
        return has_kernel(dtype) and kind_of(dtype) in self.kinds

    def result_dtype(self, source: np.dtype) -> np.dtype:
        """Return the dtype that NumPy would give."""
        if not self.keeps_masks:
            return np.dtype(np.int64)
        if self.result == "fall" and source.kind == "M":
            return np.dtype(native(source).str.replace("M8", "m8"))
        if self.result == "value" or source.kind not in "biu":
            return native(source)
        if self.result == "float":
            return np.dtype(np.float64)
        return np.dtype(np.uint64 if source.kind == "u" and self.result == "total" else np.int64)

    def operator_for(self, result: np.dtype, probe: bool) -> Operator:
        """Return the operator for a dtype of results or, as a `probe`, for their overflowing."""
        dtype = for_kernels(result)
        if probe and self.ufunc:
            return operators.Overflows(dtype, self.ufunc)
        if dtype.kind == "m" and self.result == "total":
            return operators.OfDurations(self.operator(np.dtype(np.int64)))
        return self.operator(dtype)

    def locator(self, source: np.dtype, skips: bool, later: bool, length: int) -> Operator:
        """Return the operator that finds a position among `length`."""
        extreme = self.operator(for_kernels(native(source)))
        assert isinstance(extreme, Extreme)
        extreme = replace(extreme, nan="loses" if skips and has_nan(source) else "wins")
        return operators.Position(extreme, later, np.dtype("i4" if length <= 2**31 else "i8"))


def _sum(dtype: np.dtype) -> Operator:
    return operators.ComplexSum(dtype) if dtype.kind == "c" else operators.Sum(dtype)


def _product(dtype: np.dtype) -> Operator:
    return operators.ComplexProduct(dtype) if dtype.kind == "c" else operators.Product(dtype)


def _clamped(dtype: np.dtype) -> Operator:
    if kind_of(dtype) == "f":
        return operators.ClampedSum(dtype, ("lower", "upper"))
    return operators.ClampedIntegerSum(dtype)


def _mean(dtype: np.dtype) -> Operator:
    return operators.SplitMean(dtype) if dtype == np.float64 else operators.Mean(dtype)


SUM = Operation(
    "sum",
    _sum,
    "biufcm",
    "total",
    neutral=True,
    differentiable=True,
    ufunc=np.add,
    measures="amount",
)
PROD = SUM._replace(
    name="prod", operator=_product, kinds="biufc", ufunc=np.multiply, measures="other"
)
MIN = Operation("min", operators.Minimum, "biufmM", "value", differentiable=True, measures="level")
MAX = MIN._replace(name="max", operator=operators.Maximum)
ARGMIN = Operation("argmin", operators.Minimum, "biufmM", "position")
ARGMAX = Operation("argmax", operators.Maximum, "biufmM", "position")
IDXMIN = ARGMIN._replace(name="idxmin", result="label")
IDXMAX = ARGMAX._replace(name="idxmax", result="label")
MAGNITUDES = SUM._replace(operator=operators.Magnitudes)
POSITION_OF = {MIN: ARGMIN, MAX: ARGMAX}

# Scans only.
CLAMPED = SUM._replace(operator=_clamped, kinds="biufm", ufunc=None)
DECAYED = CLAMPED._replace(operator=operators.DecayedSum, kinds="biuf", result="float")
LOGSUMEXP = DECAYED._replace(name="logsumexp", operator=operators.LogSumExp, measures="other")
COUNT = Operation("count", operators.Count, "biufcmM", "count", neutral=True)
STREAK = Operation("streak", operators.Streak, "biuf", "count", neutral=True)
MEAN = Operation("mean", _mean, "biuf", "float", measures="level")
VAR = Operation("var", operators.Variance, "biuf", "float")
STD = Operation("std", operators.Deviation, "biuf", "float", measures="amount")
DRAWDOWN = Operation("drawdown", operators.Drawdown, "biufmM", "fall", measures="amount")
RELATIVE_DRAWDOWN = Operation("drawdown", operators.RelativeDrawdown, "biuf", "float")


def check_source(operation: Operation, dtype: np.dtype, function: str) -> None:
    """Raise unless a scan or a reduction takes data of a dtype."""
    if not operation.takes(dtype):
        raise TypeError(
            f"the dtype of the data for {function} must be {describe_kinds(operation.kinds)}, "
            f"not {dtype}"
        )
