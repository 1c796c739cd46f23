"""Treatments of missing values. Each wraps an operator, for no more than a call needs."""

from dataclasses import replace

from cumaccess_kernels import operators
from cumaccess_kernels.dtypes import has_nan
from cumaccess_kernels.operators import Extreme, Operator

from .setup import Setup


def skip(operator: Operator, setup: Setup) -> Operator:
    """Leave out masked elements and, with `skipna`, NaN. `gaps` says what their results are."""
    if not setup.nan_is_missing:  # the mask alone says what is, and has the gaps
        ignores = setup.rules.nan == "value but no extreme" and isinstance(operator, Extreme)
        setup = setup._replace(skipna=ignores, gaps="carry")
    operator = _skip_nan(operator, setup)
    return operators.SkipMasked(operator) if "masked" in setup.inputs else operator


def left_to_operator(operator: Operator, setup: Setup) -> Operator:
    """Add nothing, since the operator itself looks for NaN and reads the input `MASKED`."""
    return operator


def _skip_nan(operator: Operator, setup: Setup) -> Operator:
    can_be_missing, gaps, exclusive = has_nan(operator.dtype), setup.gaps, setup.exclusive
    skips = setup.skipna and (has_nan(setup.source) or (setup.has_start and can_be_missing))
    if not isinstance(operator, Extreme):
        if skips and can_be_missing and gaps == "carry" and setup.neutral and not exclusive:
            operator = operators.MissingUntilSeen(operator)
        if skips:
            operator = operators.Skip(operator)
    elif skips and gaps == "keep" and not exclusive:
        operator = operators.Skip(replace(operator, nan="absent"))  # no result is the identity
    elif skips:
        operator = replace(operator, nan="loses")
    elif exclusive and not setup.has_start:
        if not can_be_missing:
            raise ValueError(
                f"{setup.name} with exclusive=True starts at a missing value, which {setup.source} "
                "does not have: give initial as well"
            )
        operator = operators.MissingUntilSeen(operator)
    return operators.KeepGaps(operator) if skips and gaps == "keep" and can_be_missing else operator
