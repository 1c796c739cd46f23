"""Run a checked job on an engine, moving the data there and back if it lives elsewhere."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np

from cumaccess_kernels.dtypes import bits_dtype
from cumaccess_kernels.jobs import Job, Map, Operands, Reduction, Scan
from cumaccess_kernels.operators import Element, copying
from cumaccess_kernels.views import dense_strides

from ._arrays import Array, HostArray
from ._checks import Engine
from ._sides import Beside


def run(
    job: Job,
    dtype: np.dtype,
    source: Array,
    seeds: np.ndarray | None,
    sides: tuple[Beside, ...],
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
        source.run(job, Operands(source, target))
        return target
    with source.ordered_with(target):
        if not stays:
            moved = move(source, workspace(source, engine))
            model = moved if moved.shape == target.shape else target
            result = moved if model is moved and moved.dtype == dtype else moved.like(model, dtype)
            _run(job, moved, result, seeds, sides)
            _transfer(result, target)
        elif out and any(each.clashes_with(target) for each in (source, *_arrays(sides))):
            result = source.like(target, dtype)
            _run(job, source, result, seeds, sides)
            _copy(result, target)
        else:
            _run(job, source, target, seeds, sides)
    return target


def to_numpy(array: Array) -> np.ndarray:
    """Return an array's values on the host."""
    return move(array, workspace(array, "cpu")).array


def workspace(array: Array, engine: Engine | None) -> Array:
    """Return an array on the engine that is to work on this one, to allocate others beside."""
    if engine is None or engine == array.engine:
        return array
    if engine == "cpu":
        return HostArray(np.empty(0))
    from ._arrays.device import Staging

    return Staging.on_current_device()


def move(array: Array, beside: Array) -> Array:
    """Return an array on the engine of another."""
    return array if array.engine == beside.engine else _twin(array, beside)


@contextmanager
def in_order(worker: Array, others: list[Array]) -> Iterator[None]:
    """Keep the work queued in this block in order with that on several other arrays."""
    with ExitStack() as stack:
        for other in others:
            stack.enter_context(worker.ordered_with(other))
        yield


def _arrays(sides: tuple[Beside, ...]) -> list[Array]:
    return [each.values for each in sides if isinstance(each.values, Array)]


def _run(
    job: Job, source: Array, target: Array, seeds: np.ndarray | None, sides: tuple[Beside, ...]
) -> None:
    states: Array | None = None
    job = job._replace(source=source.strides, target=target.strides)
    if seeds is not None and isinstance(job, Scan):
        states = move(HostArray(seeds), source)
        job = job._replace(seeds=np.broadcast_to(seeds[..., 0], job.shape).strides)
    if sides and not isinstance(job, Map):
        sides = tuple(
            each._replace(values=move(each.values, source))
            if isinstance(each.values, Array)
            else each
            for each in sides
        )
        strides = tuple(each.strides(len(source.shape)) for each in sides)
        job = job._replace(sides=tuple(each.side for each in sides), beside=strides)
    with in_order(source, _arrays(sides)):
        source.run(job, Operands(source, target, states, tuple(each.values for each in sides)))


def _twin(array: Array, beside: Array) -> Array:
    twin = beside.like(array, array.dtype)
    _transfer(array, twin)
    return twin


def _copy(source: Array, target: Array) -> None:
    """Copy between any two layouts on one engine."""
    dtype = bits_dtype(source.dtype.itemsize)  # so that dtypes share kernels
    operator, constants = copying(dtype)
    _run(Map(operator, dtype, source.shape, constants, (), ()), source, target, None, ())


def _fill(target: Array, value: np.generic) -> None:
    values = HostArray(np.broadcast_to(value, target.shape))
    (_copy if target.engine == "cpu" else _transfer)(values, target)


def _transfer(source: Array, target: Array) -> None:
    """Copy between the host and a device. What crosses over is one dense run of bytes."""
    if 0 in source.shape:
        return
    shape, strides, dtype = target.shape, target.strides, target.dtype
    if not target.lies_as(dense_strides(shape, strides, dtype.itemsize)):
        _copy(_twin(source, target), target)
        return
    if not source.lies_as(strides):
        dense = source.like(target, dtype)
        _copy(source, dense)
        source = dense
    device: Any = target if source.engine == "cpu" else source
    device.copy_bytes(source, target)
