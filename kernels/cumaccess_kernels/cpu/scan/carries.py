"""The tables of a chunk's carry, which have an entry for each lane and group."""

from functools import partial
from typing import NamedTuple

import numpy as np

from ...compiler.memory import load, store
from ...compiler.values import Value, as_value, either, stack
from ...jobs import Operand
from ...operators import Values
from ..vectors import Span, read_operand


def _address(operand: Operand, span: Span, slot: Values, index: int) -> Values:
    """Return where the entry for one element of a vector lies."""
    address = span.address if span.stride is None else span.address + index * span.stride
    if slot is None:
        return address
    return address + (slot[index] if slot.count else slot) * operand.dtype.itemsize


def read_entries(operand: Operand, span: Span, slot: Values) -> Values:
    """Read one field of the carry for a vector of elements."""
    if slot is None or not slot.count:
        return read_operand(operand, span._replace(address=_address(operand, span, slot, 0)))
    addresses = (_address(operand, span, slot, index) for index in range(span.width))
    return stack([operand.read(address, load) for address in addresses])


class Entries(NamedTuple):
    """Replaces the `Targets` in a scan that summarizes: it stores to the carry's tables."""

    tables: list[tuple[Operand, Span]]
    slot: Values
    is_last: Values

    def store(self, *fields: Value) -> None:
        """Write the states of those elements that are their group's last."""
        if self.tables[0][1].stride is not None:
            either(self.is_last == 0, lambda: None, partial(self._store_lanes, fields))
        else:
            self._store_steps(fields)

    def _store_lanes(self, fields: tuple[Value, ...]) -> None:
        for (operand, table), field in zip(self.tables, fields, strict=False):
            table._replace(address=_address(operand, table, self.slot, 0)).store(field)

    def _store_steps(self, fields: tuple[Value, ...]) -> None:
        _, span = self.tables[0]
        wanted = as_value(self.is_last, count=span.width) & (np.arange(span.width) < span.filled)

        def write(index: int) -> None:
            for (operand, table), field in zip(self.tables, fields, strict=False):
                store(_address(operand, table, self.slot, index), field[index])

        def write_each() -> None:
            for index in range(span.width):
                either(wanted[index] == 0, lambda: None, partial(write, index))

        either(wanted.any() == 0, lambda: None, write_each)
