"""Register the operation with its rules, and bind nodes to it or to autograd."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..._arrays import pytorch as tensors
from ..._arrays.base import Substitutes
from ..batching import batched
from ..library import Library
from ..node import Node, as_text, from_text, is_discrete
from ..tape import Derivative, refuse_without_gradient
from .replays import results_of

_NAME = "cumaccess::call"
torch.library.define(
    _NAME, "(str node, Tensor[] arrays) -> Tensor[]", tags=[torch.Tag.pt2_compliant_tag]
)


@torch.library.register_fake(_NAME)
def _empty_results(text: str, arrays: list[Tensor]) -> list[Tensor]:
    node, x = from_text(text), arrays[0]
    dtypes = (tensors.torch_dtype(plan.dtype) for plan in node.plans(PYTORCH, arrays))
    if (shape := node.result_shape(x.shape)) == tuple(x.shape):
        return [torch.empty_like(x, dtype=dtype) for dtype in dtypes]
    return [x.new_empty(shape, dtype=dtype) for dtype in dtypes]


@torch.library.impl(_NAME, ("cpu", "cuda"))
def _computed(text: str, arrays: list[Tensor]) -> list[Tensor]:
    return results_of(from_text(text), arrays, _empty_results(text, arrays))


def _save(
    ctx: Any, node: Node, arrays: Sequence[Tensor], wanted: Sequence[bool], results: Any
) -> None:
    ctx.wanted, ctx.derivative = wanted, Derivative.of(PYTORCH, node, arrays, wanted)
    ctx.save_for_backward(*ctx.derivative.saved(arrays, results))


def _gradients(ctx: Any, grads: Sequence[Tensor]) -> list[Tensor | None]:
    found = iter(ctx.derivative.gradients(PYTORCH, ctx.saved_tensors, grads))
    return [next(found) if is_wanted else None for is_wanted in ctx.wanted]


def _save_for_operation(ctx: Any, inputs: tuple[str, list[Tensor]], output: list[Tensor]) -> None:
    node, arrays = from_text(inputs[0]), inputs[1]
    if is_discrete(node, PYTORCH.dtype_of(output[0])):  # `make_fx` forgets that they were detached
        ctx.mark_non_differentiable(*output)
    else:
        _save(ctx, node, arrays, [each.requires_grad for each in arrays], output)


torch.library.register_autograd(
    _NAME, lambda ctx, grads: (None, _gradients(ctx, grads)), setup_context=_save_for_operation
)


@torch.library.register_vmap(_NAME)
def _batched(info: Any, dims: Any, text: str, arrays: list[Tensor]) -> tuple[list[Tensor], Any]:
    found = list(batched(PYTORCH, from_text(text), arrays, dims[1]))
    return found, [0] * len(found)


class _Eager(torch.autograd.Function):
    """For plain tensors, which need not wait for the dispatcher."""

    @staticmethod
    def forward(ctx: Any, node: Node, *arrays: Tensor) -> tuple[Tensor, ...]:
        found = results_of(node, arrays)
        _save(ctx, node, arrays, ctx.needs_input_grad[1:], found)
        return tuple(found)

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor | None, ...]:
        return None, *_gradients(ctx, grads)


class _Transformed(torch.autograd.Function):
    """For `torch.func`, which takes no gradient that is registered as above, and for duals."""

    @staticmethod
    def forward(node: Callable[[], Node], *arrays: Tensor) -> tuple[Tensor, ...]:
        return tuple(torch.ops.cumaccess.call(as_text(node()), list(arrays)))

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, ...]) -> None:
        ctx.node, wanted = inputs[0](), ctx.needs_input_grad[1:]
        if any(wanted) and ctx.node.operations[0].gradient:
            _save(ctx, ctx.node, inputs[1:], wanted, output)

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor | None, ...]:
        refuse_without_gradient(ctx.node.operations[0], ctx.node.name)
        return None, *_gradients(ctx, grads)

    @staticmethod
    def jvp(ctx: Any, *tangents: Any) -> None:
        raise TypeError(
            f"{ctx.node.name} has no forward-mode gradient in PyTorch: use backward ones, such "
            "as jacrev(jacrev(f)) for a Hessian"
        )

    @staticmethod
    def vmap(info: Any, dims: Any, node: Callable[[], Node], *arrays: Tensor) -> tuple[Any, int]:
        return tuple(batched(PYTORCH, node(), arrays, dims[1:])), 0


class _PyTorch(Library):
    xp, conjugates = torch, True

    def bind(self, node: Node, arrays: Sequence[Tensor]) -> Sequence[Tensor]:
        wants_gradient = torch.is_grad_enabled() and any(each.requires_grad for each in arrays)
        if wants_gradient:
            refuse_without_gradient(node.operations[0], node.name)
        if tensors.is_plain(*arrays):
            return _Eager.apply(node, *arrays) if wants_gradient else results_of(node, arrays)
        if tensors.is_transformed(*arrays):
            return _Transformed.apply(lambda: node, *arrays)  # or it would be taken apart
        return torch.ops.cumaccess.call(as_text(node), list(arrays))

    def owns(self, value: Any) -> bool:
        return isinstance(value, Tensor)

    def has_values(self, array: Tensor) -> bool:
        return tensors.is_plain(array)

    def dtype_of(self, array: Tensor) -> np.dtype:
        return tensors.numpy_dtype(array.dtype)

    def substitutes(self, dtype: np.dtype) -> Substitutes:
        return tensors.substitutes_for(dtype)

    def cast(self, array: Tensor, dtype: np.dtype) -> Tensor:
        own = tensors.torch_dtype(dtype)
        if array.dtype == own:
            return array
        return (array if own.is_complex else array.real).to(own)

    def beside(self, values: Any, like: Tensor) -> Tensor:
        if not isinstance(values, Tensor):
            values = tensors.from_numpy(values.astype(values.dtype.newbyteorder("="), order="C"))
        # One on another GPU stays there, and is refused.
        return values if values.is_cpu == like.is_cpu else values.to(like.device)

    def full(self, shape: Sequence[Any], value: Any, dtype: np.dtype, like: Tensor) -> Tensor:
        return torch.full(shape, value, dtype=tensors.torch_dtype(dtype), device=like.device)

    def arange(self, length: Any, like: Tensor) -> Tensor:
        return torch.arange(length, device=like.device)

    def take_along(self, array: Tensor, positions: Tensor, axis: int) -> Tensor:
        return array.gather(axis, positions)

    def detached(self, array: Tensor) -> Tensor:
        return array.detach()

    def vjp(
        self, function: Callable[..., Any], arguments: Sequence[Tensor], grads: Sequence[Tensor]
    ) -> Sequence[Tensor]:
        return torch.func.vjp(function, *arguments)[1](tuple(grads))

    def looped(self, function: Callable[..., Any], arrays: Sequence[Tensor]) -> Sequence[Tensor]:
        found = [function(*each) for each in zip(*map(torch.unbind, arrays), strict=True)]
        return [torch.stack(each) for each in zip(*found, strict=True)]


PYTORCH = _PyTorch()
