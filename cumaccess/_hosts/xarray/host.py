"""A DataArray, a Dataset or a node of a tree as a host: its names, and how inputs align with it."""

from collections.abc import Callable, Hashable
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr
from xarray.groupers import Grouper

from ..._arrays import is_lazy
from ..._chunked import Context
from ..._execution.keys import Key
from ..._operations import Keyword
from ..._planning import Call
from .. import periods
from ..host import BatchAxis, Host, is_name
from ..labels import check_labelled, in_first_zone, positions_of
from ..naming import Grouping, NamingHost
from . import batches, groups, inputs, reductions, rounding, scans, trees, variables
from .variables import Dims, Labelled


class Groupings(NamedTuple):
    """What `groupby` keeps of an object: its dim, and the groups of each node that has it."""

    dim: Hashable
    nodes: dict[str, Grouping]


def groupings(obj: Any, source: Any, by: Any, order_by: Any, dropna: bool) -> Groupings:
    """Factorize some keys, which tell the dim."""
    _refuse_groupers(by)
    nodes = trees.nodes_of(obj)
    dim = _dim_of(obj, source, [by, order_by])
    if dim is None:
        raise ValueError(
            "groupby needs to know its dim: give the name of a coordinate or variable with one "
            f"dim, or such a DataArray, not {by if is_name(by) else type(by).__name__!r}"
        )
    hosts = {
        at: XarrayHost(node, [dim], source=source) for at, node in nodes.items() if dim in node.dims
    }
    return Groupings(dim, {at: host.grouping(by, order_by, dropna) for at, host in hosts.items()})


def _refuse_groupers(by: Any) -> None:
    for key in by if isinstance(by, list) else [by]:
        if isinstance(key, Grouper):
            raise TypeError(
                f"by takes no {type(key).__name__}: give a name or a DataArray of keys or, for "
                'periods, reset="MS" or a pd.Grouper'
            )


def _dim_of(obj: Any, source: Any, keys: list[Any]) -> Hashable:
    """Return the one dim along which some keys or frequencies lie, or None."""
    if len(known := trees.dims_of(obj)) == 1:
        return known[0]
    found: set[Hashable] = set()
    for node in trees.nodes_of(obj if source is None else source).values():
        for key in (k for each in keys for k in (each if isinstance(each, list) else [each])):
            name = getattr(key, "key", None) or getattr(key, "level", None)
            name = name if isinstance(key, pd.Grouper) else key
            if isinstance(named := _named(node, name) if is_name(name) else key, xr.DataArray):
                found.update(named.dims)
            elif periods.is_frequency(key) and not (isinstance(key, pd.Grouper) and name):
                found.update(dim for dim in node.dims if periods.has_times(node.get_index(dim)))
    return found.pop() if len(found) == 1 and found <= set(known) else None


def run_on_nodes(
    run: Callable[[Host, Call], Any],
    call: Call,
    obj: Any,
    dim: Dims,
    keep_attrs: object,
    source: Any = None,
) -> Any:
    """Return what `run` makes of an object as a host or, for a tree, of each of its nodes."""
    known, operation, by = trees.dims_of(obj), call.operation, call.inputs.get("by")
    _refuse_groupers(by)
    if isinstance(by, Groupings) and by.dim not in known:
        raise ValueError(f"the groups lie along {by.dim!r}, which the chosen variables lack")
    if dim is None and isinstance(by, Groupings):
        dim = by.dim
    elif dim is None and call.span == "reduce" and call.is_segmented:
        dim = _dim_of(obj, source, [by, call.inputs.get("reset")])
    dims, keep = variables.check_dims(dim, known), variables.keeps_attrs(keep_attrs)
    if isinstance(by, Groupings) and dims != [by.dim]:
        raise ValueError(f"dim must be {by.dim!r}, along which the groups lie, not {dim!r}")
    if dim is None:  # a flat position is a number, but there is no flat label
        by_dim = operation.result == "label" and len(dims) != 1
    else:
        by_dim = operation.locates and not variables.is_single(dim, known)
    if operation.infers_dtypes:
        variables.check_single(dims, operation.name)
    elif call.inputs or (
        call.span == "scan" and not operation.ufunc
    ):  # or a scan of a scan will do
        variables.check_single(dims, next(iter(call.inputs), operation.name))
    elif call.span == "reduce" and by_dim and not isinstance(obj, xr.DataArray):
        variables.check_single(dims, operation.name)

    is_whole = (dim is None or dim is ...) and not (call.is_segmented or operation.infers_dtypes)

    def on_node(node: Labelled, path: str) -> Any:
        host = XarrayHost(node, dims, keep, path, is_whole, by_dim, source)
        own = call.with_inputs(by=by.nodes.get(path)) if isinstance(by, Groupings) else call
        return run(host, trees.for_node(own, path))

    return trees.each_node(obj, on_node)


