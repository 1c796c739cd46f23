"""Jobs: all that an engine needs but the addresses, so that it can cache a plan for each.

In each job, `dtype` and `shape` are the source's, and `source`, `target` and `seeds` are strides.
The target is the source itself or does not overlap it.
"""

from collections.abc import Callable, Iterable
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from .dtypes import bits_dtype
from .operators import CARRY, HEAD, RESET, Element, Elementwise, Input, Operator, Values
from .operators.adjoints import LAGGED, LAST
from .operators.custom import Recurrence
from .operators.words import WORD, from_bits, to_bits
from .views import View

# The inputs that only engines read. With `LAST`, these two locate a group's entry in the carry.
SLOT = Input("slot")  # the index of its group in the carry's tables
ENDS = Input("ends", np.False_)  # whether it is the last of its group to be scanned
# For groups that interleave, scans take either of these, and windows the second.
GROUP = Input("group")  # its group's number, one of the job's `groups`
ORDER = Input("order")  # the position to scan at this step, so that groups become adjacent
ROUTE = Input("route")  # if a GPU is to move all arrays first: the position for each place


class Operand(NamedTuple):
    """An array or a constant that a job reads with its source, as the `Input` of that name.

    In a scan, it may instead be one more output, with the source's shape and memory of its own.
    """

    name: str
    dtype: np.dtype
    constant: bool = False  # whether it is a scalar, whose bits are passed as its address
    # For an output: the operator that finishes it. That has the same states as the job's own.
    writes: Operator | None = None

    @property
    def in_scan_order(self) -> bool:
        """Whether an `ORDER` is already applied to it, so that it is indexed by step."""
        return self.name in (ORDER.name, HEAD.name)

    @property
    def lags(self) -> bool:
        """Whether each element gets the value at the next step that is scanned."""
        return self.name == LAGGED.name

    def read(self, address: Values, load: Callable[[Values, np.dtype], Values]) -> Values:
        """Return its value in a kernel, given an engine's function that loads raw bits."""
        if self.constant:
            return from_bits(address.view(np.uint64), self.dtype)
        if self.dtype.shape:
            return [load(address + i * WORD.itemsize, WORD) for i in range(*self.dtype.shape)]
        return from_bits(load(address, bits_dtype(self.dtype.itemsize)), self.dtype)


def has(operands: Iterable[Operand], wanted: Input) -> bool:
    """Tell whether one of the operands is that input."""
    return any(operand.name == wanted.name for operand in operands)


class Bound(NamedTuple):
    """An operand with its values."""

    operand: Operand
    values: Any  # a `View`, or more
    axes: tuple[int | None, ...]  # of the source, along which its own lie; None is for groups

    @staticmethod
    def of(name: str, array: View, axes: Iterable[int | None]) -> "Bound":
        """Return an array as an operand."""
        return Bound(Operand(name, array.dtype), array, tuple(axes))

    @staticmethod
    def constant(name: str, value: np.generic) -> "Bound":
        """Return a number as an operand. Its value needs no kernel of its own."""
        bits = to_bits(value).astype(np.uint64).view(np.int64)
        return Bound(Operand(name, value.dtype, constant=True), View(value, int(bits)), ())

    def strides(self, ndim: int) -> tuple[int, ...]:
        """Return its strides, broadcast to the source."""
        strides, values = [0] * ndim, self.values
        for axis, size, stride in zip(self.axes, values.shape, values.strides, strict=False):
            if axis is not None and size > 1:
                strides[axis] = stride
        return tuple(strides)


def element_of(
    value: Values, position: Values, operands: Iterable[tuple[Operand, Values]]
) -> Element:
    """Return an element with these operands' values. One named "position" overrides `position`."""
    fields: dict[str, Values] = {"position": position}
    for (name, *_), found in operands:
        fields[name] = [*fields.get(name, ()), found] if name == CARRY.name else found
    return Element(value, **fields)


def is_last(element: Element) -> Values:
    """Tell whether a scan that `summarizes` writes the state at an element."""
    return element[ENDS] if element[LAST] is None else element.position == element[LAST]


