"""A step of a plan with the memory that it reads, and how that runs on an engine."""

from contextlib import closing
from typing import Any, NamedTuple

import numpy as np

from cumaccess_kernels.cuda import support
from cumaccess_kernels.jobs import Bound, Buffers, Job, Operand, Reduction, Scan, Serial, Window
from cumaccess_kernels.operators import Element, Finished, Opened, Operator, State
from cumaccess_kernels.operators.words import WORD, fields_of, packed_dtype
from cumaccess_kernels.views import Outline, View, c_strides, dense_strides

from .._arrays import Array, HostArray
from .._checks import Engine
from .._planning import Step
from .scalars import Initial, Opening
from .transfers import in_order, move, streams, to_numpy, transfer, workspace


class Launch(NamedTuple):
    """All that an engine needs. The data are moved there and back, if they live elsewhere."""

    step: Step
    source: Array
    engine: Engine | None = None
    operands: tuple[Bound, ...] = ()
    seeds: Array | None = None  # the packed state that each lane starts in
    opening: Opening | None = None  # or else what the engine is to make those of

    def run(self, out: Array | None = None, room: Array | None = None) -> Array:
        """Return the result, which is in `out`, or in the new array `room`, or in another."""
        step, source, engine, operands, seeds, opening = self
        job, dtype = step.job, step.dtype
        if step.reduces_to is not None:
            target = room or room_for(step, source)
            assert isinstance(job, Scan)
            if 0 in job.shape:
                return _with_nothing(target, job.operator)
            self._reduce_groups(Finished(job.operator), [(job.operator.dtype, target)])
            return target
        in_place = not isinstance(job, Window)  # whose results would overwrite their neighbours
        target = out or room or source.allocate(job.result_shape, job.target, dtype)
        if 0 in job.shape:
            return _with_nothing(target, job.operator) if isinstance(job, Reduction) else target
        if not (engine is None or engine == source.engine or self._is_streamed()):
            with in_order(source, [target]):
                moved = move(source, workspace(source, engine))
                model = moved if moved.shape == target.shape else target
                fits = in_place and model is moved and moved.dtype == dtype
                self._run(job, moved, result := moved if fits else moved.like(model, dtype))
                transfer(result, target)
        elif out is None and source.engine == "cpu":
            self._run(job, source, target)
        elif not (out or seeds or opening or operands) and target.strides == job.target:
            source.run(job, Buffers(source, target))
        elif out and any(
            out.clashes_with(each) or (not in_place and out.coincides_with(each))
            for each in (source, *_arrays(operands))
        ):
            strides = dense_strides(out.shape, out.strides, dtype.itemsize)
            with (
                source.ordered_with(out),
                closing(source.temporary(out.shape, strides, dtype)) as new,
            ):
                self._run(job, source, new)
                out.copy_from(new)
        else:
            with source.ordered_with(target):
                self._run(job, source, target)
        return target

    def to_numpy(self) -> np.ndarray:
        """Return the result on the host."""
        return to_numpy(self.run())

    def summarize_scan(self) -> None:
        """Fill the tables of a scan's carry with its last states."""
        job: Any = self.step.job
        job, source = job._replace(exclusive=False, summarizes=True), self._placed()
        unwritten = View(Outline(job.shape, job.target, job.operator.dtype, None), source.address)
        moved = _beside(source, self.operands)
        self._replace(operands=moved, seeds=None)._run(job, source, unwritten)
        _fetch_carry(self.operands, moved)

    def summarize_reduction(self) -> State:
        """Return the states of a reduction that keeps its axes, on the host."""
        job: Any = (step := self.step).job
        if 0 in job.shape:
            return tuple(np.full(step.shape, field) for field in step.one_run.empty)
        if step.reduces_to is not None:
            fields = tuple(
                np.ndarray(step.shape, each.dtype, strides=step.strides(each.itemsize))
                for each in step.one_run.identity
            )
            self._reduce_groups(job.operator, [(each.dtype, HostArray(each)) for each in fields])
            return fields
        operator, shape, packed = job.operator, job.result_shape, packed_dtype(job.operator)
        source = self._placed()
        strides = (*dense_strides(shape, job.target, packed.itemsize), WORD.itemsize)
        table = source.allocate(shape + packed.shape, strides, WORD)
        self._run(job._replace(summarizes=True), source, table)
        return fields_of(operator, np.asarray(to_numpy(table)))

    def _reduce_groups(self, operator: Operator, tables: list[tuple[np.dtype, Array]]) -> None:
        """Have a scan write its summary of each group to some tables."""
        job: Any = (step := self.step).job
        if 0 in step.shape:
            return
        lanes = tuple(None if axis == job.axis else axis for axis in range(len(job.shape)))
        pitch, operands = step.strides(1)[job.axis], list(self.operands)
        if pitch > 1 and step.shape[job.axis] > 1:  # a slot counts in elements
            at = next(i for i, each in enumerate(operands) if each.operand.name == "slot")
            operands[at] = operands[at]._replace(
                values=HostArray(operands[at].values.array * pitch)
            )
        operands += [Bound(Operand("carry", dtype), table, lanes) for dtype, table in tables]
        step = step._replace(job=job._replace(operator=operator))
        self._replace(step=step, operands=tuple(operands)).summarize_scan()

    def _is_streamed(self) -> bool:
        needs_sorting = any(each.operand.name in ("order", "group") for each in self.operands)
        is_whole = isinstance(self.step.job, Window | Serial)
        return not is_whole and streams(self.source, self.engine, needs_sorting)

    def _placed(self) -> Array:
        """Return the source on the engine, unless it goes there in slabs."""
        source = self.source
        return source if self._is_streamed() else move(source, workspace(source, self.engine))

    def seeded(self, seeds: Array) -> "Launch":
        """Return this with packed states to start each lane, or each of its runs, from."""
        if "initial" not in self.step.reads:
            return self._replace(seeds=seeds, opening=None)
        operand = Operand("initial", packed_dtype(self.step.one_run))
        bound = Bound(operand, seeds, tuple(range(len(self.source.shape))))
        return self._replace(operands=(*self.operands, bound), opening=None)

    def _run_opened(self, job: Job, source: Array, target: View, opening: Opening) -> None:
        """Turn `initial` into seeds first, by a reduction of one element for each."""
        scan: Any = job
        operator, shape = Opened(self.step.one_run, opening.dtype), opening.shape
        packed, unread = packed_dtype(operator), (0,) * len(shape)
        strides = c_strides(shape, packed.itemsize)
        lifting = Reduction(operator, scan.dtype, shape, (scan.axis,), shape, unread, strides)
        given, words = opening.given, (*strides, WORD.itemsize)
        lifting = lifting._replace(
            operands=(given.operand,), operand_strides=(given.strides(len(shape)),), summarizes=True
        )
        with closing(source.temporary(shape + packed.shape, words, WORD)) as seeds:
            with in_order(source, _arrays((given,))):
                source.run(lifting, Buffers(source, seeds, None, (given.values,)))
            self.seeded(seeds)._run(job, source, target)

    def _run(self, job: Job, source: Array, target: View) -> None:
        if self.opening:
            self._run_opened(job, source, target, self.opening)
            return
        operands, seeds = _beside(source, self.operands) if self.operands else (), self.seeds
        if self.engine == "cuda" and source.engine == "cpu":
            support.require()
            from .streaming import jobs

            jobs.run(job, source, target, seeds.array if seeds else None, operands)
            return
        seeds = seeds and move(seeds, source)
        job = laid_out(job, source, target, seeds, operands)
        buffers = Buffers(source, target, seeds, tuple([each.values for each in operands]))
        if source.engine == "cpu" or not operands:
            source.run(job, buffers)
        else:
            with in_order(source, _arrays(operands)):
                source.run(job, buffers)
        if isinstance(job, Serial):
            _fetch_carry(self.operands, operands)


