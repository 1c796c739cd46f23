"""A small column of every dtype that pandas has."""

from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa

_VALUES = [None, 3, 2, None, 5, 1, 1, 4, 1]
_FLOATS = np.array(_VALUES, float)
_WHOLE = np.nan_to_num(_FLOATS, nan=2)
_DATES = pd.to_datetime(_VALUES, unit="D")


def arrow(values, kind=None):
    return pd.arrays.ArrowExtensionArray(pa.array(values, kind))


NUMPY = {
    **{name: _WHOLE.astype(name) for name in ("int8", "int64", "uint64")},
    "bool": _WHOLE > 1,
    **{name: _FLOATS.astype(name) for name in ("float16", "float32", "float64")},
    "complex": _FLOATS * (1 + 1j),
    "dates": _DATES.to_numpy("M8[s]"),
    "durations": pd.to_timedelta(_VALUES, "D").to_numpy("m8[ms]"),
}
# Each of these runs on the kernels.
EXTENSIONS = {
    **{name: pd.array(_VALUES, name) for name in ("Int8", "Int64", "UInt64", "Float32", "Float64")},
    "boolean": pd.array(_VALUES, "Int64") > 1,
    "time zone": _DATES.tz_localize("Asia/Tokyo").array,
    "periods": _DATES.to_period("D").array,
    "ordered": pd.Categorical(_VALUES, [5, 3, 4, 1, 2], ordered=True),
    "Arrow int8": arrow([each and each % 2 + 1 for each in _VALUES], pa.int8()),
    "Arrow int64": arrow(_VALUES, pa.int64()),
    "Arrow float32": arrow(_VALUES, pa.float32()),
    "Arrow float64": arrow(_VALUES, pa.float64()),
    "Arrow without nulls": arrow(_WHOLE),
    "Arrow timestamps": arrow(_VALUES, pa.timestamp("s", "Asia/Tokyo")),
    "Arrow durations": arrow(_VALUES, pa.duration("ms")),
    "Arrow dates": arrow(_VALUES, pa.date32()),
    "Arrow times": arrow(_VALUES, pa.time64("us")),
}
OTHERS = {
    "objects": np.array([Decimal(int(each)) for each in _WHOLE]),
    "strings": pd.array([each and str(each) for each in _VALUES], "string"),
    "unordered": pd.Categorical(_VALUES),
    "sparse": pd.arrays.SparseArray(_FLOATS),
    "intervals": pd.arrays.IntervalArray.from_arrays(_WHOLE, _WHOLE + 1),
    "Arrow bool": arrow([each and each > 1 for each in _VALUES]),
    "Arrow float16": arrow(_WHOLE.astype("float16")),
    "Arrow decimals": arrow([each and Decimal(each) for each in _VALUES]),
    "Arrow strings": arrow([each and str(each) for each in _VALUES]),
}
COLUMNS = NUMPY | EXTENSIONS | OTHERS
