"""A call on one column. Its inputs have no names or expressions any more."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from ..._arrays.polars import as_input, series_of
from ..._chunked import Context
from ..._chunked.casts import like_earlier
from ..._operations import Keyword, Role
from ..._planning import Call
from ..columns import Pending, keeps_dtype, masked, unmasked, with_nulls
from ..host import map_inputs
from ..moves import Gather
from .dtypes import Nullable, Picked, cast_exactly, column_for

_EXACT = 2**53  # up to which float64 has every integer


def prepare(call: Call, values: pl.Series, context: Context | None = None) -> Any:
    """Check a scan or a reduction, and return what is pending, or else the result itself."""
    operation, column = call.operation, column_for(values.dtype, call.operation)
    call = map_inputs(call, partial(_for_column, values))
    if column is None and context and operation.moves_values:
        return _moved_as_objects(call, values, context)
    if column is None:
        column = _picked(call, values, context)
    data = masked(*column.numbers(values))
    call = map_inputs(call, partial(_encoded, column))
    if context and operation.has_typed_states:
        data = like_earlier(data, context, narrows=not operation.infers_dtypes)
        column.dtype = data.dtype
    call = column.adjusted(call)
    fits = call.span == "scan" and data.flags.writeable and operation.keeps_masks
    is_spare = fits and keeps_dtype(call, True) and call.result_dtype(data.dtype) == data.dtype
    work = Pending(call, data, 0, context, data if is_spare else None)
    if not operation.keeps_masks:
        return work.then(lambda result: series_of(*with_nulls(operation, result)))
    if operation.is_serial:
        work.then(_as_without_nulls(call, data))
    return work.then(lambda result: column.restored(*unmasked(result)))


def _for_column(values: pl.Series, name: str, keyword: Keyword, value: Any) -> Any:
    if not isinstance(value, Mapping | pl.DataFrame) or values.dtype == pl.Struct:
        return value
    if values.name not in value:
        raise ValueError(f"{name} must have all the data's columns, but lacks {values.name!r}")
    return value[values.name]


def _picked(call: Call, values: pl.Series, context: Context | None) -> Picked:
    """Return the column for a dtype that has no numbers, if an operation needs none."""
    operation, kind = call.operation, values.dtype
    has_ranks = operation.reads == "order" and not (kind.is_nested() or kind == pl.Object)
    if not (operation.reads == "validity" or (has_ranks and not context)):
        hint = "; cast it to Float64" * kind.is_decimal() + " in batches" * has_ranks
        raise TypeError(f"{call.name}{operation.qualifier} cannot be computed of {kind}{hint}")
    typed = (_as_kind(k, v, kind) for k, v in call.inputs.items() if call.keywords[k].is_typed)
    return Picked(pl.concat([values, *typed], rechunk=False), operation.reads == "order")


def _encoded(column: Nullable, name: str, keyword: Keyword, value: Any) -> Any:
    """Return an input in the terms of a column's `numbers`."""
    if keyword.is_typed and column.encodes:
        value = masked(*column.numbers(_as_kind(name, value, column.kind)))
    elif isinstance(value, pl.Series):
        kind, value = value.dtype, as_input(value)
        if keyword.gap is False and kind not in (pl.Boolean, pl.Null):
            raise TypeError(f"{name} must be Boolean, not {kind}; for keys or periods, use by")
        if isinstance(value, pl.Series):
            raise TypeError(f"{name} must be integers or floats here, not {kind}; cast it")
    return value.reshape(()) if keyword.role is Role.SCALAR and np.shape(value) == (1,) else value


def _as_kind(name: str, value: Any, kind: Any) -> pl.Series:
    if isinstance(value, np.ndarray | np.generic) and value.dtype != object:
        data, mask = unmasked(np.ma.ravel(value))
        coarse = data.dtype.kind in "mM" and np.can_cast(data.dtype, f"{data.dtype.kind}8[ms]")
        value = series_of(data.astype(f"{data.dtype.kind}8[ms]") if coarse else data, mask)
    elif not isinstance(value, pl.Series):
        is_many = isinstance(value, list | tuple | np.ndarray) and not kind.is_nested()
        value = pl.Series(list(value) if is_many else [value])
    if (cast := cast_exactly(value, kind)) is None:
        shown = value.drop_nulls().head(5).to_list()
        raise ValueError(f"{name} must fit the result's dtype, {kind}, which {shown} does not")
    return cast


def _moved_as_objects(call: Call, values: pl.Series, context: Context) -> pl.Series:
    """Fill or shift a batch. The values that later ones may need are then stored as Python's."""
    kind = values.dtype

    def plain(name: str, keyword: Keyword, value: Any) -> Any:
        return _as_kind(name, value, kind).item() if keyword.is_typed else as_input(value)

    objects = np.fromiter(values.to_list(), object, len(values))
    moved = Gather(map_inputs(call, plain), objects, 0, context)()
    return pl.Series([None if type(each) is float else each for each in moved], dtype=kind)


def _as_without_nulls(call: Call, data: np.ma.MaskedArray) -> Callable[[Any], Any]:
    """Return the cast of a recurrence's result to the dtype that it has without nulls.

    Integers become floats so that a step can see a NaN, but a schema cannot depend on that.
    """
    given = {name: each for name, each in call.arguments.items() if np.ma.is_masked(each)}
    whole = call.with_inputs(**{name: each.data for name, each in given.items()})
    dtype = Pending(whole, data.data, 0).plan.dtype
    widened = [e for e in (data, *given.values()) if e.dtype.kind in "iu" and np.ma.is_masked(e)]

    def cast(result: Any) -> Any:
        if result.dtype == dtype or dtype.kind == "f":
            return result.astype(dtype, copy=False)
        with np.errstate(invalid="ignore"):
            values = (found := result.filled(0)).astype(dtype)
        sizes = (abs(each.astype(float)) for each in (result, *widened))
        if (values != found).any() or any(np.ma.filled(e >= _EXACT, False).any() for e in sizes):
            raise ValueError(
                "a null reaches the step as NaN, so it computes in float64, which is not exact for "
                f"these values of {dtype}; fill the nulls, or cast the data to Float64"
            )
        return np.ma.MaskedArray(values, result.mask)

    return cast
