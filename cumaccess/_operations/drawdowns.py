"""The fall from the highest value so far."""

from typing import Annotated

import numpy as np

from cumaccess_kernels.dtypes import native
from cumaccess_kernels.operators import Drawdown, RelativeDrawdown, Rises

from .gradients.scans import OfSteps
from .gradients.steps import Falls, RelativeFalls
from .keywords import Grouped, Keyword, Reversible, Seeded, Skipping
from .missing import skip
from .operation import Example, Operation, Probe
from .setup import Setup

_RELATIVE = """bool
    Whether to give ``(x - peak) / abs(peak)``, or else ``x - peak``. Neither is ever positive."""


class _Keywords(Skipping, Reversible, Seeded, Grouped):
    relative: Annotated[bool, Keyword(_RELATIVE)] = False


def of_difference(source: np.dtype) -> np.dtype:
    """Return the dtype of a difference of two values."""
    if source.kind == "M":
        return np.dtype(native(source).str.replace("M8", "m8"))
    return np.dtype(np.int64) if source.kind in "biu" else native(source)


def of_peak(source: np.dtype) -> np.dtype:
    """Return the dtype of the value that is subtracted."""
    is_beyond_result = source.kind == "M" or native(source) == np.uint64
    return native(source) if is_beyond_result else of_difference(source)


def _rises(setup: Setup) -> Probe | None:
    """Look for a fall that has wrapped, and so turned into a rise."""
    if setup.dtype.kind in "im" and (setup.source.itemsize == 8 or "initial" in setup.inputs):
        return Probe(Rises(skip(Drawdown(setup.kernel_dtype), setup)), exclusive=False)
    return None


_AS_SHARE = Operation(
    name="drawdown",
    qualifier=" with relative=True",
    operator=lambda setup: RelativeDrawdown(setup.dtype),
    keywords=_Keywords,
    gradient=OfSteps(RelativeFalls, state="max"),
)
DRAWDOWN = Operation(
    name="drawdown",
    doc="Return how far each value lies under the running maximum.",
    examples=[
        Example("[4, 8, 6, 9]", [0, 0, -2, 0]),
        Example("[4, 8, 6, 9]", [0.0, 0.0, -0.25, 0.0], "relative=True"),
    ],
    operator=lambda setup: Drawdown(setup.kernel_dtype),
    kinds="biufmM",
    dtype=of_difference,
    keywords=_Keywords,
    implies=lambda given: {
        "gaps": "keep",
        **({"operation": _AS_SHARE} if given.get("relative") else {}),
    },
    input_dtype=of_peak,
    measures="amount",
    overflow=_rises,
    within_sizes=True,
    gradient=OfSteps(Falls, state="max"),
)
