"""Gradients of sums, means and variances, over all steps so far, over windows and with decay.

A value's gradient adds up those of the results that it has part in. For a variance, each counts
by the value's distance from that result's mean.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from cumaccess_kernels.dtypes import computed_in
from cumaccess_kernels.operators import State, Values
from cumaccess_kernels.operators.adjoints import Adjoint, Point

from . import DATA, RESULT, Gradient, Tape


@dataclass(frozen=True)
class Moments(Adjoint):
    """With equal weights, `count` is that of each result's values."""

    statistic: str
    skips: bool

    def terms(self, at: Point) -> State:
        where = at.xp.where
        if self.statistic == "mean" and not (self.skips or self.exclusive):
            # Unlike a division, this needs no branch on a GPU.
            return (at.grad * at.xp.reciprocal(at.wide(at.count)),)
        is_void = at.xp.isnan(at.result)
        if self.statistic == "std":  # which has a corner at 0
            is_void = is_void | (at.result == 0)
        grad = where(is_void, 0.0, at.grad)
        if (divisor := self.divisor(at)) is None:
            return (grad,)
        if self.statistic == "mean":
            return (grad * at.xp.reciprocal(where(is_void, 1.0, divisor)),)
        scale = 0.5 if self.statistic == "var" else where(is_void, 1.0, at.result)
        weight = grad / (where(is_void, 1.0, divisor) * scale)
        return weight, weight * where(is_void, 0.0, at.mean)

    def divisor(self, at: Point) -> Values:
        """Return what each result's sum is divided by, if anything."""
        if self.statistic == "sum":
            return None
        return at.wide(at.count) if self.statistic == "mean" else at.wide(at.count) - at.ddof

    def gradient(self, name: str, at: Point, sums: State) -> Values:
        found, where = sums[0], at.xp.where
        if len(sums) > 1:
            found = found * (where(at.xp.isnan(at.x), 0.0, at.x) if self.skips else at.x) - sums[1]
        return where(at.xp.isnan(at.x), 0.0, found) if self.skips else found


class DecayedMoments(Moments):
    """Each new value takes a `share` of the weight. `count` corrects a variance for its bias."""

    def slope(self, at: Point) -> Values:
        return 1 - at.wide(at.loss if self.statistic == "sum" else at.share)

    def divisor(self, at: Point) -> Values:
        return None if self.statistic in ("sum", "mean") else at.wide(at.count)

    def gradient(self, name: str, at: Point, sums: State) -> Values:
        found = super().gradient(name, at, sums)
        return found if self.statistic == "sum" else found * at.share


@dataclass(frozen=True)
class OfMoments(Gradient):
    """A pass forth for each of the counts, the means and the shares that it needs, and one back."""

    statistic: str
    decays: bool = False

    def __call__(self, tape: Tape, *grads: Any) -> Mapping[str, Any]:
        call, (grad,), x, library = tape.call, grads, tape.saved[DATA], tape.library
        decays, dtype = self.decays, computed_in(library.dtype_of(grad))

        def read(name: str) -> Any:
            if name in ("x", "result"):
                return tape.saved[DATA if name == "x" else RESULT]
            if name == "ddof":
                return call.parameters[name]
            data, options = x if name == "mean" else library.detached(x), {"min_periods": 0}
            if name == "count" and not call.skipna:  # so lanes differ only if their runs do
                data = library.full(call.inputs.get("reset", tape.steps(x)).shape, 0, dtype, x)
            if name == "count" and decays:
                options["bias"] = call.parameters["bias"]
            exclusive, skipna = call.exclusive or name in ("share", "loss"), call.skipna
            fields = {"exclusive": exclusive, "skipna": skipna, "gaps": "fill", "dtype": dtype}
            return tape.run(name, data, options=options, **fields)

        kind, total = (DecayedMoments, "sum with decay") if decays else (Moments, "sum")
        return tape.backward(kind(call.exclusive, self.statistic, call.skipna), grad, read, total)
