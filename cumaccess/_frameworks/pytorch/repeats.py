"""Go straight to a node if a call has come down to just that before, on tensors like its own.

A kernel may take less time than Python needs to check a call, or to apply a gradient's rule.
"""

from collections.abc import Callable, Hashable, Sequence
from contextvars import ContextVar
from typing import Any

import torch
from torch import Tensor

from ... import _options
from ..._arrays.pytorch import USUAL_TYPES, signature_of
from ..dispatch import REPEATERS

_MOST = 256
_LITERALS = frozenset({type(None), bool, int, float, str, torch.dtype})
_known: dict[Hashable, tuple[Callable[[list[Tensor]], Sequence[Tensor]], list[int]]] = {}
_seen: ContextVar[list[Any] | None] = ContextVar("seen", default=None)


def remember(cache: dict[Hashable, Any], key: Hashable, value: Any) -> None:
    """Add to a cache, which starts anew when it is full."""
    if len(cache) >= _MOST:
        cache.clear()
    cache[key] = value


def watched(node: Callable[..., Sequence[Tensor]], arrays: Sequence[Tensor]) -> Sequence[Tensor]:
    """Run a node that is bound to such tensors, and tell any `run` that is under way."""
    found = node(arrays)
    if (seen := _seen.get()) is not None:
        seen.append((node, arrays, found))
    return found


def run(
    key: Hashable, tensors: Sequence[Tensor], function: Callable[..., Any], arguments: Sequence[Any]
) -> Sequence[Any]:
    """Return a function's results, which depend only on a key, if any, and on some tensors."""
    if key is None or (signature := signature_of(tensors)) is None:
        return function(*arguments)
    if known := _known.get((key, signature)):
        return known[0]([tensors[at] for at in known[1]])
    seen: list[Any] = []
    token, places = _seen.set(seen), [*map(id, tensors)]
    try:
        found = function(*arguments)
    finally:
        _seen.reset(token)
    if len(seen) == 1 and len(set(places)) == len(places):
        ((node, arrays, results),) = seen
        # A tensor that the node does not get may have been read, as an axis is.
        if [*map(id, found)] == [*map(id, results)] and set(map(id, arrays)) == set(places):
            remember(_known, (key, signature), (node, [places.index(id(each)) for each in arrays]))
    return found


def _public(function: Callable[..., Any], x: Tensor, args: Any, keywords: Any) -> Any:
    """Call a public function."""
    tensors, literals = [x], []
    for each in (*args, *keywords.values()) if keywords else args:
        if type(each) in _LITERALS:
            literals.append(repr(each))  # by which 0 differs from False, 0.0 and -0.0
        elif type(each) in USUAL_TYPES:
            tensors.append(each)
            literals.append("")
        else:
            return function(x, args, keywords)
    key = function, _options.engine(), *literals, *keywords
    return run(key, tensors, _alone, (function, x, args, keywords))[0]


def _alone(function: Callable[..., Any], *arguments: Any) -> tuple[Any]:
    return (function(*arguments),)


REPEATERS.update(dict.fromkeys(USUAL_TYPES, _public))
