"""The first and the last value, which are only reductions."""

from dataclasses import replace
from functools import partial

import numpy as np

from cumaccess_kernels.dtypes import native
from cumaccess_kernels.operators import Operator, Outermost

from .keywords import LabelledKeywords
from .operation import Example, Operation
from .setup import Setup


def _operator(last: bool, setup: Setup) -> Operator:
    return Outermost(setup.kernel_dtype, last, setup.tally)


FIRST = Operation(
    name="first",
    doc="Return the first value.",
    examples=[Example("[np.nan, 5, 7]", [np.nan, 5.0, 5.0])],
    operator=partial(_operator, False),
    kinds="biufcmM",
    dtype=native,
    keywords=LabelledKeywords,
    reads="validity",
    result="value",
    measures="level",
)
LAST = replace(
    FIRST,
    name="last",
    doc="Return the last value.",
    examples=[Example("[5, 7, np.nan]", [5.0, 7.0, 7.0])],
    operator=partial(_operator, True),
)
