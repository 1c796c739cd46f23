"""PyTorch's gradients of scans. Each is made of scans again, so it has a gradient too."""

from typing import Any

import torch
from torch import Tensor

from .._arrays import adapt
from .._checks import check_axis
from .._operations import POSITION_OF, PROD, SUM
from .initial import check_initial, fitted_shape
from .request import Request


class Scan(torch.autograd.Function):
    """A total or an extreme of a tensor."""

    @staticmethod
    def forward(ctx: Any, request: Request, x: Tensor, axis: object, initial: Any) -> Tensor:
        """Scan, and keep what the gradient depends on."""
        result = request.prepare(x, axis, initial)()
        ctx.request, ctx.axis = request, check_axis(axis, result.ndim)
        ctx.shape, ctx.dtype = x.shape, x.dtype
        if initial is not None and not isinstance(initial, Tensor):
            dtype = adapt(result, "the result").dtype
            start = check_initial(initial, dtype, tuple(result.shape), ctx.axis, masked=False)
            initial = torch.from_numpy(
                start.values.astype(complex if result.is_complex() else float)
            )
        ctx.save_for_backward(x if request.skipna or request.operation != SUM else None, initial)
        return result

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        """Return the gradients of `x` and of `initial`, which counts as one more element."""
        request, axis, (x, initial) = ctx.request, ctx.axis, ctx.saved_tensors
        values = grad if x is None else x.reshape(grad.shape).to(grad.dtype)
        if initial is None:
            found = _gradient(request, values, grad, axis)
            return None, _like(found, ctx.shape, ctx.dtype), None, None
        order = slice(None, None, -1 if request.reverse else 1)
        fitted = fitted_shape(tuple(initial.shape), tuple(grad.shape), axis)
        start = initial.to(grad).reshape(fitted).expand_as(grad.sum(axis, keepdim=True))
        values = torch.cat([start, values][order], axis)
        padded = torch.cat([torch.zeros_like(start), grad][order], axis)
        found = _gradient(request, values, padded, axis)
        first, rest = found.split([1, grad.shape[axis]][order], axis)[order]
        first = _like(first.sum_to_size(fitted), initial.shape, initial.dtype).to(initial.device)
        return (
            None,
            _like(rest, ctx.shape, ctx.dtype),
            None,
            first if initial.requires_grad else None,
        )


def _like(grad: Tensor, shape: torch.Size, dtype: torch.dtype) -> Tensor:
    return (grad if dtype.is_complex else grad.real).to(dtype).reshape(shape)


def widened(tensor: Tensor) -> Tensor:
    """Return a tensor in double precision."""
    return tensor.to(torch.promote_types(tensor.dtype, torch.float64))


def _gradient(request: Request, values: Tensor, grad: Tensor, axis: int) -> Tensor:
    if request.operation in POSITION_OF:
        locating = request._replace(operation=POSITION_OF[request.operation])
        return scattered(grad, locating.run(values.detach(), axis), axis, grad.shape)
    plain = request._replace(skipna=False, dtype=None)
    if not request.skipna:
        return _of_total(plain, values, grad, axis)
    skipped = values.isnan()
    shown = grad.masked_fill(skipped, 0) if request.gaps == "keep" else grad
    return _of_total(plain, values.masked_fill(skipped, 1), shown, axis).masked_fill(skipped, 0)


def scattered(grad: Tensor, positions: Tensor, axis: int, shape: torch.Size) -> Tensor:
    """Add up gradients at their positions, of which -1 is none."""
    wide = widened(grad).masked_fill(positions < 0, 0)  # a narrow total would stall
    return wide.new_zeros(shape).scatter_add(axis, positions.clamp(min=0), wide)


def _of_total(request: Request, values: Tensor, grad: Tensor, axis: int) -> Tensor:
    gathering = request._replace(operation=SUM, reverse=not request.reverse)
    if request.operation == SUM:
        return gathering.run(grad, axis)
    factors, grad = widened(values).conj(), widened(grad)
    if torch.is_grad_enabled():
        return _of_product_to_any_order(request, factors, grad, axis)
    # Dividing a factor out works until the first zero. That one is left out, and the rest get 0.
    zero = factors == 0
    first = zero & (request._replace(operation=SUM, exclusive=True).run(zero, axis) == 0)
    usual, without_first = (
        gathering.run(grad * request.run(each, axis), axis)
        for each in (factors, factors.masked_fill(first, 1))
    )
    return torch.where(first, without_first, usual / factors.masked_fill(zero, 1))


def _of_product_to_any_order(request: Request, factors: Tensor, grad: Tensor, axis: int) -> Tensor:
    """Do without division, in log(length) rounds, so that the next derivative is right at 0."""
    length, sign = grad.shape[axis], 1 if request.reverse else -1
    steps = torch.arange(length, device=grad.device).reshape(-1, *[1] * (grad.ndim - 1 - axis))

    def ahead(tensor: Tensor, distance: int) -> Tensor:
        source = steps - sign * distance
        return tensor.roll(sign * distance, axis).masked_fill((source < 0) | (source >= length), 0)

    total, links = ahead(grad, int(request.exclusive)), ahead(factors, 1)
    for distance in (1 << bit for bit in range(length.bit_length())):
        total, links = total + links * ahead(total, distance), links * ahead(links, distance)
    return total * request._replace(operation=PROD, exclusive=True).run(factors, axis)
