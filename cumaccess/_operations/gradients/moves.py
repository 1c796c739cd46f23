"""Gradients of the windows that pick values: shifts, differences and extremes."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from cumaccess_kernels.operators import Extreme
from cumaccess_kernels.operators.adjoints import Claims

from . import DATA, RESULT, Gradient, Tape


class OfShifts(Gradient):
    """The gradient of a shift or a difference is the same operation, the other way."""

    def reads(self, call: Any, wanted: tuple[str, ...]) -> set[str]:
        is_whole = call.operation.moves_values or call.parameters["is_filled"]
        return set() if is_whole else {RESULT}

    def __call__(self, tape: Tape, *grads: Any) -> Mapping[str, Any]:
        (grad,), xp = grads, tape.library.xp
        if RESULT in tape.saved:
            grad = xp.where(xp.isnan(tape.saved[RESULT]), 0.0, grad)
        options = {"periods": -tape.call.parameters["periods"], "is_filled": True}
        return {DATA: tape.run("", grad, {"fill_value": 0}, options)}


@dataclass(frozen=True)
class OfExtremes(Gradient):
    """Each window's gradient goes to the first of its extremes, in a fixed order."""

    locator: str
    extreme: type[Extreme]

    def __call__(self, tape: Tape, *grads: Any) -> Mapping[str, Any]:
        (grad,), library = grads, tape.library
        x, best = (library.detached(tape.saved[name]) for name in (DATA, RESULT))
        inputs = {"chosen": tape.run(self.locator, x), "best": best, "step": tape.steps(x)}
        dtype = library.dtype_of(grad)
        return {DATA: tape.transposed(Claims(dtype, self.extreme(dtype)), grad, inputs)}


class OfClaims(Gradient):
    """The gradient of `OfExtremes` itself: each window takes what is at its extreme's position."""

    def reads(self, call: Any, wanted: tuple[str, ...]) -> set[str]:
        return set()

    def __call__(self, tape: Tape, *grads: Any) -> Mapping[str, Any]:
        (grad,), xp = grads, tape.library.xp
        chosen = xp.broadcast_to(tape.call.inputs["chosen"], grad.shape)
        taken = tape.library.take_along(grad, xp.where(chosen < 0, 0, chosen), *tape.axes)
        return {DATA: xp.where(chosen < 0, 0.0, taken)}
