"""The kernel that sets head flags where keys change, and reports their range and their order."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...compiler.tracing import Static, traced
from ...dtypes import has_nan
from ...operators import Values
from ...operators.words import to_bits
from .. import primitives as gpu
from ..building import Resources
from .keys import LOADS, Keys, as_integer, key_at

UNSORTED, MISSING = np.uint32(1), np.uint32(2)
SIGN = np.uint64(2**63)
_BYTE = np.dtype(np.uint8)


@dataclass(frozen=True)
class SurveyVariant(Static):
    """All that the kernel is compiled for."""

    key: np.dtype
    is_first: bool  # or else the flags of other keys are there, to which it adds its own
    resources: Resources
    operands = ()


class Report(NamedTuple):
    """What is known of the keys `as_integer`. In memory, these are uint64s that start at 0."""

    highest: Values  # with its `SIGN` flipped, so that it compares as unsigned
    lowest: Values  # the same, and inverted
    varying: Values  # the bits in which any differ
    flags: Values


class Outputs(NamedTuple):
    """The kernel's other arguments."""

    steps: Values  # for each block
    head: Values  # the address of a bool for each step, like the next
    null_key: Values
    report: Values


def define(variant: SurveyVariant) -> Callable[[Keys, Outputs], None]:
    """Return the kernel as a Python function."""

    def survey_keys(keys: Keys, outputs: Outputs) -> None:
        _survey(variant, keys, outputs)

    return survey_keys


@traced
def _survey(variant: SurveyVariant, keys: Keys, outputs: Outputs) -> None:
    threads, start = variant.resources.threads, gpu.block_index().astype(np.int64) * outputs.steps
    last = (np.minimum(outputs.steps, keys.length - start) - 1).astype(np.int32)
    origin, head = keys.address + start * keys.stride, outputs.head + start
    least = np.where(start > 0, np.int32(-1), np.int32(0))
    sample = as_integer(key_at(variant.key, keys.address))

    def take(current: tuple[Values, Report]) -> tuple[Values, Report]:
        first, (highest, lowest, varying, flags) = current
        # Threads beyond the end repeat the last step, and write what its own thread does.
        steps = [np.minimum(first + load * threads, last) for load in range(LOADS)]
        pairs = [
            [
                key_at(variant.key, origin + at * keys.stride)
                for at in (np.maximum(at - 1, least), at)
            ]
            for at in steps
        ]
        for step, (before, key) in zip(steps, pairs, strict=True):
            was_head = (
                step == least if variant.is_first else gpu.load(head + step, _BYTE, 1)[0] != 0
            )
            gpu.store(head + step, [(was_head | (key != before)).astype(_BYTE)])
            flags = np.where(was_head | (before <= key), flags, flags | UNSORTED)
            if has_nan(variant.key):
                gpu.when(np.isnan(key), gpu.store, outputs.null_key + start + step, [np.uint8(1)])
                flags = np.where(np.isnan(key), UNSORTED | MISSING, flags)
            number = as_integer(key)
            highest, lowest = np.maximum(highest, number), np.minimum(lowest, number)
            varying = varying | number ^ sample
        return first + threads * LOADS, Report(highest, lowest, varying, flags)

    blank = Report(sample, sample, sample ^ sample, np.uint32(0))
    _, report = gpu.repeat(lambda now: now[0] <= last, take, (gpu.thread_index(), blank))
    _publish(outputs.report, report)


def _publish(address: Values, report: Report) -> None:
    highest, lowest = (to_bits(each.astype(np.int64)) ^ SIGN for each in report[:2])
    varying, flags = (to_bits(each).astype(np.uint64) for each in report[2:])
    for index, own in enumerate((highest, lowest ^ np.uint64(2**64 - 1), varying, flags)):
        known = gpu.load_relaxed(
            address + 8 * index, own != 0
        )  # few have news, and atomics contend
        if index < 2:
            gpu.when(own > known, gpu.atomic_update, "max.u64", address + 8 * index, own)
        else:
            gpu.when(own | known != known, gpu.atomic_update, "or.b64", address + 8 * index, own)
