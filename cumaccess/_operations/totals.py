"""Sums and products, and sums with bounds or with decay."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import timedelta
from functools import partial
from numbers import Complex, Number, Real
from typing import Annotated, Any

import numpy as np

from cumaccess_kernels import operators
from cumaccess_kernels.dtypes import computed_in, kind_of
from cumaccess_kernels.operators import Operator

from .._checks import check_integer, describe_kinds
from .gradients.reductions import of_product, of_sum
from .gradients.scans import OfSteps
from .gradients.steps import Products, Totals
from .keywords import Keyword, Keywords, Role, SeededKeywords, Typed
from .missing import skip
from .operation import Example, Operation, Probe, as_float, widened
from .setup import Setup

_INT64 = np.dtype(np.int64)
_NO_BOUND = {"lower": -np.inf, "upper": np.inf}

_LOWER = """scalar or array_like, optional
    The total is raised to this at every step. It must fit the result's dtype. An array is shaped
    as for `decay`, and also clips at a step that is skipped. Where it is missing, so is the total
    from then on, unless that step is skipped."""
_UPPER = """scalar or array_like, optional
    The total is lowered to this at every step. In all else it is as `lower`."""
_DECAY = """number or array_like, optional
    Makes each step ``y = decay * y + x``, and the result float or complex. A skipped step still
    decays. An array is 1-D along the axis, or broadcasts to the data; one that fits both ways is
    refused. With `lower` or `upper`, it must be 0 or more, and the step is then clipped."""
_MIN_COUNT = """int, optional
    The fewest values that have a result. With fewer, it is missing."""


def _check_min_count(name: str, value: Any) -> int:
    return 0 if value is None else check_integer(name, value, least=0)


class Counting(Keywords):
    """For a reduction to a total. A host sees to this, by a second reduction that counts."""

    min_count: Annotated[int | None, Keyword(_MIN_COUNT, _check_min_count)] = 0


class _ProdKeywords(SeededKeywords, Typed): ...


class _SumKeywords(_ProdKeywords):
    lower: Annotated[Any, Keyword(_LOWER, role=Role.PER_ELEMENT, endless=-np.inf)] = None
    upper: Annotated[Any, Keyword(_UPPER, role=Role.PER_ELEMENT, endless=np.inf)] = None
    decay: Annotated[Any, Keyword(_DECAY, role=Role.PER_ELEMENT, gap=np.nan, kinds="biufc")] = None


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
        if "decay" not in given:
            return {}
        return {"operation": TURNED if _is_complex(given["decay"]) else DECAYED}
    if _is_complex(given.get("decay")):
        raise TypeError("decay must be real if there are bounds")
    bounds = tuple(name for name in _NO_BOUND if name in given)
    unbounded = tuple(
        name
        for name, endless in _NO_BOUND.items()
        if isinstance(bound := given.get(name, endless), float | np.floating) and bound == endless
    )
    varies = any(_is_array(given[name]) for name in bounds)
    implied = {"bounds": bounds, "unbounded": unbounded, "varies": varies}
    return (
        {"operation": LEAKY if "decay" in given else CLAMPED} | implied | dict.fromkeys(unbounded)
    )


def _is_array(given: Any) -> bool:
    """Tell whether a bound is an array. It may be a name, lazy, or one for each variable."""
    if isinstance(given, Mapping):
        return any(map(_is_array, given.values()))
    return bool(getattr(given, "ndim", not isinstance(given, Number | timedelta)))


def _is_complex(given: Any) -> bool:
    if isinstance(given, Mapping):
        return any(map(_is_complex, given.values()))
    if isinstance(given, list | tuple):
        return any(map(_is_complex, given))
    if isinstance(given, Number):
        return not isinstance(given, Real) and isinstance(given, Complex)
    is_table = hasattr(type(given), "dtypes") and getattr(given, "ndim", 2) == 2
    dtypes = given.dtypes if is_table else [getattr(given, "dtype", None)]
    return any("complex" in str(each) for each in dtypes)  # PyTorch's have no `kind`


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
    gradient=OfSteps(Totals, reduction=of_sum),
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
    gradient=OfSteps(Products, reduction=of_product),
)


def _check_dtype(setup: Setup, kinds: str, qualifier: str) -> None:
    if kind_of(setup.dtype) not in kinds:
        raise TypeError(
            f"dtype must be {describe_kinds(kinds)} for a sum {qualifier}, not {setup.dtype}"
        )


def _clamped(setup: Setup) -> Operator:
    _check_dtype(setup, "iufm", "with bounds")
    varies = setup.parameters["varies"]
    if kind_of(setup.dtype) == "f":
        of_floats = operators.VaryingClampedSum if varies else operators.ClampedSum
        return of_floats(setup.dtype, setup.parameters["bounds"])
    exact = operators.VaryingClampedIntegerSum if varies else operators.ClampedIntegerSum
    return operators.OfDurations(exact(_INT64)) if setup.dtype.kind == "m" else exact(setup.dtype)


def _limits(setup: Setup) -> dict[str, np.generic]:
    """Return the dtype's limits, in place of the bounds that are left out."""
    dtype = setup.kernel_dtype
    limits = operators.limits_of(dtype).astype(dtype).view(_INT64 if dtype.kind == "m" else dtype)
    pairs = zip(_NO_BOUND, limits, strict=True)
    return {name: limit for name, limit in pairs if name in setup.parameters["unbounded"]}


