"""PyTorch's gradients of scans. Each is made of scans again, so it has a gradient too."""

import copy
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..._arrays import adapt, is_tensor
from ..._checks import check_axis
from ..._execution import execute
from ..._execution.inputs import marked_stepwise
from ..._execution.keys import Groups, keys_in
from ..._execution.scalars import check_initial, fitted_shape
from ..._operations.counts import COUNT
from ..._operations.totals import SUM
from ..._planning import Call
from . import has_gradient, recurrences


def scan(call: Call, x: Any, axis: object) -> Any:
    """Scan a tensor, and have PyTorch record that if there is a gradient."""
    if not has_gradient(call, x):
        return execute(call, x, axis)
    if lacking := _without_gradient(call, x):
        raise TypeError(
            f"{call.name} has no gradient {lacking}; detach the tensors that require one"
        )
    for name, value in call.inputs.items():
        if call.keywords[name].is_typed and name != "initial" and is_tensor(value):
            adapt(value, name)  # which refuses one that wants a gradient
    return _Scan.apply(call, axis, x, call.inputs.get("initial"), call.inputs.get("decay"))


def _without_gradient(call: Call, x: Tensor) -> str:
    """Name what a call has that the way back cannot follow, if anything."""
    has_bounds = call.operation.check_values is not None
    if has_bounds and "decay" in call.inputs:
        return "with both decay and bounds"
    if has_bounds and call.parameters["varies"]:
        return "with bounds that are arrays"
    is_complex = x.is_complex() or (call.dtype is not None and call.dtype.kind == "c")
    if call.operation.turns or (is_complex and "decay" in call.inputs):
        return "with decay and complex numbers"
    return ""


class _Scan(torch.autograd.Function):
    """A scan of a tensor."""

    @staticmethod
    def forward(ctx: Any, call: Call, axis: object, x: Tensor, initial: Any, decay: Any) -> Tensor:
        """Scan, and keep what the gradient depends on."""
        shape = tuple(x.shape) or (1,)
        ctx.axis, ctx.shape, ctx.dtype = check_axis(axis, len(shape)), x.shape, x.dtype
        if not isinstance(by := call.inputs.get("by"), Groups | None):
            call = call.with_inputs(by=Groups(list(map(_copied, keys_in(by))), shape[ctx.axis]))
        result = execute(call, x, axis)
        reset = _copied(call.inputs.get("reset"))
        ctx.call = call.with_inputs(reset=reset, initial=None, decay=None)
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
        is_plain = call.operation.ufunc is np.add and not call.skipna
        ctx.save_for_backward(None if is_plain else x, initial, decay)
        return result

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        """Return the gradients of `x`, `initial` and `decay`."""
        axis, (x, initial, decay), shape = ctx.axis, ctx.saved_tensors, tuple(grad.shape)
        values = grad if x is None else x.reshape(shape).to(grad.dtype)
        null_keys = _null_keys(ctx.call, grad, axis)
        call = ctx.call._replace(hides_null_keys=False).with_inputs(initial=initial)
        grad, of_decay = _without(null_keys, grad), None
        if decay is not None:
            spread = _along(grad, axis) if decay.shape == (shape[axis],) else decay.shape
            call = call.with_inputs(decay=decay.to(grad.device).reshape(spread))
        if _needs_slopes(marked_stepwise(call, shape, (axis,))):
            of_x, of_initial, of_decay = recurrences.gradients(
                partial(scan, axis=axis), call, widened(values), widened(grad)
            )
        elif initial is None:
            of_x = _gradient(call, values, grad, axis)
        else:
            of_x, of_initial = _with_one_more(call, initial, values, grad, axis)
        wanted, found = ctx.needs_input_grad[-2:], [None, None]
        if wanted[0]:
            fitted = fitted_shape("initial", tuple(initial.shape), shape, axis)
            found[0] = _gathered(_without(null_keys, of_initial), fitted, initial)
        if wanted[1]:
            found[1] = _gathered(_without(null_keys, of_decay), spread, decay)
        return None, None, _like(_without(null_keys, of_x), ctx.shape, ctx.dtype), *found


def _copied(argument: Any) -> Any:
    """Return keys or a mask as they are now: the caller may change them before the way back."""
    return argument.detach().clone() if isinstance(argument, Tensor) else copy.copy(argument)


def _along(tensor: Tensor, axis: int) -> tuple[int, ...]:
    """Return the shape in which a 1-D tensor broadcasts along an axis."""
    return (tensor.shape[axis], *[1] * (tensor.ndim - 1 - axis))


