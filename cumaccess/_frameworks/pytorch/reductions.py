"""PyTorch's gradients of reductions."""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..._checks import check_axes
from ..._execution import execute
from ..._planning import Call
from .scans import scan, scattered, widened


class Reduce(torch.autograd.Function):
    """A total or an extreme of a tensor."""

    @staticmethod
    def forward(ctx: Any, call: Call, x: Tensor, axis: object) -> Tensor:
        """Reduce, and keep what the gradient depends on."""
        result = execute(call, x, axis)
        ctx.call, ctx.shape = call, x.shape
        ctx.axes = check_axes(axis, x.ndim, several=True) if x.ndim else ()
        ctx.save_for_backward(x if call.skipna or call.operation.ufunc is not np.add else None)
        return result

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        """Return the gradient of `x`, which is found with a row for each result."""
        (x,), axes, ndim = ctx.saved_tensors, ctx.axes, len(ctx.shape)
        last = tuple(range(ndim - len(axes), ndim))
        kept = [size for axis, size in enumerate(ctx.shape) if axis not in axes]
        reduced = [ctx.shape[axis] for axis in axes]
        grad = grad.reshape(*kept, 1)
        if x is None:
            found = grad.expand(*kept, math.prod(reduced))
        else:
            rows = x.movedim(axes, last).reshape(*kept, math.prod(reduced))
            found = _gradient(ctx.call, rows, grad)
        return None, found.to(grad.dtype).reshape(kept + reduced).movedim(last, axes), None


def _gradient(call: Call, rows: Tensor, grad: Tensor) -> Tensor:
    if locator := call.operation.locator:
        positions = execute(call._replace(operation=locator, keepdims=True), rows.detach(), -1)
        return scattered(grad, positions, -1, rows.shape)
    if call.operation.ufunc is np.multiply:
        factors = widened(rows).conj()
        for reverse in (False, True):  # the product of the others, without dividing
            others = call._replace(span="scan", reverse=reverse, exclusive=True)
            grad = grad * scan(others, factors, -1)
    return grad.expand_as(rows).masked_fill(rows.isnan(), 0) if call.skipna else grad
