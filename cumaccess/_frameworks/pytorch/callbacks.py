"""An operation that calls back into Python, for what only this process can run."""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.utils._pytree import tree_flatten, tree_unflatten

from ..._arrays.pytorch import is_plain


class _Callback(NamedTuple):
    function: Callable[[list[Tensor]], Any]
    dtypes: list[torch.dtype]  # of its results


_callbacks: list[_Callback] = []


def deferred(function: Callable[[Any], Any], argument: Any) -> Any:
    """Have a graph call a function at each run. Its argument and result are trees of tensors."""
    leaves, tree = tree_flatten(argument)
    tensors = [each for each in leaves if isinstance(each, Tensor)]
    found, shape = tree_flatten(function(argument))  # which also makes its checks
    if not is_plain(*tensors):
        others = [Tensor if isinstance(each, Tensor) else each for each in leaves]

        def of_tensors(given: list[Tensor]) -> Any:
            own = iter(given)
            return function(tree_unflatten([next(own) if e is Tensor else e for e in others], tree))

        _callbacks.append(_Callback(of_tensors, [each.dtype for each in found]))
        found = _call_back(len(_callbacks) - 1, [each.detach() for each in tensors])
    return tree_unflatten(found, shape)


def _results(number: int, tensors: list[Tensor]) -> list[Tensor]:
    function, dtypes = _callbacks[number]
    found = tree_flatten(function(tensors))[0]
    if [each.dtype for each in found] != dtypes:
        raise TypeError("a function's results have other dtypes now than when they were compiled")
    return [each.contiguous() for each in found]


_call_back = torch.library.custom_op("cumaccess::call_back", _results, mutates_args=())
_call_back.register_fake(_results)
