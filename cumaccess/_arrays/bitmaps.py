"""Arrow's bitmaps, which hold its bools and say which values are not null."""

import numpy as np


def unpacked(octets: np.ndarray, offset: int, length: int, inverted: bool = False) -> np.ndarray:
    """Return a bool for each bit of a slice."""
    octets = octets[offset // 8 : (offset + length + 7) // 8]
    bits = np.unpackbits(~octets if inverted else octets, bitorder="little")
    return bits[offset % 8 :][:length].view(bool)
