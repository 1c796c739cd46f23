"""Scan a run of steps as a few segments side by side, each from left to right.

That takes a third fewer combinings than Sklansky's order, and turns only values and results about,
not states. It repays its longer code where states are wide.
"""

from functools import partial
from itertools import accumulate

import numpy as np

from ...compiler.values import Value
from ...jobs import Scan
from ...layout import Piece
from ...operators import HEAD, RESET, State, Values
from ..vectors import pick, spread, stacked
from .variant import Variant

_SEGMENTS, _LENGTH = 4, 8
STEPS = _SEGMENTS * _LENGTH


def suits(job: Scan) -> bool:
    """Tell whether a job's states are so costly to move and choose that this way is quicker."""
    restarts = any(operand.name in (RESET.name, HEAD.name) for operand in job.operands)
    return (restarts or len(job.operator.identity) > 2) and not job.operator.shortcut


def scan_segments(
    variant: Variant, block: Piece, lane: Values, step: Values, carry: State, local: State
) -> State:
    """Scan `STEPS` steps, and return the next `local`. It and `carry` are uniform vectors."""
    elements, target = variant.locate(block, lane, step, np.int64(STEPS), STEPS)
    turns = [elements.map(partial(_at_turn, turn=turn)) for turn in range(_LENGTH)]
    operator = variant.operator
    lifted = (spread(operator.lift(each), _SEGMENTS) for each in turns)
    states = list(accumulate(lifted, operator.combine))
    totals = (pick(states[-1], segment) for segment in range(_SEGMENTS))
    *prefixes, after = accumulate(totals, operator.combine, initial=pick(local, 0))
    if variant.writes:
        start, before = stacked(prefixes), pick(carry, [0] * _SEGMENTS)
        shown = [operator.combine(start, each) for each in states]
        shown = [start, *shown[:-1]] if variant.exclusive else shown
        results = [
            variant.output(operator.combine(before, state), each)
            for state, each in zip(shown, turns, strict=True)
        ]
        target.store(*stacked([pick(each, part) for part in range(_SEGMENTS) for each in results]))
    return spread(after)


def _at_turn(field: Values, turn: int) -> Values:
    """Return what a field of the elements has at one step of every segment."""
    if isinstance(field, list):
        return [_at_turn(word, turn) for word in field]
    is_vector = isinstance(field, Value) and field.count
    return field[list(range(turn, STEPS, _LENGTH))] if is_vector else field
