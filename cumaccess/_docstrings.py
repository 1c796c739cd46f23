"""The description of each parameter, written once for all public functions."""

import inspect
from collections.abc import Callable
from typing import Any, TypeVar

_Function = TypeVar("_Function", bound=Callable[..., Any])

_PARAMETERS = {
    "x": """array_like
    A NumPy, CuPy or Numba device array, or a list: bool, integers, float32 or float64.""",
    "axis": """int
    The axis to scan. An array may leave it out only if it has a single one. pandas objects also
    take "index" and "columns".""",
    "dim": """hashable, iterable of hashables or None
    The dimension to scan. Several, or all (None or ``...``), are scanned in turn.""",
    "skipna": """bool
    Whether to leave NaN out. If False, the result is NaN from the first NaN on.""",
    "numeric_only": """bool
    Whether to drop the columns that are not numbers.""",
    "gaps": """{"keep", "carry", "fill"}
    What a skipped position shows: NaN, or the result so far. Before the first value, "carry"
    shows NaN, and "fill" shows 0 for a sum and 1 for a product.""",
    "reverse": """bool
    Whether to scan from the end.""",
    "exclusive": """bool
    Whether each result leaves its own element out. Sums then start at 0, products at 1, and
    minima and maxima at NaN, so that those of integers need `initial`.""",
    "initial": """scalar or array_like, optional
    A value taken in before the first element: one for all lanes, or one for each. It must fit
    the result's dtype. On an accessor, a labelled one is aligned by its labels.""",
    "dtype": """dtype, optional
    The dtype of the result, to which the input is cast first. By default, bool and small
    integers give 64-bit integers.""",
    "out": """array, optional
    Where to write the result, of its shape and dtype. It may be `x` itself or overlap it.""",
    "keep_attrs": """bool, optional
    Whether to keep `attrs`. They are kept unless this, or xarray's own option, is False.""",
    "engine": """{None, "cpu", "cuda"}
    Where to compute. None is where the data lives, unless `set_options` chose an engine.""",
}

_RETURNS = """Returns
-------
result
    A container of the input's kind and shape, in the same place."""


def documented(function: _Function) -> _Function:
    """Insert the Parameters and Returns sections after a docstring's summary."""
    if function.__doc__:  # python -OO strips it
        summary, rest = inspect.cleandoc(function.__doc__).split("\n\n", 1)
        names = [name for name in inspect.signature(function).parameters if name != "self"]
        parameters = "\n".join(f"{name} : {_PARAMETERS[name]}" for name in names)
        function.__doc__ = (
            f"{summary}\n\nParameters\n----------\n{parameters}\n\n{_RETURNS}\n\n{rest}"
        )
    return function
