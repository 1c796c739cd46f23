"""PyTorch tensors."""

from collections.abc import Sequence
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
from .base import Array, Substitutes
from .host import ForeignArray

# The public way builds an object, and takes several microseconds.
current_stream = getattr(
    _C, "_cuda_getCurrentRawStream", lambda gpu: torch.cuda.current_stream(gpu).cuda_stream
)
# The dispatch modes that record or fake each operation. Others, such as counters, do no harm.
_TRACING_MODES = tuple(_C._TorchDispatchModeKey.__members__.values())
_PRE_DISPATCH = _C.DispatchKey.PreDispatch
_PLAIN_DISPATCH, _IS_ROCM = torch.Tensor.__torch_dispatch__, torch.version.hip is not None
_is_legacy_batch = _C._functorch.is_legacy_batchedtensor
USUAL_TYPES = torch.Tensor, torch.nn.Parameter
_SIGNED = ((np.dtype(np.uint64), np.dtype(np.int64)),)
_ONLY = "Only array functions whose x is a tensor"


def adapt_tensor(tensor: torch.Tensor, name: str) -> Array:
    """Return the adapter for a tensor, unless that would lose its gradient or escape a trace."""
    if not is_plain(tensor):
        check_dense(tensor, name)
        raise TypeError(
            f"{name} is traced, inside torch.func, dual or without memory. {_ONLY} take that"
        )
    if tensor.requires_grad and torch.is_grad_enabled():
        raise TypeError(
            f"{name} requires a gradient. {_ONLY} have one; pass .detach() or use torch.no_grad()"
        )
    return view_of(tensor)


def view_of(tensor: torch.Tensor) -> Array:
    """Return the adapter for the memory of a plain tensor."""
    # A conjugate view only notes that its memory means something else, and autograd's zero tensor
    # has none. A copy has the values, but is no `out`.
    address = _address(tensor)
    if (tensor.is_conj() or tensor.is_neg()) if address else tensor._is_zerotensor():
        array = view_of(tensor.detach().clone())
        array.read_only = True
        return array
    array = (_on_host if tensor.is_cpu else _on_gpu)(tensor, address)
    array.after_write = lambda: torch.autograd.graph.increment_version(tensor)
    array.substitutes = substitutes_for(array.dtype)
    return array


def substitutes_for(dtype: np.dtype) -> Substitutes:
    """Return PyTorch's result dtypes. Totals of small unsigned integers are signed."""
    return _SIGNED if dtype.kind == "u" and dtype.itemsize < 8 else ()


def is_plain(*tensors: torch.Tensor) -> bool:
    """Tell whether tensors are just their memory and, at most, a backward gradient."""
    if _is_tracing() or _C._are_functorch_transforms_active():
        return False
    for tensor in tensors:
        if type(tensor).__torch_dispatch__ != _PLAIN_DISPATCH or not _is_dense(tensor):
            return False
        if not (tensor.is_cpu or tensor.is_cuda) or _is_dual(tensor):
            return False
        try:
            tensor.data_ptr()
        except RuntimeError:  # a wrapper that has outlived its transformation
            return False
    return True


def signature_of(tensors: Sequence[torch.Tensor]) -> tuple[Any, ...] | None:
    """Return all that a call on some tensors depends on but their values, or None if unsure.

    It is quick, since a call that finds its signature in a cache skips all other checks.
    """
    if _is_tracing() or _C._are_functorch_transforms_active() or forward_ad._current_level >= 0:
        return None
    found: tuple[Any, ...] = torch.is_grad_enabled(), _C._is_any_autocast_enabled() and _autocasts()
    for each in tensors:
        if type(each) not in USUAL_TYPES:
            return None
        try:
            address, kind = each.data_ptr(), each.dtype
            found += kind, each.shape, each.stride(), address % 16, each.device, each.requires_grad
        except RuntimeError:
            return None
        may_be_null = address <= each.storage_offset() * 16
        if may_be_null or each.is_neg() or (kind.is_complex and each.is_conj()):
            return None
    return found


