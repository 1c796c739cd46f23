"""`.cum` on a DataArray, a Dataset or a DataTree."""

import re
from collections.abc import Mapping
from functools import wraps
from inspect import Parameter, Signature, signature
from typing import Any

import xarray as xr

from .._hosts.xarray.host import groupings, run_on_nodes
from .._planning import Call
from .accessor import Accessor, uncache
from .public import Container

_DIM = """dim : mapping, optional
    One dim with its window: a number of steps, or a fixed span of time such as "7D".
**windows
    The same as a keyword, as in ``time=5``.
"""


def _apply(call: Call, cum: Any, dim: object = None, keep_attrs: object = None) -> Any:
    if call.operation.reach and isinstance(dim, Mapping):  # whose numbers would be lost
        raise TypeError(f"dim must be a name, with any periods beside it, not the mapping {dim!r}")
    return run_on_nodes(cum._run, cum._with_keys(call), cum._obj, dim, keep_attrs, cum._source)


def _none_skips(given: dict[str, Any]) -> None:
    if given.get("skipna", True) is None:  # the default of xarray's own methods
        given["skipna"] = True


_XARRAY = Container(
    _apply,
    'xr.DataArray({data}, {{"year": {labels}}}).cum{reduce}.{name}({arguments})',
    positional=("dim", "periods"),
    named=("keep_attrs",),
    defaults={"skipna": True},
    translate=_none_skips,
    as_array=".values",
)


def _with_window_by_dim(opener: Any) -> Any:
    """Turn ``rolling(window, dim, ...)`` into xarray's ``rolling({dim: window}, ...)``."""
    parameters = dict(signature(opener).parameters)
    del parameters["window"]

    @wraps(opener)
    def rolling(self: Any, dim: Any = None, *args: Any, **keywords: Any) -> Any:
        windows = {name: keywords.pop(name) for name in [*keywords] if name not in parameters}
        given = [*(dim.items() if isinstance(dim, Mapping) else ()), *windows.items()]
        if len(given) != 1 or not isinstance(dim, Mapping | None):
            raise ValueError(
                "rolling needs one dim with its window, as in rolling(time=5) or "
                f'rolling({{"time": "7D"}}), not {dict(given) or dim!r}'
            )
        ((dim, window),) = given
        return opener(self, window, dim, *args, **keywords)

    windows = Parameter("windows", Parameter.VAR_KEYWORD)
    vars(rolling)["__signature__"] = Signature([*parameters.values(), windows])
    rolling.__doc__ = re.sub(r"(?ms)^window : .*?(?=^min_periods : )", _DIM, opener.__doc__)
    return rolling


@xr.register_dataarray_accessor("cum")
@xr.register_dataset_accessor("cum")
@xr.register_datatree_accessor("cum")
class XarrayAccessor(Accessor, container=_XARRAY):
    """Scans and rounding, which keep the shape and the labels, and reductions under `reduce`."""

    def _group(self, by: Any, order_by: Any, dropna: bool) -> Any:
        return groupings(self._obj, self._source, by, order_by, dropna)

    @property
    def _is_lazy(self) -> bool:
        return self._obj.__dask_graph__() is not None

    @property
    def _has_columns(self) -> bool:
        return isinstance(self._obj, xr.Dataset)

    @staticmethod
    def _window_example(container: Container, family: str, arguments: str) -> str:
        arguments = f"year={arguments}" if family == "rolling" else arguments
        return Accessor._window_example(container, family, arguments)

    @classmethod
    def _opener(cls, family: str, positional: list[str]) -> Any:
        if family == "rolling":
            return _with_window_by_dim(super()._opener(family, ["window", "dim", *positional[1:]]))
        return super()._opener(family, ["dim"] if family == "ewm" else ["dim", *positional])


uncache(xr.DataArray, xr.Dataset, xr.DataTree)
