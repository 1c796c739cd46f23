"""Each kind of job as a job for each slab."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from cumaccess_kernels.jobs import Job, Map, Operands, Reduction, Scan
from cumaccess_kernels.layout import ceil_div
from cumaccess_kernels.operators import Element, State
from cumaccess_kernels.operators.positions import relocated
from cumaccess_kernels.operators.words import WORD, fields_of, pack, packed_dtype
from cumaccess_kernels.views import Outline, View, as_numpy

from .._arrays import HostArray
from .._options import few_threads
from .._sides import Beside
from . import slabs
from .pipeline import Buffer, Model, Pipeline, pipeline
from .slabs import Slab

_BYTES_PER_THREAD = 8 << 20


def run(
    job: Job, source: View, target: View, seeds: np.ndarray | None, sides: tuple[Beside, ...]
) -> None:
    """Run a job whose operands are all on the host. The target does not clash with any other."""
    with pipeline() as line:
        feed = _Feed(line, job, source, sides)
        if isinstance(job, Scan):
            _scan(feed, job, target, seeds)
        elif isinstance(job, Reduction):
            _reduce(feed, job, target)
        else:
            _map(feed, job, target)


class _Feed:
    """Brings the slabs of a job's source and sides to the GPU."""

    def __init__(self, line: Pipeline, job: Job, source: View, sides: tuple[Beside, ...]) -> None:
        self.line, self.sides = line, sides
        self.source = _bytes_of(source, job.shape, source.strides, source.dtype)
        self.beside = {
            number: _bytes_of(each.values, job.shape, each.strides(len(job.shape)), each.side.dtype)
            for number, each in enumerate(sides)
            if not each.side.constant and each.side.name != "carry"
        }
        # The carry's tables are looked up by group, so they are not cut.
        self.tables = {
            number: self._whole(number, each.values.array)
            for number, each in enumerate(sides)
            if each.side.name == "carry"
        }
        orders = (each.values.array for each in sides if each.side.name == "order")
        self.order = next(orders, None)

    def _whole(self, number: int, table: np.ndarray) -> View:
        there = self.line.scratch(-3 - number, table.nbytes)
        self.line.transfer(there.address, table.ctypes.data, table.nbytes)
        return there

    def fetch_tables(self) -> None:
        for number, there in self.tables.items():
            table = self.sides[number].values.array
            self.line.transfer(table.ctypes.data, there.address, table.nbytes)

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
        **operands: Any,
    ) -> None:
        """Queue the job for one slab. Without `deliver`, it has no result."""
        index, shape = self.index(job, slab), _shape(slab)
        parts = {-1: self.source[index]}
        for number, values in self.beside.items():
            in_turn = self.sides[number].side.name in ("order", "opens")
            parts[number] = _once(values, slab if in_turn else index)
        models = [Model(part.shape, part.strides, part.dtype) for part in parts.values()]
        models[0] = models[0]._replace(strides=self.source.strides)
        *inputs, output = self.line.buffers([*models, result])
        for buffer, part in zip(inputs, parts.values(), strict=True):
            _copy(part, buffer.host)
        there = dict(zip(parts, inputs, strict=True))
        changes: dict[str, Any] = {
            "shape": shape,
            "source": there[-1].device.strides,
            "target": output.device.strides,
        }
        located = [self._located(number, slab, there) for number in range(len(self.sides))]
        if located:
            # The slab is in order already, and its elements only need to know where they came from.
            sides = (each.side for each in self.sides)
            changes["sides"] = tuple(
                s._replace(name="position") if s.name == "order" else s for s in sides
            )
            changes["beside"] = tuple(strides for _, strides in located)
        views = tuple(view for view, _ in located)
        self.line.run(
            job._replace(**changes),
            Operands(there[-1].device, output.device, sides=views, **operands),
            inputs,
            deliver and output,
            deliver and partial(deliver, output.host),
        )

    def _located(self, number: int, slab: Slab, there: dict[int, Buffer]) -> tuple[View, Any]:
        """Return one side of a slab on the GPU, and its strides."""
        if number in there:
            view = there[number].device
            return view, _broadcast_strides(view)
        strides = self.sides[number].strides(len(slab))
        if number not in self.tables:
            return self.sides[number].values, strides
        offset = sum(cut.start * stride for cut, stride in zip(slab, strides, strict=True))
        return View(self.tables[number].array, self.tables[number].address + offset), strides


def _map(feed: _Feed, job: Map, target: View) -> None:
    results = _bytes_of(target, job.shape, target.strides, target.dtype)
    for (slab,) in slabs.lines(job, ()):
        model = Model(_shape(slab), job.target, results.dtype)
        feed.run(job, slab, model, partial(_copy, target=results[slab]))


