"""The way back from a node: what its operation's gradient may ask for."""

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from cumaccess_kernels.dtypes import computed_in
from cumaccess_kernels.operators.adjoints import Adjoint, Backward

from .._operations import Operation
from .._operations.backward import backward_for
from .._operations.gradients import DATA, needs
from .._planning import Call
from . import spans
from .library import Library
from .node import Node, is_for_each_step

_FLOAT = np.dtype(float)


class Wanted(NamedTuple):
    """An array that wants a gradient."""

    name: str
    shape: tuple[Any, ...]
    dtype: np.dtype


class Derivative(NamedTuple):
    """All that the way back needs, but for arrays."""

    node: Node
    shape: tuple[Any, ...]  # of the data
    wanted: tuple[Wanted, ...]
    kept: tuple[str, ...]  # the names of the data and of the result, if they are saved

    @staticmethod
    def of(
        library: Library, node: Node, arrays: Sequence[Any], wanted: Sequence[bool]
    ) -> "Derivative":
        """Return a node's derivative by some of its arrays, or raise if there is none."""
        outlines = tuple(
            Wanted(name, tuple(array.shape), library.dtype_of(array))
            for name, array, is_wanted in zip(node.names, arrays, wanted, strict=True)
            if is_wanted
        )
        kept = _kept(node, tuple(each.name for each in outlines))
        return Derivative(node, tuple(arrays[0].shape), outlines, kept)

    def __repr__(self) -> str:
        return repr(self.node)

    def saved(self, arrays: Sequence[Any], results: Sequence[Any]) -> list[Any]:
        """Return the arrays to keep for the way back."""
        return [*arrays[1:], *(arrays[0] if name == DATA else results[0] for name in self.kept)]

    def gradients(self, library: Library, saved: Sequence[Any], grads: Sequence[Any]) -> list[Any]:
        """Return the wanted gradients, from those of the results."""
        tape = Tape(library, self, saved)
        rule: Any = tape.call.operation.gradient
        found = rule(tape, *grads)
        return [_fitted(library, found[each.name], each) for each in self.wanted]


@lru_cache(maxsize=256)
def _kept(node: Node, wanted: tuple[str, ...]) -> tuple[str, ...]:
    call = node.call(node.names)
    refuse_without_gradient(call.operation, call.name)
    rule: Any = call.operation.gradient
    return tuple(sorted(rule.reads(call, wanted)))


def refuse_without_gradient(operation: Operation, name: str) -> None:
    """Raise if an operation has none."""
    if operation.gradient is None:
        why = "of windows, only sum, mean, var, std, min and max have one"
        why = "no function of your own has one" if operation.infers_dtypes else why
        raise TypeError(
            f"{name} has no gradient: {why}. Give it arrays that need none, from detach() or "
            "jax.lax.stop_gradient"
        )


def _fitted(library: Library, grad: Any, outline: Wanted) -> Any:
    """Add up a gradient over the axes along which its array was broadcast, and cast it."""
    pairs = enumerate(zip(outline.shape, grad.shape, strict=True))
    if axes := tuple(axis for axis, (own, size) in pairs if own == 1 and size != 1):
        grad = grad.sum(axes).reshape(outline.shape)
    return library.cast(grad, outline.dtype)


