"""Run a checked job on an engine, moving the data there and back if it lives elsewhere."""

from contextlib import AbstractContextManager, ExitStack, closing, nullcontext
from functools import lru_cache
from typing import Any

import numpy as np

from cumaccess_kernels.cuda import support
from cumaccess_kernels.jobs import Buffers, Job, Operand, Reduction, Scan
from cumaccess_kernels.operators import Element, State
from cumaccess_kernels.operators.words import WORD, fields_of, packed_dtype
from cumaccess_kernels.views import Outline, View, dense_strides

from ._arrays import Array, HostArray
from ._checks import Engine
from ._sides import Bound
from ._streaming import slabs


def run(
    job: Job,
    dtype: np.dtype,
    source: Array,
    seeds: np.ndarray | None,
    sides: tuple[Bound, ...],
    out: Array | None,
    engine: Engine | None,
    room: Array | None = None,
) -> Array:
    """Run a job from `source` into `out`, or a new array with the job's strides, and return that.

    `dtype` is the result's, and `room` is that new array, if the caller has allocated it.
    """
    target = out or room or source.allocate(job.result_shape, job.target, dtype)
    if 0 in job.shape:
        if isinstance(job, Reduction) and 0 not in job.result_shape:
            _fill(target, job.operator.finish(job.operator.empty, Element()))
        return target
    stays = engine is None or engine == source.engine
    if stays and out is None and seeds is None and not sides:  # the job is complete as it is
        source.run(job, Buffers(source, target))
        return target
    with source.ordered_with(target):
        if not stays and not _is_streamed(source, sides, engine):
            moved = move(source, workspace(source, engine))
            model = moved if moved.shape == target.shape else target
            result = moved if model is moved and moved.dtype == dtype else moved.like(model, dtype)
            _run(job, moved, result, seeds, sides)
            _transfer(result, target)
        elif out and any(map(target.clashes_with, (source, *_arrays(sides)))):
            strides = dense_strides(target.shape, target.strides, dtype.itemsize)
            with closing(source.temporary(target.shape, strides, dtype)) as result:
                _run(job, source, result, seeds, sides, streamed=not stays)
                target.copy_from(result)
        else:
            _run(job, source, target, seeds, sides, streamed=not stays)
    return target


def summarize_scan(
    job: Scan, source: Array, sides: tuple[Bound, ...], engine: Engine | None
) -> None:
    """Fill the tables of a scan's carry, which are on the host, with its last states."""
    if not (streamed := _is_streamed(source, sides, engine)):
        source = move(source, workspace(source, engine))
    unwritten = View(Outline(job.shape, job.target, job.operator.dtype, None), source.address)
    moved = tuple([_moved(each, source) for each in sides])
    _run(job._replace(summarizes=True), source, unwritten, None, moved, streamed)
    for here, there in zip(sides, moved, strict=True):
        if here.operand.name == "carry" and there is not here:
            _transfer(*_arrays((there, here)))


def summarize_reduction(
    job: Reduction, source: Array, sides: tuple[Bound, ...], engine: Engine | None
) -> State:
    """Return the states of a reduction that keeps its axes, on the host."""
    operator, shape = job.operator, job.result_shape
    if 0 in job.shape:
        return tuple(np.full(shape, field) for field in operator.empty)
    if not (streamed := _is_streamed(source, sides, engine)):
        source = move(source, workspace(source, engine))
    packed = packed_dtype(operator)
    strides = (*dense_strides(shape, job.target, packed.itemsize), WORD.itemsize)
    table = source.allocate(shape + packed.shape, strides, WORD)
    _run(job._replace(summarizes=True), source, table, None, sides, streamed)
    return fields_of(operator, np.asarray(to_numpy(table)))


def streams(source: Array, engine: Engine | None, needs_sorting: bool = False) -> bool:
    """Tell whether an array goes to its engine one slab at a time."""
    is_bound_for_gpu = engine == "cuda" and source.engine == "cpu"
    return is_bound_for_gpu and slabs.is_large(source.shape, source.dtype.itemsize, needs_sorting)


