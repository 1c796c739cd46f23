"""Minima and maxima, with their positions and labels."""

from dataclasses import replace
from typing import Annotated, Any, Literal

import numpy as np

from cumaccess_kernels import operators
from cumaccess_kernels.dtypes import for_kernels, has_nan, native
from cumaccess_kernels.operators import Operator

from .gradients.reductions import of_extreme
from .gradients.scans import OfSteps
from .gradients.steps import Maxima, Minima
from .keywords import (
    Directed,
    Gapped,
    Grouped,
    Keyword,
    Keywords,
    ReduceKeywords,
    SeededKeywords,
    one_of,
)
from .operation import Example, Operation, as_int64
from .setup import Setup

_TIES = """{"first", "last"}
    Which of several equal values to point at: that at the lowest position, or the highest."""


class Tied(Keywords):
    """For a position or a label."""

    ties: Annotated[Literal["first", "last"], Keyword(_TIES, one_of("first", "last"))] = "first"


class _PositionKeywords(Gapped, Directed, Tied, Grouped): ...


class TieKeywords(ReduceKeywords, Tied):
    """The keywords of a reduction to a position or a label."""


def _minimum(setup: Setup) -> Operator:
    return operators.Minimum(for_kernels(native(setup.source)))


def _maximum(setup: Setup) -> Operator:
    return operators.Maximum(for_kernels(native(setup.source)))


def _locate(extreme: Any, setup: Setup) -> Operator:
    """Find an extreme's position. Without `skipna`, it stays at the first missing value."""
    masked = "masked" in setup.inputs
    skips_nan = (setup.skipna or not setup.nan_is_missing) and has_nan(setup.source)
    operator: Operator = operators.Position(
        replace(extreme, nan="loses" if skips_nan else "wins"),
        (setup.parameters["ties"] == "last") != setup.reverse,
        np.dtype("i4" if setup.length <= 2**31 else "i8"),
    )
    if not setup.skipna:
        return operators.StopAtMasked(operator) if masked else operator
    keeps_gaps = setup.gaps == "keep"
    if keeps_gaps and skips_nan and setup.nan_is_missing:
        operator = operators.KeepGaps(operator)
    return operators.SkipMasked(operator, keeps_gaps) if masked else operator


_LOWS, _HIGHS = "[3, 1, 1, 2]", "[5, 8, 8, 6]"

ARGMIN = Operation(
    name="argmin",
    function="cumargmin",
    doc="Return the position of the running minimum, or -1 where there is none.",
    examples=[Example(_LOWS, [0, 1, 1, 1]), Example(_LOWS, [0, 1, 2, 2], 'ties="last"')],
    operator=_minimum,
    missing=_locate,
    kinds="biufmM",
    dtype=as_int64,
    keywords=_PositionKeywords,
    reads="order",
    result="position",
)
ARGMAX = replace(
    ARGMIN,
    name="argmax",
    function="cumargmax",
    doc="Return the position of the running maximum, or -1 where there is none.",
    examples=[Example(_HIGHS, [0, 1, 1, 1])],
    operator=_maximum,
)
IDXMIN, IDXMAX = (
    replace(
        positions,
        name=name,
        function="cum" + name,
        doc=positions.doc.replace("position", "label").replace("-1", "missing"),
        examples=[Example(data, [2020, 2021, 2021, 2021])],
        result="label",
        locator=positions,
    )
    for name, positions, data in (("idxmin", ARGMIN, _LOWS), ("idxmax", ARGMAX, _HIGHS))
)
MIN = Operation(
    name="min",
    function="cummin",
    doc="Return the running minimum.",
    examples=[Example(_LOWS, [3, 1, 1, 1])],
    operator=_minimum,
    kinds="biufmM",
    dtype=native,
    keywords=SeededKeywords,
    reads="order",
    result="value",
    measures="level",
    ufunc=np.minimum,
    locator=ARGMIN,
    gradient=OfSteps(Minima, reduction=of_extreme),
)
MAX = replace(
    MIN,
    name="max",
    function="cummax",
    doc="Return the running maximum.",
    examples=[Example(_HIGHS, [5, 8, 8, 8]), Example(_HIGHS, [8, 8, 8, 6], "reverse=True")],
    operator=_maximum,
    ufunc=np.maximum,
    locator=ARGMAX,
    gradient=OfSteps(Maxima, reduction=of_extreme),
)
