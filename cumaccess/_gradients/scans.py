"""PyTorch's gradients of scans. Each is made of scans again, so it has a gradient too."""

import copy
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .._arrays import adapt, is_tensor
from .._checks import check_axis
from .._groups import Groups, keys_in
from .._operations import CLAMPED, COUNT, DECAYED, LOGSUMEXP, POSITION_OF, PROD, SUM
from .._scans.given import NOTHING, Given
from .._scans.initial import check_initial, fitted_shape
from .._scans.request import Request
from . import has_gradient, slopes


class Recorded(Request):
    """A request whose scans PyTorch records, as it does those of the requests made from it."""

    def run(self, x: Any, axis: object, given: Given = NOTHING, out: Any = None) -> Any:
        """Return the scan of a tensor. A backward pass also scans some that have no gradient."""
        if not has_gradient(self.operation, self.dtype, x, given.initial, given.decay):
            return super().run(x, axis, given, out)
        for name in ("lower", "upper"):  # which `adapt` refuses if they want a gradient too
            if is_tensor(bound := getattr(given, name)):
                adapt(bound, name)
        return _Scan.apply(self, given, axis, x, given.initial, given.decay)


class _Scan(torch.autograd.Function):
    """A scan of a tensor."""

    @staticmethod
    def forward(
        ctx: Any, request: Request, given: Given, axis: object, x: Tensor, initial: Any, decay: Any
    ) -> Tensor:
        """Scan, and keep what the gradient depends on."""
        shape = tuple(x.shape) or (1,)
        ctx.request, ctx.axis = request, check_axis(axis, len(shape))
        ctx.shape, ctx.dtype = x.shape, x.dtype
        if given.by is not None and not isinstance(given.by, Groups):
            keys = list(map(_copied, keys_in(given.by)))
            given = given._replace(by=Groups(keys, shape[ctx.axis]))
        result = request.prepare(x, axis, given)()
        ctx.given = given._replace(reset=_copied(given.reset), initial=None, decay=None)
        if initial is not None and not isinstance(initial, Tensor):
            dtype = adapt(result, "the result").dtype
            start = check_initial(initial, dtype, shape, ctx.axis, masked=False)
            initial = torch.from_numpy(
                start.values.astype(complex if result.is_complex() else float)
            )
        if decay is not None and not isinstance(decay, Tensor):
            if isinstance(decay, np.ndarray):  # of which PyTorch takes only plain ones
                decay = np.ma.filled(decay.astype(float), np.nan)
            decay = torch.tensor(decay, dtype=torch.float64, device=x.device)
        is_plain = request.operation == SUM and not request.skipna
        ctx.save_for_backward(None if is_plain else x, initial, decay)
        return result

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        """Return the gradients of `x`, `initial` and `decay`."""
        request, axis, (x, initial, decay) = ctx.request, ctx.axis, ctx.saved_tensors
        given, shape = ctx.given._replace(initial=initial), tuple(grad.shape)
        values = grad if x is None else x.reshape(shape).to(grad.dtype)
        keyless = _keyless(request, given, grad, axis)
        request, grad = request._replace(hides_keyless=False), _without(keyless, grad)
        if decay is not None:
            along = decay.shape == (shape[axis],)
            given = given._replace(
                decay=decay.to(grad.device).reshape(_along(grad, axis) if along else decay.shape)
            )
        of_decay = None
        if _needs_slopes(request, given):
            values, grad = widened(values), widened(grad)
            of_x, of_initial, of_decay = slopes.gradients(request, given, values, grad, axis)
        elif initial is None:
            of_x = _gradient(request, given, values, grad, axis)
        else:
            of_x, of_initial = _with_one_more(request, initial, values, grad, axis)
        wanted, found = ctx.needs_input_grad[-2:], [None, None]
        if wanted[0]:
            fitted = fitted_shape(tuple(initial.shape), shape, axis)
            found[0] = _gathered(_without(keyless, of_initial), fitted, initial)
        if wanted[1]:
            found[1] = _gathered(_without(keyless, of_decay), given.decay.shape, decay)
        return None, None, None, _like(_without(keyless, of_x), ctx.shape, ctx.dtype), *found


def _copied(argument: Any) -> Any:
    """Return keys or a mask as they are now: the caller may change them before the way back."""
    return argument.detach().clone() if isinstance(argument, Tensor) else copy.copy(argument)


def _along(tensor: Tensor, axis: int) -> tuple[int, ...]:
    """Return the shape in which a 1-D tensor broadcasts along an axis."""
    return (tensor.shape[axis], *[1] * (tensor.ndim - 1 - axis))


def _keyless(request: Request, given: Given, grad: Tensor, axis: int) -> Tensor | None:
    if given.by is None or not request.hides_keyless:
        return None
    counting = request.helper(COUNT)._replace(hides_keyless=True)
    counts = counting.run(grad.detach().new_zeros(grad.shape[axis]), 0, Given(by=given.by))
    return counts.isnan().reshape(_along(grad, axis)) if counts.is_floating_point() else None


