"""Arrays of any library that exports DLPack."""

from typing import Any

from cumaccess_kernels.cuda import support
from cumaccess_kernels.views import as_numpy

from .base import Array
from .dlpack import LEGACY_STREAM, ForeignLibrary, borrow
from .host import ForeignArray, HostArray

ON_HOST = (1, 3)  # DLPack's device types: the CPU, and pinned memory
_ON_CUDA = (2, 13)  # a GPU, and managed memory


def adapt_producer(x: Any, name: str, library: ForeignLibrary | None) -> Array:
    """Return the adapter for a producer. With no `library`, results are NumPy's or Numba's."""
    kind, device = map(int, x.__dlpack_device__())
    if kind not in ON_HOST + _ON_CUDA:
        raise TypeError(f"{name} must be on the CPU or on CUDA, not on DLPack's device {kind}")
    if kind in _ON_CUDA:
        support.require()
    try:
        outline, address, read_only = borrow(x, None if kind in ON_HOST else LEGACY_STREAM)
    except BufferError as error:
        raise TypeError(f"{name} cannot share its memory: {error}") from None
    array: Array
    if kind in _ON_CUDA:
        from .borrowed import Borrowed

        array = Borrowed(outline, address, device, library)
    else:
        view = as_numpy(outline, address)
        array = ForeignArray(view, library.take) if library else HostArray(view)
    array.read_only = read_only
    return array
