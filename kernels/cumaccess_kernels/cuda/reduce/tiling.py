"""Choose a kernel and the shape of its tiles.

A block's threads form a box of `(outer, rank, column)`. Those that differ in rank only are a team,
which shares the same lanes and takes their chunks in turn.
"""

from typing import NamedTuple

from ...layout import ceil_div
from ...operators import Resumed
from ...stages import Stage
from ..tiling import WARP_BITS, WIDEST, Tiling, bits, cover, orient
from ..tuning import ReduceTuning
from .variant import CudaReduceVariant, ReduceForm

_MOST_COLUMNS = 4  # each has a state in registers
_FEW_CHUNKS = 64
_LONGEST_PART = 1 << 30  # steps in a tile are int32


class Geometry(NamedTuple):
    """All that is chosen for a stage."""

    variant: CudaReduceVariant
    tiling: Tiling
    team_bits: int


def geometry_for(stage: Stage, tuning: ReduceTuning) -> Geometry:
    """Fit the kernel and its tiles to a stage."""
    extent, form = orient(stage.cut).extent, _form_for(stage, tuning)
    thread_bits = bits(tuning.threads)
    one_round = bits(ceil_div(extent.length, form.steps * form.loads))
    team_bits = min(max(0, one_round - bits(tuning.rounds)), thread_bits)
    if form.packed:
        width_bits, team_bits = bits(extent.inner), thread_bits
    elif stage.cut.interleaved:
        wanted = max(bits(tuning.width), thread_bits - team_bits)
        width_bits = min(bits(ceil_div(extent.inner, form.columns)), wanted)
    else:
        width_bits = 0
    if form.rows == 1:  # neighbours should read whole cache lines, even with fewer rounds
        team_bits = max(team_bits, min(one_round, WARP_BITS - 2 - width_bits))
    team_bits = min(team_bits, thread_bits - width_bits)
    outer_bits = thread_bits - team_bits - width_bits + bits(form.rows)
    column_bits = width_bits + bits(form.columns)
    parts = ceil_div(tuning.blocks, cover(extent, outer_bits, column_bits, 0, 1).strips)
    unit = form.steps * form.loads << team_bits  # one round
    rounds = min(max(tuning.rounds, ceil_div(extent.length, parts * unit)), _LONGEST_PART // unit)
    tiling = cover(extent, outer_bits, column_bits, bits(rounds * unit), rounds * unit, unit)
    variant = CudaReduceVariant(stage.operator, stage.dtype, form, tuning.threads, stage.operands)
    return Geometry(variant, tiling, team_bits)


def _form_for(stage: Stage, tuning: ReduceTuning) -> ReduceForm:
    (_, length, inner), loads = stage.cut.piece.extent, tuning.loads
    if isinstance(stage.operator, Resumed):  # a table of states, however it lies
        return ReduceForm(1, 1, 1, loads)
    chunk = WIDEST // stage.dtype.itemsize
    if stage.cut.interleaved:
        columns = min(chunk, _MOST_COLUMNS, 1 << bits(inner))
        if inner % columns == 0 or 2 * length <= loads * columns:  # or too short for more loads
            return ReduceForm(1, columns, 1, loads)
        loads *= columns
        is_long = length * inner >= tuning.threads * loads * tuning.rounds
        return ReduceForm(1, 1, 1, loads, packed=is_long and 3 * inner <= tuning.threads)
    # Short rows cannot keep many loads in flight, and ragged ones waste less of a small round.
    steps = min(chunk, _MOST_COLUMNS)
    if inner == 1 or length >= (_FEW_CHUNKS * steps if length % chunk else chunk * loads):
        return ReduceForm(chunk, 1, 1, loads)
    return ReduceForm(2, 1, 4, 1) if length <= 2 < steps else ReduceForm(steps, 1, 2, 1)