def _is_streamed(source: Array, sides: tuple[Bound, ...], engine: Engine | None) -> bool:
    return streams(source, engine, any(each.operand.name == "order" for each in sides))


def to_numpy(array: Array) -> np.ndarray:
    """Return an array's values on the host."""
    return move(array, workspace(array, "cpu")).array


def workspace(array: Array, engine: Engine | None) -> Array:
    """Return an array on the engine that is to work on this one, to allocate others beside."""
    if engine is None or engine == array.engine:
        return array
    if engine == "cpu":
        return HostArray(np.empty(0))
    support.require()  # which is put off until now on the way to a cluster
    from ._arrays.device import Staging

    return Staging.on_current_device()


def move(array: Array, beside: Array) -> Array:
    """Return an array on the engine of another."""
    return array if array.engine == beside.engine else _twin(array, beside)


def in_order(worker: Array, others: list[Array]) -> AbstractContextManager[object]:
    """Keep the work queued in this block in order with that on several other arrays."""
    if worker.engine == "cpu" or not others:
        return nullcontext()
    with ExitStack() as stack:
        for other in others:
            stack.enter_context(worker.ordered_with(other))
        return stack.pop_all()


def _arrays(sides: tuple[Bound, ...]) -> list[Array]:
    return [each.values for each in sides if isinstance(each.values, Array)]


def _run(
    job: Job,
    source: Array,
    target: View,
    seeds: np.ndarray | None,
    sides: tuple[Bound, ...],
    streamed: bool = False,
) -> None:
    if streamed:
        support.require()
        from ._streaming import jobs

        jobs.run(job, source, target, seeds, tuple([_moved(each, source) for each in sides]))
        return
    states, seeds_strides = None, None
    if seeds is not None:
        states = move(HostArray(seeds), source)
        seeds_strides = np.broadcast_to(seeds[..., 0], job.shape).strides
    elif not sides and (source.strides, target.strides) == (job.source, job.target):
        source.run(job, Buffers(source, target))
        return
    sides = tuple([_moved(each, source) for each in sides])
    beside = tuple([(each.operand, each.strides(len(source.shape))) for each in sides])
    job = _completed(job, source.strides, target.strides, seeds_strides, beside)
    with in_order(source, _arrays(sides)):
        source.run(job, Buffers(source, target, states, tuple([each.values for each in sides])))


@lru_cache(maxsize=256)
def _completed(
    job: Job,
    source: tuple[int, ...],
    target: tuple[int, ...],
    seeds: tuple[int, ...] | None,
    beside: tuple[tuple[Operand, tuple[int, ...]], ...],
) -> Job:
    """Return a job with its operands' strides. Engines find the same object's plan sooner."""
    changes: dict[str, Any] = {"source": source, "target": target}
    if seeds is not None:
        changes["seeds"] = seeds
    if beside:
        changes["operands"], changes["operand_strides"] = zip(*beside, strict=True)
    return job._replace(**changes)


def _moved(side: Bound, beside: Array) -> Bound:
    if isinstance(side.values, Array) and side.values.engine != beside.engine:
        return side._replace(values=_twin(side.values, beside))
    return side


def _twin(array: Array, beside: Array) -> Array:
    twin = beside.like(array, array.dtype)
    _transfer(array, twin)
    return twin


def _fill(target: Array, value: np.generic) -> None:
    values = HostArray(np.broadcast_to(value, target.shape))
    if target.engine == "cpu":
        target.copy_from(values)
    else:
        _transfer(values, target)


def _transfer(source: Array, target: Array) -> None:
    """Copy between the host and a device. What crosses over is one dense run of bytes."""
    if 0 in source.shape:
        return
    device: Any = target if source.engine == "cpu" else source
    device.refuse_capture()
    shape, strides, dtype = target.shape, target.strides, target.dtype
    if not target.lies_as(dense_strides(shape, strides, dtype.itemsize)):
        target.copy_from(_twin(source, target))
        return
    if not source.lies_as(strides):
        dense = source.like(target, dtype)
        dense.copy_from(source)
        source = dense
    device.copy_bytes(source, target)
