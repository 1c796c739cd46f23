"""PyTorch tensors."""

from functools import cache
from typing import Any

import numpy as np
import torch
from torch.autograd import forward_ad

from cumaccess_kernels.cuda import support
from cumaccess_kernels.dtypes import BFLOAT16
from cumaccess_kernels.views import Outline, as_numpy

from .._checks import check_dtype_name
from .base import Array
from .host import Guest

# The public way builds an object, and takes several microseconds.
_current_stream = getattr(
    torch._C, "_cuda_getCurrentRawStream", lambda gpu: torch.cuda.current_stream(gpu).cuda_stream
)


def adapt_tensor(tensor: torch.Tensor, name: str) -> Array:
    """Return the adapter for a tensor, unless that would lose its gradient."""
    check_tensor(tensor, name)
    if tensor.requires_grad and torch.is_grad_enabled():
        raise TypeError(
            f"{name} requires a gradient, which this call does not have: only sums, products, "
            "minima, maxima and logcumsumexp of floats do, without out. Pass .detach() or use "
            "torch.no_grad()"
        )
    # A conjugate view only notes that its memory means something else. Its copy is no `out`.
    writable = not (tensor.is_conj() or tensor.is_neg())
    resolved = tensor if writable else tensor.resolve_conj().resolve_neg()
    array = (_on_host if tensor.is_cpu else _on_gpu)(resolved)
    array.read_only = not writable
    array.after_write = lambda: torch.autograd.graph.increment_version(tensor)
    return array


def check_tensor(tensor: torch.Tensor, name: str) -> None:
    """Raise unless a tensor is its memory and, at most, a backward gradient."""
    if forward_ad.unpack_dual(tensor).tangent is not None:
        raise TypeError(f"{name} has a forward-mode gradient, but only backward ones are supported")
    if not _is_plain(tensor):
        raise TypeError(
            f"{name} must be a dense tensor with memory of its own, on the CPU or on CUDA: "
            "not sparse, nested, quantized, distributed, or inside torch.func or a trace"
        )


def _is_plain(tensor: torch.Tensor) -> bool:
    if tensor.layout != torch.strided or tensor.is_nested or tensor.is_quantized:
        return False
    if type(tensor).__torch_dispatch__ != torch.Tensor.__torch_dispatch__ or torch.jit.is_tracing():
        return False
    try:
        tensor.data_ptr()
    except RuntimeError:
        return False
    return tensor.is_cpu or (tensor.is_cuda and torch.version.hip is None)


def _outline(tensor: torch.Tensor) -> Outline:
    dtype = _numpy_dtype(tensor.dtype)
    strides = tuple([stride * dtype.itemsize for stride in tensor.stride()])
    return Outline(tuple(tensor.shape), strides, dtype, tensor)


@cache
def _numpy_dtype(dtype: torch.dtype) -> np.dtype:
    return check_dtype_name(str(dtype).removeprefix("torch."))


def _on_host(tensor: torch.Tensor) -> Array:
    return Guest(as_numpy(_outline(tensor), tensor.data_ptr()), _from_numpy)


def _on_gpu(tensor: torch.Tensor) -> Array:
    adapter, queue = _gpu_classes()
    device = tensor.get_device()
    return adapter(_outline(tensor), tensor.data_ptr(), queue(device, _current_stream(device)))


@cache
def _gpu_classes() -> tuple[Any, Any]:
    support.require()
    from cumaccess_kernels.cuda.driver import Queue

    from .device import CudaTensor

    return CudaTensor, Queue


def _from_numpy(array: np.ndarray) -> torch.Tensor:
    if array.dtype == BFLOAT16:
        return torch.from_numpy(array.view(np.int16)).view(torch.bfloat16)
    return torch.from_numpy(array)
