"""NumPy's masked arrays, which is also how pandas' nullable and Arrow columns arrive."""

import numpy as np

from .host import HostArray


class MaskedArray(HostArray):
    """The data of a masked array. It has `flags` unless the mask is `nomask`."""

    def __init__(self, masked: np.ma.MaskedArray) -> None:
        super().__init__(np.ndarray.view(masked, np.ndarray))
        self.masked = masked
        if (mask := np.ma.getmask(masked)) is not np.ma.nomask:
            self.flags = HostArray(np.asarray(mask))

    def like_it(self, data: np.ndarray | np.generic, mask: np.ndarray | None) -> object:
        """Return a result as a masked array or, as NumPy does, as a scalar or `masked`."""
        if not data.shape:
            return np.ma.masked if mask is not None and mask else data
        # The attribute `fill_value` would make up a default, which is slow.
        fill = getattr(self.masked, "_fill_value", None) if data.dtype == self.dtype else None
        return np.ma.MaskedArray(data, np.ma.nomask if mask is None else mask, fill_value=fill)

    def set_mask(self, mask: np.ndarray | None) -> None:
        """Replace the mask. It is written in place, so that the array that this views sees it."""
        if self.flags:
            np.copyto(self.flags.array, False if mask is None else mask.reshape(self.array.shape))
        elif mask is not None:
            self.masked.mask = mask
