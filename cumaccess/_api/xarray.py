"""`.cum` on a DataArray, a Dataset or a DataTree."""

from typing import Any

import xarray as xr

from .._hosts.xarray.host import each_node
from .._planning import Call
from .accessor import Accessor, uncache
from .public import Container


def _apply(call: Call, cum: Any, dim: object = None, keep_attrs: object = None) -> Any:
    return each_node(cum._run, call, cum._obj, dim, keep_attrs)


def _none_skips(given: dict[str, Any]) -> None:
    if given.get("skipna", True) is None:  # the default of xarray's own methods
        given["skipna"] = True


_XARRAY = Container(
    _apply,
    'xr.DataArray({data}, {{"year": {labels}}}).cum{reduce}.{name}({arguments})',
    positional=("dim",),
    named=("keep_attrs",),
    defaults={"skipna": True},
    translate=_none_skips,
    as_list=".values.tolist()",
)


@xr.register_dataarray_accessor("cum")
@xr.register_dataset_accessor("cum")
@xr.register_datatree_accessor("cum")
class XarrayAccessor(Accessor, container=_XARRAY):
    """Scans and rounding, which keep the shape and the labels, and reductions under `reduce`."""


uncache(xr.DataArray, xr.Dataset, xr.DataTree)
