"""From a call and the dtypes and shapes of its data to the kernels' steps. No data are touched."""

from .call import Call
from .plan import Plan, input_dtype, plan_for, refuse_empty
from .steps import Facts, Step

__all__ = [
    "Call",
    "Facts",
    "Plan",
    "Step",
    "input_dtype",
    "plan_for",
    "refuse_empty",
]
