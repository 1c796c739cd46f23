"""PyTorch tensors."""

from functools import cache
from typing import Any

import numpy as np
import torch
from torch import _C
from torch.autograd import forward_ad

from cumaccess_kernels.cuda import support
from cumaccess_kernels.dtypes import BFLOAT16
from cumaccess_kernels.views import Outline, as_numpy

from .._checks import check_dtype_name
from .base import Array
from .host import ForeignArray

# The public way builds an object, and takes several microseconds.
_current_stream = getattr(
    _C, "_cuda_getCurrentRawStream", lambda gpu: torch.cuda.current_stream(gpu).cuda_stream
)
# The dispatch modes that record or fake each operation. Others, such as counters, do no harm.
_TRACING_MODES = tuple(_C._TorchDispatchModeKey.__members__.values())
_PRE_DISPATCH = _C.DispatchKey.PreDispatch


def adapt_tensor(tensor: torch.Tensor, name: str) -> Array:
    """Return the adapter for a tensor, unless that would lose its gradient."""
    check_tensor(tensor, name)
    if tensor.requires_grad and torch.is_grad_enabled():
        raise TypeError(
            f"{name} requires a gradient, which this call does not have: only sums, products, "
            "minima, maxima and logcumsumexp of floats do, without out. Pass .detach() or use "
            "torch.no_grad()"
        )
    # A conjugate view only notes that its memory means something else, and autograd's zero tensor
    # has none. A copy has the values, but is no `out`.
    address = _address(tensor)
    if (tensor.is_conj() or tensor.is_neg()) if address else tensor._is_zerotensor():
        array = adapt_tensor(tensor.clone(), name)
        array.read_only = True
        return array
    array = (_on_host if tensor.is_cpu else _on_gpu)(tensor, address)
    array.after_write = lambda: torch.autograd.graph.increment_version(tensor)
    return array


def check_tensor(tensor: torch.Tensor, name: str) -> None:
    """Raise unless a tensor is its memory and, at most, a backward gradient."""
    if forward_ad._current_level >= 0 and forward_ad.unpack_dual(tensor).tangent is not None:
        raise TypeError(f"{name} has a forward-mode gradient, but only backward ones are supported")
    if _is_tracing():
        raise TypeError(
            f"{name} is being traced, as by make_fx, torch.export or torch.jit.trace, which would "
            "record the result as a constant. Call cumaccess outside the trace"
        )
    if not _is_plain(tensor):
        raise TypeError(
            f"{name} must be a dense tensor with memory of its own, on the CPU or on CUDA: "
            "not sparse, nested, quantized, distributed, or inside torch.func"
        )


def _is_tracing() -> bool:
    if _C._len_torch_dispatch_stack() and any(map(_C._get_dispatch_mode, _TRACING_MODES)):
        return True
    return _C._dispatch_tls_is_dispatch_key_included(_PRE_DISPATCH) or _C._is_tracing()


def _is_plain(tensor: torch.Tensor) -> bool:
    if tensor.layout != torch.strided or tensor.is_nested or tensor.is_quantized:
        return False
    if type(tensor).__torch_dispatch__ != torch.Tensor.__torch_dispatch__:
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


def _address(tensor: torch.Tensor) -> int:
    """Return a tensor's address, or null if its storage has none. A view would add its offset."""
    address, offset = tensor.data_ptr(), tensor.storage_offset()
    return 0 if offset and address == offset * tensor.itemsize else address


@cache
def _numpy_dtype(dtype: torch.dtype) -> np.dtype:
    return check_dtype_name(str(dtype).removeprefix("torch."))


def _on_host(tensor: torch.Tensor, address: int) -> Array:
    return ForeignArray(as_numpy(_outline(tensor), address), _from_numpy)


def _on_gpu(tensor: torch.Tensor, address: int) -> Array:
    adapter, stream_type = _gpu_classes()
    device = tensor.get_device()
    return adapter(_outline(tensor), address, stream_type(device, _current_stream(device)))


@cache
def _gpu_classes() -> tuple[Any, Any]:
    support.require()
    from cumaccess_kernels.cuda.driver import Stream

    from .device import CudaTensor

    return CudaTensor, Stream


def _from_numpy(array: np.ndarray) -> torch.Tensor:
    if array.dtype == BFLOAT16:
        return torch.from_numpy(array.view(np.int16)).view(torch.bfloat16)
    return torch.from_numpy(array)
