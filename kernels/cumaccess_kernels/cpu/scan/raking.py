"""A raking scan: cut some steps into a few parts, and scan those serially, side by side.

That takes a third fewer calls of `combine` than Sklansky's order, and transposes only values and
results, not states. Its longer code pays off where states are wide.
"""

from functools import partial
from itertools import accumulate

import numpy as np

from ...compiler.values import Value, as_value, either, stack
from ...jobs import Scan
from ...layout import Piece
from ...operators import HEAD, RESET, Operator, State, Values
from ...operators.missing import without_skip
from ..vectors import WIDTH, broadcast, pick, scan_vector, shifted, stacked, transposed
from .variant import CpuScanVariant, carried

_LENGTH = 8  # the steps in a part


def suits(job: Scan) -> bool:
    """Tell whether a job's states are so costly to shuffle or combine that raking is faster."""
    is_segmented = any(operand.name in (RESET.name, HEAD.name) for operand in job.operands)
    operator = job.operator
    is_wide = len(operator.identity) > 2
    return (is_segmented or is_wide or operator.is_costly) and not operator.shortcut


def steps_for(operator: Operator) -> int:
    """Return the steps in one scan. Parts are fewer if their totals must be taken one by one."""
    return _LENGTH * (WIDTH if operator.joins_prefixes else WIDTH // 2)


def raking_scan(
    variant: CpuScanVariant, block: Piece, lane: Values, step: Values, carry: State, local: State
) -> State:
    """Scan `steps_for` steps, and return the next `local`. It and `carry` are uniform vectors."""
    operator, steps = variant.operator, steps_for(variant.operator)
    elements, target = variant.locate(block, lane, step, np.int64(steps), steps)
    by_step, parts = elements.map(_transposed), steps // _LENGTH
    taken = [by_step.map(partial(_at_step, index=index)) for index in range(_LENGTH)]

    def scan(chosen: Operator) -> State:
        lifted = [broadcast(chosen.lift(each), parts) for each in taken]
        states = list(accumulate(lifted, operator.combine))
        start, after = _scan_totals(operator, local, states[-1])
        if not variant.writes:
            return broadcast(after)
        before = pick(carry, [0] * parts)
        if operator.joins_prefixes:  # to take the steps again keeps far fewer states in registers
            start = operator.normalize(carried(operator, before, start))
            output = list(accumulate(lifted, operator.combine, initial=start))
        else:
            output = [start, *(operator.combine(start, each) for each in states)]
            output = [carried(operator, before, each) for each in output]
        pairs = zip(output[:-1] if variant.exclusive else output[1:], taken, strict=True)
        results = (broadcast(variant.output(*each), parts) for each in pairs)
        target.store(*map(_in_order, zip(*results, strict=True)))
        return broadcast(after)

    # Where nothing is missing, counts and weights are known to the compiler.
    if (plain := without_skip(operator)) == operator or not operator.joins_prefixes:
        return scan(operator)
    is_full = as_value(operator.lacks(elements), count=1).any() == 0
    return either(is_full, lambda: scan(plain), lambda: scan(operator))


def _scan_totals(operator: Operator, local: State, totals: State) -> tuple[State, State]:
    """Return the vector of the states before the parts, and the state after them all."""
    if operator.joins_prefixes:
        ends = operator.combine(local, scan_vector(operator, totals))
        return shifted(local, ends), pick(ends, WIDTH - 1)
    each = (pick(totals, part) for part in range(totals[0].count))
    *prefixes, after = accumulate(each, operator.combine, initial=pick(local, 0))
    return stacked(prefixes), after


def _transposed(field: Values) -> Values:
    """Return a field of the elements as a tuple, with one step of every part in each item."""
    if isinstance(field, list):
        return list(map(_transposed, field))
    if not (isinstance(field, Value) and field.count):
        return (field,) * _LENGTH
    if field.count != _LENGTH**2:
        return tuple(field[list(range(index, field.count, _LENGTH))] for index in range(_LENGTH))
    starts = range(0, field.count, _LENGTH)
    return tuple(transposed([field[list(range(at, at + _LENGTH))] for at in starts]))


def _at_step(field: Values, index: int) -> Values:
    return [_at_step(word, index) for word in field] if isinstance(field, list) else field[index]


def _in_order(steps: tuple[Value, ...]) -> Value:
    """Undo `_transposed`."""
    if steps[0].count != _LENGTH:
        return stack([step[part] for part in range(steps[0].count) for step in steps])
    rows = transposed(list(steps))
    while len(rows) > 1:
        both = list(range(2 * rows[0].count))
        rows = [
            left.shuffled(right, both) for left, right in zip(rows[::2], rows[1::2], strict=True)
        ]
    return rows[0]
