"""`log(sum(exp(x)))`."""

from dataclasses import replace

import numpy as np

from cumaccess_kernels.operators import LogOdds, LogSumExp

from .gradients.scans import OfOdds, OfSteps
from .gradients.steps import Shares
from .keywords import SeededKeywords
from .operation import Example, Operation

LOGSUMEXP = Operation(
    name="logsumexp",
    function="logcumsumexp",
    doc="Return the running ``log(sum(exp(x)))``, which never overflows on the way.",
    examples=[Example("[0, 1000]", [0.0, 1000.0])],
    operator=lambda setup: LogSumExp(setup.dtype),
    keywords=SeededKeywords,
    # Before the first value, the result is missing and not -inf.
    implies=lambda given: {} if given.get("gaps") == "keep" else {"gaps": "carry"},
    neutral=True,
    ufunc=np.logaddexp,
    gradient=OfSteps(Shares, through="odds"),
)
# The gradient finds this by name. It cannot go by the results: 1e20 + log(2) is 1e20.
_ODDS = replace(
    LOGSUMEXP,
    name="odds",
    operator=lambda setup: LogOdds(setup.dtype),
    gradient=OfOdds(Shares, through="odds"),
)
