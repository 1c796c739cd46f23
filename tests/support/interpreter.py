"""A stand-in for the CPU engine, which runs a Kogge-Stone scan on NumPy arrays."""

import math

import numpy as np

from cumaccess_kernels.jobs import GROUP, ORDER, Operand, Reduction, Window, element_of, is_last
from cumaccess_kernels.operators import HEAD, RESET, TIME, Element
from cumaccess_kernels.operators.base import choose
from cumaccess_kernels.operators.words import from_words, pack, packed_dtype
from cumaccess_kernels.views import Outline, as_numpy


@np.errstate(all="ignore")
def interpret(job, buffers):
    """Run a scan, a reduction or some windows."""
    operator, reduces = job.operator, isinstance(job, Reduction)
    axes = job.axes if reduces else (job.axis,)
    length = math.prod(job.shape[axis] for axis in axes)
    direction = -1 if getattr(job, "reverse", False) else 1

    def in_steps(array):
        array = np.moveaxis(array, axes, range(len(axes)))
        return array.reshape(length, *array.shape[len(axes) :])[::direction]

    def steps(address, strides, dtype):
        return in_steps(
            as_numpy(Outline(job.shape, strides[: len(job.shape)], dtype, buffers), int(address))
        )

    def read(operand, view, strides):
        return operand.read(np.int64(view.address), lambda at, bits: steps(at, strides, bits))

    def entries(operand, view, strides):
        """Return one of the carry's tables as it lies in memory, and each element's index."""
        offsets = (
            in_steps(np.tensordot(strides, np.indices(job.shape), 1)) // operand.dtype.itemsize
        )
        at = offsets + slots
        outline = Outline((at.max() + 1,), (operand.dtype.itemsize,), operand.dtype, buffers)
        return as_numpy(outline, view.address), at

    values = read(Operand("value", job.dtype), buffers.source, job.source)
    positions = (buffers.position + np.arange(length)).reshape(-1, *[1] * (values.ndim - 1))[
        ::direction
    ]
    located = list(zip(job.operands, buffers.operands, job.operand_strides, strict=True))
    operands = [
        (operand, read(operand, *rest))
        for operand, *rest in located
        if operand.name != "carry" and not operand.writes
    ]
    operands = [
        (each, np.concatenate([found[1:], found[-1:]]) if each.lags else found)
        for each, found in operands
    ]
    if isinstance(job, Window):
        target = steps(buffers.target.address, job.target, operator.dtype)
        _windows(job, values, positions, operands, target)
        return
    order = next((found for operand, found in operands if operand.name == ORDER.name), None)
    taken = slice(None)
    if order is not None:
        order = order.reshape(length, -1)[:, 0]
        taken = order if direction == 1 else length - 1 - order
        values, positions = values[taken], positions[taken]
        operands = [
            (each, found if each.constant or each.in_scan_order else _taken(found, taken))
            for each, found in operands
        ]
    slots = next((found for operand, found in operands if operand.name == "slot"), 0)
    tables = [
        (operand, *entries(operand, *rest)) for operand, *rest in located if operand.name == "carry"
    ]
    element = element_of(values, positions, operands + [(s, table[at]) for s, table, at in tables])
    if reduces:
        state = tuple(field[-1:] for field in _running(operator, element, exclusive=False))
        shape = job.result_shape
        state = operator.combine(operator.identity, state)
        if job.summarizes:
            _write_packed(operator, state, shape, job.target[: len(shape)], buffers.target)
            return
        outline = Outline(shape, job.target[: len(shape)], operator.dtype, buffers)
        target = as_numpy(outline, buffers.target.address)
        result = operator.output(state, Element()).reshape(shape)
    else:
        start = operator.start(job.exclusive)
        if buffers.seeds:
            start = from_words(
                operator, read(Operand("", packed_dtype(operator)), buffers.seeds, job.seeds)
            )
        state = operator.combine(start, _running(operator, element, job.exclusive))
        if buffers.finals:
            final = tuple(field[-1:] for field in _running(operator, element, exclusive=False))
            final = operator.normalize(operator.combine(tuple(each[-1:] for each in start), final))
            lanes = tuple(1 if axis in axes else size for axis, size in enumerate(job.shape))
            _write_packed(operator, final, lanes, job.seeds, buffers.finals)
        if job.summarizes:
            last = np.broadcast_to(is_last(element), values.shape)
            for (_, table, at), field in zip(
                tables, operator.summary(state, element), strict=False
            ):
                table[at[last]] = field[last]
            return
        target = steps(buffers.target.address, job.target, operator.dtype)
        target[taken] = operator.output(state, element)
        for operand, view, strides in located:
            if operand.writes:
                output = steps(view.address, strides, operand.dtype)
                output[taken] = operand.writes.output(state, element)
        return
    target[...] = result


