"""A reduction as stages, each along one axis.

A stage may cut its lanes into parts, so that there is work for every thread. Unless it is the
last, it leaves a table with a packed state for each part, and the next stage reduces that table.
"""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from .jobs import Operand, Reduction
from .layout import SOURCE, TARGET, Axis, Cut, axes_of, ceil_div, cut, merged, unit
from .operators import Operator, Resumed
from .operators.words import packed_dtype
from .views import dense_strides


class Stage(NamedTuple):
    """One launch of a reduction's kernel."""

    operator: Operator
    dtype: np.dtype  # of the source
    operands: tuple[Operand, ...]
    cut: Cut  # whose target has no steps
    part_stride: int = 0  # in the table; 0 in a stage that writes results
    table_size: int = 0


def stages(job: Reduction, part_length: Callable[[Stage], int]) -> Iterator[Stage]:
    """Plan a reduction. `part_length` gives the engine's steps in a part, which are at least 2."""
    kept, reduced = _axes(job)
    operator, dtype, operands, packed = (
        job.operator,
        job.dtype,
        job.operands,
        packed_dtype(job.operator),
    )
    while True:
        # The longest axis leaves the smallest table.
        *others, along = sorted(
            merged(reduced, SOURCE) or [unit(len(operands))], key=lambda axis: axis.size
        )
        stage = Stage(operator, dtype, operands, cut(along, kept, SOURCE))
        if not others and part_length(stage) >= along.size:
            yield stage._replace(part_stride=packed.itemsize * job.summarizes)
            return
        # The table is in the source's order, so that its axes merge wherever the source's do.
        lanes = kept + others
        sizes = tuple(axis.size for axis in lanes)
        table = dense_strides(sizes, tuple(a.strides[SOURCE] for a in lanes), packed.itemsize)
        pairs = list(zip(lanes, table, strict=True))
        written = [Axis(a.size, (a.strides[0], stride, *a.strides[2:])) for a, stride in pairs]
        part_stride = math.prod(sizes) * packed.itemsize
        stage = Stage(operator, dtype, operands, cut(along, written, SOURCE), part_stride)
        parts = ceil_div(along.size, part_length(stage))
        yield stage._replace(table_size=parts * part_stride)
        onward = [axis.strides[TARGET] for axis in lanes]
        read = axes_of((*sizes, parts), source=(*table, part_stride), target=(*onward, 0))
        kept, reduced = read[: len(kept)], read[len(kept) :]
        operator, dtype, operands = Resumed(job.operator), packed, ()


def _axes(job: Reduction) -> tuple[list[Axis], list[Axis]]:
    """Return the kept axes and the reduced ones. Positions count the latter in C order."""
    outputs = (stride for stride, n in zip(job.target, job.result_shape, strict=False) if n > 1)
    target, positions = [], []
    for axis, size in enumerate(job.shape):
        is_reduced = axis in job.axes
        target.append(0 if is_reduced or size == 1 else next(outputs))
        later = math.prod(job.shape[each] for each in job.axes if each > axis)
        positions.append(later if is_reduced and job.operator.counter is not None else 0)
    axes = axes_of(
        job.shape, *job.operand_strides, source=job.source, target=target, positions=positions
    )
    kept = [axis for index, axis in enumerate(axes) if index not in job.axes]
    return kept, [axes[index] for index in job.axes]
