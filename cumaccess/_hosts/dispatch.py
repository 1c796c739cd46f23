"""Choose the way for the data of an array function, and take inputs out of polars and Arrow."""

from typing import Any

import numpy as np

from .. import _execution
from .._arrays import is_arrow, is_lazy, is_polars, loaded
from .._checks import check_axis
from .._execution.packed import with_runs
from .._frameworks.dispatch import framework_for
from .._planning import Call
from .arrays import ArrayHost, lazily
from .columns import Pending
from .host import Host


def apply(call: Call, x: Any, axis: object = None, out: Any = None) -> Any:
    """Send a call on any array to its host, into dask's graph or a framework's, or to an engine."""
    if call.inputs or type(x) is not np.ndarray:
        if is_polars(x) or is_arrow(x):
            if out is not None:
                raise TypeError("out must be left out, since polars and Arrow take no writes")
            return host_for(x, axis).apply(call)
        if framework := framework_for(call, x):
            return framework(call, x, axis, out)
        call = with_runs(call, x, axis)
        if is_lazy(x):
            return lazily(Pending, call, x, axis, out)
    return _execution.execute(call, x, axis, out)


def host_for(x: Any, axis: object) -> Host:
    """Return the host of any array. Only their own data get polars and pyarrow imported."""
    if not (is_polars(x) or is_arrow(x)):
        return ArrayHost(x, axis)
    check_axis(axis, 1)
    if is_polars(x):
        from .polars.host import PolarsHost

        return PolarsHost(x)
    from .pyarrow import ArrowHost

    return ArrowHost(x, axis)


def as_input(value: Any) -> Any:
    """Return polars' or Arrow's numbers as NumPy's, with a mask, and anything else as it is."""
    if is_polars(value):
        from .._arrays import polars

        return polars.as_input(value)
    if is_arrow(value) or isinstance(value, loaded("pyarrow", "Scalar")):
        from . import pyarrow

        return pyarrow.as_input(value)
    return value