def _taken(found, steps):
    return [word[steps] for word in found] if isinstance(found, list) else found[steps]


def _write_packed(operator, state, shape, strides, view):
    packed = pack(operator, state, state[0].shape).reshape(*shape, -1)
    as_numpy(Outline(packed.shape, (*strides, 4), packed.dtype, view), view.address)[...] = packed


def _running(operator, element, exclusive):
    """Return the state at each step, within its group."""
    shape = element.value.shape
    column = (-1, *[1] * (len(shape) - 1))
    groups = (
        np.zeros(shape[0]) if element[GROUP] is None else element[GROUP].reshape(shape[0], -1)[:, 0]
    )
    order = groups.argsort(kind="stable")
    ranks = (np.arange(shape[0]) - np.searchsorted(groups[order], groups[order])).reshape(column)

    def earlier(state, distance):
        return choose(
            ranks >= distance, [np.roll(each, distance, 0) for each in state], operator.identity
        )

    state = tuple(np.broadcast_to(field, shape)[order] for field in operator.lift(element))
    for bit in range(shape[0].bit_length()):
        state = operator.normalize(operator.combine(earlier(state, 1 << bit), state))
    return tuple(field[order.argsort()] for field in (earlier(state, 1) if exclusive else state))


def _windows(job, values, steps, operands, target):
    """Join each window from ranges whose lengths are powers of two."""
    operator = job.operator
    order = next((found for operand, found in operands if operand.name == ORDER.name), steps)
    order = order.reshape(len(steps), -1)[:, 0]
    operands = [
        (each, found if each.constant or each.in_scan_order else found[order])
        for each, found in operands
    ]
    element = element_of(values[order], steps[order], operands)
    start, stop = _bounds(job, element, np.broadcast_to(steps, values.shape))
    sizes = np.maximum(stop - start, 0)
    ranges = tuple(np.broadcast_to(field, values.shape) for field in operator.lift(element))
    state = choose(sizes > 0, operator.identity, operator.empty)
    for size in (1 << bit for bit in range(int(sizes.max()).bit_length())):
        joined = operator.combine(state, tuple(_at(field, start) for field in ranges))
        state, start = choose(sizes & size, joined, state), start + (sizes & size)
        later = tuple(np.roll(field, -size, 0) for field in ranges)
        ranges = operator.normalize(operator.combine(ranges, later))
    target[order] = operator.output(state, element)


def _at(array, steps):
    return np.take_along_axis(array, steps.clip(0, len(array) - 1), 0)


def _bounds(job, element, steps):
    """Return the first step in each window, and that after its last."""
    reach, search, length = job.reach, job.search, len(steps)
    if not search:
        return (steps - reach.behind).clip(0, length), (steps + reach.ahead + 1).clip(0, length)
    heads = sum(element[each] for each in (HEAD, RESET) if element[each] is not None)
    runs = np.broadcast_to(heads, steps.shape).cumsum(0)
    times = np.broadcast_to(element[TIME], steps.shape) if search.by_time else steps

    def farthest(direction, distance):
        found = steps
        for bit in reversed(range(length.bit_length())):
            tried = found + (direction << bit)
            low, high = (each(_at(times, tried), times) for each in (np.minimum, np.maximum))
            is_near = (high - low).view(np.uint64) <= np.uint64(distance % 2**64)
            is_inside = (tried >= 0) & (tried < length) & (_at(runs, tried) == runs)
            found = np.where(is_near & is_inside, tried, found)
        return found

    if search.ends == "later":
        return farthest(-1, reach.behind), farthest(1, reach.ahead) + 1
    return farthest(-1, reach.behind), steps + 1 if search.ends == "at its step" else farthest(
        -1, 0
    )
