"""A stand-in for the CPU engine, which runs operators on NumPy arrays by doubling."""

import math

import numpy as np

from cumaccess_kernels.jobs import Reduction, Side
from cumaccess_kernels.operators import Element
from cumaccess_kernels.operators.base import choose
from cumaccess_kernels.operators.words import from_words, packed_dtype
from cumaccess_kernels.views import Outline, as_numpy


@np.errstate(all="ignore")
def interpret(job, operands):
    """Run a scan or a reduction."""
    operator, reduces = job.operator, isinstance(job, Reduction)
    axes = job.axes if reduces else (job.axis,)
    length = math.prod(job.shape[axis] for axis in axes)
    direction = 1 if reduces or not job.reverse else -1

    def steps(address, strides, dtype):
        array = as_numpy(Outline(job.shape, strides, dtype, operands), int(address))
        array = np.moveaxis(array, axes, range(len(axes)))
        return array.reshape(length, *array.shape[len(axes) :])[::direction]

    def read(side, view, strides):
        return side.read(np.int64(view.address), lambda at, bits: steps(at, strides, bits))

    values = read(Side("value", job.dtype), operands.source, job.source)
    positions = np.arange(length).reshape(-1, *[1] * (values.ndim - 1))[::direction]
    sides = map(read, job.sides, operands.sides, job.beside)
    element = Element(values, positions, **{side.name: next(sides) for side in job.sides})
    if reduces:
        state = tuple(field[-1:] for field in _running(operator, element, exclusive=False))
        shape = job.result_shape
        target = as_numpy(
            Outline(shape, job.target[: len(shape)], operator.dtype, operands),
            operands.target.address,
        )
        result = operator.finish(operator.combine(operator.identity, state), Element()).reshape(
            shape
        )
    else:
        start = operator.start(job.exclusive)
        if operands.seeds:
            start = from_words(
                operator, read(Side("", packed_dtype(operator)), operands.seeds, job.seeds)
            )
        target = steps(operands.target.address, job.target, operator.dtype)
        result = operator.finish(
            operator.combine(start, _running(operator, element, job.exclusive)), element
        )
    assert result.dtype == operator.dtype
    target[...] = result


def _running(operator, element, exclusive):
    """Return the state at each step, within its group."""
    shape, column = element.value.shape, element.position.shape
    groups = (
        np.zeros(shape[0]) if element.group is None else element.group.reshape(shape[0], -1)[:, 0]
    )
    order = groups.argsort(kind="stable")
    ranks = (np.arange(shape[0]) - np.searchsorted(groups[order], groups[order])).reshape(column)

    def earlier(state, distance):
        return choose(
            ranks >= distance, [np.roll(each, distance, 0) for each in state], operator.identity
        )

    state = tuple(np.broadcast_to(field, shape)[order] for field in operator.lift(element))
    for bit in range(shape[0].bit_length()):
        state = operator.settle(operator.combine(earlier(state, 1 << bit), state))
    return tuple(field[order.argsort()] for field in (earlier(state, 1) if exclusive else state))
