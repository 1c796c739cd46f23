"""A public function's call on a tensor."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..._arrays.pytorch import check_dense, is_plain
from ..._execution import execute
from ..._execution.packed import with_runs
from ..._operations import Role
from ..._planning import Call
from ..dispatch import values_in
from ..recording import record_call
from .operation import PYTORCH, wants_gradient

_HALVES = torch.float16, torch.bfloat16


def apply(call: Call, x: Tensor, axis: object, out: Any) -> Any:
    """Compute at once, unless PyTorch has to record the call."""
    if x.dtype in _HALVES and _autocasts(call, x):
        call = call._replace(dtype=np.dtype(np.float32))
    tensors = [each for each in (*values_in(call, x), out) if isinstance(each, Tensor)]
    is_node = wants_gradient(tensors) or (out is None and _is_quicker_as_node(call))
    if not is_node and is_plain(*tensors):
        return execute(with_runs(call, x, axis), x, axis, out)
    for tensor in tensors:
        check_dense(tensor, "x" if tensor is x else "each tensor")
    result = record_call(PYTORCH, call, x, axis)
    return result if out is None else _written(result, out)


def _is_quicker_as_node(call: Call) -> bool:
    """Tell whether a node would take a call's inputs as they are, so that it can be replayed."""
    return not call.operation.infers_dtypes and all(
        call.keywords[name].role is Role.PER_ELEMENT
        and not call.keywords[name].is_typed
        and isinstance(value, Tensor | float | int)
        for name, value in call.inputs.items()
    )


def _autocasts(call: Call, x: Tensor) -> bool:
    """Tell whether autocast widens PyTorch's own: all totals on CUDA, and `prod` anywhere."""
    if call.dtype is not None or "dtype" not in call.keywords or call.operation.turns:
        return False
    is_product = call.span == "reduce" and call.operation.ufunc is np.multiply
    return (x.is_cuda or (is_product and x.is_cpu)) and torch.is_autocast_enabled(x.device.type)


def _written(result: Tensor, out: Any) -> Tensor:
    if not isinstance(out, Tensor):
        raise TypeError(f"out must be a tensor where x is traced, not {type(out).__name__}")
    if wants_gradient([result, out]):
        raise TypeError(
            "a call with out has no gradient, but one of its tensors requires a gradient: leave "
            "out away, or use torch.no_grad()"
        )
    if out.dtype != result.dtype:
        raise TypeError(f"out must have the result's dtype, {result.dtype}, not {out.dtype}")
    if out.shape != result.shape:
        raise ValueError(
            f"out must have the result's shape, {tuple(result.shape)}, not {tuple(out.shape)}"
        )
    return out.copy_(result)
