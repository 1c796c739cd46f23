"""Which of a variable's attrs, and what of its encoding, still hold for a result."""

from typing import Any, TypeAlias

import xarray as xr

from ..._operations import Operation
from . import links

Attrs: TypeAlias = dict[Any, Any]

# By these a reader masks, rescales or casts what it reads. "dtype" is xarray's mark of a bool,
# and rioxarray reads the last two.
_DECODING = {"_FillValue", "missing_value", "valid_range", "valid_min", "valid_max"}
_DECODING |= {"scale_factor", "add_offset", "_Unsigned", "dtype", "fill_value", "nodata"}
_OF_OLD_VALUES = {"actual_range", "actual_min", "actual_max", "unpacked_valid_range"}
_OF_OLD_VALUES |= {
    "least_significant_digit",
    "quantization",
    "quantization_nsb",
    "quantization_nsd",
}
_OF_COORDINATES = links.OF_COORDINATES | links.ROLES | {"compress", "computed_standard_name"}
_NEVER = frozenset(_DECODING | _OF_OLD_VALUES | _OF_COORDINATES)

_FLAGS = frozenset({"flag_values", "flag_masks", "flag_meanings"})
_CALENDAR = {"calendar", "month_lengths", "leap_year", "leap_month"}

# What each sort of result loses. Each line adds to the one before.
_NOT_OF_EXTREMES = _NEVER | {"ancillary_variables"}  # which are about single values
_NOT_OF_LEVELS = _NOT_OF_EXTREMES | _FLAGS
_NOT_OF_AMOUNTS = _NOT_OF_LEVELS | _CALENDAR | {"units_metadata"}
_NOT_OF_OTHERS = _NOT_OF_AMOUNTS | {"units", "standard_name"}  # a standard name implies units


def of_result(
    operation: Operation, source: xr.Variable, coordinate: xr.DataArray | None = None
) -> Attrs:
    """Return the attrs of a scan or a reduction. Labels come from a `coordinate`."""
    if coordinate is not None:
        labels = _without(coordinate.attrs, _NOT_OF_EXTREMES | links.OF_DATA)
        return labels | _whereabouts(source.attrs)
    if not source.attrs:
        return {}
    if operation.locates or operation.result == "count":
        return _whereabouts(source.attrs)
    if operation.result == "value":
        lost = _NOT_OF_EXTREMES
    elif operation.measures == "level":
        lost = _NOT_OF_LEVELS
    elif operation.measures == "amount" and not _holds_dates(source):
        lost = _NOT_OF_AMOUNTS
    else:
        lost = _NOT_OF_OTHERS
    return _without(source.attrs, lost)


def of_groups(key: xr.DataArray | None) -> Attrs:
    """Return the attrs of the labels that a reduction gives the groups or periods of a key."""
    lost = _OF_OLD_VALUES | links.OF_COORDINATES | links.ROLES | {"ancillary_variables"}
    return {} if key is None else _without(key.attrs, frozenset(lost))


def of_rounded(source: xr.Variable, decimals: int) -> Attrs:
    """Return the attrs of rounded values. Flags are whole numbers."""
    return _without(source.attrs, _NEVER if decimals >= 0 else _NEVER | _FLAGS)


def encoding_of(source: xr.Variable) -> Attrs:
    """Return a result's encoding: only links, since the source's packing suits no new values."""
    found = _whereabouts(source.encoding) if source.encoding else {}
    # xarray lists the coordinates afresh, but would leave out those that another link names.
    return {} if found.keys() == {"coordinates"} else found


def _without(attrs: Attrs, lost: frozenset[str]) -> Attrs:
    return {key: value for key, value in attrs.items() if key not in lost}


def _whereabouts(attrs: Attrs) -> Attrs:
    """Return the attrs that say where the values lie, and nothing of what they are."""
    kept = links.OF_DATA | {"location"} if "mesh" in attrs else links.OF_DATA
    return {key: value for key, value in attrs.items() if key in kept}


def _holds_dates(variable: xr.Variable) -> bool:
    """Tell whether values are dates, or numbers that a reader would take for dates."""
    return variable.dtype.kind == "M" or " since " in str(variable.attrs.get("units"))
