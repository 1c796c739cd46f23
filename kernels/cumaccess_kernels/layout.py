"""A scan, and its reduction to pieces of shape `(outer, length, inner)`."""

from collections.abc import Iterable
from itertools import product
from typing import NamedTuple, TypeAlias

import numpy as np

from .operators import Operator, Values
from .views import View


class Scan(NamedTuple):
    """What an engine is to do, in all but the addresses, so that it can keep its plan for it."""

    operator: Operator
    dtype: np.dtype  # of the source
    shape: tuple[int, ...]
    axis: int
    reverse: bool
    exclusive: bool
    # Strides. The target is the source itself or does not overlap it.
    source: tuple[int, ...]
    target: tuple[int, ...]
    seeds: tuple[int, ...] | None = None


# The source, the target and the seeds, which are the state before each lane's first element.
Operands: TypeAlias = tuple[View, View, View | None]


class Strided(NamedTuple):
    """Where element `(o, step, i)` of a piece lies: an address and three strides."""

    address: Values
    outer: Values
    step: Values
    inner: Values

    def at(self, outer: Values, step: Values, inner: Values) -> Values:
        """Return the address of an element."""
        return self.address + outer * self.outer + step * self.step + inner * self.inner


class Extent(NamedTuple):
    """The shape of a piece. A lane is one `(outer, inner)` pair, and is `length` steps long."""

    outer: Values
    length: Values
    inner: Values


class Origins(NamedTuple):
    """The addresses that a piece's own are relative to."""

    source: int
    target: int
    seeds: int  # 0 if there are none


class Piece(NamedTuple):
    """Part of a scan, always to be scanned forwards: a reverse scan has negative steps."""

    extent: Extent
    source: Strided
    target: Strided
    seeds: Strided
    positions: Strided  # of the elements on the original axis, rather than in memory

    @property
    def interleaved(self) -> bool:
        """Whether neighbouring lanes are closer in memory than neighbouring steps."""
        return self.extent.inner > 1 and abs(self.target.inner) < abs(self.target.step)

    def placed(self, origins: Origins) -> "Piece":
        """Return this piece with absolute addresses."""
        pairs = zip(self[1:], (*origins, 0), strict=True)
        return Piece(self.extent, *(Strided(each[0] + at, *each[1:]) for each, at in pairs))

    def part(self, origin: tuple[Values, Values, Values], extent: Extent) -> "Piece":
        """Return the box of the given extent that starts at `origin`."""
        return Piece(extent, *(Strided(each.at(*origin), *each[1:]) for each in self[1:]))


class _Axis(NamedTuple):
    size: int
    strides: tuple[int, ...]  # in the source, the target and the seeds


class Cut(NamedTuple):
    """A scan as like pieces. There is one, unless slicing keeps more than two lane axes apart."""

    piece: Piece  # with relative addresses
    spare: list[_Axis]  # along which it repeats

    def origins(self, operands: Operands) -> Iterable[tuple[int, ...]]:
        """Return the `Origins` of each piece, as plain tuples."""
        source, target, seeds = operands
        first = source.address, target.address, seeds.address if seeds else 0
        if not self.spare:
            return (first,)
        offsets = ([[i * s for s in strides] for i in range(size)] for size, strides in self.spare)
        return (tuple(map(sum, zip(first, *each, strict=True))) for each in product(*offsets))


def cut(job: Scan) -> Cut:
    """Merge the lane axes where memory allows. `inner` is the one closest in the target."""
    strides = zip(job.source, job.target, job.seeds or (0,) * len(job.shape), strict=True)
    axes = list(map(_Axis, job.shape, strides))
    along = axes.pop(job.axis)
    lanes: list[_Axis] = []
    for new in sorted((a for a in axes if a.size > 1), key=lambda a: abs(a.strides[1])):
        if lanes and new.strides == tuple(s * lanes[-1].size for s in lanes[-1].strides):
            lanes[-1] = _Axis(lanes[-1].size * new.size, lanes[-1].strides)
        else:
            lanes.append(new)
    lanes[1:] = sorted(lanes[1:], key=lambda a: -a.size)
    inner, outer = (lanes + [_Axis(1, (0, 0, 0))] * 2)[:2]
    operands = [*zip(outer.strides, along.strides, inner.strides, strict=True), (0, 1, 0)]
    last, sign = (along.size - 1, -1) if job.reverse else (0, 1)
    strided = (Strided(last * step, o, sign * step, i) for o, step, i in operands)
    return Cut(Piece(Extent(outer.size, along.size, inner.size), *strided), lanes[2:])


def ceil_div(dividend: int, divisor: int) -> int:
    """Divide, rounding up."""
    return -(-dividend // divisor)
