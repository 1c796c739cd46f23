"""Backward passes as operations, so that they are planned, traced and batched as all others are."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from cumaccess_kernels.operators.adjoints import Backward, Claims, Point

from .gradients import DATA, Gradient, Tape
from .gradients.moves import OfClaims
from .keywords import Keyword, Role, with_operands
from .operation import Operation
from .setup import Setup
from .windows import before_its_time

_OPERAND = Keyword("", role=Role.PER_ELEMENT, gap=np.nan, kinds="biufc")


@dataclass(frozen=True, kw_only=True, eq=False)
class _Backward(Operation):
    total: Operation  # the sum over the same spans
    fused: Backward | Claims

    def __post_init__(self) -> None:
        """It is not found by its name, but made again."""

    def __reduce__(self) -> tuple[Any, ...]:
        return backward_for, (self.total, self.fused)


@lru_cache(maxsize=512)  # so that plans are found again
def backward_for(total: Operation, operator: Backward | Claims) -> Operation:
    """Return the operation that runs an operator over the spans of a sum."""
    return _Backward(
        total=total,
        fused=operator,
        name="backward",
        family=total.family,
        operator=lambda setup: operator,
        missing=before_its_time,
        kinds="fc",
        dtype=lambda source: operator.dtype,
        input_dtype=lambda source: np.dtype(complex),  # so that any operand will do
        keywords=with_operands(total.keywords, {each.name: _OPERAND for each in operator.inputs}),
        constants=_last,
        reach=total.reach,
        gradient=_OfBackward() if isinstance(operator, Backward) else OfClaims(),
    )


def _last(setup: Setup) -> dict[str, np.generic]:
    return {"last": np.int64(0 if setup.reverse else setup.length - 1)}


class _OfBackward(Gradient):
    """Have the framework differentiate the adjoint, run on whole arrays with ordinary scans."""

    def reads(self, call: Any, wanted: tuple[str, ...]) -> set[str]:
        return {DATA}

    def __call__(self, tape: Any, *grads: Any) -> Mapping[str, Any]:
        arrays = {**tape.call.inputs, DATA: tape.saved[DATA]}

        def unfused(*varied: Any) -> tuple[Any, ...]:
            given = arrays | dict(zip(tape.wanted, varied, strict=True))
            return _unfused(tape, [each.fused for each in tape.operations], given)

        found = tape.library.vjp(unfused, [arrays[name] for name in tape.wanted], grads)
        return dict(zip(tape.wanted, found, strict=True))


def _unfused(tape: Tape, operators: list[Backward], given: Mapping[str, Any]) -> tuple[Any, ...]:
    library, call, grad, adjoint = tape.library, tape.call, given[DATA], operators[0].adjoint
    xp, (axis,) = library.xp, tape.axes

    def read(name: str) -> Any:
        if name == "is_last":
            return tape.steps(grad) == (0 if call.reverse else grad.shape[axis] - 1)
        value = library.wide(grad) if name == "grad" else given[name]
        if not library.owns(value):
            value = library.full((), value, np.dtype(float), grad)
        value = xp.roll(value, 1 if call.reverse else -1, axis) if name == "lagged" else value
        if library.dtype_of(value).kind == "b":
            return value
        return library.wide(xp.conj(value) if library.conjugates and name != "grad" else value)

    at = Point(xp, library.wide, read)
    name, inputs = "sum", {}
    if (slope := adjoint.slope(at)) is not None:
        is_complex = library.dtype_of(slope).kind == "c"
        name, inputs = (
            "sum with complex decay" if is_complex else "sum with decay",
            {"decay": slope},
        )
    sums = tuple(tape.run(name, term, inputs) for term in adjoint.scanned(at))
    return tuple(library.cast(adjoint.finished(e.name, at, sums), e.dtype) for e in operators)
