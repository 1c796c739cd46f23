"""The public class."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any

from ..._operations.recording import (
    constant,
    leaves,
)


@dataclass(frozen=True)
class Operator:
    """An associative computation, for `scan` and for the `scan` methods of windows and reductions.

    The functions are plain NumPy code on single elements. They are traced at each call, and
    compiled once for what they do.

    Parameters
    ----------
    combine : callable
        ``combine(left, right)`` joins the states of adjacent ranges. It must be associative, but
        need not commute.
    identity : number or tuple of them
        The state that changes no other. All states have its structure.
    lift : callable, optional
        ``lift(*values)`` gives the state of one element. By default that is the values.
    finish : callable, optional
        ``finish(state)`` gives a result, or a tuple of them. By default that is the state.

    Examples
    --------
    >>> mean = ca.Operator(
    ...     lambda l, r: (l[0] + r[0], l[1] + r[1]),
    ...     (0, 0),
    ...     lift=lambda x, weight: (x * weight, weight),
    ...     finish=lambda state: state[0] / state[1],
    ... )
    >>> ca.scan(mean, ([2, 8, 3], [1, 3, 4]))
    array([2.  , 6.5 , 4.75])
    """

    combine: Callable[[Any, Any], Any]
    identity: Any
    _: KW_ONLY
    lift: Callable[..., Any] | None = None
    finish: Callable[[Any], Any] | None = None

    def __post_init__(self) -> None:
        for name in "combine", "lift", "finish":
            function = getattr(self, name)
            if not callable(function) and (function is not None or name == "combine"):
                raise TypeError(f"{name} must be a function, not {function!r}")
        try:
            if not list(map(constant, leaves(self.identity))):
                raise TypeError("it is empty")
        except TypeError as error:
            raise TypeError(f"identity must be a number or a tuple of them: {error}") from None


Operator.__module__ = "cumaccess"
