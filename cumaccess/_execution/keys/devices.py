"""Groups on a GPU. Each form of them is made when a job first needs it, and then kept."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ..._arrays import Array, HostArray
from .. import transfers


class Arranged(NamedTuple):
    """Groups as an engine takes them."""

    operands: dict[str, Array]
    span: range = range(1)

    @staticmethod
    def of(span: range = range(1), **operands: Any) -> "Arranged":
        """Leave out the operands that are None, and adapt NumPy's arrays."""
        given = {name: each for name, each in operands.items() if each is not None}
        adapted = {k: HostArray(v) if isinstance(v, np.ndarray) else v for k, v in given.items()}
        return Arranged(adapted, span)


class DeviceGroups:
    """Some keys on one device, or else all that the host has derived from them."""

    def __init__(self, workspace: Any, length: int, keys: list[Array], known: Arranged) -> None:
        for key in keys:
            transfers.check_place("by", key, workspace)
        self.workspace, self.sorter = workspace, workspace.sorter(length)
        self.is_blind = workspace.is_in_graph() and all(key.dtype.kind in "biu" for key in keys)
        self.keys = [transfers.move(key, workspace) for key in keys]
        self.known = {k: transfers.move(each, workspace) for k, each in known.operands.items()}

    @cached_property
    def numbered(self) -> Arranged | None:
        """The number of each step's group, if they are few and interleave."""
        if not self.keys or self._survey.heads:
            return None
        with self._working():
            found = self.sorter.numbers(self._survey.keys)
        return found and Arranged.of(found[1], group=found[0], null_key=self._null_keys)

    @cached_property
    def in_order(self) -> Arranged:
        """The groups one after another."""
        operands: dict[str, Any] = dict(self.known)
        with self._working():
            if self.keys:
                operands |= {"head": self._survey.heads, "null_key": self._null_keys}
            if not operands["head"]:
                operands["order"], operands["head"] = self.sorter.sort(self._survey.keys)
            if "order" in operands:
                operands |= self.sorter.split(operands["order"])
        return Arranged.of(range(1), **operands)

    @cached_property
    def _survey(self) -> Any:
        with self._working():
            return (self.sorter.presume if self.is_blind else self.sorter.survey)(self.keys)

    @property
    def _null_keys(self) -> Array | None:
        return self.known.get("null_key") or self._survey.null_keys

    @contextmanager
    def _working(self) -> Iterator[None]:
        if not self.is_blind:
            self.workspace.refuse_capture()
        with transfers.in_order(self.workspace, self.keys), self.workspace.stream:
            yield
