"""Sums and products, and sums with bounds or with decay."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Annotated, Any

import numpy as np

from cumaccess_kernels import operators
from cumaccess_kernels.dtypes import kind_of
from cumaccess_kernels.operators import Operator

from .._checks import check_integer, describe_kinds
from .keywords import Keyword, Keywords, Role, SeededKeywords, Typed
from .missing import skip
from .operation import Example, Operation, Probe, as_float, widened
from .setup import Setup

_INT64 = np.dtype(np.int64)
_NO_BOUND = {"lower": -np.inf, "upper": np.inf}

_LOWER = """scalar, optional
    The total is raised to this at every step. It must fit the result's dtype."""
_UPPER = """scalar, optional
    The total is lowered to this at every step. It must fit the result's dtype."""
_DECAY = """float or array_like, optional
    Makes each step ``y = decay * y + x``, and the result float. A skipped step still decays. An
    array is 1-D along the axis, or broadcasts to the data; one that fits both ways is refused.
    It cannot be combined with `lower` or `upper`."""
_MIN_COUNT = """int, optional
    The fewest values that have a result. With fewer, it is missing."""


def _check_min_count(name: str, value: Any) -> int:
    return 0 if value is None else check_integer(name, value, least=0)


class Counting(Keywords):
    """For a reduction to a total. A host sees to this, by a second reduction that counts."""

    min_count: Annotated[int | None, Keyword(_MIN_COUNT, _check_min_count)] = 0


class _ProdKeywords(SeededKeywords, Typed): ...


class _SumKeywords(_ProdKeywords):
    lower: Annotated[Any, Keyword(_LOWER, role=Role.SCALAR)] = None
    upper: Annotated[Any, Keyword(_UPPER, role=Role.SCALAR)] = None
    decay: Annotated[Any, Keyword(_DECAY, role=Role.PER_ELEMENT, gap=np.nan)] = None


def _sum(setup: Setup) -> Operator:
    dtype = setup.kernel_dtype
    if dtype.kind == "m":
        return operators.OfDurations(operators.Sum(_INT64))
    if dtype == np.float64 and setup.inputs & {"head", "group"}:  # as pandas' grouped sums are
        return operators.CompensatedSum(dtype)
    return operators.ComplexSum(dtype) if dtype.kind == "c" else operators.Sum(dtype)


def _product(setup: Setup) -> Operator:
    dtype = setup.dtype
    return operators.ComplexProduct(dtype) if dtype.kind == "c" else operators.Product(dtype)


def _must_fit(setup: Setup) -> bool:
    """Tell whether a total may not wrap. NumPy's integers do, but no durations."""
    return setup.dtype.kind in ("ium" if setup.rules.overflow else "m")


def _wraps(ufunc: np.ufunc, setup: Setup) -> Probe | None:
    probe = operators.Overflows(setup.kernel_dtype, ufunc)
    return Probe(skip(probe, setup), setup.exclusive) if _must_fit(setup) else None


def _which_sum(given: Mapping[str, Any]) -> Mapping[str, Any]:
    if "lower" not in given and "upper" not in given:
        return {"operation": DECAYED} if "decay" in given else {}
    if "decay" in given:
        raise ValueError("decay cannot be combined with lower or upper")
    bounds = tuple(name for name in _NO_BOUND if name in given)
    unbounded = tuple(
        name
        for name, endless in _NO_BOUND.items()
        if isinstance(bound := given.get(name, endless), float | np.floating) and bound == endless
    )
    implied = {"operation": CLAMPED, "bounds": bounds, "unbounded": unbounded}
    return implied | dict.fromkeys(unbounded)


