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
from ..library import Library
from ..recording import record
from .operation import remembering, wants_gradient

_HALVES = torch.float16, torch.bfloat16
_NUMBERS = frozenset({type(None), int, float})


def apply(call: Call, x: Tensor, axis: object, out: Any) -> Any:
    """Compute at once, unless PyTorch has to record the call."""
    if x.dtype in _HALVES and _autocasts(call, x):
        call = call._replace(dtype=np.dtype(np.float32))
    tensors = [x]
    key: Any = (call[:-1], axis) if axis is None or type(axis) is int else None
    if call.inputs or out is not None or call.operation.infers_dtypes:
        tensors = [each for each in (*values_in(call, x), out) if isinstance(each, Tensor)]
        key = (key, numbers) if key and (numbers := _numbers_in(call)) else None
        repeats = key and out is None and _is_one_job(call)
        if not (repeats or wants_gradient(tensors)) and is_plain(*tensors):
            return execute(with_runs(call, x, axis), x, axis, out)

    def recorded(library: Library) -> list[Tensor]:
        for tensor in tensors:
            check_dense(tensor, "x" if tensor is x else "each tensor")
        return [record(library, call, x, axis)]

    (result,) = remembering(recorded, key, tensors)
    return result if out is None else _written(result, out)


def _is_one_job(call: Call) -> bool:
    """Tell whether a node does as well as the usual way, and so is quicker the second time."""
    keywords = (call.keywords[name] for name in call.inputs)
    is_direct = all(each.role is Role.PER_ELEMENT and not each.is_typed for each in keywords)
    return is_direct and not call.operation.infers_dtypes


def _numbers_in(call: Call) -> str:
    """Return a call's inputs as text, by which 0 differs from -0.0, unless one is no number."""
    inputs = [(k, None if isinstance(v, Tensor) else v) for k, v in call.inputs.items()]
    return repr(inputs) if _NUMBERS.issuperset([type(value) for _, value in inputs]) else ""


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
