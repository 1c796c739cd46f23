"""Counts of the values that are present, and of those that are true in a row."""

from cumaccess_kernels import operators

from .keywords import Directed, Grouped
from .missing import left_to_operator
from .operation import Example, Operation, as_int64


class _Keywords(Directed, Grouped): ...


COUNT = Operation(
    name="count",
    function="cumcount",
    doc="Return the running count of the values that are not missing.",
    examples=[Example("[5, np.nan, 7]", [1, 1, 2])],
    operator=lambda setup: operators.Count(setup.dtype),
    kinds="biufcmM",
    dtype=as_int64,
    keywords=_Keywords,
    implies=lambda _: {"skipna": True},
    reads="validity",
    result="count",
    neutral=True,
)
STREAK = Operation(
    name="streak",
    doc="Return the length of the current run of true values. Missing is false.",
    examples=[Example("[True, True, False, True]", [1, 2, 0, 1])],
    operator=lambda setup: operators.Streak(setup.dtype),
    missing=left_to_operator,
    dtype=as_int64,
    keywords=_Keywords,
    reads="truth",
    result="count",
    neutral=True,
)
