"""The kernel. A block is one warp, which goes through one part of one lane.

It runs twice: for each part's totals, and then with the carries that those have become. A result is
`carry + (the part so far + the warp's steps so far)`, each of which is exactly an earlier result.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from ...compiler.tracing import Static, traced
from ...dtypes import bits_dtype
from ...jobs import GROUP, Operand, is_last
from ...layout import Origins, Piece, divide
from ...operators import Element, Operator, State, Values
from ...operators.base import choose
from ...operators.words import from_bits, packed_dtype, to_bits
from .. import primitives as gpu
from ..building import Resources
from ..elements import read_element, store_entry, store_outputs
from ..states import load_seed, shuffle_state, store_words
from ..tiles import read_operand
from ..tiling import WARP

_LOCAL, _CARRY = 0, 1  # the tables in shared memory


@dataclass(frozen=True)
class TableVariant(Static):
    """All that the kernel is compiled for."""

    operator: Operator
    source: np.dtype
    operands: tuple[Operand, ...]
    exclusive: bool
    group_bits: int
    loads: int  # the steps that a thread takes at a time
    warps: int  # that should fit one multiprocessor
    writes: bool  # whether it writes results, or else only finds each part's totals
    summarizes: bool  # whether it writes last states instead, as in `Scan`

    @property
    def fields(self) -> list[int]:
        """Where each field starts in a table, and where that ends."""
        sizes = (field.itemsize << self.group_bits for field in self.operator.identity)
        return list(accumulate(sizes, initial=0))

    @property
    def resources(self) -> Resources:
        """The launch bounds and shared memory."""
        return Resources(WARP, self.warps, self.fields[-1] << self.writes)


class Parts(NamedTuple):
    """How lanes are cut. All take their first part, then their second."""

    steps: Values  # a multiple of those that a warp takes at a time
    lanes: Values
    lowest: Values  # the number of the first group
    groups: Values
    states: Values  # the address of a packed state for each part, lane and group, or 0 for one part


def define(variant: TableVariant) -> Callable[[Piece, Parts, Origins], None]:
    """Return the kernel as a Python function."""

    def scan_part(piece: Piece, parts: Parts, origins: Origins) -> None:
        _scan_part(variant, piece, parts, origins)

    return scan_part


@traced
def _scan_part(variant: TableVariant, piece: Piece, parts: Parts, origins: Origins) -> None:
    operator, block = variant.operator, gpu.block_index().astype(np.int64)
    number, lane = divide(block, parts.lanes, np.uint32)
    outer, column = divide(lane, piece.extent.inner, np.uint32)
    part = piece.placed(origins).box(outer, number * parts.steps, column, parts.steps, 1)
    size = packed_dtype(operator).itemsize
    states = parts.states + block * parts.groups * size

    def start(group: Values) -> None:
        _store(variant, _LOCAL, group, operator.identity)
        if variant.writes:
            carry = load_seed(operator, variant.exclusive, states + group * size, parts.states == 0)
            _store(variant, _CARRY, group, carry)

    def take(current: tuple) -> tuple:
        first, loaded = current
        ahead = _read(variant, part, first + WARP * variant.loads)
        gpu.warp_barrier()  # keeps those loads up here, so that they arrive during the work
        _scan_steps(variant, part, parts, first, loaded)
        return first + WARP * variant.loads, ahead

    _for_each_group(parts, start)
    first, length = np.int32(0), part.extent.length.astype(np.int32)
    gpu.repeat(lambda now: now[0] < length, take, (first, _read(variant, part, first)))
    if not variant.writes:
        _for_each_group(
            parts, lambda at: store_words(states + at * size, _load(variant, _LOCAL, at))
        )


def _for_each_group(parts: Parts, action: Callable[[Values], None]) -> None:
    def take(group: Values) -> Values:
        action(group)
        return group + WARP

    gpu.repeat(lambda group: group < parts.groups, take, gpu.thread_index())
    gpu.warp_barrier()


def _places(variant: TableVariant, table: int, group: Values) -> list[tuple[Values, np.dtype]]:
    pairs = zip(variant.fields, variant.operator.identity, strict=False)
    return [(table * variant.fields[-1] + at + group * f.itemsize, f.dtype) for at, f in pairs]


def _load(variant: TableVariant, table: int, group: Values) -> State:
    return tuple(
        from_bits(gpu.load_shared(at, bits_dtype(dtype.itemsize), 1)[0], dtype)
        for at, dtype in _places(variant, table, group)
    )


def _store(variant: TableVariant, table: int, group: Values, state: State) -> None:
    for (at, _), field in zip(_places(variant, table, group), state, strict=True):
        gpu.store_shared(at, [to_bits(field)])


def _steps(variant: TableVariant, part: Piece, first: Values) -> list[Values]:
    """Return this thread's next steps. Those beyond the end of a lane repeat its last one.

    They come after all others, and the totals of a lane's last part are never read.
    """
    first, last = first + gpu.thread_index(), (part.extent.length - 1).astype(np.int32)
    steps = (np.minimum(first + WARP * load, last) for load in range(variant.loads))
    return [step.astype(np.uint32) for step in steps]  # which halves the work on addresses


def _read(variant: TableVariant, part: Piece, first: Values) -> tuple[tuple[Values, Values], ...]:
    """Return the bits of each next step's value, and the low bits of its group."""
    located = zip(variant.operands, part.operands, strict=True)
    (groups,) = (each for each in located if each[0].name == GROUP.name)
    return tuple(
        (
            gpu.load(part.source.at(0, step, 0), bits_dtype(variant.source.itemsize), 1)[0],
            read_operand(*groups, (0, step, 0), np.True_).astype(np.int32),
        )
        for step in _steps(variant, part, first)
    )