class XarrayHost(NamingHost):
    """The coordinates and the variables that lie along the dim have names.

    If the object was chosen from a `source`, that has the names, and no variable is left out.
    """

    kind = "xarray"
    nameable = "a coordinate or a variable"

    def __init__(
        self,
        obj: Any,
        dims: list[Hashable],
        keep: bool = True,
        path: str = ".",
        is_whole: bool = False,
        by_dim: bool = False,
        source: Any = None,
    ) -> None:
        self.obj, self.dims, self.keep_attrs, self.path = obj, dims, keep, path
        self.is_whole, self.by_dim = is_whole, by_dim  # as `reductions.reduce` takes them
        self.source, self.named = source, []
        self.passed: set[Hashable] = set()  # the times, if they are one, which stay as they are
        self._found: dict[Hashable, xr.DataArray | None] = {}  # a part of a date takes long

    def apply(self, call: Call, context: Context | None = None) -> Any:
        if context is None:
            return super().apply(call)
        (dim,), given = self.dims, self.obj
        self.obj = batches.in_first_order(given, context)
        if self.obj is not given:
            check_labelled(context)
        if (local := in_first_zone(self.labels, context)).dtype == self.labels.dtype:
            return super().apply(call, context)
        # So that a part of a date, such as "time.month", is that of the first batch's zone.
        self.obj = self.obj.assign_coords({dim: (dim, local, given[dim].attrs)})
        return super().apply(call, context).assign_coords({dim: given[dim].variable})

    def scan(self, call: Call) -> Labelled:
        return scans.scan(call, self.obj, self.dims, self.keep_attrs, self.context, self.passed)

    def reduce(self, call: Call) -> Any:
        obj, dims, keep = self.obj, self.dims, self.keep_attrs
        by = call.inputs.get("by")
        if by is None or (self.is_one_group and by.order is None):
            call = call.with_inputs(by=None)
            return reductions.reduce(call, obj, dims, keep, self.is_whole, self.by_dim)
        if call.keepdims:
            raise ValueError("keepdims cannot be combined with by, reset or groupby")
        if self.is_one_group:
            new = groups.NewDims({}, np.array(0))
        else:
            new = groups.new_dims(by, set(obj.dims) - set(dims), self._find)
        return reductions.reduce(call, obj, dims, keep, False, False, new)

    def map(self, call: Call) -> Labelled:
        return rounding.round_numbers(call, self.obj, self.keep_attrs)

    def batch_axis(self) -> BatchAxis | None:
        variables.check_single(self.dims, "an Accumulator")
        if (dim := self.dims[0]) not in self.obj.dims:
            return None
        arrays = batches.data_variables(self.obj).values()
        depths = {each.ndim - each.get_axis_num(dim) for each in arrays if dim in each.dims}
        return BatchAxis(len(self.labels), depths or {1}, self.labels, dim)

    def resolve(self, call: Call) -> Call:
        is_dataset = isinstance(self.obj, xr.Dataset)
        if call.inputs and (self.dims[0] not in self.obj.dims or (is_dataset and not self.obj)):
            call = call._replace(inputs={})  # there is nothing to scan
        elif call.is_segmented or self.context or (call.inputs and call.operation.family):
            call = super().resolve(call)
            if is_dataset and self.source is None:
                self.obj = self.obj.drop_vars([n for n in self.named if n in self.obj.data_vars])
        if self.context:
            batches.check_alike(self.obj, self.dims[0], self.context)
        return call

    def align(self, name: str, keyword: Keyword, value: Any) -> Any:
        return inputs.aligned(name, keyword, value, self.obj, self.dims[0])

    @property
    def labels(self) -> pd.Index:
        return self.obj.get_index(self.dims[0])

    def has(self, key: Any) -> bool:
        return is_name(key) and self._find(key) is not None

    def find(self, argument: str, name: Any) -> Any:
        return self._find(name)

    def grouper_labels(self, argument: str, grouper: pd.Grouper) -> pd.Index:
        name = next(each for each in (grouper.key, grouper.level, *self.dims) if each is not None)
        stays = grouper.key is None and self.has(name)  # in the result, as a level does
        labels = self._along(argument, self._find(name) if stays else name).to_index()
        return labels if labels.nlevels > 1 else labels.rename(name)

    def key_in_order(self, argument: str, key: Any) -> Key:
        if isinstance(key, pd.Series):
            return Key(key.iloc[positions_of(self.labels, key.index, argument)], key.name)
        if not (is_name(key) or isinstance(key, xr.DataArray)):
            return Key(key)
        variable = self._along(argument, key)
        values = variable.data if (series := variables.as_series(variable)) is None else series
        return Key(values, self.find(argument, key).name if is_name(key) else key.name)

    def times_in_order(self, argument: str, times: Any) -> Any:
        if isinstance(times, pd.Series):
            return times.iloc[positions_of(self.labels, times.index, argument)]
        if is_name(times):
            times = self.look_up(argument, times)
        if not isinstance(times, xr.DataArray):
            return times
        if times.variable is batches.data_variables(self.obj).get(times.name):
            self.passed.add(times.name)
        variable = self._along(argument, times)
        is_plain = is_lazy(variable.data) and variable.dtype.kind in "mM"
        return variable.data if is_plain else variable.compute().to_index()

    def _along(self, argument: str, key: Any) -> xr.Variable:
        """Return keys or times that are given by name or as a DataArray."""
        found = key if isinstance(key, xr.DataArray) else self.take(argument, key)
        if list(found.dims) != self.dims:
            raise ValueError(f"{argument} must have the one dim {self.dims[0]!r}, not {found.dims}")
        return inputs.with_labels_of(self.obj, argument, found).variable

    def _find(self, name: Any) -> xr.DataArray | None:
        if name not in self._found:
            self._found[name] = _named(self.obj if self.source is None else self.source, name)
        return self._found[name]


def _named(obj: Labelled, name: Any) -> xr.DataArray | None:
    """Return what a name stands for. That may be a part of a date, as in "time.month"."""
    with suppress(KeyError, AttributeError, TypeError):
        return obj[name] if isinstance(obj, xr.Dataset) else obj.coords[name]
    dim, _, part = str(name).partition(".")  # xarray itself cannot, if dates have a time zone
    values = np.asarray(getattr(obj.indexes.get(dim), part, None))
    return xr.DataArray(values, dims=obj[dim].dims, name=part) if values.ndim == 1 else None
