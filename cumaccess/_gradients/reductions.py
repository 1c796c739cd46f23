"""PyTorch's gradients of reductions."""

import math
from typing import Any

import torch
from torch import Tensor

from .._checks import check_axes
from .._operations import POSITION_OF, PROD, SUM
from .._reductions.request import Request
from .scans import Recorded, scattered, widened


class Reduce(torch.autograd.Function):
    """A total or an extreme of a tensor."""

    @staticmethod
    def forward(ctx: Any, request: Request, x: Tensor, axis: object) -> Tensor:
        """Reduce, and keep what the gradient depends on."""
        result = request.prepare(x, axis)()
        ctx.request, ctx.shape = request, x.shape
        ctx.axes = check_axes(axis, x.ndim, several=True) if x.ndim else ()
        ctx.save_for_backward(x if request.skipna or request.operation != SUM else None)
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
            found = _gradient(ctx.request, rows, grad)
        return None, found.to(grad.dtype).reshape(kept + reduced).movedim(last, axes), None


def _gradient(request: Request, rows: Tensor, grad: Tensor) -> Tensor:
    if request.operation in POSITION_OF:
        locating = request._replace(operation=POSITION_OF[request.operation], keepdims=True)
        return scattered(grad, locating.run(rows.detach(), -1), -1, rows.shape)
    if request.operation == PROD:
        factors = widened(rows).conj()
        for reverse in (False, True):  # the product of the others, without dividing
            others = Recorded(PROD, request.skipna, "fill", reverse, True, request.engine)
            grad = grad * others.run(factors, -1)
    return grad.expand_as(rows).masked_fill(rows.isnan(), 0) if request.skipna else grad
