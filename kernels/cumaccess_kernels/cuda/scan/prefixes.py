"""Prefixes of threads' and tiles' totals: by shuffles within a warp, and from a table beyond it.

Unless the operator `joins_prefixes`, both fold strictly from left to right, so that a prefix
is to the bit the last result before it.
"""

from functools import reduce
from typing import NamedTuple

import numpy as np

from ...operators import Operator, State, Values
from ...operators.base import choose
from .. import primitives as gpu
from ..states import load_state, shuffle_state
from ..tiling import WARP_BITS
from .variant import BATCH


class Run(NamedTuple):
    """The threads that share a lane within one warp."""

    first: Values
    stride: Values  # from one of them to the next
    size: Values  # from one run of a lane to the next


def warp_prefix(operator: Operator, run: Run, total: State) -> State:
    """Fold the totals of the earlier threads in this thread's run."""
    return (_kogge_stone if operator.joins_prefixes else _pass_along)(operator, run, total)


def _kogge_stone(operator: Operator, run: Run, total: State) -> State:
    """Find the prefix in five steps, by a Kogge-Stone scan."""
    for doubling in range(WARP_BITS):
        total = operator.combine(_earlier(operator, run, total, run.stride << doubling), total)
    return _earlier(operator, run, total, run.stride)


def _pass_along(operator: Operator, run: Run, total: State) -> State:
    """Extend the neighbour's prefix by its total, again and again. Each turn settles one thread.

    That total stays the same, so the compiler does the work on it just once.
    """
    before = _earlier(operator, run, total, run.stride)
    peer = np.maximum(gpu.thread_index() - run.stride, run.first)

    def take(current: tuple[Values, State]) -> tuple[Values, State]:
        settled, prefix = current
        for _ in range(BATCH):
            prefix = operator.combine(shuffle_state(operator, prefix, peer), before)
        return settled + BATCH * run.stride, prefix

    start = run.stride, operator.identity
    return gpu.repeat(lambda current: current[0] < run.size, take, start)[1]


def _earlier(operator: Operator, run: Run, state: State, distance: Values) -> State:
    """Return the state of an earlier thread in the run, or the identity."""
    peer = gpu.thread_index() - distance
    theirs = shuffle_state(operator, state, peer)
    return choose(peer >= run.first, theirs, operator.identity)


def fold_table(
    operator: Operator,
    state: State,
    table: int,
    indices: tuple[Values, Values, Values],
    unroll: int,
) -> State:
    """Fold into `state` a table's entries in shared memory, given as a start, a stop and a step."""
    start, stop, step = indices

    def fold(count: int, current: tuple[Values, State]) -> tuple[Values, State]:
        def take(current: tuple[Values, State]) -> tuple[Values, State]:
            index, total = current
            taken = [load_state(operator, table, index + k * step) for k in range(count)]
            return index + count * step, reduce(operator.combine, taken, total)

        return gpu.repeat(lambda current: current[0] < stop - (count - 1) * step, take, current)

    return (fold(1, fold(unroll, (start, state))) if unroll > 1 else fold(1, (start, state)))[1]


def joined(operator: Operator, left: State, right: State) -> State:
    """Combine two states, and normalize the result."""
    return operator.normalize(operator.combine(left, right))