def _scan_steps(
    variant: TableVariant, part: Piece, parts: Parts, first: Values, loaded: tuple
) -> None:
    operator, thread = variant.operator, gpu.thread_index().astype(np.uint32)
    places = [(0, step, 0) for step in _steps(variant, part, first)]
    elements = [
        read_element(variant, part, from_bits(bits, variant.source), {}, at, at, np.True_)
        for (bits, _), at in zip(loaded, places, strict=True)
    ]
    groups = [group - parts.lowest.astype(np.int32) for _, group in loaded]
    peers = [gpu.match_any(group, variant.group_bits) for group in groups]
    earlier = [each & (np.uint32(1) << thread) - np.uint32(1) for each in peers]
    states = _scan_peers(operator, [operator.lift(each) for each in elements], earlier)
    for load, (group, state) in enumerate(zip(groups, states, strict=True)):
        before = _load(variant, _LOCAL, group)
        local = operator.normalize(operator.combine(before, state))
        gpu.warp_barrier()
        gpu.when(peers[load] >> thread == 1, _store, variant, _LOCAL, group, local)
        gpu.warp_barrier()
        if variant.writes:
            if variant.exclusive:
                previous = shuffle_state(operator, local, gpu.highest_bit(earlier[load]))
                local = choose(earlier[load] != 0, previous, before)
            state = operator.combine(_load(variant, _CARRY, group), local)
            wanted = first + WARP * load + gpu.thread_index() < part.extent.length.astype(np.int32)
            _write(variant, part, places[load], elements[load], state, wanted)


def _scan_peers(operator: Operator, states: list[State], earlier: list[Values]) -> tuple:
    """Scan among the threads that have the same group, for several steps, in Sklansky's order.

    `earlier` has a bit for each peer before this thread. The rounds end once no rank needs more.
    """
    ranks = [gpu.popcount(each) for each in earlier]
    highest = reduce(np.bitwise_or, ranks)

    def double(half: Values, rank: Values, state: State, link: Values) -> tuple[State, Values]:
        # The link is the peer just before this one's block of `half` ranks.
        joined = operator.combine(shuffle_state(operator, state, link), state)
        further, is_upper = gpu.shuffle(link, link).astype(np.int32), rank & half != 0
        return choose(is_upper, joined, state), np.where(is_upper, further, link)

    def take(current: tuple) -> tuple:
        half, items = current
        return half + half, tuple(
            double(half, r, *each) for r, each in zip(ranks, items, strict=True)
        )

    start = np.int32(1), tuple(zip(states, map(gpu.highest_bit, earlier), strict=True))
    _, items = gpu.repeat(lambda now: gpu.ballot(highest >= now[0]) != 0, take, start)
    return tuple(state for state, _ in items)


def _write(
    variant: TableVariant, part: Piece, at: tuple, element: Element, state: State, wanted: Values
) -> None:
    if variant.summarizes:
        gpu.when(wanted & is_last(element), store_entry, variant, part, at, element, state)
    else:
        result = to_bits(variant.operator.output(state, element))
        gpu.when(wanted, gpu.store, part.target.at(*at), [result])
        gpu.when(wanted, store_outputs, variant, part, at, element, state)