def _scan(feed: _Feed, job: Scan, target: View, seeds: np.ndarray | None) -> None:
    """The state after each slab stays on the GPU, as the seed of the next."""
    results = _bytes_of(target, job.shape, target.strides, target.dtype)
    for along in slabs.lines(job, (job.axis,), job.reverse):
        before = after = None
        if seeds is not None or len(along) > 1:
            first = _seeds_for(job, seeds, along[0])
            before, after = (feed.line.scratch(number, first.nbytes) for number in (-1, -2))
            feed.line.transfer(before.address, first.ctypes.data, first.nbytes)
            job = job._replace(seeds=_broadcast_strides(HostArray(first[..., 0])))
        for slab in along:
            deliver = partial(_scatter, results, feed.index(job, slab))
            feed.run(
                job,
                slab,
                Model(_shape(slab), job.target, results.dtype),
                None if job.summarizes else deliver,
                seeds=before,
                position=slab[job.axis].start,
                finals=None if slab is along[-1] else after,
            )
            before, after = after, before
    if job.summarizes:
        feed.fetch_tables()


def _seeds_for(job: Scan, seeds: np.ndarray | None, slab: Slab) -> np.ndarray:
    """Return a packed state for each lane of a slab."""
    if seeds is None:
        seeds = pack(job.operator, job.operator.start(job.exclusive), ())
    lanes = (*job.shape[: job.axis], 1, *job.shape[job.axis + 1 :], seeds.shape[-1])
    return np.broadcast_to(seeds, lanes)[_lanes(slab, (job.axis,))].copy()


def _reduce(feed: _Feed, job: Reduction, target: View) -> None:
    """Lanes that span several slabs leave states, which are merged on the host."""
    operator, axes, packed = job.operator, job.axes, packed_dtype(job.operator)
    kept = tuple(1 if axis in axes else size for axis, size in enumerate(job.shape))
    dtype = packed if job.summarizes else target.dtype
    results = _bytes_of(target, job.result_shape, target.strides[: len(job.result_shape)], dtype)
    results = results.reshape(kept)

    @np.errstate(all="ignore")
    def merge(totals: list[State], along: list[Slab], slab: Slab, found: np.ndarray) -> None:
        state = fields_of(operator, found.copy()[..., None].view(WORD))
        if operator.counter is not None:
            frames = _shape(slab), [cut.start for cut in slab], job.shape
            state = relocated(state, *([each[axis] for axis in axes] for each in frames))
        totals[:] = [operator.settle(operator.merge(totals[0], state)) if totals else state]
        if slab is along[-1] and job.summarizes:
            results[_lanes(slab, axes)] = pack(operator, totals[0], found.shape).view(found.dtype)[
                ..., 0
            ]
        elif slab is along[-1]:
            results[_lanes(slab, axes)] = operator.finish(totals[0], Element()).view(results.dtype)

    for along in slabs.lines(job, axes):
        lanes, is_cut = results[_lanes(along[0], axes)], len(along) > 1
        own = job._replace(result_shape=lanes.shape, summarizes=job.summarizes or is_cut)
        model = Model(lanes.shape, lanes.strides, _void(packed) if is_cut else lanes.dtype)
        totals: list[State] = []
        for slab in along:
            deliver = (
                partial(merge, totals, along, slab) if is_cut else partial(_copy, target=lanes)
            )
            feed.run(own, slab, model, deliver)


def _lanes(slab: Slab, axes: tuple[int, ...]) -> Slab:
    return tuple(slice(None) if axis in axes else cut for axis, cut in enumerate(slab))


def _shape(slab: Slab) -> tuple[int, ...]:
    return tuple(cut.stop - cut.start for cut in slab)


def _void(dtype: np.dtype) -> np.dtype:
    return np.dtype(f"V{dtype.itemsize}")


def _bytes_of(view: View, shape: tuple[int, ...], strides: Any, dtype: np.dtype) -> np.ndarray:
    """Return an operand as an array that is only to be sliced and copied."""
    return as_numpy(Outline(shape, strides, _void(dtype), view), view.address)


def _once(values: np.ndarray, index: tuple[Any, ...]) -> np.ndarray:
    """Index an array, and leave out what it repeats by broadcasting."""
    index += (slice(None),) * (values.ndim - len(index))
    pairs = zip(index, values.strides, strict=True)
    return values[tuple(each if stride else slice(1) for each, stride in pairs)]


def _broadcast_strides(view: View) -> tuple[int, ...]:
    return tuple(s if n > 1 else 0 for n, s in zip(view.shape, view.strides, strict=True))


def _copy(source: np.ndarray, target: np.ndarray) -> None:
    if source.itemsize in (1, 2, 4, 8, 16):  # which our kernel copies on several cores
        with few_threads(ceil_div(source.nbytes, _BYTES_PER_THREAD)):
            HostArray(target).copy_from(HostArray(source))
    else:
        target[...] = source


def _scatter(target: np.ndarray, index: tuple[Any, ...], values: np.ndarray) -> None:
    if all(isinstance(each, slice) for each in index):
        _copy(values, target[index])
    else:
        target[index] = values
