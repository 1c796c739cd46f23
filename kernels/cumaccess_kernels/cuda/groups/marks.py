"""The kernel that marks where keys change, and reports what a sort needs to know of them."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...compiler.tracing import traced
from ...dtypes import has_nan
from ...operators import Values
from .. import primitives as gpu
from .keys import Keys, Variant, code_of, key_at, position_at

ROUNDS = 32  # the steps for each thread
UNSORTED, MISSING = np.uint64(1), np.uint64(2)
_BYTE = np.dtype(np.uint8)


class Marks(NamedTuple):
    """The addresses that the kernel adds to, so that it can go over several arrays of keys."""

    head: Values  # a bool for each step
    null_key: Values  # a bool for each position
    report: Values  # two uint64s: the bits that any code has, and the flags above


def define(variant: Variant) -> Callable[[Keys, Marks], None]:
    """Return the kernel as a Python function."""
    threads = variant.resources.threads

    def mark_keys(keys: Keys, marks: Marks) -> None:
        step = np.int64(gpu.block_index()) * (threads * ROUNDS) + gpu.thread_index()
        stop = min(step + threads * ROUNDS, keys.length)
        report = np.uint64(0), np.uint64(0)
        while step < stop:
            report = _mark(variant, keys, marks, step, report)
            step += threads
        _hand_in(marks, report)

    return mark_keys


@traced
def _mark(variant: Variant, keys: Keys, marks: Marks, step: Values, report: tuple) -> tuple:
    position, earlier = (
        position_at(variant, keys, each) for each in (step, np.maximum(step - 1, 0))
    )
    key, before = key_at(variant, keys, position), key_at(variant, keys, earlier)
    (opened,) = gpu.load(marks.head + step, _BYTE, 1)
    gpu.when((key != before) | (step == 0), gpu.store, marks.head + step, [np.uint8(1)])
    flags = np.where((before <= key) | (opened != 0), np.uint64(0), UNSORTED)
    if has_nan(variant.key):
        gpu.when(np.isnan(key), gpu.store, marks.null_key + position, [np.uint8(1)])
        flags = np.where(np.isnan(key), UNSORTED | MISSING, flags)
    return report[0] | code_of(variant, keys, key), report[1] | flags


@traced
def _hand_in(marks: Marks, report: tuple) -> None:
    for index, bits in enumerate(report):
        address = marks.report + 8 * index
        known = gpu.peek(address, bits != 0)  # few threads have news, and atomics would queue
        gpu.when(bits | known != known, gpu.set_bits, address, bits)
