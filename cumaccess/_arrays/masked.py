"""NumPy's masked arrays, which is also how pandas' nullable and Arrow columns arrive."""

import numpy as np

from .base import Array
from .host import HostArray


class MaskedArray(HostArray):
    """The data of a masked array. It has `flags` unless the mask is `nomask`."""

    def __init__(self, masked: np.ma.MaskedArray) -> None:
        super().__init__(np.ndarray.view(masked, np.ndarray))
        self.masked = masked
        if (mask := np.ma.getmask(masked)) is not np.ma.nomask:
            self._set_flags(np.asarray(mask))

    def _set_flags(self, mask: np.ndarray) -> None:
        self.flags, self.mask = HostArray(mask), mask

    def with_flags(self) -> "MaskedArray":
        """Return this array with a mask, so that all chunks have the same states."""
        if self.flags is None:
            self._set_flags(np.broadcast_to(False, self.array.shape))
        return self

    def without_blank_flags(self) -> "MaskedArray":
        """Return this array, with no mask if that hides nothing."""
        if self.flags is not None and not self.mask.any():
            self.flags = self.mask = None
        return self

    def is_writable(self) -> bool:
        return super().is_writable() and (self.flags is None or self.flags.is_writable())

    def like_it(self, data: np.ndarray | np.generic, mask: np.ndarray | None) -> object:
        """Return a result as a masked array or, as NumPy does, as a scalar or `masked`."""
        if not data.shape:
            return np.ma.masked if mask is not None and mask else data
        # The attribute `fill_value` would make up a default, which is slow.
        fill = getattr(self.masked, "_fill_value", None) if data.dtype == self.dtype else None
        return np.ma.MaskedArray(data, np.ma.nomask if mask is None else mask, fill_value=fill)

    def set_mask(self, mask: np.ndarray | None, source: Array) -> None:
        """Replace the mask in place, so that an array that this is a slice of sees it too."""
        if _shares(self.flags, source.flags) and not _shares(self, source):
            self.masked.unshare_mask()  # it was built with the input's mask
            self.flags = self.mask = None
        if self.flags:
            np.copyto(self.flags.array, False if mask is None else mask.reshape(self.array.shape))
        else:
            self.masked.mask = np.ma.nomask if mask is None else mask


def _shares(one: Array | None, other: Array | None) -> bool:
    return bool(one and other and np.may_share_memory(one.array, other.array))
