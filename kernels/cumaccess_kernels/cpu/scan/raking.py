"""A raking scan: cut `STEPS` steps into a few parts, and scan those serially, side by side.

That takes a third fewer calls of `combine` than Sklansky's order, and transposes only values and
results, not states. Its longer code pays off where states are wide.
"""

from functools import partial
from itertools import accumulate

import numpy as np

from ...compiler.values import Value
from ...jobs import Scan
from ...layout import Piece
from ...operators import HEAD, RESET, State, Values
from ..vectors import broadcast, pick, stacked
from .variant import CpuScanVariant

_PARTS, _LENGTH = 4, 8
STEPS = _PARTS * _LENGTH


def suits(job: Scan) -> bool:
    """Tell whether a job's states are so costly to shuffle and select that raking is faster."""
    is_segmented = any(operand.name in (RESET.name, HEAD.name) for operand in job.operands)
    return (is_segmented or len(job.operator.identity) > 2) and not job.operator.shortcut


def raking_scan(
    variant: CpuScanVariant, block: Piece, lane: Values, step: Values, carry: State, local: State
) -> State:
    """Scan `STEPS` steps, and return the next `local`. It and `carry` are uniform vectors."""
    elements, target = variant.locate(block, lane, step, np.int64(STEPS), STEPS)
    transposed = [elements.map(partial(_at_step, index=index)) for index in range(_LENGTH)]
    operator = variant.operator
    lifted = (broadcast(operator.lift(each), _PARTS) for each in transposed)
    states = list(accumulate(lifted, operator.combine))
    totals = (pick(states[-1], part) for part in range(_PARTS))
    *prefixes, after = accumulate(totals, operator.combine, initial=pick(local, 0))
    if variant.writes:
        start, before = stacked(prefixes), pick(carry, [0] * _PARTS)
        output = [operator.combine(start, each) for each in states]
        output = [start, *output[:-1]] if variant.exclusive else output
        results = [
            variant.output(operator.combine(before, state), each)
            for state, each in zip(output, transposed, strict=True)
        ]
        target.store(*stacked([pick(each, part) for part in range(_PARTS) for each in results]))
    return broadcast(after)


def _at_step(field: Values, index: int) -> Values:
    """Return one step of every part, from one field of the elements."""
    if isinstance(field, list):
        return [_at_step(word, index) for word in field]
    is_vector = isinstance(field, Value) and field.count
    return field[list(range(index, STEPS, _LENGTH))] if is_vector else field
