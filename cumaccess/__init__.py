"""Cumulative operations near the speed of a memory copy, on the CPU and on CUDA.

Importing this package gives pandas and xarray objects their `.cum` accessor.
"""

from . import _accessors  # noqa: F401
from ._options import set_options
from ._scans import cummax, cummin, cumprod, cumsum
from ._version import __version__ as __version__

__all__ = ["cummax", "cummin", "cumprod", "cumsum", "set_options"]
