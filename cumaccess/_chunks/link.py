"""A chunk's place among the others, which travels with the arguments of its scan."""

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cumaccess_kernels.operators import State

from .._groups.listing import Keys
from .states import Form, States
from .summary import Summary, appended


class Link(NamedTuple):
    """A scan with a link goes on from `before`, and fills in `own` as it is prepared."""

    before: Summary
    start: int = 0  # the position of its first element
    own: Summary | None = None
    shows: bool = True  # whether the results are wanted, or else only `own`
    # The earliest labels, from which frequencies such as "2D" count. The first chunk adds them.
    anchors: dict[Hashable, Any] | None = None
    owners: Sequence[Hashable] = ("",)  # a variable, or some columns
    by_lane: bool = False  # whether each lane has an owner of its own
    scan: str = "main"  # or the name of a helper
    # A batch has a `before` of its own, which it may revise. Unlike dask's chunks, it may come from
    # another source than the last one, and its results are final before the next one is seen.
    is_batch: bool = False

    def of(self, owner: Hashable) -> "Link":
        """Return the link for one variable or column."""
        return self._replace(owners=(owner,))

    def earlier(self) -> list[Any]:
        """Return each owner's states, if there are any yet."""
        states = self.before.states
        return [states[owner, self.scan] for owner in self.owners if (owner, self.scan) in states]

    def carry(self, form: Form, keys: Keys | None, tables: State) -> None:
        """Fill in the state that each of a chunk's groups and lanes goes on from."""
        for table, blank in zip(tables, form.operator.identity, strict=True):
            table[...] = blank
        if not self.before.states:
            return
        places = self.before.places_of(keys)
        known: Any = slice(1) if places is None else np.flatnonzero(places >= 0)
        for lane, states in enumerate(self.earlier()):
            own = [table[:, lane] for table in tables] if self.by_lane else tables
            for table, field in zip(own, states.fields(form, own[0].shape[1:]), strict=True):
                table[known] = field if places is None else field[places[known]]

    def record(self, states: Any, keys: Keys | None = None) -> None:
        """Note where this chunk alone leaves the scan."""
        assert self.own is not None
        self.own.keys = keys
        for lane, owner in enumerate(self.owners):
            splits = self.by_lane and isinstance(states, States)
            self.own.states[owner, self.scan] = states.lane(lane) if splits else states

    def fact(self, name: Hashable, value: Any) -> Any:
        """Return what something was at first, which it is now if this is the first time."""
        first = self.before.facts.get(name, value)
        if self.own is not None:
            self.own.facts[name] = first
        return first

    def in_first_zone(self, labels: pd.Index) -> pd.Index:
        """Return the labels along the axis in the time zone of the first ones, if both have one."""
        if getattr(labels, "tz", None) is None or not len(labels):
            return labels
        return labels.tz_convert(self.fact("zone", labels.tz))

    def record_labels(self, labels: pd.Index) -> None:
        """Note those of the chunk's labels that later results may be."""
        if self.own is not None and self.own.states:
            self.own.positions = self.own.pointed_at()
            found = labels[self.own.positions - self.start].to_flat_index()
            self.own.labels = self.in_first_zone(found)

    def among_labels(self, positions: np.ndarray, labels: pd.Index) -> tuple[np.ndarray, pd.Index]:
        """Return positions on the whole axis as those among some labels, and these labels."""
        local, labels = positions - self.start, self.in_first_zone(labels)
        elsewhere = ((local < 0) | (local >= len(labels))) & (positions >= 0)
        if elsewhere.any():
            local[elsewhere] = len(labels) + self.before.positions.searchsorted(
                positions[elsewhere]
            )
            labels = appended(labels.to_flat_index(), self.before.labels)
        local[positions < 0] = -1
        return local, labels
