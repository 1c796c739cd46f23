"""What lies beside a tile's elements, and where the elements lie if a job has an `order`."""

from ...jobs import Side, element_of
from ...layout import Strided
from ...operators import Element, State, Values
from ...operators.words import to_bits
from .. import primitives as gpu
from ..tiles import Tile, read_side
from .variant import Variant


def reordered(variant: Variant, tile: Tile, at: tuple, wanted: Values) -> tuple:
    """Return where an element lies, given where it is taken. Both count from the tile's start."""
    outer, step, column = at
    positions = tile.part.positions
    for side, operand in zip(variant.sides, tile.part.sides, strict=True):
        if side.name == "order":
            step = (read_side(side, operand, at, wanted) - positions.address) * positions.step
    return outer, step, column


def element_at(variant: Variant, tile: Tile, value: Values, at: tuple, wanted: Values) -> Element:
    """Return the element that has a value. Unless `wanted`, it may lie outside the array."""
    place = reordered(variant, tile, at, wanted)
    found = {
        side: read_side(side, operand, at if side.in_turn else place, wanted)
        for side, operand in zip(variant.sides, tile.part.sides, strict=True)
        if side.name != "carry"
    }
    slot = next((found[side] for side in found if side.name == "slot"), None)
    tables = _tables(variant, tile, slot)
    carry = [(side, read_side(side, table, at, wanted)) for side, table in tables]
    return element_of(value, tile.part.positions.at(0, place[1], 0), [*found.items(), *carry])


def store_entry(variant: Variant, tile: Tile, at: tuple, element: Element, state: State) -> None:
    """Write a state where an element's carry would be read."""
    for (_, table), field in zip(_tables(variant, tile, element.slot), state, strict=False):
        gpu.store(table.at(*at), [to_bits(field)])


def _tables(variant: Variant, tile: Tile, slot: Values) -> list[tuple[Side, Strided]]:
    """Return where a group has each field of its carry."""
    return [
        (side, Strided(at[0] + (0 if slot is None else slot * side.dtype.itemsize), *at[1:]))
        for side, at in zip(variant.sides, tile.part.sides, strict=True)
        if side.name == "carry"
    ]
