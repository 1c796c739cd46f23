"""From keys on a device to the operands of a segmented scan over their groups."""

from collections.abc import Callable, Iterator
from typing import Generic, TypeVar

import numpy as np

from ...dtypes import BOOL, for_kernels, has_nan
from ...jobs import Buffers, Scan
from ...layout import ceil_div
from ...operators import Sum
from ...views import View
from .. import building, driver
from ..building import Resources
from ..scan import plan as scan
from . import heads, sorting
from .keys import Keys, KeysVariant

Memory = TypeVar("Memory", bound=View)

_HEAD_THREADS = 256  # threads in a block
_DIGIT_BITS = 11  # at most. A thousand adjacent keys then take one pass.
_MIN_BLOCK_STEPS = 1024
_MAX_BLOCKS = 4096  # about as many warps as a large GPU holds
_REPORT = np.dtype(np.uint64)


def arrange(
    keys: list[View], stream: driver.Stream, allocate: Callable[[int, np.dtype], Memory]
) -> dict[str, Memory]:
    """Return the operand "head" and, where they are needed, "order" and "null_key".

    This waits for the device once, to learn whether the keys are sorted and which bits they use.
    """
    with stream:
        sorter = _KeySorter(keys, stream, allocate)
        operands = {"head": sorter.zeros(sorter.length, BOOL)}
        if any(has_nan(key.dtype) for key in keys):
            operands["null_key"] = sorter.zeros(sorter.length, BOOL)
        report, found = sorter.flag_heads(operands), np.empty((len(keys), 2), _REPORT)
        driver.copy(stream, found.ctypes.data, report.address, found.nbytes)
        driver.synchronize(stream)
        codes, flags = found.T
        if (flags & heads.UNSORTED).any():
            for key, used in zip(keys, codes.tolist(), strict=True):
                for shift, digits in _digits(used):
                    operands["order"] = sorter.sort(key, operands.get("order"), shift, digits)
            operands["head"] = sorter.zeros(sorter.length, BOOL)
            sorter.flag_heads(operands)
        if not (flags & heads.MISSING).any():
            operands.pop("null_key", None)
        return operands


def _digits(used: int) -> Iterator[tuple[int, int]]:
    """Cover some bits with digits. Yield the shift of each, and how many values it has."""
    while used:
        shift = (used & -used).bit_length() - 1
        digits = 1 << (used >> shift & (1 << _DIGIT_BITS) - 1).bit_length()
        yield shift, digits
        used &= -(digits << shift)


class _KeySorter(Generic[Memory]):
    def __init__(
        self, keys: list[View], stream: driver.Stream, allocate: Callable[[int, np.dtype], Memory]
    ) -> None:
        self.keys, self.stream, self.allocate = keys, stream, allocate
        (self.length,) = keys[0].shape
        self.index = np.dtype(np.int32 if self.length < 2**31 else np.int64)

    def zeros(self, count: int, dtype: np.dtype) -> Memory:
        memory = self.allocate(count, dtype)
        driver.zero(self.stream, memory.address, count * dtype.itemsize)
        return memory

    def flag_heads(self, operands: dict[str, Memory]) -> Memory:
        """Set the head and null flags for every key, and return the reports."""
        order, null_key = operands.get("order"), operands.get("null_key")
        report = self.zeros(2 * len(self.keys), _REPORT)
        blocks = ceil_div(self.length, _HEAD_THREADS * heads.ROUNDS)
        for number, key in enumerate(self.keys):
            own = report.address + 2 * number * _REPORT.itemsize
            addresses = heads.Outputs(
                operands["head"].address, null_key.address if null_key else 0, own
            )
            kernel = self._kernel(heads.define, key, order, Resources(_HEAD_THREADS, 4, 0))
            driver.launch(self.stream, kernel, blocks, (*self._keys(key, order), *addresses))
        return report

    def sort(self, key: View, order: View | None, shift: int, digits: int) -> Memory:
        """Return an order sorted by one digit of a key, and otherwise as it was."""
        steps = max(_MIN_BLOCK_STEPS, 2 * digits, ceil_div(self.length, _MAX_BLOCKS))
        steps = sorting.ROUND * ceil_div(steps, sorting.ROUND)
        blocks, index = ceil_div(self.length, steps), self.index
        table, target = self.allocate(digits * blocks, index), self.allocate(self.length, index)
        resources = Resources(sorting.WARP, 16, index.itemsize << _DIGIT_BITS)
        kernel = self._kernel(sorting.define, key, order, resources)

        def launch(target: int) -> None:
            arguments = sorting.Pass(shift, digits, steps, blocks, table.address, target)
            driver.launch(self.stream, kernel, blocks, (*self._keys(key, order), *arguments))

        launch(0)
        starts = Scan(Sum(index), index, table.shape, 0, False, True, table.strides, table.strides)
        scan.run(starts, Buffers(table, table), self.stream, lambda size: self.allocate(size, BOOL))
        launch(target.address)
        return target

    def _kernel(
        self, define: Callable, key: View, order: View | None, resources: Resources
    ) -> driver.Kernel:
        variant = KeysVariant(for_kernels(key.dtype), self.index, order is not None, resources)
        return building.build(define, variant, self.stream.device)

    def _keys(self, key: View, order: View | None) -> Keys:
        return Keys(key.address, key.strides[0], self.length, order.address if order else 0)
