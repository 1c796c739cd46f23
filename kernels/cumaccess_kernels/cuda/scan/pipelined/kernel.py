"""The kernel. A block stays on its multiprocessor, and each of its teams scans tile after tile.

While one team waits for its carry, the others' loads and stores are in flight.
"""

from collections.abc import Callable

import numpy as np

from ....compiler.tracing import traced
from ....layout import Origins, Piece, divide
from ....operators import State, Values
from ... import primitives as gpu
from ...states import store_state
from ...tiles import tile_of_strip
from ...tiling import WARP, WARP_BITS, Tiling
from ..items import lane_start, thread_reduce, thread_scan
from ..prefixes import fold_table, joined, warp_prefix
from ..tile_states import PARTIAL, TileStates, locate_entry, publish
from .carries import find_carry
from .staging import find_items, load_tile, store_tile
from .teams import Team, Ticket, claim_tile, form_teams, whole_warp
from .variant import PipelinedScanVariant


def define(
    variant: PipelinedScanVariant,
) -> Callable[[Piece, Tiling, int, Origins, TileStates], None]:
    """Return the kernel as a Python function. `count` is that of a thread's items."""

    def scan_tiles(
        piece: Piece, tiling: Tiling, count: int, origins: Origins, states: TileStates
    ) -> None:
        _scan_tiles(variant, piece, tiling, count, origins, states)

    return scan_tiles


@traced
def _scan_tiles(
    variant: PipelinedScanVariant,
    piece: Piece,
    tiling: Tiling,
    count: Values,
    origins: Origins,
    states: TileStates,
) -> None:
    operator, team, tiles = variant.operator, form_teams(variant), tiling.strips * tiling.depth
    tiling = tiling._replace(outer_bits=0, column_bits=np.int64(0))

    def scan_tile(ticket: Ticket) -> Ticket:
        strip, rank = divide(ticket.number, tiling.depth, np.uint32)
        tile = tile_of_strip(piece, origins, tiling, strip, rank)

        def entry_at(other: Values) -> list[Values]:
            return locate_entry(operator, states.address, tiles, strip * tiling.depth + other)

        load_tile(team, tile, ticket.turn)
        items = find_items(team, tile, count.astype(np.int32))
        so_far = thread_reduce(variant, tile, items)
        in_warp = warp_prefix(operator, whole_warp(), so_far)
        so_far = joined(operator, in_warp, so_far)
        in_tile = _team_prefix(team, so_far)
        gpu.when(
            team.thread == variant.tuning.threads - 1,
            lambda: publish(operator, entry_at(rank), PARTIAL, operator.combine(in_tile, so_far)),
        )
        carry = find_carry(
            team, ticket, rank.astype(np.int32), entry_at, lambda: lane_start(variant, tile, items)
        )
        thread_scan(variant, tile, items, (in_warp, in_tile, carry))
        store_tile(team, tile)
        return claim_tile(team, states.address, ticket.turn + 1)

    first = claim_tile(team, states.address, np.int32(0))
    gpu.repeat(lambda ticket: ticket.number < tiles, scan_tile, first)


def _team_prefix(team: Team, warp_so_far: State) -> State:
    """Fold the totals of the team's earlier warps."""
    operator, table = team.variant.operator, team.variant.shared.warps
    warp = gpu.thread_index() >> WARP_BITS
    gpu.when(team.thread & WARP - 1 == WARP - 1, store_state, table, warp, warp_so_far)
    team.barrier()
    indices = warp - (team.thread >> WARP_BITS), warp, 1
    return fold_table(operator, operator.identity, table, indices, 1)
