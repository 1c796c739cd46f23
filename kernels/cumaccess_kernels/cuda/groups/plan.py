"""Queue the kernels that turn keys on a device into the operands of jobs over their groups."""

from collections.abc import Callable
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from ...dtypes import BOOL, bits_dtype, for_kernels, has_nan
from ...jobs import Buffers, Scan
from ...layout import ceil_div
from ...operators import Sum
from ...views import Outline, View, c_strides
from .. import building, driver
from ..building import Resources
from ..scan import plan as scan
from ..tables.plan import GROUP_BITS
from ..tuning import tuning_for
from . import keys, ranking, sorting, survey

Memory = TypeVar("Memory", bound=View)

_MOST_NARROW = np.iinfo(np.int32).max
_REPORT = np.dtype((np.uint64, len(survey.Report._fields)))


class Key(NamedTuple):
    """An array of keys, with the range of them `as_integer`."""

    values: View
    lowest: int
    highest: int
    unused: int  # the low bits that all have in common

    @property
    def bits(self) -> int:
        """Those that it needs in a code."""
        return (self.highest - self.lowest >> self.unused).bit_length()


class Survey(NamedTuple, Generic[Memory]):
    """What one look at some keys tells."""

    keys: list[Key]
    heads: Memory | None  # if they are sorted
    null_keys: Memory | None  # if one is missing


