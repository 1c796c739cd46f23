"""What lies beside a tile's elements, and where the elements lie if a job has an `order`."""

from ...operators import Element, Values
from ..tiles import Tile, read_side
from .variant import Variant

_IN_TURN = ("order", "opens")  # these have a value for each step, and the others for each position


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
    sides = {
        side.name: read_side(side, operand, at if side.name in _IN_TURN else place, wanted)
        for side, operand in zip(variant.sides, tile.part.sides, strict=True)
    }
    return Element(value, tile.part.positions.at(0, place[1], 0), **sides)