class Tape:
    """As `_operations/gradients` describes it."""

    def __init__(self, library: Library, derivative: Derivative, saved: Sequence[Any]) -> None:
        node, self.shape, self._outlines, kept = derivative
        count = len(node.names) - 1
        self.library, self.axes, self.operations = library, tuple(node.axes), node.operations
        self.call = node.call([None, *saved[:count]])
        self.saved: Mapping[str, Any] = dict(zip(kept, saved[count:], strict=True))
        self.wanted = tuple(each.name for each in self._outlines)

    def run(self, name: str, x: Any, inputs: Any = None, options: Any = None, **fields: Any) -> Any:
        """Return the result of a related operation, or with no name of the same."""
        operation, axes = self.call.operation, fields.pop("axes", self.axes)
        operation = operation.relative(name) if name else operation
        call = self._changed(operation, inputs or {}, options or {}, fields)
        return self.library.bind(*Node.of(self.library, call, x, axes))[0]

    def backward(
        self, adjoint: Adjoint, grad: Any, read: Callable[[str], Any], total: str = "sum"
    ) -> dict[str, Any]:
        """Return the wanted gradients from one pass."""
        library, inputs = self.library, {name: read(name) for name in needs(adjoint, self.wanted)}
        source = library.dtype_of(grad)
        operands = tuple(
            (name, library.dtype_of(value) if library.owns(value) else _FLOAT)
            for name, value in inputs.items()
        )
        # One that is added up afterwards is not rounded to half precision first.
        outputs = tuple(
            (name, dtype if shape == self.shape else _summed(dtype, source))
            for name, shape, dtype in self._outlines
        )
        operators = _operators(adjoint, source, operands, library.conjugates, outputs)
        found = self._reversed(total, operators, grad, inputs, operators[0].is_exclusive)
        return dict(zip(self.wanted, found, strict=True))

    def transposed(self, operator: Any, grad: Any, inputs: Mapping[str, Any]) -> Any:
        """Return an operator's result for each step, over the results that it has part in."""
        return self._reversed("sum", [operator], grad, inputs, self.call.exclusive)[0]

    def firsts(self, like: Any) -> Any:
        """Return true at the first step of each group and run to be scanned."""
        return spans.beyond(
            self.library, self.call, like, self.axes[0], -1 if self.call.reverse else 1
        )

    def steps(self, like: Any) -> Any:
        """Return the positions along the axis."""
        (axis,) = self.axes
        return spans.along(self.library.arange(like.shape[axis], like), axis, like.ndim)

    def _reversed(
        self, name: str, operators: Sequence[Any], grad: Any, inputs: Any, exclusive: bool
    ) -> Sequence[Any]:
        call, total = self.call, self.call.operation.relative(name)
        first, *further = (backward_for(total, each) for each in operators)
        fields = {"reverse": not call.reverse, "exclusive": exclusive, "dtype": None}
        call = self._changed(first, inputs, {"min_periods": 0}, fields | {"substitutes": ()})
        node, arrays = Node.of(self.library, call, grad, self.axes)
        return self.library.bind(node._replace(further=tuple(further)), arrays)

    def _changed(
        self, operation: Operation, inputs: Mapping[str, Any], options: Any, fields: Any
    ) -> Call:
        """Return another call over the same spans. It runs where the data are."""
        own = self.call
        own_options = tuple((dict(own.own_options) | options).items())
        call = own._replace(operation=operation, own_options=own_options, engine=None, **fields)
        cuts = {
            name: value
            for name, value in own.inputs.items()
            if name in call.keywords and (name == "reset" or is_for_each_step(own, name))
        }
        if "reset" in cuts and call.moves_a_window and call.reverse != own.reverse:
            # A mirrored run starts where it ended.
            way = -1 if call.reverse else 1
            by, (axis,) = cuts.get("by"), self.axes
            cuts["reset"] = spans.neighbours(self.library, cuts["reset"], axis, way, by=by)
        return call._replace(inputs={**cuts, **inputs})


def _summed(dtype: np.dtype, source: np.dtype) -> np.dtype:
    wide = computed_in(source)
    return wide if dtype.kind == "c" else np.finfo(wide).dtype


@lru_cache(maxsize=256)
def _operators(
    adjoint: Adjoint,
    source: np.dtype,
    operands: tuple[tuple[str, np.dtype], ...],
    conjugates: bool,
    outputs: tuple[tuple[str, np.dtype], ...],
) -> list[Backward]:
    conjugates = conjugates and source.kind == "c"  # so that the frameworks share real kernels
    return [Backward(dtype, adjoint, name, source, operands, conjugates) for name, dtype in outputs]