class Scan(NamedTuple):
    """A result for each element, from those before it along an axis.

    If it `summarizes`, it leaves the target alone, and writes the last state of each lane and group
    to the `CARRY` operands. It is planned like the full scan, so its states have the same bits.
    """

    operator: Operator
    dtype: np.dtype
    shape: tuple[int, ...]
    axis: int
    reverse: bool
    exclusive: bool
    source: tuple[int, ...]
    target: tuple[int, ...]
    seeds: tuple[int, ...] | None = None
    operands: tuple[Operand, ...] = ()
    operand_strides: tuple[tuple[int, ...], ...] = ()
    groups: range = range(1)  # the values that `GROUP` may have
    summarizes: bool = False

    @property
    def result_shape(self) -> tuple[int, ...]:
        return self.shape


class Serial(Scan):
    """A scan by a `Recurrence`, whose steps must be taken one after another.

    With `CARRY` operands, each lane and group goes on from them, and leaves its last state there.
    """

    __slots__ = ()

    @property
    def heads(self) -> set[str]:
        """The operands that are flags at which another thread may take over a lane."""
        names = {each.name for each in self.operands}
        if GROUP.name in names:
            return set()
        return names & ({HEAD.name} if CARRY.name in names else {HEAD.name, RESET.name})


def recurrence_of(operator: Any) -> Recurrence:
    """Return that of a `Serial` job's operator, whose wrappers only change the output."""
    return operator if isinstance(operator, Recurrence) else recurrence_of(operator.inner)


class Reach(NamedTuple):
    """How far a window extends from its own step, in steps or in ticks. Both ends are included."""

    behind: Values
    ahead: Values  # -1 leaves out its own step or, by time, all the steps at its time
    by_time: int = False
    centred: int = False  # by time, only such a window takes later steps that have its own time

    @property
    def looks_ahead(self) -> bool:
        """Whether a result may depend on later steps."""
        return self.ahead > 0 or bool(self.by_time and self.centred)


class Search(NamedTuple):
    """What a kernel is compiled for, if it must look for each window's ends."""

    by_time: bool
    ends: Literal["before its time", "at its step", "later"]


def is_within(one: Values, other: Values, distance: Values) -> Values:
    """Tell whether two int64s, in either order, are at most so far apart."""
    # As unsigned numbers, with the range around `other` clipped. A search finds that just once.
    at, distance = other.view(np.uint64) ^ np.uint64(2**63), distance.view(np.uint64)
    below, above = (np.minimum(at, distance), np.minimum(at ^ np.uint64(2**64 - 1), distance))
    return one.view(np.uint64) - (other.view(np.uint64) - below) <= below + above


class Window(NamedTuple):
    """A result for each element, from those near it along an axis. Steps count in any `ORDER`.

    With a `search`, each window ends where the operands `TIME`, `HEAD` and `RESET` say. Without,
    only the axis cuts one short. The target never overlaps the source.
    """

    operator: Operator
    dtype: np.dtype
    shape: tuple[int, ...]
    axis: int
    reach: Reach  # which by steps is at least one step long, and no longer than the axis each way
    search: Search | None
    source: tuple[int, ...]
    target: tuple[int, ...]
    operands: tuple[Operand, ...] = ()
    operand_strides: tuple[tuple[int, ...], ...] = ()

    @property
    def result_shape(self) -> tuple[int, ...]:
        return self.shape


class Reduction(NamedTuple):
    """One result for all the elements that differ in `axes` only."""

    operator: Operator
    dtype: np.dtype
    shape: tuple[int, ...]
    axes: tuple[int, ...]
    result_shape: tuple[int, ...]  # the kept axes in their order, and any of size 1
    source: tuple[int, ...]
    target: tuple[int, ...]
    operands: tuple[Operand, ...] = ()
    operand_strides: tuple[tuple[int, ...], ...] = ()
    summarizes: bool = False  # whether the target gets packed states, and not results


class Map(NamedTuple):
    """A result for each element, from that element alone."""

    operator: Elementwise
    dtype: np.dtype
    shape: tuple[int, ...]
    constants: tuple[int, ...]  # for `operator.apply`
    source: tuple[int, ...]
    target: tuple[int, ...]

    @property
    def result_shape(self) -> tuple[int, ...]:
        return self.shape


Job: TypeAlias = Scan | Window | Reduction | Map


class Buffers(NamedTuple):
    """The memory of a job."""

    source: View
    target: View
    seeds: View | None = None  # the state before each lane's first element
    operands: tuple[View, ...] = ()
    # These two let a GPU scan one slab of an axis after another.
    position: int = 0  # of the first element
    finals: View | None = None  # for each lane's final state, laid out as the seeds
