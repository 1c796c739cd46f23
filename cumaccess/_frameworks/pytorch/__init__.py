"""PyTorch's gradients. Only a tensor that wants one gets the modules in here imported."""

from typing import Any

from cumaccess_kernels.dtypes import kind_of

from ..._arrays import is_tensor
from ..._planning import Call


def has_gradient(call: Call, x: Any) -> bool:
    """Tell whether PyTorch should record a call. Otherwise `adapt` refuses what requires that."""
    if call.operation.slopes is None or not (hasattr(x, "requires_grad") and is_tensor(x)):
        return False
    if not any(getattr(each, "requires_grad", False) for each in (x, *call.inputs.values())):
        return False
    from ..._arrays.pytorch import check_tensor

    check_tensor(x, "x")
    dtype = call.dtype
    return x.is_floating_point() or x.is_complex() if dtype is None else kind_of(dtype) in "fc"
