"""Bring the slabs of a job's source and operands to the GPU."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from cumaccess_kernels.jobs import ORDER, Buffers, Operand
from cumaccess_kernels.layout import ceil_div
from cumaccess_kernels.operators import CARRY
from cumaccess_kernels.views import Outline, View, as_numpy

from .._arrays import HostArray
from .._options import few_threads
from .._sides import Bound
from .pipeline import Model, Pipeline
from .slabs import Slab, shape_of

_BYTES_PER_THREAD = 8 << 20
_SIZES = 1, 2, 4, 8  # of the elements that are quick to copy


class Feed:
    """A job's operands on the host. Its operands are known by their numbers."""

    def __init__(self, line: Pipeline, job: Any, source: View, operands: tuple[Bound, ...]) -> None:
        self.line, self.operands = line, operands
        self.source = bytes_of(source, job.shape, source.strides, source.dtype)
        self.order: np.ndarray | None = None
        self.cut: dict[int, np.ndarray] = {}
        self.tables: dict[int, View] = {}  # the carry's are looked up by group, so they stay whole
        for number, each in enumerate(operands):
            values, name = each.values, each.operand.name
            if name == CARRY.name:
                self.tables[number] = line.upload(("table", number), values.array)
            elif not each.operand.constant:
                strides = each.strides(len(job.shape))
                self.cut[number] = bytes_of(values, job.shape, strides, each.operand.dtype)
            if name == ORDER.name:
                self.order = values.array

    def fetch_tables(self) -> None:
        """Bring back what a scan that summarizes has written."""
        for number, table in self.tables.items():
            self.line.download(table, self.operands[number].values.array)

    def index(self, job: Any, slab: Slab) -> tuple[Any, ...]:
        """Return where the elements of a slab lie, which an `order` may scatter."""
        if self.order is None:
            return slab
        return (*slab[: job.axis], self.order[slab[job.axis]], *slab[job.axis + 1 :])

    def run(
        self,
        job: Any,
        slab: Slab,
        result: Model,
        deliver: Callable[[np.ndarray], object] | None,
        **buffers: Any,
    ) -> None:
        """Queue the job for one slab. Without `deliver`, it has no result."""
        index = self.index(job, slab)
        parts = [
            _once(values, slab if self.operands[number].operand.in_turn else index)
            for number, values in self.cut.items()
        ]
        models = [Model(shape_of(slab), self.source.strides, self.source.dtype)]
        models += [Model(part.shape, part.strides, part.dtype) for part in parts]
        *inputs, output = self.line.buffers([*models, result])
        for buffer, part in zip(inputs, [self.source[index], *parts], strict=True):
            copy(part, buffer.host)
        source, *others = (buffer.device for buffer in inputs)
        there = dict(zip(self.cut, others, strict=True))
        operands = [self._operand(number, slab, there) for number in range(len(self.operands))]
        job = job._replace(shape=source.shape, source=source.strides, target=output.device.strides)
        if operands:
            kinds, views, strides = zip(*operands, strict=True)
            job, buffers["operands"] = job._replace(operands=kinds, operand_strides=strides), views
        arrival = (output, partial(deliver, output.host)) if deliver else None
        self.line.run(job, Buffers(source, output.device, **buffers), inputs, arrival)

    def _operand(
        self, number: int, slab: Slab, there: dict[int, View]
    ) -> tuple[Operand, View, Any]:
        """Return one operand of a slab, its place on the GPU, and its strides."""
        operand, view, _ = each = self.operands[number]
        if number in there:
            # The slab is in order already. Its elements only need to know where they came from.
            operand = operand._replace(name="position") if operand.name == ORDER.name else operand
            return operand, there[number], broadcast_strides(there[number])
        strides = each.strides(len(slab))
        if table := self.tables.get(number):
            offset = sum(cut.start * stride for cut, stride in zip(slab, strides, strict=True))
            view = View(table.array, table.address + offset)
        return operand, view, strides


def opaque(dtype: np.dtype) -> np.dtype:
    """Return a dtype of the same size that is just bytes."""
    size = dtype.itemsize
    return np.dtype(f"u{size}" if size in _SIZES else f"V{size}")


def bytes_of(view: View, shape: tuple[int, ...], strides: Any, dtype: np.dtype) -> np.ndarray:
    """Return an operand as an array that is only to be sliced and copied."""
    return as_numpy(Outline(shape, strides, opaque(dtype), view), view.address)


def _once(values: np.ndarray, index: tuple[Any, ...]) -> np.ndarray:
    """Index an array, and leave out what it repeats by broadcasting."""
    pairs = zip(index, values.strides, strict=True)
    return values[tuple(each if stride else slice(1) for each, stride in pairs)]


def broadcast_strides(array: View | np.ndarray) -> tuple[int, ...]:
    """Return the strides by which an array repeats along its axes of size 1."""
    return tuple(s if n > 1 else 0 for n, s in zip(array.shape, array.strides, strict=True))


def copy(source: np.ndarray, target: np.ndarray) -> None:
    """Copy on the host, on several cores if our kernel has the elements' size."""
    if source.itemsize in _SIZES:
        with few_threads(ceil_div(source.nbytes, _BYTES_PER_THREAD)):
            HostArray(target).copy_from(HostArray(source))
    else:
        target[...] = source
