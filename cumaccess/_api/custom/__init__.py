"""The user's own operators and steps."""

from .methods import method, window_method
from .operator import Operator
from .recorded import check_step, function_for, recorded, values_in

__all__ = [
    "Operator",
    "check_step",
    "function_for",
    "method",
    "recorded",
    "values_in",
    "window_method",
]
