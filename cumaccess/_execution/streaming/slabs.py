"""Cut an array into slabs. The cuts depend on shape and layout alone, so results are repeatable."""

import math
from collections.abc import Iterator
from itertools import product
from typing import TypeAlias

from cumaccess_kernels.jobs import Job

Slab: TypeAlias = tuple[slice, ...]

# The most bytes in a slab's source or result. Fewer are not worth waking threads to copy them.
BYTES = 64 << 20
# The fewest steps in a slab, if the job has so many. Its states are then small compared to a slab,
# and a scan's lanes are long enough to store their final states.
_STEPS = 256


def is_large(shape: tuple[int, ...], itemsize: int, needs_sorting: bool) -> bool:
    """Tell whether to stream an array. Only a GPU that has all of it can sort its groups."""
    return math.prod(shape) * itemsize > (4 * BYTES if needs_sorting else BYTES // 4)


def slab_sequences(job: Job, axes: tuple[int, ...], reverse: bool = False) -> Iterator[list[Slab]]:
    """Yield the slabs of one set of lanes after another, in the order of a job along `axes`."""
    shape, elements = job.shape, BYTES // max(job.dtype.itemsize, job.operator.dtype.itemsize, 4)
    sizes = _sizes(shape, job.source, axes, elements)

    def cuts(axis: int) -> list[slice]:
        length, size = shape[axis], sizes[axis]
        if reverse and axis in axes:
            return [slice(max(stop - size, 0), stop) for stop in range(length, 0, -size)]
        return [slice(start, min(start + size, length)) for start in range(0, length, size)]

    others = [axis for axis in range(len(shape)) if axis not in axes]
    order = [*others, *axes]
    for lanes in product(*map(cuts, others)):
        slabs = ((*lanes, *steps) for steps in product(*map(cuts, axes)))
        yield [tuple(slab[order.index(axis)] for axis in range(len(shape))) for slab in slabs]


def shape_of(slab: Slab) -> tuple[int, ...]:
    """Return a slab's shape."""
    return tuple(cut.stop - cut.start for cut in slab)


def lanes_of(slab: Slab, axes: tuple[int, ...]) -> Slab:
    """Return the index of a slab's lanes in an array that has size 1 along `axes`."""
    return tuple(slice(None) if axis in axes else cut for axis, cut in enumerate(slab))


def _sizes(
    shape: tuple[int, ...], strides: tuple[int, ...], axes: tuple[int, ...], most: int
) -> list[int]:
    """Return the shape of a slab, which grows along the axes of smallest stride first."""
    closest = sorted(range(len(shape)), key=lambda axis: (abs(strides[axis]), -axis))
    sizes, elements = [1] * len(shape), 1
    for limit, chosen in (_STEPS, [each for each in closest if each in axes]), (most, closest):
        for axis in chosen:
            times = max(limit // elements, 1)
            grown = min(sizes[axis] * times, shape[axis])
            sizes[axis], elements = grown, elements // sizes[axis] * grown
    return sizes
