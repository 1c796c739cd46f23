"""Plan a scan by tables, and queue its kernels."""

from dataclasses import replace
from typing import NamedTuple

from ...jobs import Buffers, Scan
from ...layout import Cut, ceil_div, cut_scan
from ...operators.words import packed_dtype, word_count
from ...planning import cached_plan
from .. import building, driver
from ..tiling import WARP, bits
from ..tuning import TableTuning, tuning_for
from . import carries, kernel

GROUP_BITS = 4, 7, 10, 11, 12  # the sizes of tables. Each has kernels of its own.
_RESERVED = 1 << 10  # the shared memory that a GPU takes for each block
_MOST_COLUMNS = 4  # of lanes that interleave. A warp reads only one, so more would waste sectors.


@cached_plan
def suits(job: Scan, device: int) -> bool:
    """Tell whether a job's tables fit, and are quicker than a sort."""
    if len(job.groups) > 1 << GROUP_BITS[-1]:
        return False
    pieces, tuning = cut_scan(job), _tuning(device)
    outer, length, inner = pieces.piece.extent
    is_long = outer * inner == 1 or length >= tuning.steps_per_group * max(len(job.groups), WARP)
    is_narrow = not pieces.interleaved or inner <= _MOST_COLUMNS
    return (
        is_long and is_narrow and _variant(job, tuning).resources.shared_bytes <= tuning.most_bytes
    )


def run(job: Scan, buffers: Buffers, stream: driver.Stream, scratch: driver.Scratch) -> None:
    """Queue a scan that has the operand `GROUP`."""
    pieces, parts, count, kernels = _plan(job, stream.device)
    columns = parts.lanes * parts.groups
    if count > 1:
        memory = scratch(count * columns * packed_dtype(job.operator).itemsize)
        parts = parts._replace(states=memory.address)
    for origins in pieces.origins(buffers):
        arguments = *pieces.piece.numbers, *parts, *origins
        if count > 1:
            driver.launch(stream, kernels[1], parts.lanes * count, arguments)
            states = carries.States(parts.states, count, columns)
            driver.launch(stream, kernels[2], ceil_div(columns, WARP), states)
        driver.launch(stream, kernels[0], parts.lanes * count, arguments)


class _TableLaunches(NamedTuple):
    cut: Cut
    parts: kernel.Parts
    part_count: int
    kernels: list[driver.Kernel]  # for the results and, if there are parts, totals and carries


@cached_plan
def _plan(job: Scan, device: int) -> _TableLaunches:
    pieces, tuning, groups = cut_scan(job), _tuning(device), len(job.groups)
    (outer, length, inner), variant = pieces.piece.extent, _variant(job, tuning)
    # The parts make whole waves, since a last one that did not fill the GPU would take as long.
    wanted = max(tuning.processors * variant.warps * tuning.waves // (outer * inner), 1)
    steps = max(ceil_div(length, wanted), tuning.steps_per_group * max(groups, 8 * WARP))
    unit = WARP * variant.loads
    steps = unit * ceil_div(min(steps, 1 << 30), unit)
    kernels = [building.build(kernel.define, variant, device)]
    if steps < length:
        totals = replace(variant, writes=False, exclusive=False, summarizes=False)
        chain = carries.CarriesVariant(job.operator, job.exclusive)
        kernels += [building.build(kernel.define, totals, device)]
        kernels += [building.build(carries.define, chain, device)]
    parts = kernel.Parts(steps, outer * inner, job.groups.start, groups, 0)
    return _TableLaunches(pieces, parts, ceil_div(length, steps), kernels)


def _tuning(device: int) -> TableTuning:
    return tuning_for(driver.describe(device).capability).tables


def _variant(job: Scan, tuning: TableTuning) -> kernel.TableVariant:
    group_bits = min(each for each in GROUP_BITS if each >= bits(len(job.groups)))
    loads = min(tuning.loads, 1 << bits(ceil_div(tuning.words, word_count(job.operator))))
    form = job.operands, job.exclusive, group_bits, loads, 1, True, job.summarizes
    variant = kernel.TableVariant(job.operator, job.dtype, *form)
    room = tuning.shared_bytes // (variant.resources.shared_bytes + _RESERVED)
    return replace(variant, warps=min(max(room, 1), tuning.warps))
