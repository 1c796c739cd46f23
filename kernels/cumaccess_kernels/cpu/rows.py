"""Rows of states in a thread's scratch memory: one state for each of some adjacent lanes."""

import numpy as np
from llvmlite import ir

from ..compiler.memory import load, prefetch, store
from ..compiler.values import Value, as_value, builder
from ..jobs import Scan
from ..layout import Extent, ceil_div
from ..operators import Operator, State, Values
from .loops import loop
from .vectors import WIDTH, broadcast

WIDEST_BUNDLE = 2048  # the lanes of a row that stays in the nearest cache
_NEAR = 1 << 18  # bytes that stay near a core
_RESULT_PER_ROW = 128  # how many times the size of all threads' rows a result is, at least


def row_size_for(operator: Operator, lanes: int, width: int = WIDTH) -> int:
    """Return the bytes in a row of states, in vectors of `width`."""
    return width * ceil_div(lanes, width) * _state_size(operator)


def width_for(job: Scan, extent: Extent, threads: int, unit: int = WIDTH) -> int:
    """Return the lanes in a bundle that goes down a leading axis, in whole units if it has some.

    Memory is quickest in long runs. But the rows of states must stay near a core, and be small
    beside the result. Threads that write side by side get as many bundles each.
    """
    outer, length, inner = extent
    size = _state_size(job.operator) * len(job.groups)
    spare = outer * length * inner * job.operator.dtype.itemsize // (_RESULT_PER_ROW * threads)
    width = max(min(max(spare // size, WIDEST_BUNDLE), _NEAR // size), unit)
    if outer < threads:
        width = unit * ceil_div(inner, unit * threads * ceil_div(inner, width * threads))
    return min(max(width & -unit, unit), inner)


def _state_size(operator: Operator) -> int:
    return sum(field.itemsize for field in operator.identity)


def _fields(
    operator: Operator, row: Values, lane: Values, count: int
) -> list[tuple[Values, np.dtype]]:
    """Locate a lane in a row of states, which holds a vector of each field in turn."""
    width = max(count, WIDTH)
    at = row + (lane & -width) * _state_size(operator)
    fields = []
    for field in operator.identity:
        fields.append((at + (lane & width - 1) * field.itemsize, field.dtype))
        at = at + width * field.itemsize
    return fields


def load_state(operator: Operator, row: Values, lane: Values, count: int = 0) -> State:
    """Read one lane's state, or the vector of `count` states that starts there."""
    return tuple(load(at, dtype, count) for at, dtype in _fields(operator, row, lane, count))


def prefetch_state(operator: Operator, row: Values, lane: Values) -> None:
    """Start fetching one lane's state."""
    for at, _ in _fields(operator, row, lane, 0):
        prefetch(at)


def store_state(operator: Operator, row: Values, lane: Values, state: State) -> None:
    """Write one state or a vector of them."""
    fields = _fields(operator, row, lane, as_value(state[0]).count)
    for (at, _), field in zip(fields, state, strict=True):
        store(_opaque(at), field)


def fill_row(operator: Operator, row: Values, lanes: Values, state: State) -> None:
    """Give so many lanes the same state."""
    for lane in loop(0, lanes, WIDTH):
        store_state(operator, row, lane, broadcast(state))


def _opaque(address: Value) -> Value:
    """Hide that a store goes where a load came from.

    LLVM would turn "load, choose, store" into a masked store, which is very slow on AMD.
    """
    kind = ir.FunctionType(address.llvm.type, [address.llvm.type])
    return Value(builder.get().asm(kind, "", "=r,0", [address.llvm], False), address.dtype)
