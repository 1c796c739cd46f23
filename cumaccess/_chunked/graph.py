"""The shapes of our task graphs, for dask's arrays and its frames alike."""

import copy
import operator
from collections.abc import Callable, Hashable
from functools import cache, partial
from typing import Any, TypeAlias

from .._execution import results
from .._options import few_threads

Key: TypeAlias = tuple[Hashable, ...]

_FAN_IN = 8


def task(function: Callable[..., Any], *constants: Any) -> Callable[..., Any]:
    """Return a task's function, with first arguments that dask is not to search for keys."""
    return partial(_alone, function, *constants)


def _alone(function: Callable[..., Any], *arguments: Any) -> Any:
    # dask has a thread for each core already. It may be computing another call's operand.
    with few_threads(1), results.within(None):
        return function(*arguments)


def snapshot(argument: Any) -> Any:
    """Return an argument as it is now, since the caller may change it before the tasks run."""
    if type(argument) is dict:
        return {key: snapshot(value) for key, value in argument.items()}
    if hasattr(argument, "copy"):  # of pandas' objects, `copy.copy` may share the memory
        return argument.copy()
    return copy.deepcopy(argument) if hasattr(argument, "__dlpack__") else argument


class Layer:
    """The tasks of one call."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.tasks: dict[Key, Any] = {}

    def add(self, step: str, index: Key, *call: Any) -> Key:
        """Add a task, and return its key. The results have no `step` in their name."""
        label, _, token = self.name.rpartition("-")
        key = (f"{label}-{step}-{token}" if step else self.name, *index)
        self.tasks[key] = call
        return key

    def before_each(
        self, step: str, line: Key, items: list[Key], fold: Callable[..., Any], wide: bool = True
    ) -> list[list[Key]]:
        """Return, for each item and for the end, a few keys that fold into all before it.

        Floats must be folded strictly from left to right. But a task for each item would make a
        chain that workers outrun, and their chunks would pile up waiting for it. So a link of the
        chain takes 8 items or, if `wide`, 64. Those reach it in a bundle that grows by 8 at a time,
        because dask would load the chunks behind 64 dependencies in no particular order.
        """
        found: list[list[Key]] = [[]]
        link: list[Key] = []
        bundle: Any = []
        for end, item in enumerate(items, 1):
            if end % _FAN_IN:
                found.append([*found[-1], item])
                continue
            bundle = operator.add, bundle, items[end - _FAN_IN : end]
            if wide:  # a link that took the last 8 itself would have them loaded 64 chunks early
                bundle = self.add(step + "-bundle", (*line, end), *bundle)
            found.append([self.add(step, (*line, end), fold, (operator.add, link, bundle))])
            if not wide or end % _FAN_IN**2 == 0:
                link, bundle = found[-1], []
        return found

    def levels_before_each(
        self,
        step: str,
        line: Key,
        items: list[Key],
        level: Callable[..., Any],
        stack: Callable[..., Any],
    ) -> list[list[Any]]:
        """Do that for items which each hold a small part of what all of them fold into.

        A link holds only what its 8 items have changed. `level` makes it from the links so far, and
        absorbs some of the last, as a binary counter carries, while enough items remain for that to
        pay. `stack` reads those that are left. Each is a key, so it travels to a worker once.
        """
        found: list[list[Any]] = [[]]
        links: list[Key] = []
        sizes: list[int] = []  # the items in each
        for end, item in enumerate(items, 1):
            if end % _FAN_IN:
                found.append([*found[-1], item])
                continue
            size = _FAN_IN
            while sizes and sizes[-1] == size and 2 * size <= len(items) - end:
                size += sizes.pop()
            kept = len(sizes)
            link = self.add(step, (*line, end), level, links, kept, items[end - _FAN_IN : end])
            links, sizes = [*links[:kept], link], [*sizes, size]
            found.append([(stack, links)])
        return found

    def covering(
        self, line: Key, item: Callable[[int], Key], merge: Callable[..., Any]
    ) -> Callable[[int, int], list[Key]]:
        """Return a function that gives a few keys which merge into a range of items, and no more.

        They are the nodes of one tree, which gets only those that are asked for.
        """

        @cache
        def node(start: int, size: int) -> Key:
            if size == 1:
                return item(start)
            step = size // _FAN_IN
            parts = [node(each, step) for each in range(start, start + size, step)]
            return self.add("merge", (*line, size, start), merge, parts)

        def cover(start: int, stop: int) -> list[Key]:
            found = []
            while start < stop:
                size = 1
                while start % (size * _FAN_IN) == 0 and start + size * _FAN_IN <= stop:
                    size *= _FAN_IN
                found.append(node(start, size))
                start += size
            return found

        return cover

    def gathered(self, line: Key, items: list[Key], merge: Callable[..., Any]) -> list[Key]:
        """Merge neighbours in a tree, until a few keys are left."""
        level = 0
        while len(items) > _FAN_IN:
            groups = [items[start : start + _FAN_IN] for start in range(0, len(items), _FAN_IN)]
            items = [self.add("merge", (*line, level, i), merge, g) for i, g in enumerate(groups)]
            level += 1
        return items
