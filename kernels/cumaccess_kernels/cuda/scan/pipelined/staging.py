"""Move a tile between global and shared memory: by a bulk copy, and its ends one by one."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ....operators import Values
from ... import primitives as gpu
from ...tiles import Tile
from ...tiling import WIDEST, bits
from ..items import ThreadItems
from ..variant import Plane, Staged
from .teams import Team
from .variant import LINE


class _Bytes(NamedTuple):
    """A tile's part of one array."""

    address: Values  # of the lowest
    offset: Values  # the same in shared memory
    size: Values
    head: Values  # how many come before those that are aligned for a bulk copy
    body: Values  # how many those are


def _origin(team: Team, tile: Tile, plane: Plane) -> Values:
    """Locate the slot of a tile's first step, which is aligned as it is in the first array."""
    variant, first = team.variant, next(filter(None, plane))
    start = team.index * variant.starts[-1] + variant.starts[variant.planes.index(plane)]
    if variant.direction < 0:
        start = start + (variant.slots * plane.slot.itemsize + LINE - 1 & -LINE)
    return start + (tile.part.arrays[first.which].address.astype(np.int32) & LINE - 1)


def _locate(team: Team, tile: Tile, plane: Plane, array: Staged) -> _Bytes:
    size = tile.part.extent.length * plane.slot.itemsize
    below = size - plane.slot.itemsize if team.variant.direction < 0 else np.int32(0)
    address = tile.part.arrays[array.which].address - below
    offset = _origin(team, tile, plane) - below
    head = np.minimum(0 - offset & WIDEST - 1, size)
    is_alike = (address.astype(np.int32) ^ offset) & WIDEST - 1 == 0
    return _Bytes(address, offset, size, head, np.where(is_alike, size - head & -WIDEST, 0))


def _outside_body(
    team: Team, plane: Plane, place: _Bytes, move: Callable[[Values, Values], None]
) -> None:
    """Call `move` with the address and the offset of each element that no bulk copy takes."""
    shift = bits(plane.slot.itemsize)

    def take(counted: Values) -> Values:
        byte = np.where(counted < place.head, counted, counted + place.body)
        move(place.address + byte, place.offset + byte)
        return counted + (team.variant.tuning.threads << shift)

    gpu.repeat(lambda counted: counted < place.size - place.body, take, team.thread << shift)


def load_tile(team: Team, tile: Tile, turn: Values) -> None:
    """Fill the team's planes, and wait for that."""
    planes, loaded = team.variant.planes, team.own(team.variant.shared.loaded)
    places = {plane: _locate(team, tile, plane, plane.read) for plane in planes if plane.read}

    def start() -> None:
        gpu.mbarrier_expect(loaded, sum(each.body for each in places.values()))
        for address, offset, _, head, body in places.values():
            gpu.when(body > 0, gpu.bulk_load, offset + head, address + head, body, loaded)

    gpu.when(team.leads, start)
    for plane, place in places.items():

        def load(address: Values, offset: Values, slot: np.dtype = plane.slot) -> None:
            gpu.store_shared(offset, gpu.load(address, slot, 1))

        _outside_body(team, plane, place, load)
    team.barrier()
    gpu.mbarrier_wait(loaded, turn)


def store_tile(team: Team, tile: Tile) -> None:
    """Start writing the team's planes to the target and the staged outputs."""
    gpu.bulk_fence()
    team.barrier()
    for plane in team.variant.planes:
        if plane.written and not team.variant.summarizes:
            address, offset, _, head, body = place = _locate(team, tile, plane, plane.written)
            gpu.when(team.leads & (body > 0), gpu.bulk_store, address + head, offset + head, body)

            def store(address: Values, offset: Values, slot: np.dtype = plane.slot) -> None:
                gpu.store(address, gpu.load_shared(offset, slot, 1))

            _outside_body(team, plane, place, store)


def find_items(team: Team, tile: Tile, count: Values) -> ThreadItems:
    """Return this thread's items, if each has so many."""
    variant, zero = team.variant, np.int32(0)
    step = team.thread * count

    def offsets(plane: Plane, first: Values) -> list[Values]:
        pitch = variant.direction * plane.slot.itemsize
        start = _origin(team, tile, plane) + (step + first) * pitch
        return [start + k * pitch for k in range(variant.batch)]

    length = np.minimum(tile.part.extent.length - step, count)
    return ThreadItems(zero, step, zero, length, offsets)
