"""Fill each gap with the nearest value before it, or after it."""

from dataclasses import dataclass, replace
from typing import Annotated, Any

import numpy as np

from cumaccess_kernels.dtypes import computed_in, has_nan, nan_of, native
from cumaccess_kernels.operators import MASKED, Element, Input, Operator, State, Values
from cumaccess_kernels.operators.base import choose
from cumaccess_kernels.operators.words import from_parts, parts_of

from .._checks import check_integer
from .gradients.scans import OfSteps
from .gradients.steps import Fills
from .keywords import Grouped, Keyword, Keywords
from .missing import left_to_operator
from .operation import Example, Operation
from .setup import Setup

LIMIT = Input("limit")
_NEVER = np.int64(2**62)  # is added to an age while there has been no value

_LIMIT = """int, optional
    The most steps of its own group that a value is carried. By default, there is no limit."""


def _check_limit(name: str, value: Any) -> int | None:
    return None if value is None else check_integer(name, value, least=1)


class _Limited(Keywords):
    limit: Annotated[int | None, Keyword(_LIMIT, _check_limit)] = None


class _Keywords(_Limited, Grouped): ...


class LastNumber(Operator):
    """The last value that is not NaN. That is the whole state, so it is as quick as a maximum."""

    exactly_associative = True

    @property
    def identity(self) -> State:
        return (nan_of(computed_in(self.dtype)),)

    def lift(self, element: Element) -> State:
        return (element.value.astype(computed_in(self.dtype)),)

    def combine(self, left: State, right: State) -> State:
        return choose(np.isnan(right[0]), left, right)


@dataclass(frozen=True)
class LastValue(Operator):
    """The last value that is present, if its age is within the limit. States end with the age."""

    skips_nan: bool

    exactly_associative = True
    inputs = (MASKED, LIMIT)

    @property
    def identity(self) -> State:
        return (*self._parts(np.zeros((), self.dtype)[()]), _NEVER)

    def lift(self, element: Element) -> State:
        return (
            *self._parts(element.value),
            np.where(self._is_gap(element), _NEVER + 1, np.int64(0)),
        )

    def combine(self, left: State, right: State) -> State:
        return choose(right[-1] < _NEVER, right, (*left[:-1], left[-1] + (right[-1] - _NEVER)))

    def finish(self, state: State, element: Element) -> Values:
        parts, age = state[:-1], state[-1]
        if has_nan(self.dtype):
            parts = choose(age <= element[LIMIT], parts, self._parts(self.missing))
        return from_parts(parts).astype(self.dtype)

    def _is_gap(self, element: Element) -> Values:
        return element[MASKED] | np.isnan(element.value) if self.skips_nan else element[MASKED]

    def _parts(self, value: Values) -> State:
        return parts_of(value.astype(computed_in(self.dtype)))


class Unfilled(LastValue):
    """Given a mask, true where no value is within the limit."""

    def finish(self, state: State, element: Element) -> Values:
        return state[-1] > element[LIMIT]

    def _is_gap(self, element: Element) -> Values:
        return element.value


def _operator(setup: Setup) -> Operator:
    dtype = setup.kernel_dtype
    skips_nan = has_nan(dtype) and setup.nan_is_missing
    # Chunks all need one layout of states, also if their dtypes differ.
    is_plain = setup.parameters["limit"] is None and not setup.inputs & {"masked", "carry"}
    if is_plain and skips_nan and dtype.kind != "c":
        return LastNumber(dtype)
    return LastValue(dtype, skips_nan)


def _limit(setup: Setup) -> dict[str, np.generic]:
    return {"limit": min(np.int64(setup.parameters["limit"] or _NEVER), _NEVER - 1)}


_UNFILLED = Operation(
    name="unfilled",
    operator=lambda setup: Unfilled(setup.source, skips_nan=False),
    missing=left_to_operator,
    keywords=_Keywords,
    constants=_limit,
)
FFILL = Operation(
    name="ffill",
    doc="Fill each missing value with the nearest earlier one that is present.",
    examples=[
        Example("[np.nan, 1, np.nan, np.nan, 4]", [np.nan, 1.0, 1.0, 1.0, 4.0]),
        Example("[np.nan, 1, np.nan, np.nan, 4]", [np.nan, 1.0, 1.0, np.nan, 4.0], "limit=1"),
    ],
    operator=_operator,
    missing=left_to_operator,
    kinds="biufcmM",
    dtype=native,
    keywords=_Keywords,
    constants=_limit,
    reads="validity",
    result="value",
    measures="level",
    mask=_UNFILLED,
    is_blank=lambda state: state[-1] >= _NEVER,
    gradient=OfSteps(Fills),
)
BFILL = replace(
    FFILL,
    name="bfill",
    doc="Fill each missing value with the nearest later one that is present.",
    examples=[Example("[np.nan, 1, np.nan, 3, np.nan]", [1.0, 1.0, 3.0, 3.0, np.nan])],
    implies=lambda _: {"reverse": True},
)
