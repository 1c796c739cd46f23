"""A DataTree, as a Dataset for each node."""

from collections.abc import Callable, Hashable
from typing import Any

import xarray as xr

from ..._planning import Call
from ..columns import blaming
from ..host import map_inputs
from . import links


def dims_of(obj: Any) -> tuple[Hashable, ...]:
    """Return an object's dims or, of a tree, those of all its nodes."""
    if not isinstance(obj, xr.DataTree):
        return tuple(obj.dims)
    return tuple(dict.fromkeys(dim for node in obj.subtree for dim in node.dims))


def nodes_of(obj: Any) -> dict[str, Any]:
    """Return an object or a tree's nodes, by the paths that `each_node` gives them."""
    if not isinstance(obj, xr.DataTree):
        return {".": obj}
    return {path: node.to_dataset() for path, node in obj.subtree_with_keys}


def each_node(obj: Any, work: Callable[[Any, str], Any]) -> Any:
    """Return `work(obj, ".")` or, for a tree, a tree of the work on each node and its path.

    The work sees CF metadata, such as bounds, as coordinates, and so leaves them alone.
    """
    if isinstance(obj, xr.DataArray):
        return work(obj, ".")
    if isinstance(obj, xr.Dataset):
        return links.on_data({"/": obj}, lambda dataset, _: work(dataset, "."))["/"]
    paths = {node.path: path for path, node in obj.subtree_with_keys}

    def on_node(dataset: xr.Dataset, group: str) -> xr.Dataset:
        return blaming(f"node {group!r}", work, dataset, paths[group])

    results = links.on_data({node.path: node.to_dataset() for node in obj.subtree}, on_node)
    return type(obj).from_dict({paths[at]: each for at, each in results.items()}, name=obj.name)


def for_node(call: Call, path: str) -> Call:
    """Return the parts of the inputs that are for one node. Only a tree has different parts."""

    def part(name: str, keyword: object, argument: Any) -> Any:
        if not isinstance(argument, xr.DataTree):
            return argument
        node = dict(argument.subtree_with_keys).get(path)
        return {} if node is None else node.to_dataset()

    return map_inputs(call, part)
