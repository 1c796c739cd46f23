"""The mean, the variance and the standard deviation."""

from dataclasses import replace
from functools import partial
from typing import Annotated

import numpy as np

from cumaccess_kernels.operators import Deviation, Mean, SplitMean, Variance

from .._checks import check_integer
from .gradients.moments import OfMoments
from .keywords import Keyword, Keywords, ScanKeywords
from .operation import Example, Operation

_DDOF = """int
    The divisor is the count less this. Until that is positive, the result is missing."""


class Freed(Keywords):
    """For a statistic that has degrees of freedom."""

    ddof: Annotated[int, Keyword(_DDOF, partial(check_integer, least=0))] = 0


class _Keywords(ScanKeywords, Freed): ...


MEAN = Operation(
    name="mean",
    function="cummean",
    doc="Return the running mean.",
    examples=[Example("[1, 3, 8]", [1.0, 2.0, 4.0])],
    operator=lambda setup: (SplitMean if setup.dtype == np.float64 else Mean)(setup.dtype),
    keywords=ScanKeywords,
    measures="level",
    gradient=OfMoments("mean"),
)
VAR = Operation(
    name="var",
    function="cumvar",
    doc="Return the running variance, which stays accurate however large the mean is.",
    examples=[Example("[1e9, 1e9 + 3, 1e9 + 6]", [np.nan, 4.5, 9.0], "ddof=1")],
    operator=lambda setup: Variance(setup.dtype),
    keywords=_Keywords,
    constants=lambda setup: {"ddof": np.float64(setup.parameters["ddof"])},
    too_few="ddof",
    gradient=OfMoments("var"),
)
STD = replace(
    VAR,
    name="std",
    function="cumstd",
    doc="Return the running standard deviation.",
    examples=[Example("[1, 5]", [0.0, 2.0], "ddof=0")],
    operator=lambda setup: Deviation(setup.dtype),
    measures="amount",
    gradient=OfMoments("std"),
)
