"""An operation that only moves values takes any dtype: it moves their numbers, which pick them."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from cumaccess_kernels.dtypes import BOOL

from .._arrays import is_lazy
from .._checks import check_axis
from .._chunked import Context
from .._chunked.casts import forget_dtype
from .._chunked.summary import Lookup
from .._execution.keys import values_of
from .._execution.scalars import check_scalar
from .._planning import Call
from .columns import Pending
from .labels import among

_FILL = -2  # the number that stands for the argument `fill_value`


def needs_gather(call: Call, x: Any, context: Context | None) -> bool:
    """Tell whether a call on an array is to go that way, as it must if earlier batches did."""
    if not (call.operation.moves_values and (isinstance(x, np.ndarray) or is_lazy(x))):
        return False
    went_so = context is not None and context.owners[0] in context.before.lookups
    return went_so or not call.operation.takes(x.dtype)


class Gather(Pending):
    """The scan of a NumPy array of any shape, or of an array of pandas'."""

    def __init__(self, call: Call, values: Any, axis: Any, context: Context | None = None) -> None:
        self.axis, self.values = check_axis(axis, values.ndim), values
        if context and context.earlier() and context.owners[0] not in context.before.lookups:
            earlier = context.earlier()[0].dtype
            if not forget_dtype(call.operation, context):
                raise TypeError(
                    f"the data must stay {earlier} throughout, not turn into {values.dtype}"
                )
        is_numpy = isinstance(values, np.ndarray)
        steps = np.moveaxis(values.astype(object, copy=False), self.axis, 0) if is_numpy else values
        # Elements are numbered step by step, so that all chunks agree.
        self.flat = pd.Index(steps.ravel(), steps.dtype, False, tupleize_cols=False)
        self.start = context.start * steps.size // max(len(steps), 1) if context else 0
        numbers = np.arange(self.start, self.start + steps.size).reshape(steps.shape)
        # A shift moves missing values too, and its fill is none of the numbers.
        self.shifts, self.fill = call.reach is not None, call.inputs.get("fill_value")
        if self.fill is not None and values.dtype == BOOL:
            self.fill = bool(check_scalar("fill_value", self.fill, BOOL))
        call = call if self.fill is None else call.with_inputs(fill_value=_FILL)
        skipped = False if self.shifts else np.asarray(pd.isna(steps))
        self.numbers = np.ma.MaskedArray(numbers, skipped)
        data = np.moveaxis(self.numbers, 0, self.axis)
        super().__init__(call, data, self.axis, context)
        groups = self.task.inputs.groups
        self.null_keys = groups.factorized.null_keys if groups else None
        lacks_missing = is_numpy and values.dtype.kind not in "fc"
        lacks_missing &= self.null_keys is not None or self._shifts_in_others(call)
        dtype = np.dtype(object) if lacks_missing or not is_numpy else values.dtype
        self.plan = replace(self.plan, dtype=dtype, is_masked=False)

    def _shifts_in_others(self, call: Call) -> bool:
        """Tell whether a shift may bring in values that the data's dtype does not hold."""
        if not (call.reach and any(call.reach)):
            return False
        if self.fill is None or self.values.dtype != BOOL:
            return True
        if not (context := self.context):
            return False
        groups = self.task.inputs.groups
        keys = groups.listing(False).keys if groups and groups.length else None
        earlier = context.before_groups(keys).lookups.get(context.owners[0])
        return earlier is not None and not all(map(pd.api.types.is_bool, earlier.values))

    def __call__(self) -> Any:
        found, context, start = super().__call__(), self.context, self.start
        owner = context.owners[0] if context else None
        if context and context.own is not None and self.flat.size:
            own = context.own.pointed_at(owner)
            own = own[(own >= start) & (own < start + self.flat.size)]
            context.own.lookups[owner] = Lookup(own, self.flat[own - start])
        if found is None:
            return self.values
        found = np.moveaxis(found, self.axis, 0)
        # A value that a fill leaves missing stays as it is, be that None or NaN.
        unfound = -1 if self.shifts else self.numbers.data
        found = np.where(np.ma.getmaskarray(found), unfound, found.data)
        if self.null_keys is not None:
            found[self.null_keys] = -1
        earlier = context.before.lookups.get(owner) if context else None
        places, values = among(found.ravel(), start, self.flat, earlier)
        result = pd.api.extensions.take(values_of(values), places, allow_fill=True)
        if self.fill is not None:
            result = _filled(result, found.ravel() == _FILL, self.fill)
        if not isinstance(self.values, np.ndarray):
            return result
        result = np.asarray(result, object).astype(self.plan.dtype, copy=False)
        return np.moveaxis(result.reshape(found.shape), 0, self.axis)


def _filled(values: Any, where: np.ndarray, fill: Any) -> Any:
    """Return an array with the argument `fill_value` in some places."""
    if pd.api.types.is_list_like(fill):
        raise ValueError(f"fill_value must be a scalar, not {fill!r}")
    places = np.where(where, -1, np.arange(len(where)))
    try:
        return pd.api.extensions.take(values, places, allow_fill=True, fill_value=fill)
    except (TypeError, ValueError):
        raise ValueError(
            f"fill_value must fit the result's dtype, {values.dtype}, which {fill!r} does not"
        ) from None
