"""Bring the slabs of a job's source and operands to the GPU."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from cumaccess_kernels.jobs import ORDER, Bound, Buffers, Operand
from cumaccess_kernels.layout import ceil_div
from cumaccess_kernels.operators import CARRY
from cumaccess_kernels.views import Outline, View, as_numpy

from ..._arrays import HostArray
from ..._options import few_threads
from .pipeline import ArraySpec, Pipeline
from .slabs import Slab, shape_of

_BYTES_PER_THREAD = 8 << 20
_SIZES = 1, 2, 4, 8  # of the elements that are quick to copy


class Feed:
    """Sends a job's source and operands from the host. Operands are known by their index."""

    def __init__(
        self, pipeline: Pipeline, job: Any, source: View, operands: tuple[Bound, ...]
    ) -> None:
        self.pipeline, self.operands = pipeline, operands
        self.source = bytes_of(source, job.shape, source.strides, source.dtype)
        self.order: np.ndarray | None = None
        self.sliced: dict[int, np.ndarray] = {}
        self.tables: dict[int, View] = {}  # the carry's, which groups index, so are not sliced
        for number, each in enumerate(operands):
            values, name = each.values, each.operand.name
            if name == CARRY.name:
                self.tables[number] = pipeline.upload(("table", number), values.array)
            elif not each.operand.constant:
                strides = each.strides(len(job.shape))
                self.sliced[number] = bytes_of(values, job.shape, strides, each.operand.dtype)
            if name == ORDER.name:
                self.order = values.array

    def fetch_tables(self) -> None:
        """Download the carry's tables, which a scan that summarizes has written."""
        for number, table in self.tables.items():
            self.pipeline.download(table, self.operands[number].values.array)

    def index(self, job: Any, slab: Slab) -> tuple[Any, ...]:
        """Return the index of a slab's elements, which is a fancy one if there is an `order`."""
        if self.order is None:
            return slab
        return (*slab[: job.axis], self.order[slab[job.axis]], *slab[job.axis + 1 :])

    def run(
        self,
        job: Any,
        slab: Slab,
        result: ArraySpec,
        deliver: Callable[[np.ndarray], object] | None,
        **buffers: Any,
    ) -> None:
        """Queue the job for one slab. Without `deliver`, it has no result."""
        index = self.index(job, slab)
        parts = [
            _unbroadcast(values, slab if self.operands[number].operand.in_scan_order else index)
            for number, values in self.sliced.items()
        ]
        specs = [ArraySpec(shape_of(slab), self.source.strides, self.source.dtype)]
        specs += [ArraySpec(part.shape, part.strides, part.dtype) for part in parts]
        *inputs, output = self.pipeline.allocate([*specs, result])
        for staged, part in zip(inputs, [self.source[index], *parts], strict=True):
            copy(part, staged.host)
        source, *others = (staged.device for staged in inputs)
        on_device = dict(zip(self.sliced, others, strict=True))
        operands = [self._operand(number, slab, on_device) for number in range(len(self.operands))]
        job = job._replace(shape=source.shape, source=source.strides, target=output.device.strides)
        if operands:
            kinds, views, strides = zip(*operands, strict=True)
            job, buffers["operands"] = job._replace(operands=kinds, operand_strides=strides), views
        download = (output, partial(deliver, output.host)) if deliver else None
        self.pipeline.run(job, Buffers(source, output.device, **buffers), inputs, download)

    def _operand(
        self, number: int, slab: Slab, on_device: dict[int, View]
    ) -> tuple[Operand, View, Any]:
        """Return one operand for a slab, its memory on the GPU, and its strides."""
        operand, view, _ = each = self.operands[number]
        if number in on_device:
            # The slab is gathered already. Its elements only need their original positions.
            operand = operand._replace(name="position") if operand.name == ORDER.name else operand
            return operand, on_device[number], broadcast_strides(on_device[number])
        strides = each.strides(len(slab))
        if table := self.tables.get(number):
            offset = sum(cut.start * stride for cut, stride in zip(slab, strides, strict=True))
            view = View(table.array, table.address + offset)
        return operand, view, strides


def raw_dtype(dtype: np.dtype) -> np.dtype:
    """Return a dtype of the same size that is just bytes."""
    size = dtype.itemsize
    return np.dtype(f"u{size}" if size in _SIZES else f"V{size}")


def bytes_of(view: View, shape: tuple[int, ...], strides: Any, dtype: np.dtype) -> np.ndarray:
    """Return a view as an array of raw bytes, which is only to be sliced and copied."""
    return as_numpy(Outline(shape, strides, raw_dtype(dtype), view), view.address)


def _unbroadcast(values: np.ndarray, index: tuple[Any, ...]) -> np.ndarray:
    """Index an array, and leave out what it repeats by broadcasting."""
    pairs = zip(index, values.strides, strict=True)
    return values[tuple(each if stride else slice(1) for each, stride in pairs)]


def broadcast_strides(array: View | np.ndarray) -> tuple[int, ...]:
    """Return an array's strides, with 0 for its axes of size 1."""
    return tuple(s if n > 1 else 0 for n, s in zip(array.shape, array.strides, strict=True))


def copy(source: np.ndarray, target: np.ndarray) -> None:
    """Copy on the host, on several cores if our kernel has the elements' size."""
    if source.itemsize in _SIZES:
        with few_threads(ceil_div(source.nbytes, _BYTES_PER_THREAD)):
            HostArray(target).copy_from(HostArray(source))
    else:
        target[...] = source
