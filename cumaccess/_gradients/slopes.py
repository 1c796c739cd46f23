"""Gradients of any scan whose step is `after = f(before, value)`, from the two slopes of `f`.

The gradient of each `after` is that of its own result, plus that of the next one times a slope.
That is a sum with decay, taken the other way.
"""

import torch
from torch import Tensor

from .._operations import CLAMPED, COUNT, DECAYED, LOGSUMEXP, PROD, SUM
from .._scans.given import Given
from .._scans.request import Request


def gradients(
    request: Request, given: Given, values: Tensor, grad: Tensor, axis: int
) -> tuple[Tensor, Tensor, Tensor]:
    """Return what each element adds to the gradients of the values, `initial` and `decay`."""
    if grad.is_complex():
        raise TypeError("with by or reset, complex scans have first gradients only, and no initial")
    skipped = values.isnan() & request.skipna
    grad = grad.masked_fill(skipped, 0) if request.gaps == "keep" else grad
    decays = request.operation == DECAYED  # even at a step that is skipped
    before, after = (
        request._replace(dtype=None, exclusive=each, gaps="fill")
        .run(values, axis, given)
        .masked_fill(skipped & (not decays), 0)
        for each in (True, False)
    )
    slopes = _slopes(request, given, before, values.masked_fill(skipped, 0), after)
    by_before, by_value = (each.to(grad).expand_as(grad) for each in slopes)
    idle = skipped & by_before.isnan() if decays else skipped
    by_before, before = by_before.masked_fill(idle, 1), before.masked_fill(idle, 0)

    gathering = request.helper(DECAYED)._replace(reverse=not request.reverse, exclusive=True)
    later = gathering.run(
        grad if request.exclusive else by_before * grad,
        axis,
        given.runs()._replace(decay=by_before),
    )
    of_after = later if request.exclusive else later + grad
    of_before = of_after * by_before + (grad if request.exclusive else 0)
    if given.initial is not None:  # which is the `before` of each run's first element
        earlier = request.helper(COUNT)._replace(exclusive=True).run(skipped, axis, given.runs())
        of_before = of_before.masked_fill(earlier > 0, 0)
    return (of_after * by_value).masked_fill(skipped, 0), of_before, of_after * before


def _slopes(
    request: Request, given: Given, before: Tensor, values: Tensor, after: Tensor
) -> tuple[Tensor, Tensor]:
    """Return how `after` changes with `before`, and with the value."""
    operation, one = request.operation, values.new_ones(())
    if operation in (SUM, DECAYED):
        return one if given.decay is None else given.decay, one
    if operation == PROD:
        return values, before
    if operation == LOGSUMEXP:
        return _share(before, after), _share(values, after)
    if operation == CLAMPED:
        total = before + values
        bounds = (None if each is None else float(each) for each in (given.lower, given.upper))
        inside = total.clamp(*bounds) == total
        return inside, inside
    # Of equal extremes, that at the lowest position counts.
    replaces = (values == after) & ((before != after) | request.reverse)
    replaces |= values.isnan() & ~before.isnan()
    return ~replaces, replaces


def _share(part: Tensor, whole: Tensor) -> Tensor:
    """Return `exp(part - whole)`, without the NaN of two infinities."""
    distance = (part - whole).masked_fill(part == torch.inf, 0)
    return distance.masked_fill(part == -torch.inf, -torch.inf).exp()
