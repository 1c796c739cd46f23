"""The rule for the scans that have one of the adjoints in `steps`: it finds what that reads."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from cumaccess_kernels.dtypes import computed_in

from . import DATA, RESULT, Gradient, Tape, needs
from .steps import Steps


@dataclass(frozen=True)
class OfSteps(Gradient):
    """One pass back. It needs one pass forth too, if the states cannot be read off the result."""

    steps: type[Steps]
    state: str = ""  # the operation that gives the states, unless they are the results
    through: str = ""  # one whose exclusive scan stands for the values
    reduction: Callable[[Tape, Any], Any] | None = None

    def _adjoint(self, call: Any) -> Steps:
        given = call.inputs.keys() & {"initial", "reset", "decay", "lower", "upper"}
        is_marked = "by" in call.inputs or (call.reverse and "reset" in given)
        return self.steps(
            exclusive=call.exclusive,
            reverse=call.reverse,
            skips=call.skipna,
            keeps_gaps=call.skipna and call.gaps == "keep",
            given=tuple(sorted(given)),
            varies=dict(call.own_options).get("varies", False),
            lags=not (is_marked or call.exclusive or call.skipna or self.state),
            is_marked=is_marked,
        )

    def reads(self, call: Any, wanted: tuple[str, ...]) -> set[str]:
        before = RESULT if call.exclusive and not call.skipna else DATA
        sources = {"x": DATA, "lagged": RESULT, "result": RESULT, "before": before}
        found = {sources[name] for name in needs(self._adjoint(call), wanted) if name in sources}
        return found if call.span == "scan" else found and {DATA}

    def __call__(self, tape: Tape, *grads: Any) -> Mapping[str, Any]:
        call, (grad,) = tape.call, grads
        if self.reduction and call.span == "reduce":
            return {DATA: self.reduction(tape, grad)}
        adjoint, inputs = self._adjoint(call), call.inputs
        if tape.wanted == (DATA,) and not needs(adjoint, tape.wanted):
            return {DATA: tape.run("sum", grad, reverse=not call.reverse, dtype=None)}

        def before(name: str, **fields: Any) -> Any:
            # Extremes would start at NaN, for which `jax.debug_nans` would raise.
            is_open = abs(adjoint.neutral) == math.inf and not call.skipna
            given = {"initial": adjoint.neutral, **inputs} if is_open else inputs
            return tape.run(name, tape.saved[DATA], given, exclusive=True, gaps="fill", **fields)

        def read(name: str) -> Any:
            if name == "x" and self.through:
                return before(self.through, dtype=computed_in(tape.library.dtype_of(grad)))
            if name == "before" and (call.skipna or not call.exclusive):
                return before(self.state)
            if name in ("x", "before", "lagged", "result"):
                return tape.saved[DATA if name == "x" else RESULT]
            return (
                tape.firsts(grad) if name == "first" else inputs[name.replace("start", "initial")]
            )

        return tape.backward(adjoint, grad, read)


class OfOdds(OfSteps):
    """The gradient of each value less the exclusive `logsumexp` before it."""

    def __call__(self, tape: Tape, *grads: Any) -> Mapping[str, Any]:
        xp = tape.library.xp
        grad = xp.where(xp.isnan(tape.saved[DATA]), 0.0, grads[0])
        found = dict(super().__call__(tape, -grad))
        return found | {DATA: found[DATA] + grad} if DATA in found else found
