"""The statistics of rolling and of expanding windows, each made from the one definition."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Annotated, Any, NamedTuple

import numpy as np

from cumaccess_kernels import operators
from cumaccess_kernels.dtypes import BOOL, has_nan
from cumaccess_kernels.operators import Extreme, Operator, moments
from cumaccess_kernels.operators.ends import Ends
from cumaccess_kernels.operators.windows import (
    AtLeast,
    Averaged,
    BeforeItsTime,
    Counted,
    IntegerSum,
    PowerSums,
    Present,
    SkipUnpaired,
    TooFew,
)

from . import extremes, spans
from .counts import COUNT
from .gradients import Gradient
from .gradients.moments import OfMoments
from .gradients.moves import OfExtremes
from .keywords import Keyword, Keywords, Role
from .logsumexp import LOGSUMEXP
from .moments import MEAN, STD, VAR, Freed
from .operation import Example, Operation, Probe
from .setup import Setup
from .totals import PROD, SUM

_FLOAT, _NAN = np.dtype(np.float64), np.nan
_OTHER = """array_like
    The second variable, which is 1-D along the axis or broadcasts to the data. On an accessor, it
    is aligned by its labels. A pair counts only if both of its values are present."""

EXAMPLE, OTHER_EXAMPLE = "[1.0, 4.0, 2.0, 8.0, 5.0]", "[2, 1, 3, 5, 9]"  # the docstrings' data


class Paired(Keywords):
    """For a statistic of two variables."""

    other: Annotated[Any, Keyword(_OTHER, role=Role.PER_ELEMENT, gap=np.nan)] = None


class _PairedAndFreed(Paired, Freed): ...


def skip_missing(operator: Operator, setup: Setup) -> Operator:
    """Leave out masked elements and, if NaN is missing, those with one here or in `other`."""
    if has_nan(setup.source) and setup.nan_is_missing:
        operator = operators.Skip(operator)
    if "other" in setup.inputs and setup.nan_is_missing:
        operator = SkipUnpaired(operator)
    return operators.SkipMasked(operator) if "masked" in setup.inputs else operator


def at_least(operator: Operator, setup: Setup, as_float: bool = False) -> Operator:
    """Make the results of too few values missing."""
    counts = operator.count(operator.identity) is not None
    return AtLeast(operator if counts else Counted(operator, setup.tally), as_float)


def values_needed(setup: Setup) -> int:
    """Return the fewest values that have a result. Only a neutral statistic has one for none."""
    return max(setup.parameters["min_periods"] or 0, int(not setup.neutral))


def fewest(setup: Setup) -> dict[str, np.generic]:
    """Return `values_needed` as an operator's constant."""
    return {"fewest": np.int64(min(values_needed(setup), np.iinfo(setup.tally).max))}


def needing(values: Callable[[Mapping[str, Any]], int]) -> Callable[[Setup], dict[str, int]]:
    """Return the `mask_options` of a statistic that needs so many values, given its options."""
    return lambda setup: {"min_periods": max(values_needed(setup), values(setup.parameters))}


def needs_other(given: Mapping[str, Any]) -> None:
    """Raise unless there is a second variable."""
    if "other" not in given:
        raise TypeError("other must be given: there is no table of all pairs of columns")


def _becomes_float(setup: Setup) -> bool:
    """Tell whether integers become floats: in pandas, or to have a missing value."""
    if setup.dtype.kind not in "biu" or setup.is_masked:
        return False
    needed, reach = values_needed(setup), setup.reach
    may_be_empty = min(reach.behind, reach.ahead) < 0 if reach else setup.exclusive
    return setup.widens or setup.lacks_keys or needed > (0 if may_be_empty else 1)


def before_its_time(operator: Operator, setup: Setup) -> Operator:
    """Have an exclusive scan with times leave out all the steps at each one's own time."""
    return BeforeItsTime(operator) if setup.exclusive and "time" in setup.inputs else operator


def _quickest(operator: Operator, setup: Setup) -> Any:
    """Return an operator with the same results, for values of which none is missing."""
    if isinstance(operator, Extreme):
        return replace(operator, nan="absent" if setup.nan_is_missing else "wins")
    if setup.reach is None or setup.dtype == _FLOAT:
        return operator
    if isinstance(operator, operators.Mean):
        return Averaged(operators.Sum(setup.dtype), setup.tally)
    is_variance = isinstance(operator, operators.Variance) and operator.products == ((0, 0),)
    return PowerSums(operator) if is_variance else operator


