"""The value some steps away, and the difference from it. Both are the ends of a window."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Annotated, Any

import numpy as np

from cumaccess_kernels.dtypes import BOOL, for_kernels, native
from cumaccess_kernels.jobs import Reach
from cumaccess_kernels.operators import Operator, ends

from .._checks import check_integer
from .drawdowns import of_difference, of_peak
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
    """Those that are never given by position."""


class _Keywords(_Lagged, Filled): ...


def _implies(given: Mapping[str, Any]) -> Mapping[str, Any]:
    fill = given.get("fill_value")
    # NaN and NaT differ from themselves, and pandas' NA does not say.
    is_value = fill is not None and not any((fill == fill) is each for each in (False, np.False_))
    is_filled = is_value and type(fill).__name__ != "NAType"
    return {"is_filled": is_filled, "fill_value": fill if is_filled else None}


def _reach(parameters: Mapping[str, Any]) -> Reach:
    return Reach(max(parameters["periods"], 0), max(-parameters["periods"], 0))


def _ends(kind: Any, dtype: np.dtype, held: np.dtype, both: bool, setup: Setup, *more: Any) -> Any:
    """Return an operator that keeps the far end and, for a difference, the near one."""
    ends = ("first", "last") if setup.parameters["periods"] >= 0 else ("last", "first")
    keeps = ("last",) if setup.exclusive else ends[: 1 + both]
    return kind(dtype, for_kernels(held), keeps, setup.tally, *more)


def _result_dtype(setup: Setup) -> np.dtype:
    own = setup.parameters
    may_lack = own["periods"] and not (own["is_filled"] or setup.is_masked)
    return np.dtype(float) if may_lack and setup.dtype.kind in "biu" else setup.kernel_dtype


def _shift(setup: Setup) -> Operator:
    return _ends(ends.Shift, _result_dtype(setup), setup.dtype, False, setup)


def _diff(setup: Setup) -> Operator:
    return _ends(ends.Difference, _result_dtype(setup), of_peak(setup.source), True, setup)


def _wraps(setup: Setup) -> Probe | None:
    """NumPy's integers wrap, which undoes a sum that did."""
    must_fit = setup.dtype.kind == "m" or (setup.is_masked and setup.dtype.kind == "i")
    if not must_fit or (setup.source.itemsize < 8 and not setup.parameters["is_filled"]):
        return None
    probe = _ends(ends.DifferenceOverflows, BOOL, of_peak(setup.source), True, setup)
    return Probe(probe, setup.exclusive)


def _masks(both: bool, setup: Setup) -> Operator:
    return _ends(ends.MaskedEnds, BOOL, BOOL, both, setup, setup.parameters["is_filled"], both)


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
    is_blank=lambda state: state[-1],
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
