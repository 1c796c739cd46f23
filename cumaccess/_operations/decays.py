"""Exponentially weighted statistics, with pandas' keywords."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from numbers import Real
from typing import Annotated, Any

import numpy as np

from cumaccess_kernels.operators import Operator, decays, moments

from .gradients.moments import OfMoments
from .keywords import Grouped, Keyword, Keywords, Role
from .missing import left_to_operator
from .operation import Example, Operation
from .setup import Setup
from .spans import BY_TIME, Duration, Labels, check_min_periods
from .windows import (
    EXAMPLE,
    EXPANDING,
    OTHER_EXAMPLE,
    Paired,
    at_least,
    fewest,
    needing,
    needs_other,
    skip_missing,
    values_needed,
)

_COM = """float, optional
    The centre of mass: ``alpha = 1 / (1 + com)``. Give the decay in exactly one way."""
_SPAN = """float, optional
    ``alpha = 2 / (1 + span)``."""
_HALFLIFE = """float, str or timedelta, optional
    The steps after which a weight has halved or, with `times`, the span of time."""
_ALPHA = """float, optional
    With each step, the earlier weights are multiplied by ``1 - alpha``."""
_MIN_PERIODS = """int
    The fewest values that have a result."""
_ADJUST = """bool
    Whether to divide by the sum of the weights, or else to follow the recurrence
    ``y = (1 - alpha) * y + alpha * x`` from the first value."""
_IGNORE_NA = """bool
    Whether a step with a missing value leaves the weights as they are. Time passes regardless."""
_TIMES = """array_like of dates or durations, optional
    The time of each step, which must not go back within a group. Accessors also take a name, and
    go by the labels if `halflife` is a span of time. A column that is named passes through."""
_BIAS = """bool
    Whether to leave out the correction for the effective number of values."""


def _number(accepted: str, fits: Callable[[float], bool]) -> Callable[[str, Any], Any]:
    def check(name: str, value: Any) -> Any:
        if value is None or isinstance(value, Duration):
            return value
        is_number = isinstance(value, Real) and not isinstance(value, bool | np.timedelta64)
        if not (is_number and math.isfinite(value) and fits(float(value))):
            is_array = hasattr(value, "__dlpack__")
            hint = "; for an array, or to learn it, use cumsum's decay" if is_array else ""
            raise ValueError(f"{name} must be {accepted}, not {value!r}{hint}")
        return float(value)

    return check


_check_com = _number("a number of 0 or more", lambda com: com >= 0)
_check_span = _number("a number of 1 or more", lambda span: span >= 1)
_check_halflife = _number("a positive number or a span of time", lambda halflife: halflife > 0)
_check_alpha = _number("a number above 0 and at most 1", lambda alpha: 0 < alpha <= 1)

# From each way to give the decay, to the weight of a new value and the decay of a step.
_WEIGHTS: dict[str, Callable[[float], tuple[float, float]]] = {
    "com": lambda com: (1 / (1 + com), com / (1 + com)),
    "span": lambda span: (2 / (span + 1), (span - 1) / (span + 1)),
    "halflife": lambda halflife: (-math.expm1(-math.log(2) / halflife), 0.5 ** (1 / halflife)),
    "alpha": lambda alpha: (alpha, 1 - alpha),
}


class _Decaying(Keywords):
    com: Annotated[float | None, Keyword(_COM, _check_com)] = None
    span: Annotated[float | None, Keyword(_SPAN, _check_span)] = None
    halflife: Annotated[Any, Keyword(_HALFLIFE, _check_halflife)] = None
    alpha: Annotated[float | None, Keyword(_ALPHA, _check_alpha)] = None
    min_periods: Annotated[int | None, Keyword(_MIN_PERIODS, check_min_periods)] = 0
    adjust: Annotated[bool, Keyword(_ADJUST)] = True
    ignore_na: Annotated[bool, Keyword(_IGNORE_NA)] = False
    times: Annotated[Any, Keyword(_TIMES, role=Role.TIME)] = None


class EwmKeywords(_Decaying, Grouped):
    """The keywords of `ewm`."""


class _Biased(Keywords):
    bias: Annotated[bool, Keyword(_BIAS)] = False


class _VarKeywords(EwmKeywords, _Biased): ...


class _CovKeywords(EwmKeywords, Paired, _Biased): ...


class _CorrKeywords(EwmKeywords, Paired): ...


def _implies(given: Mapping[str, Any]) -> Mapping[str, Any]:
    ways = [name for name in _WEIGHTS if given.get(name) is not None]
    if len(ways) != 1:
        found = " and ".join(ways) or "none"
        raise ValueError(f"give exactly one of com, span, halflife and alpha, not {found}")
    (way,), implied = ways, {**dict.fromkeys(_WEIGHTS), "skipna": True}
    if isinstance(value := given[way], Duration):
        times = given.get("times", Labels.MUST_BE_TIMES)
        return implied | {"halflife": value, "times": times, **BY_TIME}
    if "times" in given:
        raise ValueError(
            f'times needs a halflife that is a span of time, such as "3D", not {way}={value}'
        )
    return implied | {"weights": _WEIGHTS[way](value), "by_time": False}


def _implies_for_sum(given: Mapping[str, Any]) -> Mapping[str, Any]:
    if not given.get("adjust", True):
        raise ValueError("sum needs adjust=True: otherwise the weights add up to 1, as in mean")
    return _implies(given)


def _implies_for_pair(given: Mapping[str, Any]) -> Mapping[str, Any]:
    needs_other(given)
    return _implies(given)


def _weighted(inner: Operator, setup: Setup, kind: type = decays.Exponential) -> Operator:
    own = setup.parameters
    clock = (decays.Time if own["by_time"] else decays.Steps)(to_first=not own["adjust"])
    forgets = not own["by_time"] and own["weights"][1] == 0
    return (kind if own["adjust"] else decays.Unadjusted)(setup.dtype, inner, clock, forgets)


def _sum(setup: Setup) -> Operator:
    return _weighted(decays.WeightedMean(setup.dtype), setup, decays.ExponentialSum)


def _mean(setup: Setup) -> Operator:
    mean = _weighted(decays.WeightedMean(setup.dtype), setup)
    return decays.KeepsConstants(mean) if setup.dtype == np.float64 else mean


def _moments(kind: type[moments.Variance], setup: Setup) -> Operator:
    return _weighted(decays.WeightedMoments(kind(setup.dtype)), setup)


def _shares(setup: Setup) -> Operator:
    clock = (decays.Time if setup.parameters["by_time"] else decays.Steps)(to_first=False)
    weights = decays.WeightedMean(setup.dtype), clock, False
    return decays.Shares(setup.dtype, *weights, setup.parameters["adjust"])


def _losses(setup: Setup) -> Operator:
    return _weighted(decays.WeightedMean(setup.dtype), setup, decays.Losses)


def _missing(operator: Operator, setup: Setup) -> Operator:
    # All but a sum divide by the weights, and so are NaN for no values without a count.
    counts = values_needed(setup) > 1 or isinstance(operator, decays.ExponentialSum)
    return skip_missing(at_least(operator, setup) if counts else operator, setup)


def _constants(setup: Setup) -> dict[str, np.generic]:
    own = setup.parameters
    shared = fewest(setup) | {"bias": np.bool_(own.get("bias", True))}
    if own["by_time"]:
        halvings = (setup.tick or 0) / own["halflife"].nanoseconds
        return shared | {"rate": np.float64(math.log(2) * halvings)}
    rate, decay = map(np.float64, own["weights"])
    idle = np.float64(1) if own["ignore_na"] else decay
    return shared | {"rate": rate, "decay": decay, "idle": idle}


def _unless_biased(parameters: Mapping[str, Any]) -> int:
    return 1 if parameters["bias"] else 2


def _statistic(name: str, what: str, results: list[float], **traits: Any) -> Operation:
    is_paired = issubclass(traits.setdefault("keywords", EwmKeywords), Paired)
    traits.setdefault("implies", _implies_for_pair if is_paired else _implies)
    return Operation(
        name=name,
        function=f"ewm.{name}",
        family="ewm",
        doc=f"Return the exponentially weighted {what}.",
        examples=[Example(EXAMPLE, results, OTHER_EXAMPLE * is_paired)],
        missing=_missing,
        constants=_constants,
        mask=EXPANDING["mean"].mask,
        gradient=None if is_paired else OfMoments(name, decays=True),
        **traits,
    )


_NAN = np.nan
_STATISTICS = (
    _statistic(
        "sum",
        "sum",
        [1.0, 4.5, 4.25, 10.12, 10.06],
        operator=_sum,
        implies=_implies_for_sum,
        measures="amount",
    ),
    _statistic("mean", "mean", [1.0, 3.0, 2.43, 5.4, 5.19], operator=_mean, measures="level"),
    _statistic(
        "var",
        "variance",
        [_NAN, 4.5, 1.93, 13.24, 6.24],
        operator=partial(_moments, moments.Variance),
        keywords=_VarKeywords,
        mask_options=needing(_unless_biased),
    ),
    _statistic(
        "std",
        "standard deviation",
        [_NAN, 2.12, 1.39, 3.64, 2.5],
        operator=partial(_moments, moments.Deviation),
        keywords=_VarKeywords,
        mask_options=needing(_unless_biased),
        measures="amount",
    ),
    _statistic(
        "cov",
        "covariance",
        [_NAN, -1.5, -1.21, 5.53, 1.76],
        operator=partial(_moments, moments.Covariance),
        keywords=_CovKeywords,
        mask_options=needing(_unless_biased),
    ),
    _statistic(
        "corr",
        "correlation",
        [_NAN, -1.0, -0.75, 0.81, 0.2],
        operator=partial(_moments, moments.Correlation),
        keywords=_CorrKeywords,
        mask_options=needing(lambda _: 2),
    ),
)
# What gradients need to know of the weights, and find by name. The first two are exclusive scans.
_WEIGHING = (
    replace(_STATISTICS[1], name="share", operator=_shares, missing=skip_missing, gradient=None),
    replace(_STATISTICS[1], name="loss", operator=_losses, missing=left_to_operator, gradient=None),
    replace(
        _STATISTICS[2], name="count", operator=partial(_moments, moments.Freedom), gradient=None
    ),
)
EWM = {each.name: each for each in _STATISTICS}