def _of_values(operator: Operator, setup: Setup) -> Operator:
    operator = at_least(_quickest(operator, setup), setup, _becomes_float(setup))
    return before_its_time(skip_missing(operator, setup), setup)


def _of_rows(operator: Operator, setup: Setup) -> Operator:
    return before_its_time(at_least(operator, setup, _becomes_float(setup)), setup)


def _of_positions(extreme: Any, setup: Setup) -> Operator:
    later = setup.parameters["ties"] == "last"
    index = np.dtype(np.int64) if "position" in setup.inputs else setup.tally
    operator = at_least(operators.Position(_quickest(extreme, setup), later, index), setup)
    return before_its_time(skip_missing(operator, setup), setup)


def _sum(setup: Setup) -> Operator:
    if _becomes_float(setup):
        return IntegerSum(_FLOAT)
    # A window's errors leave with it, but those of a whole lane would pile up.
    is_long = setup.dtype == _FLOAT and not setup.reach
    return (operators.CompensatedSum if is_long else operators.Sum)(setup.dtype)


def _product(setup: Setup) -> Operator:
    return operators.Product(_FLOAT if _becomes_float(setup) else setup.dtype)


def _wraps(ufunc: np.ufunc, setup: Setup) -> Probe | None:
    has_room = setup.source.itemsize < 8 == setup.dtype.itemsize or setup.source.kind == "b"
    is_safe = ufunc is np.add and has_room and setup.length < 2**31
    if setup.dtype.kind not in "iu" or _becomes_float(setup) or is_safe:
        return None
    probe = skip_missing(operators.Overflows(setup.dtype, ufunc), setup)
    return Probe(before_its_time(probe, setup), setup.exclusive)


def _count(setup: Setup) -> Operator:
    return Present(setup.dtype, setup.tally, skips_nan=setup.nan_is_missing)


def _end(which: Any) -> Callable[[Setup], Operator]:
    return lambda setup: Ends(setup.kernel_dtype, setup.kernel_dtype, (which,), setup.tally)


def _of(kind: Callable[[np.dtype], Operator]) -> Callable[[Setup], Operator]:
    return lambda setup: kind(setup.dtype)


class _Statistic(NamedTuple):
    """An operation, with what it takes beyond a window's keywords."""

    operation: Operation
    doc: str  # what it returns of each window
    results: Sequence[float]  # of the example: four, then the last if rolling, and if expanding
    keywords: Any = Keywords
    arguments: str = ""


def _variant(base: Operation, **traits: Any) -> Operation:
    """Return a model for both families. It has one of its own, so as to hide no plain operation."""
    return replace(base, family="window", **traits)


