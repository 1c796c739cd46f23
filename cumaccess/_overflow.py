"""Totals that must not wrap. They are checked first, so that an error leaves `out` as it was."""

from typing import Any

import numpy as np

from . import _engines
from ._arrays import adapt
from ._operations import Operation
from ._prepare import Prepared, Rules


def may_not_wrap(operation: Operation, rules: Rules, dtype: np.dtype) -> bool:
    """Tell whether a result must be checked."""
    if operation.result == "fall":  # which would turn into a rise
        return dtype.kind in "im"
    return operation.result == "total" and dtype.kind in ("ium" if rules.overflow else "m")


def on_host(job: Prepared) -> Any:
    """Run a job, and return its result as NumPy's."""
    result = job()
    if isinstance(result, np.generic | np.ndarray):
        return result
    return _engines.to_numpy(adapt(result, "the result"))


def refuse_overflow(overflows: np.ndarray, rules: Rules, name: str, dtype: np.dtype) -> None:
    """Raise if a probe has found a total that leaves its dtype."""
    if overflows.any():
        also = " (overflow in timedelta operation)" * (dtype.kind == "m")  # pandas' words
        error = rules.overflow or ValueError
        raise error(f"overflow in {name}: a result does not fit {dtype}{also}")
