"""Choose a kernel and the shape of its tiles.

A block's threads form a box of `(outer, rank, side)`. Those that differ in rank only are a team,
which shares the same lanes and takes their chunks in turn.
"""

from typing import NamedTuple

from ...layout import ceil_div
from ...operators import Resumed
from ...stages import Stage
from ..tiling import WARP_BITS, WIDEST, Tiling, bits, cover, orient
from .variant import Form, Variant


class Tuning(NamedTuple):
    """The numbers that suit the kernel to a card. They change the order of additions."""

    threads: int  # in a block
    loads: int  # that a thread has in flight
    rounds: int  # that repay a thread's setting up and its team's merging
    blocks: int  # that fill the card; for fewer strips than this, lanes are cut into parts
    side: int  # the threads side by side, when lanes run down a leading axis


TUNING = Tuning(threads=256, loads=4, rounds=4, blocks=2048, side=32)

_MOST_COLUMNS = 4  # each has a state in registers
_LONGEST_PART_BITS = 30  # steps in a tile are int32


class Geometry(NamedTuple):
    """All that is chosen for a stage."""

    variant: Variant
    tiling: Tiling
    team_bits: int


def geometry_for(stage: Stage) -> Geometry:
    """Fit the kernel and its tiles to a stage."""
    extent, form, tuning = orient(stage.cut).extent, _form_for(stage), TUNING
    thread_bits = bits(tuning.threads)
    one_round = bits(ceil_div(extent.length, form.steps * form.loads))
    team_bits = min(max(0, one_round - bits(tuning.rounds)), thread_bits)
    if stage.cut.interleaved:
        wanted = max(bits(tuning.side), thread_bits - team_bits)
        side_bits = min(bits(ceil_div(extent.inner, form.columns)), wanted)
    else:
        side_bits = 0
    # Neighbours in a warp should read whole cache lines, even if that leaves them fewer rounds.
    team_bits = max(team_bits, min(one_round, WARP_BITS - 2 - side_bits))
    team_bits = min(team_bits, thread_bits - side_bits)
    outer_bits = thread_bits - team_bits - side_bits + bits(form.rows)
    column_bits = side_bits + bits(form.columns)
    parts = ceil_div(tuning.blocks, cover(extent, outer_bits, 0, column_bits).strips)
    shortest = team_bits + bits(form.steps * form.loads * tuning.rounds)
    step_bits = min(max(shortest, bits(ceil_div(extent.length, parts))), _LONGEST_PART_BITS)
    variant = Variant(stage.operator, stage.dtype, form, tuning.threads, stage.sides)
    return Geometry(variant, cover(extent, outer_bits, step_bits, column_bits), team_bits)


def _form_for(stage: Stage) -> Form:
    extent, loads = stage.cut.piece.extent, TUNING.loads
    if isinstance(stage.operator, Resumed):  # a table of states, however it lies
        return Form(1, 1, 1, loads)
    chunk = WIDEST // stage.dtype.itemsize
    if stage.cut.interleaved:
        return Form(1, min(chunk, _MOST_COLUMNS, 1 << bits(extent.inner)), 1, loads)
    if extent.length > chunk * loads // 2 or extent.inner == 1:
        return Form(chunk, 1, 1, loads)
    return Form(min(chunk, _MOST_COLUMNS), 1, loads, 1)  # rows too short to keep loads in flight
