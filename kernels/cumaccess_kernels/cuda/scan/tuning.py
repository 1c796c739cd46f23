"""The numbers that suit the kernel to a card. They change the order of additions."""

from typing import NamedTuple

from ...layout import Extent


class Tuning(NamedTuple):
    """One row of the table. Every number but `blocks` and `window` is a power of two."""

    threads: int  # in a block
    share: int  # the bytes of a tile for each thread
    blocks: int  # that should fit one multiprocessor, which limits the registers
    strip: int  # the 4-byte columns in a tile, when lanes run down a leading axis
    window: int  # the earlier tiles that a look-back watches, if all belong to one strip
    polls: int  # the most of them that one thread watches


# Small tiles overlap loading and computing best. This row fits the shared memory of every card.
_USUAL = Tuning(threads=256, share=128, blocks=4, strip=64, window=128, polls=2)

# With few lanes, each tile waits for the one just before it, and large tiles wait half as often.
# Narrow strips leave more threads to watch each lane.
_FEW_LONG_LANES = {
    (9, 0): Tuning(threads=256, share=256, blocks=3, strip=16, window=128, polls=2),
}


def tuning_for(capability: tuple[int, int], extent: Extent) -> Tuning:
    """Return the row for a compute capability and a shape."""
    if extent.outer * extent.inner < 512 and extent.length >= 1 << 16:
        return _FEW_LONG_LANES.get(capability, _USUAL._replace(strip=16))
    return _USUAL
