"""A stand-in for the CPU engine, which runs a scan's operator on NumPy arrays by doubling."""

import numpy as np

from cumaccess_kernels.dtypes import bits_dtype
from cumaccess_kernels.operators import Element
from cumaccess_kernels.operators.base import choose
from cumaccess_kernels.operators.words import WORD, from_bits, from_words, word_count
from cumaccess_kernels.views import Outline, as_numpy


@np.errstate(all="ignore")
def interpret(job, operands):
    def steps(address, strides, dtype):
        array = as_numpy(Outline(job.shape, strides, dtype, operands), int(address))
        return np.moveaxis(array, job.axis, 0)[:: -1 if job.reverse else 1]

    def read(side, view, strides):
        return side.read(
            np.int64(view.address), lambda address, bits: steps(address, strides, bits)
        )

    operator, length = job.operator, job.shape[job.axis]
    values = from_bits(
        steps(operands.source.address, job.source, bits_dtype(job.dtype.itemsize)), job.dtype
    )
    positions = np.arange(length).reshape(-1, *[1] * (values.ndim - 1))[:: -1 if job.reverse else 1]
    sides = map(read, job.sides, operands.sides, job.beside)
    element = Element(values, positions, **{side.name: next(sides) for side in job.sides})
    start = operator.start(job.exclusive)
    if operands.seeds:
        addresses = (operands.seeds.address + 4 * word for word in range(word_count(operator)))
        start = from_words(operator, [steps(each, job.seeds, WORD) for each in addresses])

    groups = np.zeros(length) if element.group is None else element.group.reshape(length, -1)[:, 0]
    order = groups.argsort(kind="stable")
    first = np.searchsorted(groups[order], groups[order]).reshape(positions.shape)

    def earlier(state, distance):
        reaches = np.arange(length).reshape(first.shape) - distance >= first
        return choose(reaches, [np.roll(each, distance, 0) for each in state], operator.identity)

    state = [np.broadcast_to(field, values.shape)[order] for field in operator.lift(element)]
    for bit in range(length.bit_length()):
        state = operator.settle(operator.combine(earlier(tuple(state), 1 << bit), tuple(state)))
    state = tuple(
        field[order.argsort()] for field in (earlier(state, 1) if job.exclusive else state)
    )
    result = operator.finish(operator.combine(start, state), element)
    assert result.dtype == operator.dtype
    steps(operands.target.address, job.target, operator.dtype)[...] = result
