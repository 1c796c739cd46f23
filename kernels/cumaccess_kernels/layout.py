"""Any strided arrays as pieces of shape `(outer, length, inner)`, which is all that kernels see."""

from collections.abc import Iterable, Sequence
from itertools import chain, product, repeat
from typing import NamedTuple

import numpy as np

from .jobs import Buffers, Map, Scan, Window
from .operators import Values

SOURCE, TARGET, OPERANDS = 0, 1, 4  # indices into `Piece.arrays`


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
    positions: int
    operands: tuple[int, ...]


class Piece(NamedTuple):
    """Part of a job. Kernels always go forwards: a reverse scan has negative step strides."""

    extent: Extent
    source: Strided
    target: Strided
    seeds: Strided
    positions: Strided  # of the elements on the original axes, rather than in memory
    operands: tuple[Strided, ...]

    @property
    def arrays(self) -> tuple[Strided, ...]:
        """All its strided arrays, in the order of `Origins`."""
        return (*self[1:-1], *self.operands)

    @property
    def numbers(self) -> tuple[int, ...]:
        """All its fields as a flat tuple of kernel arguments."""
        return tuple(chain(self.extent, *self.arrays))

    def placed(self, origins: Origins) -> "Piece":
        """Return this piece with absolute addresses."""
        pairs = zip(self.arrays, (*origins[:-1], *origins.operands), strict=True)
        return piece_of(self.extent, (Strided(each[0] + at, *each[1:]) for each, at in pairs))

    def part(self, origin: Sequence[Values], extent: Extent) -> "Piece":
        """Return the box of the given extent that starts at `origin`."""
        return piece_of(extent, (Strided(each.at(*origin), *each[1:]) for each in self.arrays))

    def box(
        self, outer: Values, step: Values, lane: Values, steps: Values, lanes: Values
    ) -> "Piece":
        """Return a box of `steps` by `lanes` that starts there, clipped to this piece."""
        length = np.minimum(self.extent.length - step, steps)
        inner = np.minimum(self.extent.inner - lane, lanes)
        return self.part((outer, step, lane), Extent(1, length, inner))

    def swapped(self) -> "Piece":
        """Return this piece with its outer and inner axes exchanged."""
        arrays = (Strided(address, i, step, o) for address, o, step, i in self.arrays)
        return piece_of(Extent(*reversed(self.extent)), arrays)


def piece_of(extent: Extent, arrays: Iterable[Strided]) -> Piece:
    """Return the piece that has these `arrays`."""
    source, target, seeds, positions, *operands = arrays
    return Piece(extent, source, target, seeds, positions, tuple(operands))


class Axis(NamedTuple):
    """One axis, with its stride in each of a job's arrays."""

    size: int
    strides: tuple[int, ...]  # in the order of `Origins`


def axes_of(
    shape: tuple[int, ...], *operands: Sequence[int], **named: Sequence[int] | None
) -> list[Axis]:
    """Return the axes of arrays that have these strides. The others get strides of 0."""
    arrays = (named.get(name) or repeat(0) for name in Origins._fields[:-1])
    return list(map(Axis, shape, zip(*arrays, *operands, strict=False)))


def unit(operands: int = 0) -> Axis:
    """Return an axis of size 1."""
    return axes_of((1,), *[(0,)] * operands)[0]


def merged(axes: list[Axis], guide: int) -> list[Axis]:
    """Coalesce axes where strides allow, and sort them by their stride in the array `guide`."""
    joined: list[Axis] = []
    for new in sorted((a for a in axes if a.size > 1), key=lambda a: abs(a.strides[guide])):
        if joined and new.strides == tuple(s * joined[-1].size for s in joined[-1].strides):
            joined[-1] = Axis(joined[-1].size * new.size, joined[-1].strides)
        else:
            joined.append(new)
    return joined


class Cut(NamedTuple):
    """A job as pieces of one shape. There are several only if over two lane axes do not merge."""

    piece: Piece  # with relative addresses
    spare: list[Axis]  # the further lane axes, along which the piece repeats
    interleaved: bool  # whether neighbouring lanes are closer in memory than neighbouring steps

    def origins(self, buffers: Buffers) -> Iterable[tuple[int, ...]]:
        """Return the `Origins` of each piece, as plain tuples."""
        source, target, seeds, operands, position, _ = buffers
        first: tuple[int, ...]
        first = source.address, target.address, seeds.address if seeds else 0, position
        for operand in operands:
            first += (operand.address,)
        if not self.spare:
            return (first,)
        offsets = ([[i * s for s in strides] for i in range(size)] for size, strides in self.spare)
        return (tuple(map(sum, zip(first, *each, strict=True))) for each in product(*offsets))


def cut(along: Axis, others: list[Axis], guide: int, reverse: bool = False) -> Cut:
    """Cut into lanes that run `along` one axis. `inner` has the smallest stride in `guide`."""
    lanes = merged(others, guide)
    lanes[1:] = sorted(lanes[1:], key=lambda a: -a.size)
    inner, outer = [*lanes, *[Axis(1, (0,) * len(along.strides))] * 2][:2]
    arrays = zip(outer.strides, along.strides, inner.strides, strict=True)
    last, sign = (along.size - 1, -1) if reverse else (0, 1)
    strided = (Strided(last * step, o, sign * step, i) for o, step, i in arrays)
    interleaved = inner.size > 1 and (
        along.size == 1 or abs(inner.strides[guide]) < abs(along.strides[guide])
    )
    return Cut(
        piece_of(Extent(outer.size, along.size, inner.size), strided), lanes[2:], interleaved
    )


def cut_scan(job: Scan | Window) -> Cut:
    """Cut a scan or a window."""
    seeds, reverse = (job.seeds, job.reverse) if isinstance(job, Scan) else (None, False)
    positions = [int(axis == job.axis) for axis in range(len(job.shape))]
    axes = axes_of(
        job.shape,
        *job.operand_strides,
        source=job.source,
        target=job.target,
        seeds=seeds,
        positions=positions,
    )
    return cut(axes.pop(job.axis), axes, TARGET, reverse)


def cut_map(job: Map) -> Cut:
    """Cut a map. Its steps mean nothing: they are the axis with the second smallest stride."""
    axes = merged(axes_of(job.shape, source=job.source, target=job.target), TARGET)
    return cut(axes.pop(1) if len(axes) > 1 else unit(), axes, TARGET)


def ceil_div(dividend: int, divisor: int) -> int:
    """Divide, rounding up."""
    return -(-dividend // divisor)


def divide(dividend: Values, divisor: Values, by: type = np.uint64) -> tuple[Values, Values]:
    """Return the quotient and the remainder of int64s in a kernel. Both fit the dtype `by`."""
    quotient = (dividend.astype(by) // divisor.astype(by)).astype(np.int64)
    return quotient, dividend - quotient * divisor