class Sorter(Generic[Memory]):
    """Works on arrays of one length, within `with stream:`."""

    def __init__(
        self, length: int, stream: driver.Stream, allocate: Callable[[int, np.dtype], Memory]
    ) -> None:
        self.length, self.stream, self.allocate = length, stream, allocate
        self.index = np.dtype(np.int32 if length <= _MOST_NARROW else np.int64)
        self.tuning = tuning_for(driver.describe(stream.device).capability).sort

    def survey(self, arrays: list[View]) -> Survey[Memory]:
        """Look at some keys, and wait for the device."""
        heads, found = self.allocate(self.length, BOOL), np.empty(len(arrays), _REPORT)
        null_keys = self._zeros(self.length) if any(has_nan(e.dtype) for e in arrays) else None
        reports = self._zeros(found.nbytes)
        for number, array in enumerate(arrays):
            report = reports.address + number * _REPORT.itemsize
            self._flag_heads(array, not number, heads, null_keys, report)
        driver.copy(self.stream, found.ctypes.data, reports.address, found.nbytes)
        driver.synchronize(self.stream)
        known, flags, sign = [], 0, int(survey.SIGN)
        for array, (highest, lowest, varying, own) in zip(arrays, found.tolist(), strict=True):
            unused = max((varying & -varying).bit_length() - 1, 0)
            known.append(Key(array, sign - 1 - lowest, highest - sign, unused))
            flags |= own
        return Survey(
            known,
            None if flags & survey.UNSORTED else heads,
            null_keys if flags & survey.MISSING else None,
        )

    def presume(self, arrays: list[View]) -> Survey[Memory]:
        """Do without a look at some integer keys, which may then have any value of their dtype."""
        known = []
        for array in arrays:
            size = array.dtype.itemsize
            limits = np.iinfo(f"u{size}" if size < 4 and array.dtype.kind != "i" else f"i{size}")
            known.append(Key(array, int(limits.min), int(limits.max), 0))
        return Survey(known, None, None)

    def numbers(self, known: list[Key]) -> tuple[View, range] | None:
        """Return a number for each step's group and their range, if tables can be that long."""
        (first, *others), needed, bits = known, sum(key.bits for key in known), GROUP_BITS[-1]
        is_plain = not others and first.values.dtype.kind in "biu"
        if is_plain and first.highest - first.lowest < 1 << bits:
            return first.values, range(first.lowest, first.highest + 1)
        return (self._encode(known, None), range(1 << needed)) if needed <= bits else None

    def sort(self, known: list[Key]) -> tuple[Memory, Memory]:
        """Return the positions group by group, and which of them is a group's first."""
        words: list[list[Key]] = [[]]
        for key in known:
            if sum(each.bits for each in words[-1]) + key.bits > 64:
                words.append([])
            words[-1].append(key)
        if self.length <= self.tuning.ranked and len(words) == 1:
            return self._rank(known[0].values if len(known) == 1 else self._encode(known, None))
        order = None
        for word in words:
            codes, bits = self._encode(word, order), max(sum(key.bits for key in word), 1)
            width = ceil_div(bits, ceil_div(bits, self.tuning.digit_bits))  # narrow ones are faster
            for shift in range(0, bits, width):
                positions, order = order, self.allocate(self.length, self.index)
                codes = self._sort_digit(codes, shift, width, positions, order, None)
                del positions  # so that the next pass can have its memory
        heads, report = self.allocate(self.length, BOOL), self._zeros(_REPORT.itemsize)
        self._flag_heads(codes, True, heads, None, report.address)
        for word in words[:-1]:
            self._flag_heads(self._encode(word, order), False, heads, None, report.address)
        assert order
        return order, heads

    def split(self, order: Memory) -> dict[str, Memory]:
        """Return the operand "order" and, if that jumps beyond the L2 cache, a "route" too."""
        tuning = self.tuning
        if self.length < tuning.routed:
            return {"order": order}
        shift = max(tuning.segment_bits, (self.length - 1).bit_length() - tuning.digit_bits)
        ranks = self.allocate(self.length, self.index)
        route = self._sort_digit(order, shift, tuning.digit_bits, None, None, ranks)
        return {"order": ranks, "route": route}

    def _zeros(self, size: int) -> Memory:
        memory = self.allocate(size, BOOL)
        driver.zero(self.stream, memory.address, size)
        return memory

    def _launch(self, define: Callable, variant: object, steps: int, *arguments: int) -> None:
        kernel = building.build(define, variant, self.stream.device)
        driver.launch(self.stream, kernel, ceil_div(self.length, steps), arguments)

    def _flag_heads(
        self, array: View, is_first: bool, heads: View, null_keys: View | None, report: int
    ) -> None:
        threads = self.tuning.threads
        variant = survey.SurveyVariant(for_kernels(array.dtype), is_first, Resources(threads, 4, 0))
        unit = threads * keys.LOADS
        steps = unit * min(ceil_div(self.length, unit * self.tuning.surveys), 1 << 16)
        outputs = survey.Outputs(steps, heads.address, _address(null_keys), report)
        self._launch(survey.define, variant, steps, *self._keys(array), *outputs)

    def _encode(self, word: list[Key], order: View | None) -> Memory:
        """Return a code for each step, which has the bits of some keys side by side."""
        code = np.dtype(np.int32 if sum(key.bits for key in word) <= 32 else np.int64)
        codes, place, threads = self.allocate(self.length, code), 0, self.tuning.threads
        kinds = bits_dtype(code.itemsize), order.dtype if order else None, Resources(threads, 4, 0)
        for key in [key for key in word if key.bits] or word[:1]:
            variant = keys.EncodeVariant(for_kernels(key.values.dtype), *kinds)
            encoding = keys.Encoding(key.lowest, key.unused, place, _address(order), codes.address)
            arguments = *self._keys(key.values), *encoding
            self._launch(keys.define, variant, threads * keys.LOADS, *arguments)
            place += key.bits
        return codes

    def _rank(self, array: View) -> tuple[Memory, Memory]:
        order, heads = self.allocate(self.length, self.index), self.allocate(self.length, BOOL)
        variant = ranking.RankVariant(for_kernels(array.dtype))
        self._launch(ranking.define, variant, 1, *self._keys(array), order.address, heads.address)
        return order, heads

    def _sort_digit(self, codes: View, shift: int, width: int, *others: View | None) -> Memory:
        """Return codes sorted by one digit. The other arrays are the last of a `Pass`."""
        tuning, index = self.tuning, self.index
        shape = ceil_div(self.length, tuning.steps) + 1, 1 << tuning.digit_bits
        memory, strides = (
            self.allocate(shape[0] * shape[1], index),
            c_strides(shape, index.itemsize),
        )
        table = View(Outline(shape, strides, index, memory), memory.address)
        result = self.allocate(self.length, codes.dtype)
        arrays = map(_address, (table, codes, result, *others))
        arguments = sorting.Pass(self.length, shift, (1 << width) - 1, *arrays)
        for counts in True, False:
            variant = sorting.SortVariant(bits_dtype(codes.dtype.itemsize), index, tuning, counts)
            self._launch(sorting.define, variant, tuning.steps, *arguments)
            if counts:
                job = Scan(Sum(index), index, shape, 0, False, True, strides, strides)
                scan.run(job, Buffers(table, table), self.stream, lambda n: self.allocate(n, BOOL))
        return result

    def _keys(self, array: View) -> keys.Keys:
        return keys.Keys(array.address, array.strides[0], self.length)


def _address(array: View | None) -> int:
    return array.address if array else 0
