"""The batching rule: a batch is one more axis of lanes."""

from collections.abc import Sequence
from typing import Any

from .._checks import Axes
from .._planning import Call
from .library import Library
from .node import Node, is_for_each_step


def batched(
    library: Library, node: Node, arrays: Sequence[Any], dims: Sequence[int | None]
) -> Sequence[Any]:
    """Return a node's results for a batch, which lies along their first axis.

    Each array has it along its `dims`, or not at all.
    """
    xp, call = library.xp, Call(*node.options)
    moved = [a if d is None else xp.moveaxis(a, d, 0) for a, d in zip(arrays, dims, strict=True)]
    varying = [at for at, dim in enumerate(dims) if dim is not None]
    shared = [  # by all lanes
        at
        for at, name in enumerate(node.names)
        if is_for_each_step(call, name) and moved[at].ndim - (at in varying) == 1
    ]
    size = moved[varying[0]].shape[0]
    if size == 0:  # and so any keys will do
        for at in set(shared).intersection(varying):
            moved[at] = library.cast(moved[at].sum(0), library.dtype_of(moved[at]))
    elif set(shared).intersection(varying):  # so each example has groups of its own

        def of_one(*own: Any) -> Sequence[Any]:
            given = dict(enumerate(moved)) | dict(zip(varying, own, strict=True))
            return library.bind(node, list(given.values()))

        return library.looped(of_one, [moved[at] for at in varying])
    x, *inputs = (a if at in varying or at in shared else a[None] for at, a in enumerate(moved))
    node = node._replace(axes=Axes(axis + 1 for axis in node.axes))
    return library.bind(node, [xp.broadcast_to(x, (size, *x.shape[1:])), *inputs])
