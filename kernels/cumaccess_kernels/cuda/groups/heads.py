"""The kernel that sets head flags where keys change, and reports what a sort needs to know."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...compiler.tracing import traced
from ...dtypes import has_nan
from ...operators import Values
from .. import primitives as gpu
from .keys import Keys, KeysVariant, code_of, key_at, position_at

ROUNDS = 32  # the steps for each thread
UNSORTED, MISSING = np.uint64(1), np.uint64(2)
_BYTE = np.dtype(np.uint8)


class Outputs(NamedTuple):
    """The addresses that the kernel ORs into, so that it can go over several arrays of keys."""

    head: Values  # a bool for each step
    null_key: Values  # a bool for each position
    report: Values  # two uint64s: the bits that any code has, and the flags above


def define(variant: KeysVariant) -> Callable[[Keys, Outputs], None]:
    """Return the kernel as a Python function."""
    threads = variant.resources.threads

    def flag_heads(keys: Keys, outputs: Outputs) -> None:
        step = np.int64(gpu.block_index()) * (threads * ROUNDS) + gpu.thread_index()
        stop = min(step + threads * ROUNDS, keys.length)
        report = np.uint64(0), np.uint64(0)
        while step < stop:
            report = _flag_head(variant, keys, outputs, step, report)
            step += threads
        _publish_report(outputs, report)

    return flag_heads


@traced
def _flag_head(
    variant: KeysVariant, keys: Keys, outputs: Outputs, step: Values, report: tuple
) -> tuple:
    position, earlier = (
        position_at(variant, keys, each) for each in (step, np.maximum(step - 1, 0))
    )
    key, before = key_at(variant, keys, position), key_at(variant, keys, earlier)
    (is_head,) = gpu.load(outputs.head + step, _BYTE, 1)
    gpu.when((key != before) | (step == 0), gpu.store, outputs.head + step, [np.uint8(1)])
    flags = np.where((before <= key) | (is_head != 0), np.uint64(0), UNSORTED)
    if has_nan(variant.key):
        gpu.when(np.isnan(key), gpu.store, outputs.null_key + position, [np.uint8(1)])
        flags = np.where(np.isnan(key), UNSORTED | MISSING, flags)
    return report[0] | code_of(variant, keys, key), report[1] | flags


@traced
def _publish_report(outputs: Outputs, report: tuple) -> None:
    for index, bits in enumerate(report):
        address = outputs.report + 8 * index
        known = gpu.load_relaxed(address, bits != 0)  # few have new bits, and atomics contend
        gpu.when(bits | known != known, gpu.atomic_or, address, bits)
