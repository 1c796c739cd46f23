"""A raking scan: cut some steps into a few parts, and scan those serially, side by side.

That takes a third fewer calls of `combine` than Sklansky's order, and transposes only values and
results, not states. Its longer code pays off where states are wide.
"""

from functools import partial
from itertools import accumulate

import numpy as np

from ...compiler.values import Value
from ...jobs import Scan
from ...layout import Piece
from ...operators import HEAD, RESET, Operator, State, Values
from ..vectors import WIDTH, broadcast, pick, scan_vector, shifted, stacked
from .variant import CpuScanVariant, carried

_LENGTH = 8  # the steps in a part


def suits(job: Scan) -> bool:
    """Tell whether a job's states are so costly to shuffle or combine that raking is faster."""
    is_segmented = any(operand.name in (RESET.name, HEAD.name) for operand in job.operands)
    operator = job.operator
    is_costly = operator.joins_prefixes and not operator.exactly_associative
    return (is_segmented or is_costly or len(operator.identity) > 2) and not operator.shortcut


def steps_for(operator: Operator) -> int:
    """Return the steps in one scan. Parts are fewer if their totals must be taken one by one."""
    return _LENGTH * (WIDTH if operator.joins_prefixes else WIDTH // 2)


def raking_scan(
    variant: CpuScanVariant, block: Piece, lane: Values, step: Values, carry: State, local: State
) -> State:
    """Scan `steps_for` steps, and return the next `local`. It and `carry` are uniform vectors."""
    operator = variant.operator
    steps = steps_for(operator)
    parts = steps // _LENGTH
    elements, target = variant.locate(block, lane, step, np.int64(steps), steps)
    transposed = [elements.map(partial(_at_step, index=index)) for index in range(_LENGTH)]
    lifted = (broadcast(operator.lift(each), parts) for each in transposed)
    states = list(accumulate(lifted, operator.combine))
    start, after = _scan_totals(operator, local, states[-1])
    if variant.writes:
        before = pick(carry, [0] * parts)
        if operator.joins_prefixes:
            start = operator.normalize(carried(operator, before, start))
        output = [operator.combine(start, each) for each in states]
        output = [start, *output[:-1]] if variant.exclusive else output
        if not operator.joins_prefixes:
            output = [carried(operator, before, each) for each in output]
        results = [variant.output(*each) for each in zip(output, transposed, strict=True)]
        target.store(*stacked([pick(each, part) for part in range(parts) for each in results]))
    return broadcast(after)


def _scan_totals(operator: Operator, local: State, totals: State) -> tuple[State, State]:
    """Return the vector of the states before the parts, and the state after them all."""
    if operator.joins_prefixes:
        ends = operator.combine(local, scan_vector(operator, totals))
        return shifted(local, ends), pick(ends, WIDTH - 1)
    each = (pick(totals, part) for part in range(totals[0].count))
    *prefixes, after = accumulate(each, operator.combine, initial=pick(local, 0))
    return stacked(prefixes), after


def _at_step(field: Values, index: int) -> Values:
    """Return one step of every part, from one field of the elements."""
    if isinstance(field, list):
        return [_at_step(word, index) for word in field]
    is_vector = isinstance(field, Value) and field.count
    return field[list(range(index, field.count, _LENGTH))] if is_vector else field
