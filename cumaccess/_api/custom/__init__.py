"""The user's own operators and steps."""

from .methods import method, window_method
from .operator import Operator
from .recorded import check_step, function_for, operands_in, recorded

__all__ = [
    "Operator",
    "check_step",
    "function_for",
    "method",
    "operands_in",
    "recorded",
    "window_method",
]
