"""A stand-in for the CPU engine, which runs operators on NumPy arrays by doubling."""

import math

import numpy as np

from cumaccess_kernels.jobs import Reduction, Side, element_of, is_last
from cumaccess_kernels.operators import Element
from cumaccess_kernels.operators.base import choose
from cumaccess_kernels.operators.words import from_words, pack, packed_dtype
from cumaccess_kernels.views import Outline, as_numpy


@np.errstate(all="ignore")
def interpret(job, operands):
    """Run a scan or a reduction."""
    operator, reduces = job.operator, isinstance(job, Reduction)
    axes = job.axes if reduces else (job.axis,)
    length = math.prod(job.shape[axis] for axis in axes)
    direction = 1 if reduces or not job.reverse else -1

    def in_steps(array):
        array = np.moveaxis(array, axes, range(len(axes)))
        return array.reshape(length, *array.shape[len(axes) :])[::direction]

    def steps(address, strides, dtype):
        return in_steps(
            as_numpy(Outline(job.shape, strides[: len(job.shape)], dtype, operands), int(address))
        )

    def read(side, view, strides):
        return side.read(np.int64(view.address), lambda at, bits: steps(at, strides, bits))

    def entries(side, view, strides):
        """Return one of the carry's tables as it lies in memory, and each element's index."""
        offsets = in_steps(np.tensordot(strides, np.indices(job.shape), 1)) // side.dtype.itemsize
        at = offsets + slots
        outline = Outline((at.max() + 1,), (side.dtype.itemsize,), side.dtype, operands)
        return as_numpy(outline, view.address), at

    values = read(Side("value", job.dtype), operands.source, job.source)
    positions = (operands.position + np.arange(length)).reshape(-1, *[1] * (values.ndim - 1))[
        ::direction
    ]
    beside = list(zip(job.sides, operands.sides, job.beside, strict=True))
    sides = [(side, read(side, *rest)) for side, *rest in beside if side.name != "carry"]
    slots = next((found for side, found in sides if side.name == "slot"), 0)
    tables = [(side, *entries(side, *rest)) for side, *rest in beside if side.name == "carry"]
    element = element_of(values, positions, sides + [(s, table[at]) for s, table, at in tables])
    if reduces:
        state = tuple(field[-1:] for field in _running(operator, element, exclusive=False))
        shape = job.result_shape
        state = operator.combine(operator.identity, state)
        if job.summarizes:
            _write_packed(operator, state, shape, job.target[: len(shape)], operands.target)
            return
        outline = Outline(shape, job.target[: len(shape)], operator.dtype, operands)
        target = as_numpy(outline, operands.target.address)
        result = operator.finish(state, Element()).reshape(shape)
    else:
        start = operator.start(job.exclusive)
        if operands.seeds:
            start = from_words(
                operator, read(Side("", packed_dtype(operator)), operands.seeds, job.seeds)
            )
        state = operator.combine(start, _running(operator, element, job.exclusive))
        if operands.finals:
            final = tuple(field[-1:] for field in _running(operator, element, exclusive=False))
            final = operator.settle(operator.combine(tuple(each[-1:] for each in start), final))
            lanes = tuple(1 if axis in axes else size for axis, size in enumerate(job.shape))
            _write_packed(operator, final, lanes, job.seeds, operands.finals)
        if job.summarizes:
            last = np.broadcast_to(is_last(element), values.shape)
            for (_, table, at), field in zip(tables, state, strict=False):
                table[at[last]] = field[last]
            return
        target = steps(operands.target.address, job.target, operator.dtype)
        result = operator.finish(state, element)
    assert result.dtype == operator.dtype
    target[...] = result


def _write_packed(operator, state, shape, strides, view):
    packed = pack(operator, state, state[0].shape).reshape(*shape, -1)
    as_numpy(Outline(packed.shape, (*strides, 4), packed.dtype, view), view.address)[...] = packed


def _running(operator, element, exclusive):
    """Return the state at each step, within its group."""
    shape = element.value.shape
    column = (-1, *[1] * (len(shape) - 1))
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
