"""Register the operation with its rules, and bind nodes to it or to autograd."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..._arrays import pytorch as tensors
from ..._arrays.base import Substitutes
from ..batching import batched
from ..dynamo import opaque
from ..library import Library
from ..node import Node, as_text, from_text, is_discrete
from ..tape import Derivative, refuse_without_gradient
from . import repeats
from .repeats import remember
from .runners import Runner

_NAME = "cumaccess::call"
_known: dict[Hashable, Any] = {}  # runners, by their node and their tensors' signature
torch.library.define(
    _NAME, "(str node, Tensor[] arrays) -> Tensor[]", tags=[torch.Tag.pt2_compliant_tag]
)


@torch.library.register_fake(_NAME)
def _empty_results(text: str, arrays: list[Tensor]) -> list[Tensor]:
    node, x = from_text(text), arrays[0]
    dtypes = (tensors.torch_dtype(plan.dtype) for plan in node.plans(PYTORCH, arrays))
    if node.reduces:
        return [x.new_empty(node.reduced_shape(x.shape), dtype=dtype) for dtype in dtypes]
    return [torch.empty_like(x, dtype=dtype) for dtype in dtypes]


@torch.library.impl(_NAME, ("cpu", "cuda"))
def _computed(text: str, arrays: list[Tensor]) -> list[Tensor]:
    signature = tensors.signature_of(arrays)
    if (run := _known.get((text, signature))) is None:
        remember(_known, (text, signature), run := Runner(from_text(text), signature is not None))
    return run(arrays, () if run.replay else _empty_results(text, arrays))


def _save(
    ctx: Any, node: Node, arrays: Sequence[Tensor], wanted: Sequence[bool], results: Any
) -> None:
    ctx.key, ctx.derivative, ctx.wanted = None, Derivative.of(PYTORCH, node, arrays, wanted), wanted
    ctx.save_for_backward(*ctx.derivative.saved(arrays, results))


@opaque
def _gradients(ctx: Any, grads: Sequence[Tensor]) -> list[Tensor | None]:
    derivative, saved = ctx.derivative, ctx.saved_tensors
    given = *saved, *grads
    found = iter(repeats.run(ctx.key, given, derivative.gradients, (PYTORCH, saved, grads)))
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


class _Bound:
    """A node on plain tensors of one `signature`, which need not wait for the dispatcher."""

    def __init__(self, node: Node, arrays: Sequence[Tensor], repeats: bool) -> None:
        self.run, self.wanted = Runner(node, repeats), [each.requires_grad for each in arrays]
        self.derivative = wants_gradient(arrays) and Derivative.of(
            PYTORCH, node, arrays, self.wanted
        )

    def __call__(self, arrays: Sequence[Tensor]) -> Sequence[Tensor]:
        return _Eager.apply(self, *arrays) if self.derivative else self.run(arrays)


class _Eager(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, bound: Any, *arrays: Tensor) -> tuple[Tensor, ...]:
        ctx.key, ctx.derivative, ctx.wanted = bound, bound.derivative, bound.wanted
        found = bound.run(arrays)
        ctx.save_for_backward(*bound.derivative.saved(arrays, found))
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


def wants_gradient(arrays: Sequence[Tensor]) -> bool:
    """Tell whether autograd is to record what is made of some tensors."""
    return torch.is_grad_enabled() and any(each.requires_grad for each in arrays)


class _PyTorch(Library):
    xp, conjugates = torch, True

    def bind(self, node: Node, arrays: Sequence[Tensor]) -> Sequence[Tensor]:
        if tensors.is_plain(*arrays):
            return repeats.watched(_bound(node, arrays), arrays)
        for array in arrays:
            tensors.check_dense(array, "each tensor")
        if wants_gradient(arrays):
            refuse_without_gradient(node.operations[0], node.name)
        if tensors.is_transformed(*arrays):
            return _Transformed.apply(lambda: node, *arrays)  # or it would be taken apart
        return torch.ops.cumaccess.call(as_text(node), list(arrays))

    def owns(self, value: Any) -> bool:
        return isinstance(value, Tensor)

    def has_values(self, array: Tensor) -> bool:
        return tensors.is_plain(array)

    def may_want_gradient(self, array: Tensor) -> bool:
        return wants_gradient([array])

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
        return array if tensors.is_plain(array) and not array.requires_grad else array.detach()

    def vjp(
        self, function: Callable[..., Any], arguments: Sequence[Tensor], grads: Sequence[Tensor]
    ) -> Sequence[Tensor]:
        return torch.func.vjp(function, *arguments)[1](tuple(grads))

    def looped(self, function: Callable[..., Any], arrays: Sequence[Tensor]) -> Sequence[Tensor]:
        found = [function(*each) for each in zip(*map(torch.unbind, arrays), strict=True)]
        return [torch.stack(each) for each in zip(*found, strict=True)]


PYTORCH = _PyTorch()


def _bound(node: Node, arrays: Sequence[Tensor]) -> _Bound:
    if (signature := tensors.signature_of(arrays)) is None:
        return _Bound(node, arrays, repeats=False)
    if (found := _known.get((node, signature))) is None:
        remember(_known, (node, signature), found := _Bound(node, arrays, repeats=True))
    return found
