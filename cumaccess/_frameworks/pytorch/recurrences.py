"""Gradients of any scan whose step is `after = f(before, value)`, from the two slopes of `f`.

The gradient of each `after` is that of its own result, plus that of the next one times a slope.
That is a sum with decay, taken the other way.
"""

from collections.abc import Callable

import torch
from torch import Tensor

from ..._operations.counts import COUNT
from ..._operations.totals import DECAYED
from ..._planning import Call


def gradients(
    scan: Callable[[Call, Tensor], Tensor], call: Call, values: Tensor, grad: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    """Return what each element adds to the gradients of the values, `initial` and `decay`."""
    if grad.is_complex():
        raise TypeError(
            "with by or reset, complex scans have first gradients only, and no initial; "
            "nor may that differ by step"
        )
    skipped = values.isnan() & call.skipna
    grad = grad.masked_fill(skipped, 0) if call.gaps == "keep" else grad
    decays = "decay" in call.inputs  # even at a step that is skipped
    before, after = (
        scan(call._replace(dtype=None, exclusive=each, gaps="fill"), values).masked_fill(
            skipped & (not decays), 0
        )
        for each in (True, False)
    )
    assert call.operation.slopes
    keywords = {**call.inputs, "reverse": call.reverse}
    slopes = call.operation.slopes(before, values.masked_fill(skipped, 0), after, keywords)
    by_before, by_value = (torch.as_tensor(each).to(grad).expand_as(grad) for each in slopes)
    idle = skipped & by_before.isnan() if decays else skipped
    by_before, before = by_before.masked_fill(idle, 1), before.masked_fill(idle, 0)

    gathering = call.helper(DECAYED)._replace(reverse=not call.reverse, exclusive=True)
    later = scan(
        gathering.with_inputs(decay=by_before), grad if call.exclusive else by_before * grad
    )
    of_after = later if call.exclusive else later + grad
    of_before = of_after * by_before + (grad if call.exclusive else 0)
    if "initial" in call.inputs:  # which is the `before` of each run's first element
        earlier = scan(call.helper(COUNT)._replace(exclusive=True), skipped)
        of_before = of_before.masked_fill(earlier > 0, 0)
    return (of_after * by_value).masked_fill(skipped, 0), of_before, of_after * before
