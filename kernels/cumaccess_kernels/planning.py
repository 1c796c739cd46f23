"""Cache an engine's plans, which take longer to make than a small job takes to run."""

from collections.abc import Callable
from functools import lru_cache, wraps
from typing import Any, TypeVar

_Plan = TypeVar("_Plan")
_MOST = 256


def cached_plan(plan: Callable[[Any, Any], _Plan]) -> Callable[[Any, Any], _Plan]:
    """Cache a function of a job and a setting. The same job object is found without hashing it."""
    by_value = lru_cache(maxsize=_MOST)(plan)
    by_identity: dict[tuple[int, Any], tuple[_Plan, object]] = {}

    @wraps(plan)
    def find(job: Any, setting: Any) -> _Plan:
        if (known := by_identity.get((id(job), setting))) is None:
            if len(by_identity) >= _MOST:
                by_identity.clear()
            known = by_identity[id(job), setting] = by_value(job, setting), job  # keeps its id
        return known[0]

    return find