def _check_bounds(given: Mapping[str, np.ndarray]) -> None:
    if "decay" in given and (negative := given["decay"] < 0).any():
        raise ValueError(f"decay must be 0 or more with bounds, not {given['decay'][negative][0]}")
    if "lower" in given and "upper" in given and (crossed := given["lower"] > given["upper"]).any():
        lower, upper = (np.broadcast_to(given[e], crossed.shape)[crossed][0] for e in _NO_BOUND)
        raise ValueError(f"lower must not be above upper, but {lower} is above {upper}")


def _saturates(setup: Setup) -> Probe | None:
    if not (_must_fit(setup) and (unbounded := setup.parameters["unbounded"])):
        return None
    before = setup._replace(gaps="fill", exclusive=True)
    return Probe(operators.Saturates(skip(_clamped(before), before), unbounded), exclusive=True)


def _decayed(setup: Setup) -> Operator:
    _check_dtype(setup, "fc", "with decay")
    is_complex = setup.dtype.kind == "c"
    return (operators.ComplexDecayedSum if is_complex else operators.DecayedSum)(setup.dtype)


def _as_complex(source: np.dtype) -> np.dtype:
    return np.promote_types(computed_in(as_float(source)), np.complex64)


def _leaky(setup: Setup) -> Operator:
    _check_dtype(setup, "f", "with decay and bounds")
    return operators.LeakySum(setup.dtype)


CLAMPED = replace(
    SUM,
    qualifier=" with bounds",
    operator=_clamped,
    kinds="biufm",
    constants=_limits,
    check_values=_check_bounds,
    ufunc=None,
    overflow=_saturates,
    within_sizes=False,
    states_convert=False,
)
DECAYED = replace(
    SUM,
    qualifier=" with decay",
    operator=_decayed,
    kinds="biufc",
    dtype=as_float,
    result="other",
    ufunc=None,
    overflow=None,
)
TURNED = replace(DECAYED, qualifier=" with complex decay", dtype=_as_complex)
LEAKY = replace(
    DECAYED,
    qualifier=" with decay and bounds",
    operator=_leaky,
    kinds="biuf",
    check_values=_check_bounds,
)
# Quicker than a probe, this tells that most sums are far from overflowing.
SUM_OF_SIZES = replace(SUM, name="sizes", operator=lambda setup: operators.Magnitudes(setup.dtype))
