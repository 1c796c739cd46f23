"""A batch for a user's operator or step, which is traced anew each time."""

import copy
from typing import Any

from ..._operations import Operation
from ..._operations.custom import RecurrenceKeywords
from ..._operations.keywords import ScanKeywords
from ..._operations.recording import leaves
from .. import custom
from .keywords import has_steps
from .progress import Progress, scan_batch


def method_of(function: Any) -> str:
    """Return the name of the method on `.cum` that takes a function."""
    return "scan" if isinstance(function, custom.Operator) else "recurrence"


def scan_by(
    function: Any, shared: dict[str, Any], own: dict[str, Any], batch: Any, progress: Progress
) -> tuple[Any, dict[str, Any], Progress]:
    """Return a batch's results, the keywords that later ones share, and the progress after it."""
    is_step, initial = method_of(function) == "recurrence", (shared | own).get("initial")
    if is_step:
        custom.check_step(function, initial)
    elif initial is not None:
        raise TypeError("an Operator starts from its identity, so its update takes no initial")
    is_labelled = isinstance(batch, tuple) and batch and hasattr(type(batch[0]), "cum")
    at, values = (0, batch) if is_labelled else custom.operands_in(batch)
    try:
        keywords = RecurrenceKeywords if is_step else ScanKeywords
        found = custom.recorded(function, values, at, initial, keywords)
    except TypeError as error:
        if not progress.tracks:
            raise
        raise ValueError(
            f"the function no longer fits this Accumulator's state: {error}"
        ) from error
    for_all, for_one = ({k: v for k, v in e.items() if k != "initial"} for e in (shared, own))
    for name, value in found.operands.items():
        is_shared = name.startswith("initial") and "initial" not in own
        (for_all if is_shared else for_one)[name] = value
    after = []

    def scan(operation: Operation) -> Any:
        result, later = scan_batch(operation, for_all, for_one, found.data, progress)
        after.append(later)  # which is the same for each result
        return result

    results = found.results(scan)
    settles = is_step and shared.get("initial") is None
    if settles and not any(has_steps(each, found.data, shared) for each in leaves(initial)):
        shared = shared | {"initial": copy.deepcopy(initial)}
    return results, shared, after[0]
