"""Scan the variables of an xarray object."""

from collections.abc import Hashable
from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from ..._arrays import adapt, is_lazy
from ..._chunks.dtypes import like_earlier
from ..._functions import routes
from ..._groups import values_of
from ..._operations import COUNT, LOGSUMEXP, MAX, MIN, PROD, SUM
from ..._scans.given import NOTHING, Given
from ..._scans.request import Request
from ..pandas import scans as pandas_scans
from . import arguments, attrs, batches, chunks, trees, variables
from .variables import Dims, Host, Labelled, Pending

_IN_TURN = SUM, PROD, MIN, MAX, LOGSUMEXP  # for which a scan of a scan has a meaning


def scan(request: Request, obj: Host, dim: Dims, keep_attrs: object, given: Given) -> Any:
    """Return a scan with the dims, coords and name of `obj`."""
    dims, keep = variables.check_dims(dim, trees.dims_of(obj)), variables.keeps_attrs(keep_attrs)
    used = [name for name, value in zip(given._fields, given, strict=True) if value is not None]
    if used or request.operation not in _IN_TURN:
        variables.check_single(dims, used[0] if used else request.operation.name)

    def scan_node(node: Labelled, path: str) -> Labelled:
        if not used:
            return _scan(request, node, dims, keep, None)
        own = trees.for_node(given, path)
        has_data = dims[0] in node.dims and (isinstance(obj, xr.DataArray) or node.data_vars)
        if (own.cuts or own.link) and has_data:
            node, own = arguments.with_names_resolved(node, dims[0], own)
        if own.link:
            batches.check_alike(node, dims[0], own.link)
        return _scan(request, node, dims, keep, own)

    return trees.each_node(obj, scan_node)


def _scan(
    request: Request, obj: Labelled, dims: list[Hashable], keep: bool, given: Given | None
) -> Labelled:
    def prepare(name: Hashable, variable: xr.Variable) -> Pending | None:
        own = [each for each in dims if each in variable.dims]
        if own and (isinstance(obj, xr.DataArray) or _is_wanted(request, variable)):
            aligned = (
                arguments.for_variable(given, obj, name, variable, own[0]) if given else NOTHING
            )
            if aligned.link and isinstance(obj, xr.Dataset):
                aligned = aligned._replace(link=aligned.link.of(name))
            return _prepare(request, obj, variable, own, aligned)
        return None

    result = variables.in_same_shape(obj, prepare, keep)
    if given and given.link and request.operation.result == "label":
        given.link.record_labels(chunks.labels_of(obj, dims[0], given.link))
    return result


def _is_wanted(request: Request, variable: xr.Variable) -> bool:
    """Tell whether a Dataset's variable is to be scanned or refused, rather than passed through."""
    if variables.has_meaning(request.operation, variable):
        return True
    # Numbers among objects or as decimals would pass for results. Categories are only labels.
    is_opaque = variable.dtype.kind == "O" and variable.dtype.name != "category"
    return is_opaque and variables.holds_numbers(variable)


def _prepare(
    request: Request, obj: Labelled, variable: xr.Variable, dims: list[Hashable], given: Given
) -> Pending:
    first, *rest = variable.get_axis_num(dims)
    job: Any
    # The states of a count are alike for all data.
    link = None if request.operation.result == "count" else given.link
    variable = batches.in_first_dtype(variable, link) if link else variable
    if (series := variables.as_series(variable)) is not None:
        job = partial(_scan_series, request, series, given)
    else:
        data = variable.data
        if request.operation == COUNT and not COUNT.takes(variable.dtype):
            data = variables.mapped(_to_count, data, request, np.float32)
        data = like_earlier(data, link) if link else data
        if is_lazy(data):
            job = variables.ready(routes.scan(request, data, first, given))
        else:
            job = request.prepare(data, first, given, name="the data")

    def run() -> xr.Variable:
        data = job()
        for axis in rest:
            in_place = not is_lazy(data) and adapt(data, "the data").is_writable()
            data = routes.scan(request, data, axis, out=data if in_place else None)
        if request.operation.result != "label":
            return variables.with_data(variable, data, attrs.of_result(request.operation, variable))
        coordinate = obj[dims[0]]
        kept = attrs.of_result(request.operation, variable, coordinate)
        if given.link:
            coordinate, data = chunks.among_labels(
                obj, dims[0], variables.on_host(data), given.link
            )
        may_lack = (
            request.exclusive or given.by is not None or variables.may_skip(request, variable)
        )
        labels = variables.labels_at(coordinate, data, may_lack)
        return xr.Variable(variable.dims, labels, kept, attrs.encoding_of(variable))

    return run


def _to_count(values: Any, request: Request) -> np.ndarray:
    return pandas_scans.stand_in(request, values)


def _scan_series(request: Request, series: Any, given: Given) -> Any:
    plain = request._replace(operation=request.operation.unlabelled)
    return values_of(pandas_scans.scan_columns(plain, series, given))
