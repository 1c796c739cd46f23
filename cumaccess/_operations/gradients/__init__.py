"""Each gradient, stated once for all frameworks, in terms of other operations and of adjoints."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any, Protocol

import numpy as np

from cumaccess_kernels.operators import Operator
from cumaccess_kernels.operators.adjoints import Adjoint, Point

DATA, RESULT = "value", "result"  # their names among a call's arrays
_FLAGS = "first", "is_last", "reset"


class Tape(Protocol):
    """A call on the way back. Its arrays have all the data's axes, but for keys and times."""

    library: Any  # the framework, as `_frameworks/library.py` describes it
    call: Any  # whose inputs are arrays or numbers
    axes: tuple[int, ...]
    shape: tuple[int, ...]  # of the data
    wanted: tuple[str, ...]  # the arrays that need a gradient
    saved: Mapping[str, Any]  # the data and the result, if the gradient `reads` them

    def run(self, name: str, x: Any, inputs: Any = None, options: Any = None, **fields: Any) -> Any:
        """Return the result of a related operation, over the same spans and with some changes."""

    def backward(
        self, adjoint: Adjoint, grad: Any, read: Callable[[str], Any], total: str = "sum"
    ) -> dict[str, Any]:
        """Return the wanted gradients from one pass, over the spans of a related sum.

        `read` gives the values that the adjoint asks for.
        """

    def transposed(self, operator: Operator, grad: Any, inputs: Mapping[str, Any]) -> Any:
        """Return an operator's result for each step, over the results that it has part in."""

    def firsts(self, like: Any) -> Any:
        """Return true at the first step of each group and run to be scanned."""

    def steps(self, like: Any) -> Any:
        """Return the positions along the axis."""


class Gradient(ABC):
    """An operation's rule. A result that is missing passes nothing back."""

    def reads(self, call: Any, wanted: tuple[str, ...]) -> set[str]:
        """Tell which of the data and the result must be kept for the way back."""
        return {DATA, RESULT}

    @abstractmethod
    def __call__(self, tape: Tape, *grads: Any) -> Mapping[str, Any]:
        """Return the wanted gradients. Each is then added up to its array's shape, and cast."""


class Flat(Gradient):
    """The gradient of rounding, which is 0 everywhere."""

    def reads(self, call: Any, wanted: tuple[str, ...]) -> set[str]:
        return set()

    def __call__(self, tape: Tape, *grads: Any) -> Mapping[str, Any]:
        return {DATA: tape.library.xp.zeros_like(grads[0])}


@cache
@np.errstate(all="ignore")
def needs(adjoint: Adjoint, wanted: tuple[str, ...]) -> tuple[str, ...]:
    """Return the names of the values that an adjoint reads. Nothing else is kept or loaded."""
    names = set()

    def read(name: str) -> Any:
        names.add(name)
        return np.True_ if name in _FLAGS else np.float64(1)

    at = Point(np, np.float64, read)
    for name in wanted:
        adjoint.finished(name, at, adjoint.scanned(at))
    return tuple(sorted(names - {"grad", "is_last"}))
