"""Rounding down, up, towards zero and to the nearest value."""

import decimal
from dataclasses import replace
from typing import Annotated, Any, Literal, TypeAlias, get_args

from cumaccess_kernels import operators
from cumaccess_kernels.dtypes import native

from .._checks import describe_kinds
from .gradients import Flat
from .keywords import Keyword, OnEngine, one_of
from .operation import Example, Operation
from .setup import Setup

_Mode: TypeAlias = Literal["half_even", "half_away"]

_MODE = """{"half_even", "half_away"}
    Where a half goes: to the even digit, as in NumPy, or away from zero, as in C."""
_EXACT = decimal.Context(decimal.MAX_PREC, Emin=decimal.MIN_EMIN, Emax=decimal.MAX_EMAX)
_DECIMAL_MODES = {
    "floor": decimal.ROUND_FLOOR,
    "ceil": decimal.ROUND_CEILING,
    "trunc": decimal.ROUND_DOWN,
    "half_even": decimal.ROUND_HALF_EVEN,
    "half_away": decimal.ROUND_HALF_UP,
}


class _ToNearest(OnEngine):
    mode: Annotated[_Mode, Keyword(_MODE, one_of(*get_args(_Mode)))] = "half_even"


def _operator(setup: Setup) -> Any:
    mode, decimals = setup.parameters["mode"], setup.parameters["decimals"]
    if setup.source.kind == "b" and decimals < 0:
        raise TypeError(
            f"the dtype of the data for {setup.name} must be {describe_kinds('if')}, not bool"
        )
    return operators.rounding(setup.dtype, mode, decimals)


def exactly(number: Any, mode: str, decimals: int) -> Any:
    """Round an integer or a Decimal of any size, whatever the thread's decimal context."""
    if not isinstance(number, decimal.Decimal):
        if decimals >= 0:
            return number
        return int(exactly(decimal.Decimal(int(number)), mode, decimals))
    exponent = number.as_tuple().exponent  # a letter for NaN and infinity
    if isinstance(exponent, str) or exponent >= -decimals:
        return number
    return number.quantize(decimal.Decimal((0, (1,), -decimals)), _DECIMAL_MODES[mode], _EXACT)


FLOOR = Operation(
    name="floor",
    doc="Round down, to a number of decimals.",
    examples=[Example("[0.29, 0.299, -0.291]", [0.29, 0.29, -0.3], "2")],
    operator=_operator,
    dtype=native,
    keywords=OnEngine,
    implies=lambda _: {"mode": "floor"},
    gradient=Flat(),
)
CEIL = replace(
    FLOOR,
    name="ceil",
    doc="Round up, to a number of decimals.",
    examples=[Example("[101, 200, -199]", [200, 200, -100], "-2")],
    implies=lambda _: {"mode": "ceil"},
)
TRUNC = replace(
    FLOOR,
    name="trunc",
    doc="Round towards zero, to a number of decimals.",
    examples=[Example("[1.9, -1.9]", [1.0, -1.0])],
    implies=lambda _: {"mode": "trunc"},
)
ROUND = Operation(
    name="round",
    doc="Round to the nearest value, to a number of decimals.",
    examples=[
        Example("[0.5, 1.5, 2.5]", [0.0, 2.0, 2.0]),
        Example("[0.5, 1.5, 2.5]", [1.0, 2.0, 3.0], 'mode="half_away"'),
    ],
    operator=_operator,
    dtype=native,
    keywords=_ToNearest,
    gradient=Flat(),
)