def _without(keyless: Tensor | None, grad: Tensor) -> Tensor:
    return grad if keyless is None else grad.masked_fill(keyless, 0)


def _needs_slopes(request: Request, given: Given) -> bool:
    """Tell whether the gradient needs the general way, which takes more passes than those here."""
    if request.operation in (CLAMPED, DECAYED, LOGSUMEXP):
        return True
    to_any_order = request.operation == PROD and torch.is_grad_enabled()
    return given.cuts and (given.initial is not None or to_any_order)


def _with_one_more(
    request: Request, initial: Tensor, values: Tensor, grad: Tensor, axis: int
) -> tuple[Tensor, Tensor]:
    """Return the gradients of the values and of `initial`, which counts as one more of them."""
    order = slice(None, None, -1 if request.reverse else 1)
    fitted = fitted_shape(tuple(initial.shape), tuple(grad.shape), axis)
    start = initial.to(grad).reshape(fitted).expand_as(grad.sum(axis, keepdim=True))
    values = torch.cat([start, values][order], axis)
    padded = torch.cat([torch.zeros_like(start), grad][order], axis)
    found = _gradient(request, Given(), values, padded, axis)
    first, rest = found.split([1, grad.shape[axis]][order], axis)[order]
    return rest, first


def _gathered(grad: Tensor, shape: tuple[int, ...], argument: Tensor) -> Tensor:
    """Add up the gradient of an argument that was broadcast from `shape`."""
    return _like(grad.sum_to_size(shape), argument.shape, argument.dtype).to(argument.device)


def _like(grad: Tensor, shape: torch.Size, dtype: torch.dtype) -> Tensor:
    return (grad if dtype.is_complex else grad.real).to(dtype).reshape(shape)


def widened(tensor: Tensor) -> Tensor:
    """Return a tensor in double precision."""
    return tensor.to(torch.promote_types(tensor.dtype, torch.float64))


def _gradient(request: Request, given: Given, values: Tensor, grad: Tensor, axis: int) -> Tensor:
    if request.operation in POSITION_OF:
        locating = request._replace(operation=POSITION_OF[request.operation])
        return scattered(grad, locating.run(values.detach(), axis, given), axis, grad.shape)
    plain = request._replace(skipna=False, dtype=None)
    if not request.skipna:
        return _of_total(plain, given, values, grad, axis)
    skipped = values.isnan()
    shown = grad.masked_fill(skipped, 0) if request.gaps == "keep" else grad
    return _of_total(plain, given, values.masked_fill(skipped, 1), shown, axis).masked_fill(
        skipped, 0
    )


def scattered(grad: Tensor, positions: Tensor, axis: int, shape: torch.Size) -> Tensor:
    """Add up gradients at their positions, of which -1 is none."""
    wide = widened(grad).masked_fill(positions < 0, 0)  # a narrow total would stall
    return wide.new_zeros(shape).scatter_add(axis, positions.clamp(min=0), wide)


def _of_total(request: Request, given: Given, values: Tensor, grad: Tensor, axis: int) -> Tensor:
    gathering = request._replace(operation=SUM, reverse=not request.reverse)
    if request.operation == SUM:
        return gathering.run(grad, axis, given)
    factors, grad = widened(values).conj(), widened(grad)
    if torch.is_grad_enabled():
        return _of_product_to_any_order(request, factors, grad, axis)
    # Dividing a factor out works until the first zero. That one is left out, and the rest get 0.
    zero = factors == 0
    first = zero & (request._replace(operation=SUM, exclusive=True).run(zero, axis, given) == 0)
    usual, without_first = (
        gathering.run(grad * request.run(each, axis, given), axis, given)
        for each in (factors, factors.masked_fill(first, 1))
    )
    return torch.where(first, without_first, usual / factors.masked_fill(zero, 1))


def _of_product_to_any_order(request: Request, factors: Tensor, grad: Tensor, axis: int) -> Tensor:
    """Do without division, in log(length) rounds, so that the next derivative is right at 0."""
    length, sign = grad.shape[axis], 1 if request.reverse else -1
    steps = torch.arange(length, device=grad.device).reshape(_along(grad, axis))

    def ahead(tensor: Tensor, distance: int) -> Tensor:
        source = steps - sign * distance
        return tensor.roll(sign * distance, axis).masked_fill((source < 0) | (source >= length), 0)

    total, links = ahead(grad, int(request.exclusive)), ahead(factors, 1)
    for distance in (1 << bit for bit in range(length.bit_length())):
        total, links = total + links * ahead(total, distance), links * ahead(links, distance)
    return total * request._replace(operation=PROD, exclusive=True).run(factors, axis)
