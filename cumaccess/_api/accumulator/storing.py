"""An accumulator as plain data: NumPy's arrays, in Python's lists and dicts.

None of our classes and none of pandas' or xarray's containers is in it, since their pickles may
change. Single values that have no plainer form, such as a Decimal, stay as they are. So does
a user's function or `Operator`.

The states are laid out as the operators have them. To change an operator's state, or anything here,
raise `VERSION`, migrate in `restored`, and add a sample to the tests beside the older ones.
"""

from collections.abc import Mapping
from contextlib import suppress
from datetime import tzinfo
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import xarray as xr

from cumaccess_kernels.jobs import Reach

from ..._arrays import loaded
from ..._checks import check_dtype
from ..._chunked import Summary
from ..._chunked.course import Course
from ..._chunked.driver import Track
from ..._chunked.rows import Rows
from ..._chunked.states import States
from ..._chunked.store import Store
from ..._chunked.summary import Lookup
from ..._chunked.tails import Tail
from ..._execution.transfers import on_host
from ..._hosts.pandas.chunks import LastResult
from . import migrating
from .progress import Progress

VERSION = 6
_GROUPER = "key", "level", "freq", "dropna", "closed", "label", "origin", "offset"


def stored(method: Any, keywords: dict[str, Any], progress: Progress) -> dict[str, Any]:
    """Return the state to pickle."""
    if keywords.get("dtype") is not None:
        keywords = keywords | {"dtype": check_dtype("dtype", keywords["dtype"])}
    return {
        "version": VERSION,
        "method": method,
        "keywords": {name: _plain(value) for name, value in keywords.items()},
        "container": progress.container,
        "tracks": {path: _plain_track(track) for path, track in progress.tracks.items()},
    }


def restored(state: dict[str, Any]) -> tuple[Any, dict[str, Any], Progress]:
    """Undo `stored`."""
    version: Any = state.get("version")
    if version not in range(1, VERSION + 1):
        raise ValueError(
            f"this Accumulator was stored in format {version!r}, by a newer cumaccess. This one "
            f"reads formats up to {VERSION}: upgrade it to load the state"
        )
    keywords = {name: _revived(value) for name, value in state["keywords"].items()}
    method, container, tracks = state["method"], state["container"], {}
    for path, plain in state["tracks"].items():
        summary = _revived_summary(plain if version >= 3 else migrating.with_lookups(plain))
        anchors = {name: _revived(each) for name, each in plain["anchors"].items()}
        if version < 2:
            summary, anchors = migrating.from_format_1(method, keywords, summary, anchors)
        if version < 3:
            summary = migrating.from_format_2(container, summary)
        tracks[path] = Track(Store.of(summary), plain["length"], anchors)
    return method, keywords, Progress(container, tracks)


def _plain_track(track: Track) -> dict[str, Any]:
    summary = track.store.whole()
    rows = summary.rows
    return {
        "length": track.length,
        "anchors": {name: _plain(each) for name, each in track.anchors.items()},
        "states": {name: _plain_states(each) for name, each in summary.states.items()},
        "keys": _plain(summary.keys),
        "lookups": {name: _plain(list(each)) for name, each in summary.lookups.items()},
        "facts": _plain(summary.facts),
        "course": summary.course and list(summary.course[:5]),
        "rows": rows and rows._asdict() | {"reach": rows.reach._asdict()},
    }


def _revived_summary(track: dict[str, Any]) -> Summary:
    states = {name: _revived_states(each) for name, each in track["states"].items()}
    lookups = {name: Lookup(*_revived(each)) for name, each in track["lookups"].items()}
    course = Course(*track["course"]) if track.get("course") else None
    summary = Summary(states, _revived(track["keys"]), lookups, _revived(track["facts"]), course)
    if rows := track.get("rows"):
        summary.rows = Rows(**rows | {"reach": Reach(**rows["reach"])})
    return summary


def _plain_states(states: States | Tail | LastResult) -> dict[str, Any]:
    if isinstance(states, Tail):
        return states._asdict()
    if isinstance(states, LastResult):
        return {"last": _plain(states.values), "method": states.method, "skipna": states.skipna}
    run, cuts = ([np.array(field) for field in each] for each in (states.run, states.cuts))
    return {"dtype": states.dtype, "masked": states.masked, "run": run, "cuts": cuts}


def _revived_states(states: dict[str, Any]) -> States | Tail | LastResult:
    if "values" in states:
        return Tail(**states)
    if "last" in states:
        return LastResult(_revived(states["last"]), states["method"], states["skipna"])
    return States(states["dtype"], states["masked"], tuple(states["run"]), tuple(states["cuts"]))


def _plain(value: Any) -> Any:
    """Return a value as it is or, if it is not plain, as a dict of its kind and its parts."""
    if isinstance(value, loaded("polars", "Expr")):
        return _column_name(value)
    kind, *parts = _parts(value) or [None]
    return value if kind is None else {"kind": kind, "parts": list(map(_plain, parts))}


def _column_name(expression: Any) -> str:
    if not expression.meta.is_column():
        raise TypeError(
            f"an Accumulator cannot store {expression}, which another version of polars could not "
            "read. Add it to each batch as a column and name that, or give it to update"
        )
    return expression.meta.output_name()


