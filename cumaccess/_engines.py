"""Run a checked job on an engine, moving the data there and back if it lives elsewhere."""

from typing import Any

import numpy as np

from cumaccess_kernels.dtypes import bits_dtype
from cumaccess_kernels.jobs import Job, Map, Operands, Reduction, Scan
from cumaccess_kernels.operators import copying
from cumaccess_kernels.views import dense_strides

from ._arrays import Array, HostArray
from ._checks import Engine


def run(
    job: Job,
    dtype: np.dtype,
    source: Array,
    seeds: np.ndarray | None,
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
            _fill(target, job.operator.finish(job.operator.empty, None))
        return target
    stays = engine is None or engine == source.engine
    if stays and out is None and seeds is None:  # the job is complete as it is
        source.run(job, Operands(source, target, None, source.flags))
        return target
    with source.ordered_with(target):
        if not stays:
            moved = _move(source, _workspace(engine))
            moved.flags = source.flags and _move(source.flags, moved)
            model = moved if moved.shape == target.shape else target
            result = moved if model is moved and moved.dtype == dtype else moved.like(model, dtype)
            _run(job, moved, result, seeds)
            _transfer(result, target)
        elif out and source.clashes_with(target):
            result = source.like(target, dtype)
            _run(job, source, result, seeds)
            _copy(result, target)
        else:
            _run(job, source, target, seeds)
    return target


def to_numpy(array: Array) -> np.ndarray:
    """Return an array's values on the host."""
    return (array if array.engine == "cpu" else _move(array, _workspace("cpu"))).array


def _run(job: Job, source: Array, target: Array, seeds: np.ndarray | None) -> None:
    states: Array | None = None
    job = job._replace(source=source.strides, target=target.strides)
    if source.flags and not isinstance(job, Map):
        job = job._replace(flags=source.flags.strides)
    if seeds is not None and isinstance(job, Scan):
        states = HostArray(seeds) if source.engine == "cpu" else _move(HostArray(seeds), source)
        job = job._replace(seeds=np.broadcast_to(seeds[..., 0], job.shape).strides)
    source.run(job, Operands(source, target, states, source.flags))


def _workspace(engine: Engine | None) -> Array:
    """Return an empty array on an engine, beside which others can be allocated."""
    if engine == "cpu":
        return HostArray(np.empty(0))
    from ._arrays.device import Staging

    return Staging.on_current_device()


def _move(array: Array, beside: Array) -> Array:
    moved = beside.like(array, array.dtype)
    _transfer(array, moved)
    return moved


def _copy(source: Array, target: Array) -> None:
    """Copy between any two layouts on one engine."""
    dtype = bits_dtype(source.dtype.itemsize)  # so that dtypes share kernels
    operator, constants = copying(dtype)
    _run(Map(operator, dtype, source.shape, constants, (), ()), source, target, None)


def _fill(target: Array, value: np.generic) -> None:
    values = HostArray(np.broadcast_to(value, target.shape))
    (_copy if target.engine == "cpu" else _transfer)(values, target)


def _transfer(source: Array, target: Array) -> None:
    """Copy between the host and a device. What crosses over is one dense run of bytes."""
    if 0 in source.shape:
        return
    shape, strides, dtype = target.shape, target.strides, target.dtype
    if not target.lies_as(dense_strides(shape, strides, dtype.itemsize)):
        _copy(_move(source, target), target)
        return
    if not source.lies_as(strides):
        dense = source.like(target, dtype)
        _copy(source, dense)
        source = dense
    device: Any = target if source.engine == "cpu" else source
    device.copy_bytes(source, target)
