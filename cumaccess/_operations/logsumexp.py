"""`log(sum(exp(x)))`."""

from typing import Any

import numpy as np

from cumaccess_kernels.operators import LogSumExp

from .keywords import SeededKeywords
from .operation import Example, Operation


def _share(part: Any, whole: Any) -> Any:
    """Return `exp(part - whole)` of tensors, without the NaN of two infinities."""
    distance = (part - whole).masked_fill(part == np.inf, 0)
    return distance.masked_fill(part == -np.inf, -np.inf).exp()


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
    slopes=lambda before, value, after, _: (_share(before, after), _share(value, after)),
)
