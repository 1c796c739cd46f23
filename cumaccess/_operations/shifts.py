"""The value some steps away, and the difference from it. Both are the ends of a window."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Annotated, Any, Literal

import numpy as np

from cumaccess_kernels.dtypes import BOOL, for_kernels, native
from cumaccess_kernels.jobs import Reach
from cumaccess_kernels.operators import Operator, ends

from .._checks import check_integer, is_missing
from .drawdowns import of_difference, of_peak
from .gradients.moves import OfShifts
from .keywords import Grouped, Keyword, Keywords, Role
from .missing import left_to_operator
from .operation import Example, Operation, Probe
from .setup import Setup

_PERIODS = """int
    How many steps of its own group and run to look back. A negative number looks ahead."""
_FILL_VALUE = """scalar, optional
    What stands for the values beyond the ends. It must fit the data's dtype. By default they are
    missing, which makes float64 of NumPy's integers."""


class _Lagged(Keywords):
    periods: Annotated[int, Keyword(_PERIODS, check_integer)] = 1


class _Filling(Keywords):
    fill_value: Annotated[Any, Keyword(_FILL_VALUE, role=Role.SCALAR)] = None


class Filled(_Filling, Grouped):
    """The keywords that are never given by position."""


class _Keywords(_Lagged, Filled): ...


def _implies(given: Mapping[str, Any]) -> Mapping[str, Any]:
    fill = given.get("fill_value")
    is_filled = not is_missing(fill)
    is_nan = not is_filled and isinstance(fill, float | np.floating)
    return {"is_filled": is_filled, "is_nan": is_nan, "fill_value": fill if is_filled else None}


def _reach(parameters: Mapping[str, Any]) -> Reach:
    return Reach(max(parameters["periods"], 0), max(-parameters["periods"], 0))


def _kept(setup: Setup, both: bool) -> tuple[Literal["first", "last"], ...]:
    """Return the ends to keep: the far one and, if `both` are wanted, then the near one."""
    if setup.exclusive:  # a scan, whose near end is the element itself
        return ("last",)
    if setup.parameters["periods"] >= 0:
        return ("first", "last") if both else ("first",)
    return ("last", "first") if both else ("last",)


def _result_dtype(setup: Setup) -> np.dtype:
    """Give integers a missing value, if they need one and have no mask."""
    may_lack = setup.lacks_keys or (
        setup.parameters["periods"] and not setup.parameters["is_filled"]
    )
    becomes_float = may_lack and setup.dtype.kind in "biu" and not setup.is_masked
    return np.dtype(float) if becomes_float else setup.kernel_dtype


def _shift(setup: Setup) -> Operator:
    return ends.Shift(_result_dtype(setup), setup.kernel_dtype, _kept(setup, False), setup.tally)


def _difference(kind: type[ends.Difference], dtype: np.dtype, setup: Setup) -> Operator:
    return kind(dtype, for_kernels(of_peak(setup.source)), _kept(setup, True), setup.tally)


def _diff(setup: Setup) -> Operator:
    return _difference(ends.Difference, _result_dtype(setup), setup)


def _wraps(setup: Setup) -> Probe | None:
    """NumPy's integers wrap, which undoes a sum that did."""
    must_fit = setup.dtype.kind == "m" or (setup.is_masked and setup.dtype.kind == "i")
    if not must_fit or (setup.source.itemsize < 8 and not setup.parameters["is_filled"]):
        return None
    return Probe(_difference(ends.DifferenceOverflows, BOOL, setup), setup.exclusive)


def _masks(both: bool, setup: Setup) -> Operator:
    is_filled = setup.parameters["is_filled"]
    return ends.MaskedEnds(BOOL, BOOL, _kept(setup, both), setup.tally, is_filled, both)


def _filled_by_nan(setup: Setup) -> dict[str, bool]:
    """Floats without a fill are NaN beyond the ends, so a fill of NaN only has to unmask those."""
    is_value = setup.parameters["is_nan"] and setup.rules.only_nulls and setup.dtype.kind == "f"
    return {"is_filled": True} if is_value else {}


def _whole(setup: Setup) -> dict[str, np.generic]:
    steps = 1 if setup.exclusive else abs(setup.parameters["periods"]) + 1
    return {"fewest": np.int64(min(steps, np.iinfo(setup.tally).max))}


_MASKED = Operation(
    name="masked by shift",
    operator=partial(_masks, False),
    missing=left_to_operator,
    keywords=_Keywords,
    constants=_whole,
    reach=_reach,
)
SHIFT = replace(
    _MASKED,
    name="shift",
    doc="Return the value that lies some steps earlier.",
    examples=[
        Example("[1, 2, 4]", [np.nan, 1.0, 2.0]),
        Example("[1, 2, 4]", [4, 0, 0], "periods=-2, fill_value=0"),
    ],
    operator=_shift,
    kinds="biufcmM",
    dtype=native,
    implies=_implies,
    reads="validity",
    result="value",
    measures="level",
    mask=_MASKED,
    mask_options=_filled_by_nan,
    is_blank=lambda state: state[-1],
    gradient=OfShifts(),
)
DIFF = replace(
    SHIFT,
    name="diff",
    doc="Return each value less the one that lies some steps earlier.",
    examples=[
        Example("[1, 3, 7]", [np.nan, 2.0, 4.0]),
        Example("[1, 3, 7]", [1, 2, 4], "fill_value=0"),
    ],
    operator=_diff,
    dtype=of_difference,
    input_dtype=of_peak,
    reads="value",
    result="other",
    measures="amount",
    mask=replace(_MASKED, name="masked by diff", operator=partial(_masks, True)),
    overflow=_wraps,
    is_blank=None,
)
