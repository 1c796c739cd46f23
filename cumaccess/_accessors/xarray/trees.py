"""A DataTree, as a Dataset for each node."""

from collections.abc import Callable, Hashable
from typing import Any

import xarray as xr

from ..._checks import blame
from ..._scans.given import Given


def dims_of(obj: Any) -> tuple[Hashable, ...]:
    """Return an object's dims or, of a tree, those of all its nodes."""
    if not isinstance(obj, xr.DataTree):
        return tuple(obj.dims)
    return tuple(dict.fromkeys(dim for node in obj.subtree for dim in node.dims))


def each_node(obj: Any, work: Callable[[Any, str], Any]) -> Any:
    """Return `work(obj, ".")` or, for a tree, a tree of the work on each node and its path."""
    if not isinstance(obj, xr.DataTree):
        return work(obj, ".")
    results = {}
    for path, node in obj.subtree_with_keys:
        try:
            results[path] = work(node.to_dataset(), path)
        except (TypeError, ValueError) as error:
            blame(error, f"node {node.path!r}")
            raise
    return type(obj).from_dict(results, name=obj.name)


def for_node(given: Given, path: str) -> Given:
    """Return the parts of the arguments that are for one node. Only a tree has different parts."""

    def part(argument: Any) -> Any:
        if not isinstance(argument, xr.DataTree):
            return argument
        node = dict(argument.subtree_with_keys).get(path)
        return {} if node is None else node.to_dataset()

    return Given(*map(part, given))