_TOTAL: dict[str, Any] = {"result": "other", "kinds": "biuf"}
_COUNT = _variant(COUNT, operator=_count)
_SUM = _variant(SUM, operator=_sum, overflow=partial(_wraps, np.add), **_TOTAL)
_PROD = _variant(PROD, operator=_product, overflow=partial(_wraps, np.multiply), **_TOTAL)
_VAR = _variant(VAR, mask_options=needing(lambda own: own["ddof"] + 1))
_STD = _variant(STD, mask_options=_VAR.mask_options)
_SEM = _variant(_STD, name="sem", operator=_of(moments.StandardError))
_COV = _variant(_VAR, name="cov", operator=_of(moments.Covariance))
_CORR = _variant(
    VAR, name="corr", operator=_of(moments.Correlation), mask_options=needing(lambda _: 2)
)
_SHAPE = _variant(MEAN, measures="other")
_SKEW = _variant(
    _SHAPE, name="skew", operator=_of(moments.Skewness), mask_options=needing(lambda _: 3)
)
_KURT = _variant(
    _SHAPE, name="kurt", operator=_of(moments.Kurtosis), mask_options=needing(lambda _: 4)
)
_FIRST = _variant(extremes.MIN, name="first", operator=_end("first"))
_LAST = _variant(extremes.MIN, name="last", operator=_end("last"))
_DDOF, _PAIR = (Freed, "ddof=1"), (_PairedAndFreed, f"{OTHER_EXAMPLE}, ddof=1")
_LOWS, _HIGHS = [0, 0, 0, 0, 2, 0], [0, 1, 1, 3, 3, 3]
_STATISTICS = (
    _Statistic(_COUNT, "how many values are present in", [1, 2, 3, 4, 4, 5]),
    _Statistic(_SUM, "the sum of", [1, 5, 7, 15, 19, 20]),
    _Statistic(_PROD, "the product of", [1, 4, 8, 64, 320, 320]),
    _Statistic(MEAN, "the mean of", [1, 2.5, 2.33, 3.75, 4.75, 4]),
    _Statistic(_VAR, "the variance of", [_NAN, 4.5, 2.33, 9.58, 6.25, 7.5], *_DDOF),
    _Statistic(_STD, "the standard deviation of", [_NAN, 2.12, 1.53, 3.1, 2.5, 2.74], *_DDOF),
    _Statistic(_SEM, "the mean's standard error in", [_NAN, 1.5, 0.88, 1.55, 1.25, 1.22], *_DDOF),
    _Statistic(_SKEW, "the unbiased skewness of", [_NAN, _NAN, 0.94, 1.14, 0.56, 0.61]),
    _Statistic(_KURT, "the unbiased excess kurtosis of", [_NAN, _NAN, _NAN, 0.76, 0.93, -0.13]),
    _Statistic(extremes.MIN, "the minimum of", [1, 1, 1, 1, 2, 1]),
    _Statistic(extremes.MAX, "the maximum of", [1, 4, 4, 8, 8, 8]),
    _Statistic(_FIRST, "the first value that is present in", [1, 1, 1, 1, 4, 1]),
    _Statistic(_LAST, "the last value that is present in", [1, 4, 2, 8, 5, 5]),
    _Statistic(extremes.ARGMIN, "the position of the minimum, or -1, of", _LOWS, extremes.Tied),
    _Statistic(extremes.ARGMAX, "the position of the maximum, or -1, of", _HIGHS, extremes.Tied),
    _Statistic(extremes.IDXMIN, "the minimum's label in", [2020 + e for e in _LOWS], extremes.Tied),
    _Statistic(
        extremes.IDXMAX, "the maximum's label in", [2020 + e for e in _HIGHS], extremes.Tied
    ),
    _Statistic(LOGSUMEXP, "``log(sum(exp(x)))`` of", [1, 4.05, 4.17, 8.02, 8.07, 8.07]),
    _Statistic(_COV, "the covariance in", [_NAN, -1.5, -1, 3.58, 3.17, 4.25], *_PAIR),
    _Statistic(_CORR, "the correlation in", [_NAN, -1, -0.65, 0.68, 0.37, 0.49], *_PAIR),
)

_GRADIENTS: dict[str, Gradient] = {
    **{name: OfMoments(name) for name in ("sum", "mean", "var", "std")},
    "min": OfExtremes("argmin", operators.Minimum),
    "max": OfExtremes("argmax", operators.Maximum),
}


def _family(family: str, keywords: type, implies: Callable, reach: Any) -> dict[str, Operation]:
    found: dict[str, Operation] = {}

    @cache
    def mask_for(neutral: bool) -> Operation:
        return Operation(
            name="too few" + " for a total" * neutral,
            family=family,
            operator=lambda setup: TooFew(BOOL, setup.tally),
            missing=before_its_time,
            keywords=keywords,
            constants=fewest,
            reach=reach,
            neutral=neutral,
        )

    def implied(own: type, given: Mapping[str, Any]) -> Mapping[str, Any]:
        if issubclass(own, Paired):
            needs_other(given)
        return {"skipna": True, **implies(given)}

    def constants(base: Operation, setup: Setup) -> dict[str, np.generic]:
        return fewest(setup) | (base.constants(setup) if base.constants else {})

    for base, doc, results, own, arguments in _STATISTICS:
        shown = [*results[:4], results[4 if reach else 5]]
        missing = _of_rows if base.result == "count" else _of_values
        found[base.name] = replace(
            base,
            function=f"{family}.{base.name}",
            family=family,
            doc=f"Return {doc} each window.",
            examples=[Example(EXAMPLE, list(map(float, shown)), arguments)],
            missing=_of_positions if base.locates else missing,
            keywords=type("Keywords", (keywords, own), {}),
            implies=partial(implied, own),
            constants=partial(constants, base),
            reach=reach,
            locator=found[base.locator.name] if base.result == "label" and base.locator else None,
            mask=mask_for(base.neutral),
            too_few="",
            ufunc=None,
            gradient=_GRADIENTS.get(base.name),
        )
    return found


ROLLING = _family("rolling", spans.RollingKeywords, spans.rolling_implies, spans.rolling_reach)
EXPANDING = _family("expanding", spans.ExpandingKeywords, spans.expanding_implies, None)
