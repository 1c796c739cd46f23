"""Scan a Series or a DataFrame."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ..._chunks import Link, Summary
from ..._operations import COUNT, MAX, MIN, PROD, STREAK, SUM, check_source
from ..._prepare import Prepared
from ..._scans.given import NOTHING, Given
from ..._scans.request import Request
from ..labels import without_na
from . import arguments, blocks, chunks
from .batches import Batch
from .blocks import Labelled
from .columns import Column
from .dtypes import column_for
from .positions import comparable_rows, labelled, ranks


def scan(
    request: Request, obj: Labelled, axis: object, numeric_only: object, given: Given
) -> Labelled:
    """Return a scan with the labels, class and metadata of `obj`."""
    index, is_plain = blocks.axis_number(axis, obj.ndim), given.is_empty
    if is_plain:
        obj, given = blocks.select(obj, numeric_only), NOTHING
    else:
        # Keys across the columns are for those that stay, but a key column need not be a number.
        obj = blocks.select(obj, numeric_only) if index else obj
        obj, given = arguments.with_names_resolved(obj, index, given)
        obj = chunks.select(obj, numeric_only, given.link)
        if given.link:
            obj = chunks.in_first_order(obj, given.link, given.reset)
            obj = chunks.in_first_dtypes(request, obj, given.link)
        given = arguments.aligned(obj, index, given)
    result = _scan_rows(request, obj, given) if index else scan_columns(request, obj, given)
    if request.operation.result == "label":
        if given.link:
            given.link.record_labels(obj.index)
        if given.shows:
            result = labelled(result, obj.axes[index], given.link)
    return result.__finalize__(obj, method=request.name)


def find_anchors(obj: Labelled, given: Given, anchors: dict[Any, Any]) -> None:
    """Note the labels that a chunk's frequencies would count from, if it were the first."""
    arguments.with_names_resolved(obj, 0, given._replace(link=Link(Summary(), anchors=anchors)))


def scan_columns(request: Request, obj: Labelled, given: Given) -> Labelled:
    """Scan down the columns. The arguments have no names or labels any more."""

    def prepare(batch: Batch) -> Any:
        own = given if obj.ndim == 1 or given is NOTHING else arguments.for_batch(given, batch)
        if own.link:
            link = own.link.of(0) if obj.ndim == 1 else chunks.for_batch(own.link, batch)
            own = own._replace(link=link)
        if column := column_for(batch.arrays[0], request.operation):
            return _prepare(request, batch, column, -1, own)
        if own.link and request.operation.locates:
            raise TypeError(
                f"{request.name} across partitions or batches needs numbers, dates or ordered "
                f"categories, not {batch.arrays[0].dtype}"
            )
        if not request.operation.keeps_masks:
            stand_ins = batch._replace(arrays=[stand_in(request, each) for each in batch.arrays])
            return _prepare(request, stand_ins, Column(None, np.dtype(float)), -1, own)
        # pandas refuses a dtype only by trying, so this has to run before the kernels do.
        parts = list(map(blocks.as_labelled, batch.arrays))
        if own.link:
            _pandas_own(request, parts[0].iloc[:0], 0, own._replace(link=None))
            return chunks.by_pandas(request, batch, own.link) if len(obj) else batch.arrays
        return [blocks.only_block(_pandas_own(request, part, 0, own)) for part in parts]

    def is_free(batch: Batch) -> bool:
        """Tell whether there are masks to copy, chunks to join or totals to check for overflow."""
        values = batch.arrays[0]
        return not isinstance(values, np.ndarray) and bool(column_for(values, request.operation))

    if not given.shows:  # preparing has filled in the summary
        blocks.prepared(obj, prepare)
        return obj
    # Keys and links are shared among the batches, and the current GPU is this thread's.
    is_apart = given is NOTHING and request.engine != "cuda"
    return blocks.mapped(obj, prepare, is_free if is_apart else None)


def stand_in(request: Request, values: Any) -> np.ndarray:
    """Return numbers that have the same positions or counts as values without a kernel."""
    if request.operation.locates:
        return ranks(values)
    if request.operation == COUNT:
        return np.where(pd.isna(values), np.float32(np.nan), np.float32(0))
    truths = without_na(values, False)
    check_source(STREAK, truths.dtype, request.name)
    return (truths != 0) & (truths == truths)


