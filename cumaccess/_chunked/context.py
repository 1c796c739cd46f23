"""A chunk's place among the others, which a host hands down with each of its columns."""

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from cumaccess_kernels.operators import State

from .._execution.keys.listing import Keys
from .excerpt import Excerpt
from .states import Form
from .summary import Summary


class Context(NamedTuple):
    """A scan in this context continues from `before`, and records its own summary in `own`."""

    before: Summary
    start: int = 0  # the position of the chunk's first element
    own: Summary | None = None
    writes_output: bool = True  # or else only the summary is wanted
    # The earliest labels, from which frequencies such as "2D" count. The first chunk adds them.
    anchors: dict[Hashable, Any] | None = None
    owners: Sequence[Hashable] = ("",)  # of the states: a variable, or some columns
    by_lane: bool = False  # whether each lane has an owner of its own
    excerpt: Excerpt | None = None  # if `before` is a part of a store
    by_position: Sequence[str] = ()  # a batch's own inputs that differ by lane, without labels
    # A batch has its own copy of `before`, which it may revise. Unlike dask's chunks, it may come
    # from another source than the last one, and its results are final before the next is seen.
    is_batch: bool = False

    def before_groups(self, keys: Keys | None) -> Summary:
        """Return `before`, which has the chunk's groups from now on, if earlier chunks had them."""
        if self.excerpt:
            self.excerpt.read(keys)
        return self.before

    def before_all(self) -> Summary:
        """Return `before` with all groups, which it must have if its states or rows are revised."""
        if self.excerpt:
            self.excerpt.read_all()
        return self.before

    def of(self, owner: Hashable) -> "Context":
        """Return the context of one variable or column."""
        return self._replace(owners=(owner,), by_lane=False)

    def earlier(self, step: str = "main") -> list[Any]:
        """Return each owner's states in one step of the plan, if there are any yet."""
        states = self.before.states
        return [states[owner, step] for owner in self.owners if (owner, step) in states]

    def fill_carry(self, step: str, form: Form, keys: Keys | None, tables: State) -> None:
        """Write the state that each of the chunk's groups and lanes continues from."""
        for table, blank in zip(tables, form.identity, strict=True):
            table[...] = blank
        if not self.before.states:
            return
        places, _ = self.before_groups(keys).places_for(keys)
        known: Any = slice(1) if places is None else np.flatnonzero(places < self.before.count)
        # A bound that turns infinite brings a probe, whose states are those of the sum itself.
        earlier = self.earlier(step) or (self.earlier() if step == "overflow" else [])
        for lane, states in enumerate(earlier):
            own = [table[:, lane] for table in tables] if self.by_lane else tables
            for table, field in zip(own, states.fields(form, own[0].shape[1:]), strict=True):
                table[known] = field if places is None else field[places[known]]

    def record(self, step: str, states: Any, keys: Keys | None = None) -> None:
        """Note the last states of this chunk, taken alone."""
        assert self.own is not None
        self.own.keys = keys
        for lane, owner in enumerate(self.owners):
            self.own.states[owner, step] = states.lane(lane) if self.by_lane else states

    def fact(self, name: Hashable, value: Any) -> Any:
        """Return what something was in the first chunk, or `value` if this is the first."""
        first = self.before.facts.get(name, value)
        if self.own is not None:
            self.own.facts[name] = first
        return first