def _parts(value: Any) -> list[Any] | None:
    if isinstance(value, list):
        return ["list", *value]
    if type(value) is tuple and any(_plain(each) is not each for each in value):
        return ["tuple", *value]
    if isinstance(value, xr.DataTree):
        return ["tree", value.to_dict()]
    if isinstance(value, xr.Dataset):
        return ["dataset", dict(value.data_vars)]
    if isinstance(value, Mapping):
        return ["dict", list(value), list(value.values())]
    if isinstance(value, xr.DataArray):
        labels = {dim: value.indexes[dim] for dim in value.dims if dim in value.indexes}
        return ["labelled", _on_host(value.data), value.dims, labels]
    if isinstance(value, pd.MultiIndex):
        return ["levels", *map(value.get_level_values, range(value.nlevels))]
    if isinstance(value, pd.Series):
        return ["series", _values(value), value.dtype, value.index]
    if isinstance(value, pd.DatetimeIndex) and value.tz is not None:
        return ["zoned", value.tz_convert(None).to_numpy(copy=True), value.tz]
    if isinstance(value, pd.Timestamp) and value.tz is not None:
        return ["instant", value.to_datetime64(), value.tz]
    # By name, since pandas 2 makes zones with pytz, which pandas 3 does not install.
    if isinstance(value, tzinfo) and (
        name := value.key if isinstance(value, ZoneInfo) else getattr(value, "zone", None)
    ):
        return ["zone name", name]
    if isinstance(value, pd.Index):
        return ["index", _values(value), value.dtype]
    if isinstance(value, pd.arrays.ArrowExtensionArray) and isinstance(value.dtype, pd.ArrowDtype):
        return ["arrow values", _arrow_stream(value)]
    if isinstance(value, pd.api.extensions.ExtensionDtype):
        return _dtype_parts(value)
    if isinstance(value, pd.offsets.BaseOffset):
        return _by_name("offset", value, value.freqstr)
    if isinstance(value, pd.Grouper):
        return [
            "grouper",
            {name: getattr(value, name) for name in _GROUPER if hasattr(value, name)},
        ]
    if hasattr(value, "__dlpack__") and not isinstance(value, np.ndarray):
        return ["array", _on_host(value)]
    return None


def _values(obj: pd.Series | pd.Index) -> Any:
    if isinstance(obj.dtype, pd.ArrowDtype):  # as objects, nested integers would turn into floats
        return obj.array
    return obj.to_numpy(None if isinstance(obj.dtype, np.dtype) else object, copy=True)


def _dtype_parts(dtype: Any) -> list[Any] | None:
    if isinstance(dtype, pd.CategoricalDtype):
        return ["categories", dtype.categories, dtype.ordered]
    if isinstance(dtype, pd.ArrowDtype):
        return ["arrow", np.frombuffer(_schema(dtype), np.uint8).copy()]
    if isinstance(dtype, pd.DatetimeTZDtype):
        return ["zone", dtype.unit, dtype.tz]
    if isinstance(dtype, pd.StringDtype):
        return ["strings", dtype.storage, *([] if dtype.na_value is pd.NA else [np.nan])]
    return _by_name("dtype", dtype, str(dtype))


def _by_name(kind: str, value: Any, name: str) -> list[Any] | None:
    """Return a value's name, if that says it all. If not, the value must pickle itself."""
    with suppress(TypeError, ValueError, NotImplementedError):
        if _MAKERS[kind](name) == value:
            return [kind, name]
    return None


def _on_host(array: Any) -> Any:
    return array if isinstance(array, np.ndarray) else on_host(array, "a keyword")


def _schema(dtype: pd.ArrowDtype) -> Any:
    """Return an Arrow type in Arrow's own format, since pandas cannot parse all of their names."""
    import pyarrow as pa

    return pa.schema([("", dtype.pyarrow_dtype)]).serialize()


def _arrow_dtype(schema: np.ndarray) -> pd.ArrowDtype:
    import pyarrow as pa

    return pd.ArrowDtype(pa.ipc.read_schema(pa.py_buffer(schema)).types[0])


def _arrow_stream(values: pd.arrays.ArrowExtensionArray) -> np.ndarray:
    import pyarrow as pa

    table, sink = pa.table({"": values.__arrow_array__()}), pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as stream:
        stream.write_table(table)
    return np.frombuffer(sink.getvalue(), np.uint8).copy()


def _arrow_values(stream: np.ndarray) -> pd.arrays.ArrowExtensionArray:
    import pyarrow as pa

    return pd.arrays.ArrowExtensionArray(pa.ipc.open_stream(stream.tobytes()).read_all()[0])


_MAKERS: dict[str, Any] = {
    "list": lambda *items: list(items),
    "tuple": lambda *items: items,
    "dict": lambda keys, values: dict(zip(keys, values, strict=True)),
    "tree": xr.DataTree.from_dict,
    "dataset": xr.Dataset,
    "labelled": lambda data, dims, labels: xr.DataArray(data, labels, dims),
    "levels": lambda *levels: pd.MultiIndex.from_arrays(levels),
    "index": lambda values, dtype: pd.Index(values, dtype, tupleize_cols=False),
    "series": lambda values, dtype, index: pd.Series(values, index, dtype),
    "zoned": lambda times, zone: pd.DatetimeIndex(times, tz="UTC").tz_convert(zone),
    "instant": lambda time, zone: pd.Timestamp(time, tz="UTC").tz_convert(zone),
    "zone name": lambda name: pd.DatetimeTZDtype(tz=name).tz,
    "zone": pd.DatetimeTZDtype,
    "strings": pd.StringDtype,
    "offset": pd.tseries.frequencies.to_offset,
    "categories": pd.CategoricalDtype,
    "arrow": _arrow_dtype,
    "arrow values": _arrow_values,
    "dtype": pd.api.types.pandas_dtype,
    "grouper": lambda settings: pd.Grouper(**settings),
    "array": np.asarray,
}


def _revived(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    return _MAKERS[value["kind"]](*map(_revived, value["parts"]))
