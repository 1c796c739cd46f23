"""Work on a dask array that needs one chunk at a time."""

from collections.abc import Callable
from typing import Any

import dask.array as da
from dask import delayed

from ..._execution import execute, prepare
from ..._planning import Call
from ..graph import task
from .blocks import meta_for, stand_in
from .names import token_of


def elementwise(call: Call, x: da.Array) -> da.Array:
    """Return a lazy map."""
    plan, name = prepare(call, stand_in(x, (0,)), None).plan, f"{call.name}-{token_of(x, call)}"
    return x.map_blocks(task(_of_chunk, call), name=name, meta=meta_for(x, plan, x.ndim))


def _of_chunk(call: Call, chunk: Any) -> Any:
    return execute(call, chunk, None)


def mapped(function: Callable[[Any, Any], Any], x: da.Array, constant: Any, meta: Any) -> da.Array:
    """Apply `function(chunk, constant)`. The constant may be large: the graph holds it once."""
    shared = delayed(constant, f"constant-{token_of(constant)}", traverse=False)
    return x.map_blocks(function, shared, meta=meta)
