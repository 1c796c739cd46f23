"""PyTorch's gradients. Only a tensor that wants one gets the modules in here imported."""

from typing import Any

import numpy as np

from cumaccess_kernels.dtypes import kind_of

from .._arrays import is_tensor
from .._operations import Operation


def has_gradient(operation: Operation, dtype: np.dtype | None, x: Any, *others: Any) -> bool:
    """Tell whether PyTorch should record a call. Otherwise `adapt` refuses what requires that."""
    if not (is_tensor(x) and any(getattr(each, "requires_grad", False) for each in (x, *others))):
        return False
    from .._arrays.pytorch import check_tensor

    check_tensor(x, "x")
    inexact = x.is_floating_point() or x.is_complex() if dtype is None else kind_of(dtype) in "fc"
    return inexact and operation.differentiable
