"""Work on a dask array that needs one chunk at a time."""

from collections.abc import Callable
from typing import Any

import dask.array as da
from dask import delayed
from dask.base import tokenize

from .._rounding import Request
from .blocks import check_data, meta_for, stand_in
from .graph import task


def rounded(request: Request, x: da.Array, out: Any = None) -> da.Array:
    """Round a dask array."""
    check_data(x, out)
    sample = request._replace(engine="cpu").run(stand_in(x, (0,)))
    name = f"{request.name}-{tokenize(x, tuple(request))}"
    return x.map_blocks(task(request.run), name=name, meta=meta_for(x, sample, x.ndim))


def mapped(function: Callable[[Any, Any], Any], x: da.Array, constant: Any, meta: Any) -> da.Array:
    """Apply `function(chunk, constant)`. The constant may be large: the graph holds it once."""
    shared = delayed(constant, pure=True, traverse=False)
    return x.map_blocks(function, shared, meta=meta)
