"""Whether the state of a user's function still fits those of the earlier chunks."""

from typing import Any

import numpy as np

from .._execution import Task
from .._planning import Call
from .context import Context
from .states import States


def widened(task: Task, context: Context) -> Call | None:
    """Return a call whose state holds the earlier ones too, if the task's own does not.

    Raise if the function has changed its state, which other dtypes of the data would not explain.
    """
    if 0 in task.source.shape or task.call.operation.reach:
        return None
    operator = inner = task.plan.main.one_run
    while hasattr(inner, "inner"):
        inner = inner.inner
    dtypes = [each.dtype for each in operator.identity]
    given, own = _kinds(task, inner), [each.name for each in dtypes[: len(inner.fields)]]
    for owner in context.owners if context.is_batch else ():
        taken, first = context.fact(("state", owner), [given, own])
        if len(first) != len(own) or (taken == given and first != own):
            raise ValueError(
                f"the function's state no longer fits: earlier batches left ({', '.join(first)}), "
                f"but it now has ({', '.join(own)}). Restore the function, or start afresh"
            )
    earlier = [each.run for each in context.earlier() if isinstance(each, States)]
    found = (np.result_type(own, *fields) for own, *fields in zip(dtypes, *earlier, strict=False))
    held = tuple(None if wide == own else wide for wide, own in zip(found, dtypes, strict=False))
    if all(each is None for each in held):
        return None
    return task.call.with_options(held=held)


def _kinds(task: Task, operator: Any) -> list[str]:
    """Return what decides the dtypes of the state, beside the function."""
    operands = [each.operand for each in task.inputs.operands]
    initials = [each.dtype for each in operands if each.name in getattr(operator, "initials", ())]
    return [
        getattr(each, "__name__", str(each))
        for each in (*dict(operator.arguments).values(), *initials)
    ]