SUM = Operation(
    name="sum",
    function="cumsum",
    doc="Return the running sum.",
    examples=[
        Example("[1, 2, 3]", [1, 3, 6]),
        Example("[1, 2, 3, 4]", [1, 2, 4, 6], 'by=["a", "b", "a", "b"]'),
        Example("[6, 6, -3, -20, 4]", [6, 10, 7, 0, 4], "lower=0, upper=10"),
    ],
    operator=_sum,
    kinds="biufcm",
    dtype=widened,
    keywords=_SumKeywords,
    implies=_which_sum,
    result="total",
    measures="amount",
    neutral=True,
    ufunc=np.add,
    overflow=partial(_wraps, np.add),
    within_sizes=True,
    slopes=lambda before, value, after, given: (given.get("decay", 1), 1),
)
PROD = Operation(
    name="prod",
    function="cumprod",
    doc="Return the running product.",
    examples=[Example("[2, 3, 4]", [2, 6, 24]), Example("[2, 3, 4]", [1, 2, 6], "exclusive=True")],
    operator=_product,
    kinds="biufc",
    dtype=widened,
    keywords=_ProdKeywords,
    result="total",
    neutral=True,
    ufunc=np.multiply,
    overflow=partial(_wraps, np.multiply),
    slopes=lambda before, value, after, _: (value, before),
)


def _check_dtype(setup: Setup, kinds: str, qualifier: str) -> None:
    if kind_of(setup.dtype) not in kinds:
        raise TypeError(
            f"dtype must be {describe_kinds(kinds)} for a sum {qualifier}, not {setup.dtype}"
        )


def _clamped(setup: Setup) -> Operator:
    _check_dtype(setup, "iufm", "with bounds")
    if setup.dtype.kind == "m":
        return operators.OfDurations(operators.ClampedIntegerSum(_INT64))
    if kind_of(setup.dtype) == "f":
        return operators.ClampedSum(setup.dtype, setup.parameters["bounds"])
    return operators.ClampedIntegerSum(setup.dtype)


def _limits(setup: Setup) -> dict[str, np.generic]:
    """Return the dtype's limits, in place of the bounds that are left out."""
    dtype = setup.kernel_dtype
    limits = operators.limits_of(dtype).astype(dtype).view(_INT64 if dtype.kind == "m" else dtype)
    pairs = zip(_NO_BOUND, limits, strict=True)
    return {name: limit for name, limit in pairs if name in setup.parameters["unbounded"]}


def _check_bounds(bounds: Mapping[str, Any]) -> None:
    if len(bounds) == 2 and (lower := bounds["lower"]) > (upper := bounds["upper"]):
        raise ValueError(f"lower must not be above upper, but {lower} is above {upper}")


def _saturates(setup: Setup) -> Probe | None:
    if not (_must_fit(setup) and (unbounded := setup.parameters["unbounded"])):
        return None
    before = setup._replace(gaps="fill", exclusive=True)
    return Probe(operators.Saturates(skip(_clamped(before), before), unbounded), exclusive=True)


def _clamped_slopes(before: Any, value: Any, after: Any, given: Mapping[str, Any]) -> Any:
    total, bounds = before + value, (float(given.get(*each)) for each in _NO_BOUND.items())
    inside = total.clamp(*bounds) == total
    return inside, inside


def _decayed(setup: Setup) -> Operator:
    _check_dtype(setup, "f", "with decay")
    return operators.DecayedSum(setup.dtype)


CLAMPED = replace(
    SUM,
    qualifier=" with bounds",
    operator=_clamped,
    kinds="biufm",
    constants=_limits,
    check_scalars=_check_bounds,
    ufunc=None,
    overflow=_saturates,
    within_sizes=False,
    states_convert=False,
    slopes=_clamped_slopes,
)
DECAYED = replace(
    SUM,
    qualifier=" with decay",
    operator=_decayed,
    kinds="biuf",
    dtype=as_float,
    result="other",
    ufunc=None,
    overflow=None,
)
# Quicker than a probe, this tells that most sums are far from overflowing.
SUM_OF_SIZES = replace(SUM, name="sizes", operator=lambda setup: operators.Magnitudes(setup.dtype))
