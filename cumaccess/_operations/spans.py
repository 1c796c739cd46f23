"""The keywords that say what a window holds, and how far it reaches by them."""

from collections.abc import Mapping
from enum import Enum, auto
from typing import Annotated, Any, Literal, NamedTuple, TypeAlias, get_args

from cumaccess_kernels.jobs import Reach

from .._checks import as_integer, check_integer
from .keywords import Grouped, Keyword, Keywords, Role, one_of

Closed: TypeAlias = Literal["right", "left", "both", "neither"]


class Duration(NamedTuple):
    """A fixed span of time, in whichever way the user gave it."""

    nanoseconds: int


class Labels(Enum):
    """Stands for times that were not given, which are then the labels along the axis."""

    MUST_BE_TIMES = auto()
    IF_TIMES = auto()


# A host looks for times only if a call goes "by_time". Without a unit, integers will do.
BY_TIME = {"by_time": True, "needs_unit": True}

_WINDOW = """int, str or timedelta
    How many steps a window has, or a fixed span of time such as "7D". A day is 24 hours."""
_MIN_PERIODS = """int, optional
    The fewest values that have a result. By default, all of a window of steps, or else 1."""
_CENTER = """bool
    Whether each window lies around its own step, or else ends there."""
_ON = """array_like of dates or durations, optional
    The time of each step, which must not turn back within a group. Accessors also take a name,
    and go by the labels if there is none. A column that is named passes through."""
_CLOSED = """{None, "right", "left", "both", "neither"}
    Which ends of the span are in the window; None is "right". Without the right end, a window
    leaves out its own step and, by time, every step at that time."""


def _check_window(name: str, value: Any) -> int | Duration:
    if isinstance(value, Duration):
        return value
    if (steps := as_integer(value)) is None or steps < 0:
        raise ValueError(
            f'{name} must be an integer of 0 or more, or a span of time such as "7D", not {value!r}'
        )
    return steps


def check_min_periods(name: str, value: Any) -> int | None:
    """Return the argument `min_periods`."""
    return None if value is None else check_integer(name, value, least=0)


class _Timed(Keywords):
    on: Annotated[Any, Keyword(_ON, role=Role.TIME)] = None
    closed: Annotated[Closed | None, Keyword(_CLOSED, one_of(None, *get_args(Closed)))] = None


class _Sized(Keywords):
    window: Annotated[Any, Keyword(_WINDOW, _check_window)] = None
    min_periods: Annotated[int | None, Keyword(_MIN_PERIODS, check_min_periods)] = None
    center: Annotated[bool, Keyword(_CENTER)] = False


class _Growing(Keywords):
    min_periods: Annotated[int | None, Keyword(_MIN_PERIODS, check_min_periods)] = 1


class RollingKeywords(_Sized, _Timed, Grouped):
    """The keywords of a window that moves."""


class ExpandingKeywords(_Growing, _Timed, Grouped):
    """The keywords of a window that starts where its group or run does."""


def rolling_implies(given: Mapping[str, Any]) -> Mapping[str, Any]:
    """Return the keywords that follow from those of a rolling window, or raise if they clash."""
    window, fewest = _check_window("window", given.get("window")), given.get("min_periods")
    if isinstance(window, Duration):
        on = given.get("on", Labels.MUST_BE_TIMES)
        return {"min_periods": 1 if fewest is None else fewest, "on": on, **BY_TIME}
    if fewest is not None and fewest > window:
        raise ValueError(f"min_periods must be at most the window, {window}, not {fewest}")
    return {"min_periods": window if fewest is None else fewest, "by_time": False}


def expanding_implies(given: Mapping[str, Any]) -> Mapping[str, Any]:
    """Return the keywords that follow from those of an expanding window."""
    fewest, exclusive = given.get("min_periods"), given.get("closed") in ("left", "neither")
    implied = {"min_periods": 1 if fewest is None else fewest, "exclusive": exclusive}
    on = given.get("on", Labels.IF_TIMES if exclusive else None)
    return implied | {"on": on, "by_time": True, "needs_unit": False}


def rolling_reach(parameters: Mapping[str, Any]) -> Reach:
    """Return how far a rolling window reaches, as pandas' do. Times are in nanoseconds."""
    window, center, closed = (parameters[each] for each in ("window", "center", "closed"))
    left, right = closed in ("left", "both"), closed not in ("left", "neither")
    if not isinstance(window, Duration):
        ahead = (window - 1) // 2 if center else 0
        return Reach(window - 1 - ahead + left, ahead - (not right))
    span = window.nanoseconds
    if center:
        return Reach(
            (span - (not left)) // 2, (span - (not right)) // 2, by_time=True, centred=True
        )
    return Reach(span - (not left), -(not right), by_time=True)
