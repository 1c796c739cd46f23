"""An element with its operands and outputs, and its group's entry in a chunk's carry."""

from collections.abc import Container
from typing import Any

import numpy as np

from ..jobs import LAST, SLOT, Operand, element_of
from ..layout import Piece, Strided
from ..operators import CARRY, Element, State, Values
from ..operators.words import to_bits
from . import primitives as gpu
from .tiles import read_operand


def read_element(
    variant: Any,
    part: Piece,
    value: Values,
    known: dict[Operand, Values],
    at: tuple,
    place: tuple,
    wanted: Values,
) -> Element:
    """Read the operands that are not `known`, for an element `at` a step of the scan.

    That is its `place` in memory, unless there is an order. If not `wanted`, it may lie outside.
    """
    found = dict(known)
    for operand, array in zip(variant.operands, part.operands, strict=True):
        if operand.name != CARRY.name and not operand.writes and operand not in found:
            index = at if operand.in_scan_order else place
            index = onward(variant, part, at) if operand.lags else index
            found[operand] = read_operand(operand, array, index, wanted)
    slot = next((found[operand] for operand in found if operand.name == SLOT.name), None)
    tables = _tables(variant, part, slot)
    carry = [(operand, read_operand(operand, table, at, wanted)) for operand, table in tables]
    return element_of(value, part.positions.at(0, place[1], 0), [*found.items(), *carry])


def onward(variant: Any, part: Piece, at: tuple) -> tuple:
    """Return the coordinates of the next step or, at a lane's last one, its own."""
    last = part.operands[[each.name for each in variant.operands].index(LAST.name)].address
    outer, step, column = at
    return outer, np.where(part.positions.at(0, step, 0) == last, step, step + 1), column


def store_outputs(
    variant: Any,
    part: Piece,
    place: tuple,
    element: Element,
    state: State,
    staged: Container[int] = (),
) -> None:
    """Write an element's results to the outputs among the operands, but for some `staged` ones."""
    for index, (operand, array) in enumerate(zip(variant.operands, part.operands, strict=True)):
        if operand.writes and index not in staged:
            gpu.store(array.at(*place), [to_bits(operand.writes.output(state, element))])


def store_entry(variant: Any, part: Piece, at: tuple, element: Element, state: State) -> None:
    """Write the summary of a state where an element's carry would be read."""
    fields = variant.operator.summary(state, element)
    for (_, table), field in zip(_tables(variant, part, element[SLOT]), fields, strict=False):
        gpu.store(table.at(*at), [to_bits(field)])


def _tables(variant: Any, part: Piece, slot: Values) -> list[tuple[Operand, Strided]]:
    """Return the carry's table for each field of the state, offset to a group's entry."""
    return [
        (operand, Strided(at[0] + (0 if slot is None else slot * operand.dtype.itemsize), *at[1:]))
        for operand, at in zip(variant.operands, part.operands, strict=True)
        if operand.name == CARRY.name
    ]
