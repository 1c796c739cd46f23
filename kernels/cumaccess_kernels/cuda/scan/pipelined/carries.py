"""The carry into a tile, from the totals of all earlier tiles of its lane.

Every block folds all those totals itself, so no tile waits for another's carry. Its teams hand a
running carry round, and each takes it as far as its own tile, in rounds of a total for each thread.
"""

from collections.abc import Callable

import numpy as np

from ....operators import State, Values
from ... import primitives as gpu
from ...states import load_state, shuffle_state, store_state
from ...tiling import WARP
from ..prefixes import fold_table, joined, warp_prefix
from ..tile_states import INVALID, decode
from .teams import Team, Ticket, whole_warp


def find_carry(
    team: Team,
    ticket: Ticket,
    rank: Values,
    entry_at: Callable[[Values], list[Values]],
    lane_start: Callable[[], State],
) -> State:
    """Return the carry into the tile of some rank. `entry_at` locates any rank's total."""
    operator, shared, tuning = team.variant.operator, team.variant.shared, team.variant.tuning
    # The bits must not depend on which tiles a block drew. So if a tree rounds, its rounds are
    # aligned, and the running carry leaves out the last, partial one.
    is_aligned = operator.joins_prefixes and not operator.exactly_associative
    unit = np.uint32(tuning.threads if is_aligned else 1)
    done = np.maximum(rank - (ticket.number - ticket.previous), 0)
    start = (done.astype(np.uint32) // unit * unit).astype(np.int32)
    is_folding = team.thread < WARP

    def take_round(current: tuple[Values, State]) -> tuple[Values, State]:
        first, before = current
        count = np.minimum(rank - first, tuning.threads)
        gpu.when(team.thread < count, _poll, team, entry_at(first + team.thread))
        team.barrier()
        after = gpu.either(is_folding, lambda: _fold(team, before, count), lambda: before)
        gpu.when(count < tuning.threads, hand_on, before, after)
        team.barrier()  # the table is free again, or the carry is there
        return first + tuning.threads, after

    def hand_on(before: State, after: State) -> None:
        """Every thread arrives, since each has used the table that the next team will."""
        handed = before if is_aligned else after
        gpu.when(team.leads, store_state, shared.carries, tuning.teams, handed)
        gpu.when(team.leads, store_state, shared.carries, team.index, after)
        gpu.mbarrier_arrive(team.own(shared.carried))

    def running() -> State:
        return load_state(operator, shared.carries, tuning.teams)

    team.follow(shared.carried, ticket.turn)
    carry = gpu.either(start > 0, running, lane_start)
    gpu.repeat(lambda current: current[0] <= rank, take_round, (start, carry))
    return load_state(operator, shared.carries, team.index)


def _poll(team: Team, entry: list[Values]) -> None:
    """Wait for a tile's total, and put it in this thread's place in the table."""
    operator = team.variant.operator

    def read(_: tuple[Values, State]) -> tuple[Values, State]:
        return decode(operator, [gpu.load_relaxed(each, np.True_) for each in entry])

    _, total = gpu.repeat(lambda found: found[0] == INVALID, read, (INVALID, operator.identity))
    store_state(team.variant.shared.totals, team.thread, total)


def _fold(team: Team, carry: State, count: Values) -> State:
    """Take in so many totals of the table. A whole warp calls this."""
    operator, table, tuning = team.variant.operator, team.variant.shared.totals, team.variant.tuning
    if not operator.joins_prefixes:
        indices = np.int32(0), count, 1
        return operator.normalize(fold_table(operator, carry, table, indices, tuning.unroll))
    share = tuning.threads // WARP
    indices = team.thread * share, np.minimum((team.thread + 1) * share, count), 1
    own = fold_table(operator, operator.identity, table, indices, 1)
    so_far = operator.combine(warp_prefix(operator, whole_warp(), own), own)
    return joined(operator, carry, shuffle_state(operator, so_far, WARP - 1))
