"""Cache an engine's plans, which take longer to make than a small job takes to run."""

from collections.abc import Callable
from functools import lru_cache, wraps
from typing import Any, TypeVar

_Plan = TypeVar("_Plan")
_MOST = 256


def cached_plan(plan: Callable[[Any, int], _Plan]) -> Callable[[Any, int], _Plan]:
    """Cache a function of a job and a number. The same job object is found without hashing it."""
    by_value = lru_cache(maxsize=_MOST)(plan)
    by_identity: dict[tuple[int, int], tuple[_Plan, object]] = {}

    @wraps(plan)
    def find(job: Any, number: int) -> _Plan:
        if (known := by_identity.get((id(job), number))) is None:
            if len(by_identity) >= _MOST:
                by_identity.clear()
            known = by_identity[id(job), number] = by_value(job, number), job  # keeps its id in use
        return known[0]

    return find