def _autocasts() -> tuple[bool, bool]:
    return torch.is_autocast_enabled("cpu"), torch.is_autocast_enabled("cuda")


def is_transformed(*tensors: torch.Tensor) -> bool:
    """Tell whether `torch.func` or forward mode may want to batch or differentiate a call."""
    if _C._are_functorch_transforms_active():
        return not any(map(torch._is_functional_tensor, tensors))
    return any(map(_is_dual, tensors))


def _is_dual(tensor: torch.Tensor) -> bool:
    return forward_ad._current_level >= 0 and forward_ad.unpack_dual(tensor).tangent is not None


def _is_tracing() -> bool:
    if _C._len_torch_dispatch_stack() and any(map(_C._get_dispatch_mode, _TRACING_MODES)):
        return True
    return _C._dispatch_tls_is_dispatch_key_included(_PRE_DISPATCH) or _C._is_tracing()


def _is_dense(tensor: torch.Tensor) -> bool:
    is_on_rocm = _IS_ROCM and tensor.is_cuda
    return tensor.layout is torch.strided and not (
        tensor.is_nested or tensor.is_quantized or is_on_rocm
    )


def check_dense(tensor: torch.Tensor, name: str) -> None:
    """Raise, with the cause, if no kernel could ever take a tensor."""
    causes = {
        "nested: pad it, or pack its sequences": tensor.is_nested,
        "sparse: call to_dense()": tensor.layout is not torch.strided,
        "quantized: call dequantize()": tensor.is_quantized,
        "distributed: call to_local() or full_tensor()": hasattr(tensor, "device_mesh"),
        "in a batch of gradients: use torch.func.jacrev or torch.vmap": _is_legacy_batch(tensor),
        "on ROCm": _IS_ROCM and tensor.is_cuda,
        f"on {tensor.device.type}": not (tensor.is_cpu or tensor.is_cuda or tensor.is_meta),
    }
    for cause, holds in causes.items():
        if holds:
            raise TypeError(f"{name} must be dense, on the CPU or on CUDA, but is {cause}")


def _outline(tensor: torch.Tensor) -> Outline:
    dtype = numpy_dtype(tensor.dtype)
    strides = tuple([stride * dtype.itemsize for stride in tensor.stride()])
    return Outline(tuple(tensor.shape), strides, dtype, tensor)


def _address(tensor: torch.Tensor) -> int:
    """Return a tensor's address, or null if its storage has none. A view would add its offset."""
    address, offset = tensor.data_ptr(), tensor.storage_offset()
    return 0 if offset and address == offset * tensor.itemsize else address


@cache
def numpy_dtype(dtype: torch.dtype) -> np.dtype:
    """Return NumPy's dtype, or raise if the engines have no such."""
    return check_dtype_name(str(dtype).removeprefix("torch."))


@cache  # NumPy takes microseconds to spell a name
def torch_dtype(dtype: np.dtype) -> torch.dtype:
    """Return PyTorch's dtype."""
    return getattr(torch, dtype.name)


def _on_host(tensor: torch.Tensor, address: int) -> Array:
    return ForeignArray(as_numpy(_outline(tensor), address), from_numpy)


def _on_gpu(tensor: torch.Tensor, address: int) -> Array:
    adapter, stream_type = _gpu_classes()
    device = tensor.get_device()
    return adapter(_outline(tensor), address, stream_type(device, current_stream(device)))


@cache
def _gpu_classes() -> tuple[Any, Any]:
    support.require()
    from cumaccess_kernels.cuda.driver import Stream

    from .device import CudaTensor

    return CudaTensor, Stream


def from_numpy(array: np.ndarray) -> torch.Tensor:
    """Return a tensor with the same memory."""
    if array.dtype == BFLOAT16:
        return torch.from_numpy(array.view(np.int16)).view(torch.bfloat16)
    return torch.from_numpy(array)