def _prepare(request: Request, batch: Batch, column: Column, axis: int, given: Given) -> Prepared:
    data = batch.numbers(column)
    request = request if request.operation.locates else column.adjusted(request)
    if not request.operation.keeps_masks:
        return request.prepare(data, axis, given).then(partial(batch.split, None))
    fits = batch.is_copied(column) and request.result_dtype(data.dtype) == data.dtype
    out = data if fits and (column.masked or not _lacks_keys(given)) else None
    work = request.prepare(data, axis, _in_terms_of(column, given), out)
    if out is None:
        column.place(work)
    return work.then(partial(batch.split, column))


def _lacks_keys(given: Given) -> bool:
    """Tell whether a key is missing, which changes the result's dtype."""
    return given.by is not None and given.by.on_host.keyless is not None


def _in_terms_of(column: Column, given: Given) -> Given:
    if given is NOTHING:
        return given
    values = {name: getattr(given, name) for name in ("initial", "lower", "upper")}
    return given._replace(**{k: column.encoded(k, v) for k, v in values.items() if v is not None})


def _scan_rows(request: Request, frame: pd.DataFrame, given: Given) -> pd.DataFrame:
    """Scan across the columns, in their common dtype."""
    operation, out = request.operation, None
    if (
        request.dtype is not None
        and request.dtype.kind in "iu"
        and len(blocks.dtypes_of(frame)) > 1
    ):
        frame = _cast(request, frame)
    common = blocks.common_dtype(frame, _beyond_pandas(request, given) or request.dtype is not None)
    if operation.locates:
        values = comparable_rows(frame)
    elif not operation.keeps_masks and not operation.takes(common):
        values = np.column_stack([stand_in(request, each) for each in blocks.column_arrays(frame)])
    elif not operation.takes(common) or common.kind in "mM":
        return _scan_rows_by_column(request, frame, common, given)
    elif (
        not blocks.is_one_array(frame)
        and not _lacks_keys(given)
        and np.can_cast(common, request.result_dtype(common))
    ):
        # Gathering makes the only copy.
        values = out = frame.to_numpy(request.result_dtype(common), copy=True)
    else:
        values = frame.to_numpy(common)
    values = request.prepare(values, 1, _in_terms_of(Column(values, values.dtype), given), out)()
    return frame._constructor(
        values, index=frame.index.view(), columns=frame.columns.view(), copy=False
    )


def _beyond_pandas(request: Request, given: Given) -> bool:
    """Tell whether pandas has no such scan, so that its rules for mixed rows do not apply."""
    return request.operation not in (SUM, PROD, MIN, MAX) or given.cuts


def _cast(request: Request, frame: pd.DataFrame) -> pd.DataFrame:
    """Apply `dtype` to each column, so that no integer passes through a common float."""
    alone = request._replace(
        operation=SUM if request.operation.name == "sum" else PROD, exclusive=False
    )

    def cast(values: Any) -> Any:  # by a scan of one step
        return alone.run(values[None], 0)[0] if request.operation.takes(values.dtype) else values

    return blocks.mapped(frame, lambda batch: list(map(cast, batch.arrays)))


def _scan_rows_by_column(
    request: Request, frame: pd.DataFrame, common: Any, given: Given
) -> pd.DataFrame:
    # Across different extension dtypes, pandas' own methods work on objects.
    alike = len(blocks.dtypes_of(frame)) == 1
    if (
        alike
        or _beyond_pandas(request, given)
        or (common.kind in "mM" and isinstance(common, np.dtype))
    ):
        arrays = blocks.column_arrays(frame if alike else frame.astype(common))
        if column := column_for(arrays[0], request.operation):
            rows = Batch(arrays, stacked=True)
            own = arguments.transposed(given)
            return blocks.from_columns(frame, _prepare(request, rows, column, 0, own)())
    return _pandas_own(request, frame, 1, given)


def _pandas_own(request: Request, obj: Labelled, axis: int, given: Given) -> Labelled:
    if request.operation.name not in ("sum", "prod", "min", "max"):
        dtypes = blocks.describe_dtypes(obj)
        raise TypeError(
            f"{request.name} needs real numbers in NumPy, nullable or Arrow form, not {dtypes}"
        )
    method = blocks.own_method(
        obj,
        request.name,
        exclusive=request.exclusive,
        gaps=request.skipna and request.gaps != "keep",
        reverse=request.reverse,
        dtype=request.dtype is not None,
        engine=request.engine == "cuda",
        **{name: value is not None for name, value in given._asdict().items()},
    )
    return method(axis=axis, skipna=request.skipna)
