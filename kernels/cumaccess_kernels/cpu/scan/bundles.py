"""What a thread does with the blocks of a bundle, which is some adjacent lanes."""

from typing import NamedTuple

from ...compiler.memory import load
from ...jobs import GROUP, has
from ...layout import Origins, Piece, divide
from ...operators import Values
from ...operators.words import WORD, from_words, word_count
from ..loops import loop, only_if
from ..pages import Turns
from ..rows import fill_row, load_state, store_state
from ..vectors import WIDTH
from . import groups, sweeps
from .variant import CpuScanVariant, Slots


class Cuts(NamedTuple):
    """How a piece is cut into bundles, and those into blocks."""

    blocks: Values  # in a lane
    steps: Values  # in a block
    width: Values  # the lanes in a bundle
    across: Values  # bundles side by side along the inner axis
    row_size: Values  # the bytes in a row of states


class Bundles(NamedTuple):
    """A piece, and a thread's scratch memory for it: a row of totals, and then one of carries."""

    variant: CpuScanVariant
    piece: Piece  # with absolute addresses
    cuts: Cuts
    slots: Slots
    turns: Turns
    totals: Values

    @property
    def carries(self) -> Values:
        """The address of that row."""
        return self.totals + self.cuts.row_size

    def box(self, bundle: Values, block: Values) -> Piece:
        """Return one block of one bundle."""
        (outer, column), steps, width = divide(bundle, self.cuts.across), *self.cuts[1:3]
        return self.piece.box(outer, block * steps, column * width, steps, width)

    def start(self, bundle: Values) -> None:
        """Initialise the carries of a bundle's lanes."""
        operator, slots, box = self.variant.operator, self.slots, self.box(bundle, 0)
        used = (slots.used - 1 & slots.carried) + 1
        fill_row(operator, self.carries, used, operator.start(self.variant.exclusive))
        with only_if(self.piece.seeds.address != 0):
            for lane in loop(0, box.extent.inner):
                at = box.seeds.at(0, 0, lane)
                words = [load(at + i * WORD.itemsize, WORD) for i in range(word_count(operator))]
                store_state(operator, self.carries, lane, from_words(operator, words))

    def sweep(self, bundle: Values, block: Values, totals: Values) -> None:
        """Scan a block or, unless the variant writes, only fold it. Leave its totals in a row."""
        variant = self.variant
        loops = groups if has(variant.operands, GROUP) else sweeps
        given = variant, self.box(bundle, block), self.carries, totals, self.slots
        if variant.along:
            loops.sweep_along(*given)
        else:
            loops.sweep_across(*given, self.turns)

    def advance(self, totals: Values) -> None:
        """Take a block's totals into the carries."""
        operator, rows = self.variant.operator, (self.carries, totals)
        for slot in loop(0, self.slots.used, WIDTH):
            joined = operator.combine(*(load_state(operator, row, slot, WIDTH) for row in rows))
            store_state(operator, self.carries, slot, operator.normalize(joined))


class Layout(NamedTuple):
    """All of `Bundles` that a plan has fixed."""

    piece: Piece
    cuts: Cuts
    slots: Slots
    turns: Turns

    def placed(self, variant: CpuScanVariant, origins: Origins, scratch: Values) -> Bundles:
        """Return the bundles of one call."""
        piece, cuts, slots, turns = self
        return Bundles(variant, piece.placed(origins), cuts, slots, turns, scratch)