def _null_keys(call: Call, grad: Tensor, axis: int) -> Tensor | None:
    if "by" not in call.inputs or not call.hides_null_keys:
        return None
    counting = call.helper(COUNT)._replace(hides_null_keys=True).with_inputs(reset=None)
    counts = execute(counting, grad.detach().new_zeros(grad.shape[axis]), 0)
    return counts.isnan().reshape(_along(grad, axis)) if counts.is_floating_point() else None


def _without(null_keys: Tensor | None, grad: Tensor) -> Tensor:
    return grad if null_keys is None else grad.masked_fill(null_keys, 0)


def _needs_slopes(call: Call) -> bool:
    """Tell whether the gradient needs the general way, which takes more passes than those here."""
    operation = call.operation
    if call.stepwise or not (operation.locator or operation.ufunc in (np.add, np.multiply)):
        return True
    to_any_order = operation.ufunc is np.multiply and torch.is_grad_enabled()
    return call.is_segmented and ("initial" in call.inputs or to_any_order)


def _with_one_more(
    call: Call, initial: Tensor, values: Tensor, grad: Tensor, axis: int
) -> tuple[Tensor, Tensor]:
    """Return the gradients of the values and of `initial`, which counts as one more of them."""
    order = slice(None, None, -1 if call.reverse else 1)
    fitted = fitted_shape("initial", tuple(initial.shape), tuple(grad.shape), axis)
    start = initial.to(grad).reshape(fitted).expand_as(grad.sum(axis, keepdim=True))
    values = torch.cat([start, values][order], axis)
    padded = torch.cat([torch.zeros_like(start), grad][order], axis)
    found = _gradient(call.with_inputs(initial=None), values, padded, axis)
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


def _gradient(call: Call, values: Tensor, grad: Tensor, axis: int) -> Tensor:
    if locator := call.operation.locator:
        positions = execute(call._replace(operation=locator), values.detach(), axis)
        return scattered(grad, positions, axis, grad.shape)
    plain = call._replace(skipna=False, dtype=None)
    if not call.skipna:
        return _of_total(plain, values, grad, axis)
    skipped = values.isnan()
    grad = grad.masked_fill(skipped, 0) if call.gaps == "keep" else grad
    return _of_total(plain, values.masked_fill(skipped, 1), grad, axis).masked_fill(skipped, 0)


def scattered(grad: Tensor, positions: Tensor, axis: int, shape: torch.Size) -> Tensor:
    """Add up gradients at their positions, of which -1 is none."""
    wide = widened(grad).masked_fill(positions < 0, 0)  # a narrow total would stall
    return wide.new_zeros(shape).scatter_add(axis, positions.clamp(min=0), wide)


def _of_total(call: Call, values: Tensor, grad: Tensor, axis: int) -> Tensor:
    gathering = call._replace(operation=SUM, reverse=not call.reverse)
    if call.operation.ufunc is np.add:
        return scan(gathering, grad, axis)
    factors, grad = widened(values).conj(), widened(grad)
    if torch.is_grad_enabled():
        return _of_product_to_any_order(call, factors, grad, axis)
    # Dividing a factor out works until the first zero. That one is left out, and the rest get 0.
    zero = factors == 0
    first = zero & (scan(call._replace(operation=SUM, exclusive=True), zero, axis) == 0)
    usual, without_first = (
        scan(gathering, grad * scan(call, each, axis), axis)
        for each in (factors, factors.masked_fill(first, 1))
    )
    return torch.where(first, without_first, usual / factors.masked_fill(zero, 1))


def _of_product_to_any_order(call: Call, factors: Tensor, grad: Tensor, axis: int) -> Tensor:
    """Do without division, in log(length) rounds, so that the next derivative is right at 0."""
    length, sign = grad.shape[axis], 1 if call.reverse else -1
    steps = torch.arange(length, device=grad.device).reshape(_along(grad, axis))

    def ahead(tensor: Tensor, distance: int) -> Tensor:
        source = steps - sign * distance
        return tensor.roll(sign * distance, axis).masked_fill((source < 0) | (source >= length), 0)

    total, links = ahead(grad, int(call.exclusive)), ahead(factors, 1)
    for distance in (1 << bit for bit in range(length.bit_length())):
        total, links = total + links * ahead(total, distance), links * ahead(links, distance)
    return total * scan(call._replace(exclusive=True), factors, axis)
