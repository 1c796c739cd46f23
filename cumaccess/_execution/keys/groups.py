"""Some keys with all that is derived from them, which is done once."""

from collections.abc import Hashable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..._arrays import Array, HostArray, is_lazy
from ..._checks import Engine
from .. import transfers
from .devices import Arranged, DeviceGroups
from .factorize import Factorized, factorize, subdivided, values_of
from .given import checked, computed, copied, keys_in, on_the_host, with_missing
from .listing import Listing, listed
from .table import Table, stable_order, tabulate


class Key(NamedTuple):
    """An array in `by`, with what a host knows of it."""

    values: Any
    name: Hashable = None
    dropna: bool = True  # or else its missing values are one more group
    grid: Any = None  # if its values number periods: the host's record of those
    column: Any = None  # if they are codes: the host's array that they stand for


class Periods(NamedTuple):
    """Stands for `reset` in a chunk, which cannot know whether its first element starts a run."""

    numbers: Any  # an int64 for each step; a run ends wherever they change


def groups_of(by: Any, length: int) -> "Groups":
    """Return the argument `by` as groups, unless a host has made them already."""
    return by if isinstance(by, Groups) else Groups(keys_in(by), length)


class Groups:
    """The argument `by`. The blocks of a frame share one, so that keys are factorized once."""

    def __init__(self, keys: list[Any], length: int, order: np.ndarray | None = None) -> None:
        if not keys:
            raise ValueError("by must have at least one key")
        self.length = length
        keys = [key if isinstance(key, Key) else Key(key) for key in keys]
        self.keys = [key._replace(values=checked("by", key.values, length)) for key in keys]
        self.order = order  # of all steps, if groups do not take theirs as they stand
        self._devices: dict[str, DeviceGroups] = {}
        self._listings: dict[bool, Listing] = {}

    @property
    def lazy(self) -> list[Any]:
        """The arrays of keys that are not computed yet."""
        return [key.values for key in self.keys if is_lazy(key.values)]

    @property
    def eager(self) -> list[Key]:
        """The other keys."""
        return [key for key in self.keys if not is_lazy(key.values)]

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_devices": {}}  # whose memory cannot travel

    def keep(self, order_by: list[Any]) -> None:
        """Factorize the keys as they are now, and sort the steps by some other arrays."""
        self.keys = [key._replace(values=copied(computed(key.values))) for key in self.keys]
        if order_by:
            self.order = _order_of([checked("order_by", each, self.length) for each in order_by])
        if not any(isinstance(key, Array) for key in self._keys):  # or else the GPU will
            _ = self.factorized

    def with_key(self, key: Key) -> "Groups":
        """Return these groups, cut by one more key."""
        groups = Groups([*self.keys, key], self.length, self.order)
        if self.length and not self.lazy and isinstance(key.values, np.ndarray):
            groups.factorized = subdivided(self.factorized, key.values)
        return groups

    def ordered_by(self, values: pd.Index) -> "Groups":
        """Return these groups, each of which takes its steps in the order of some values."""
        groups = Groups(self.keys, self.length, _order_of([values_of(values)]))
        groups.factorized = self.factorized._replace(order=groups.order)
        return groups

    @cached_property
    def _keys(self) -> list[Any]:
        found = ((computed(key.values), key.dropna) for key in self.keys)
        return [values if dropna else with_missing(on_the_host(values)) for values, dropna in found]

    @cached_property
    def _host_keys(self) -> list[Any]:
        return list(map(on_the_host, self._keys))

    @cached_property
    def factorized(self) -> Factorized:
        """The groups, with any keys on a device brought over."""
        return (
            factorize(self._host_keys)._replace(order=self.order) if self.length else Factorized()
        )

    @cached_property
    def table(self) -> Table:
        """The groups in the order of their keys, for a reduction."""
        pairs = zip(self.keys, self._host_keys, strict=True)
        keys = [own if key.dropna else on_the_host(computed(key.values)) for key, own in pairs]
        return tabulate(keys, self.factorized)

    @cached_property
    def ends(self) -> dict[str, Array]:
        """The operands by which a reduction finds each group's last step, and its place."""
        steps = self.table.ends
        ends, slots = np.zeros(self.length, bool), np.zeros(self.length, np.int64)
        ends[steps], slots[steps] = True, np.arange(len(steps))
        return {"ends": HostArray(ends), "slot": HostArray(slots)}

    def listing(self, reverse: bool) -> Listing:
        """Return the groups with their keys, for a chunk."""
        if reverse not in self._listings:
            self._listings[reverse] = listed(self._host_keys, self.factorized, reverse)
        return self._listings[reverse]

    @cached_property
    def _numbered(self) -> Arranged:
        found = self.factorized
        return Arranged.of(
            found.span, head=found.heads, group=found.numbers, null_key=found.null_keys
        )

    @cached_property
    def _in_order(self) -> Arranged:
        found = self.factorized
        are_runs = found.heads is not None and found.order is None
        order, heads = (None, found.heads) if are_runs else found.in_order()
        return Arranged.of(head=heads, order=order, null_key=found.null_keys)

    def arranged_for(self, source: Array, engine: Engine | None, in_order: bool) -> Arranged:
        """Return the groups for the engine that is to scan some data, which may need an order."""
        in_order = in_order or self.order is not None
        if (engine or source.engine) == "cpu" or not self.length:
            return self._in_order if in_order and self.length else self._numbered
        workspace = transfers.workspace(source, engine)
        if workspace.engine == "cpu":  # as a plan is checked without a GPU
            return self._numbered
        if transfers.streams(source, engine) and transfers.streams(
            source, engine, self.factorized.heads is None
        ):
            return self._in_order  # since the GPU sees one slab at a time
        if workspace.place not in self._devices:
            self._devices[workspace.place] = self._on_device(workspace)
        there = self._devices[workspace.place]
        return (None if in_order else there.numbered) or there.in_order

    def _on_device(self, workspace: Array) -> DeviceGroups:
        there = [key for key in self._keys if isinstance(key, Array)]
        here = [key for key in self._keys if not isinstance(key, Array)]
        known = Arranged({})
        if self.order is not None or (not there and self.factorized.heads is not None):
            there, known = [], self._in_order
        elif not there:
            there = [HostArray(self.factorized.numbers)]
            known = Arranged.of(null_key=self.factorized.null_keys)
        elif here:
            there.append(HostArray(factorize(here).as_key()))
        return DeviceGroups(workspace, self.length, there, known)


def _order_of(keys: list[Any]) -> np.ndarray | None:
    try:
        return stable_order([on_the_host(computed(key)) for key in keys])
    except TypeError as error:
        raise TypeError(f"order_by must have values that can be sorted: {error}") from None
