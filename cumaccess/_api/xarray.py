"""`.cum` on a DataArray, a Dataset or a DataTree."""

from collections.abc import Mapping
from inspect import Parameter, Signature, signature
from typing import Any

import xarray as xr

from .._hosts.xarray.host import each_node
from .._operations.keywords import declared
from .._operations.spans import RollingKeywords
from .._planning import Call
from .accessor import Accessor, uncache
from .public import Container

_ROLLING = {k: v for k, v in declared(RollingKeywords).items() if k != "window"}
_DIM = """dim : mapping, optional
    One dim with its window: a number of steps, or a fixed span of time such as "7D".
**windows
    The same as a keyword, as in ``time=5``."""


def _apply(call: Call, cum: Any, dim: object = None, keep_attrs: object = None) -> Any:
    return each_node(cum._run, call, cum._obj, dim, keep_attrs)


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
    as_list=".values.tolist()",
)


@xr.register_dataarray_accessor("cum")
@xr.register_dataset_accessor("cum")
@xr.register_datatree_accessor("cum")
class XarrayAccessor(Accessor, container=_XARRAY):
    """Scans and rounding, which keep the shape and the labels, and reductions under `reduce`."""

    @staticmethod
    def _window_example(container: Container, family: str, arguments: str) -> str:
        arguments = f"year={arguments}" if family == "rolling" else arguments
        return Accessor._window_example(container, family, arguments)

    @classmethod
    def _opener(cls, family: str, positional: list[str]) -> Any:
        if family != "rolling":
            return super()._opener(family, ["dim", *positional[: family == "expanding"]])
        by_name = super()._opener(family, positional)

        def rolling(self: Any, dim: Any = None, *args: Any, **keywords: Any) -> Any:
            windows = {k: keywords.pop(k) for k in keywords.keys() - _ROLLING.keys()}
            if (
                not isinstance(dim, Mapping | None)
                or len(windows := {**(dim or {}), **windows}) != 1
            ):
                raise ValueError(
                    'rolling needs one dim with its window, as in rolling(time=5) or rolling({"time": '
                    f'"7D"}}), not {windows or dim!r}'
                )
            ((dim, window),) = windows.items()
            opened = by_name(self, window, *args, **keywords)
            opened._keywords["dim"] = dim
            return opened

        own, _, *rest = signature(by_name).parameters.values()
        dim, others = (
            Parameter("dim", own.kind, default=None),
            Parameter("windows", own.VAR_KEYWORD),
        )
        vars(rolling)["__signature__"] = Signature([own, dim, *rest, others])
        rolling.__qualname__, rolling.__module__ = "rolling", "cumaccess"
        rolling.__doc__ = by_name.__doc__.replace(
            f"window : {declared(RollingKeywords)['window'].doc}", _DIM
        )
        return rolling


uncache(xr.DataArray, xr.Dataset, xr.DataTree)
