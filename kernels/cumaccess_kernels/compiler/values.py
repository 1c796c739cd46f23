"""What traced code is made of: stand-ins for NumPy values, joined to NumPy's functions on them."""

from .standins import (
    Branch,
    Value,
    as_bit,
    as_value,
    builder,
    either,
    llvm_type,
    repeat,
    stack,
)
from .ufuncs import apply

__all__ = [
    "Branch",
    "Value",
    "as_bit",
    "as_value",
    "builder",
    "either",
    "llvm_type",
    "repeat",
    "stack",
]

Value.dispatch = apply
