"""The description of each parameter, written once for all public functions."""

import inspect
from collections.abc import Callable
from typing import Any, TypeVar

_Function = TypeVar("_Function", bound=Callable[..., Any])

_PARAMETERS = {
    "x": """array_like
    A NumPy, masked, CuPy, PyTorch, JAX, Numba, DLPack or dask array, or a list. It holds bool,
    integers, floats or, where they have a meaning, complex numbers, dates or durations.""",
    "axis": """int
    The axis to scan. An array may leave it out only if it has a single one. pandas objects also
    take "index" and "columns".""",
    "dim": """hashable, iterable of hashables or None
    The dimension to scan. Several, or all (None or ``...``), are scanned in turn.""",
    "skipna": """bool
    Whether to leave out what is missing: NaN, NaT, NA, null or masked. If False, the result is
    missing from the first of them on, and a position stays there.""",
    "numeric_only": """bool
    Whether to drop the columns that are not numbers.""",
    "gaps": """{"keep", "carry", "fill"}
    What a skipped position shows: missing, or the result so far. Before the first value, "carry"
    shows missing, and "fill" shows 0 for a sum and 1 for a product. pandas' default, None, is
    "keep", or "carry" with `exclusive`, so that no result depends on its own row's value.""",
    "reverse": """bool
    Whether to scan from the end.""",
    "exclusive": """bool
    Whether each result leaves its own element out. Sums, counts and streaks then start at 0,
    products at 1, `logcumsumexp` at -inf, and the rest at missing, so that minima and maxima of
    integers need `initial`.""",
    "initial": """scalar or array_like, optional
    A value taken in before the first element of each lane, group and run: one for all lanes, or
    one for each. It must fit the result's dtype. On an accessor, it is aligned by its labels.""",
    "by": """array_like or list of them, optional
    Keys along the axis. Each group is scanned apart, and a missing key gives a missing result.
    Accessors also take `pd.Grouper` and the names of columns, levels and coordinates, such as
    "time.month". A column that is named is left out of the result.""",
    "reset": """array_like of bool, optional
    True starts a new run at that element, in its own group. It is 1-D along the axis, or broadcasts
    to the data. Accessors also take a name as for `by` or, failing that, a frequency: "YS-OCT".""",
    "lower": """scalar, optional
    The total is raised to this at every step. It must fit the result's dtype.""",
    "upper": """scalar, optional
    The total is lowered to this at every step. It must fit the result's dtype.""",
    "decay": """float or array_like, optional
    Makes each step ``y = decay * y + x``, and the result float. A skipped step still decays. An
    array is 1-D along the axis, or broadcasts to the data; one that fits both ways is refused.
    It cannot be combined with `lower` or `upper`.""",
    "ddof": """int
    The divisor is the count less this. Until that is positive, the result is missing.""",
    "relative": """bool
    Whether to give ``(x - peak) / abs(peak)``, or else ``x - peak``. Neither is ever positive.""",
    "dtype": """dtype, optional
    The dtype of the result, to which the input is cast first. By default, bool and small
    integers give 64-bit integers.""",
    "ties": """{"first", "last"}
    Which of several equal values to point at: that at the lowest position, or the highest.""",
    "out": """array, optional
    Where to write the result, of its shape and dtype. It may be `x` itself or overlap it.
    A dask array takes none.""",
    "keep_attrs": """bool, optional
    Whether to keep those `attrs` that are true of the result, as `valid_range` or the `units` of a
    count are not. They are kept unless this, or xarray's own option, is False.""",
    "engine": """{None, "cpu", "cuda"}
    Where to compute. None is where the data lives, unless `set_options` chose an engine.""",
}

_SAME_SHAPE = "A container of the input's kind and shape, in the same place."


def _documenter(result: str, **own: str) -> Callable[[_Function], _Function]:
    """Return a decorator that inserts Parameters and Returns after a docstring's summary."""

    def document(function: _Function) -> _Function:
        if function.__doc__:  # python -OO strips it
            summary, rest = inspect.cleandoc(function.__doc__).split("\n\n", 1)
            names = [name for name in inspect.signature(function).parameters if name != "self"]
            parameters = "\n".join(f"{n} : {own.get(n) or _PARAMETERS[n]}" for n in names)
            function.__doc__ = (
                f"{summary}\n\nParameters\n----------\n{parameters}\n\n"
                f"Returns\n-------\nresult\n    {result}\n\n{rest}"
            )
        return function

    return document


documented = _documenter(_SAME_SHAPE)

documented_reduction = _documenter(
    """What the host's own reduction returns, in the input's place. Of nothing but skipped values,
    a sum is 0, a product 1, a position -1, and the rest are missing.""",
    axis="""int, tuple of ints or None
    The axes to reduce; None is all. Positions take no tuple. pandas objects take one axis, also
    as "index" or "columns".""",
    dim="""hashable, iterable of hashables or None
    The dimensions to reduce; None or ``...`` is all.""",
    skipna="""bool
    Whether to leave missing values out. If False, the first gives missing, or its position.""",
    keepdims="""bool
    Whether the reduced axes stay, with size 1.""",
)

documented_rounding = _documenter(
    _SAME_SHAPE + " It has the input's dtype.",
    x="""array_like
    A NumPy, masked, CuPy, PyTorch, JAX, Numba, DLPack or dask array, or a list, of reals.""",
    decimals="""int
    The digits to keep after the point; -2 rounds to hundreds. A float that already prints with
    no more than these is unchanged.""",
    mode="""{"half_even", "half_away"}
    Where a half goes: to the even digit, as in NumPy, or away from zero, as in C.""",
)