def room_for(step: Step, source: Array) -> Array:
    """Allocate a step's result."""
    return source.allocate(step.shape, step.strides(step.dtype.itemsize), step.dtype)


def laid_out(
    job: Job, source: View, target: View, seeds: View | None, operands: tuple[Bound, ...]
) -> Job:
    """Return a job with the strides of its memory, and with its operands."""
    changes: dict[str, Any] = {}
    if (source.strides, target.strides) != (job.source, job.target):
        changes = {"source": source.strides, "target": target.strides}
    if seeds:
        lanes = zip(seeds.shape[:-1], seeds.strides, strict=False)
        changes["seeds"] = tuple([stride * (size > 1) for size, stride in lanes])
    if operands:
        changes["operands"] = tuple([each.operand for each in operands])
        changes["operand_strides"] = tuple([each.strides(len(source.shape)) for each in operands])
    return job._replace(**changes) if changes else job  # whose plan an engine finds by identity


@np.errstate(all="ignore")  # a mean divides by 0
def of_nothing(operator: Operator) -> Any:
    """Return the reduction of no values."""
    return operator.output(operator.empty, Element())


def _with_nothing(target: Array, operator: Operator) -> Array:
    if 0 not in target.shape:
        values = HostArray(np.broadcast_to(of_nothing(operator), target.shape))
        target.copy_from(values) if target.engine == "cpu" else transfer(values, target)
    return target


def _fetch_carry(operands: tuple[Bound, ...], moved: tuple[Bound, ...]) -> None:
    """Bring back the tables of a carry, which a job has written on another engine."""
    for here, there in zip(operands, moved, strict=True):
        if here.operand.name == "carry" and there is not here:
            transfer(there.values, here.values)


def bind(
    step: Step,
    source: Array,
    engine: Engine | None,
    operands: tuple[Bound, ...],
    initial: Initial | Opening | None = None,
) -> Launch:
    """Give a step those of some operands that it reads."""
    if operands or step.constants:
        operands = tuple([each for each in operands if each.operand.name in step.reads])
        operands += step.constants
    if initial and "opening" in step.reads:
        return Launch(step, source, engine, operands + initial.operands())
    if isinstance(initial, Initial):
        return Launch(step, source, engine, operands).seeded(HostArray(initial.seeds(step.one_run)))
    return Launch(step, source, engine, operands, None, initial)


def _arrays(operands: tuple[Bound, ...]) -> list[Array]:
    return [each.values for each in operands if not each.operand.constant]


def _beside(source: Array, operands: tuple[Bound, ...]) -> tuple[Bound, ...]:
    """Return operands on the engine of a source."""
    return tuple(
        [
            each
            if each.operand.constant or each.values.engine == source.engine
            else each._replace(values=move(each.values, source))
            for each in operands
        ]
    )
