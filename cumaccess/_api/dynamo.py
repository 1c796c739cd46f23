"""What `torch.compile` sees of a public function: one node of its graph, or else a break."""

from collections.abc import Callable
from typing import Any

from .._frameworks.dynamo import opaque

__all__ = ["as_node", "opaque"]


def as_node(function: Callable[..., Any], name: str) -> Any:
    """Wrap the array function of some name or, without one, any other."""

    def added(args: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        from . import graphs

        return graphs.add(name, args, keywords) if graphs.takes(name, args, keywords) else None

    return opaque(function, added if name else None)
