"""Random scans with keywords that differ from element to element, and their checks."""

import inspect
import pickle

import numpy as np
import pandas as pd
from numpy import nan

import cumaccess as ca

from .cases import assert_close
from .serial import serial
from .versions import OLD_XARRAY

CUTS = [0, 1, 1, 7, 8, 20, 30]  # some batches have one step, or none
STOCK = pd.DataFrame(
    {"sku": list("abab"), "sold": [1, 2, 3, 4], "lost": [0.5, 0, 0, 1], "opening": [10, 20, 0, 0]},
    index=[5, 6, 7, 8],
)


def as_xarray(series):
    """An old xarray cannot index Arrow's arrays."""
    return (series.astype("int64") if OLD_XARRAY else series).to_xarray()


def random_case(seed, name="cumsum", shape=(30, 3), axis=0, dtype=float):
    """Return data, and keywords with an `initial` of their shape."""
    rng = np.random.default_rng(seed)
    x = rng.choice([-1, 1, 1] if name == "cumprod" else range(-6, 7), shape).astype(dtype)
    if x.dtype.kind == "f":
        x[rng.random(shape) < 0.2] = nan
    flags = {each: bool(rng.integers(2)) for each in ("reverse", "exclusive")}
    keywords = flags | {"skipna": seed % 4 < 3, "gaps": ["fill", "keep", "carry"][seed % 3]}
    keywords["initial"] = rng.integers(1, 9, shape)
    if seed % 5 < 3:
        keywords["by"] = [rng.integers(4, size=shape[axis])]
    if seed % 2 == 0:
        keywords["reset"] = rng.random(shape) < 0.15
    accepted = inspect.signature(getattr(ca, name)).parameters
    return x, {key: value for key, value in keywords.items() if key in accepted}


def part(keywords, rows):
    """Return the keywords that are arrays, for some steps."""
    arrays = {k: v[rows] for k, v in keywords.items() if isinstance(v, np.ndarray)}
    return arrays | ({"by": keywords["by"][0][rows]} if "by" in keywords else {})


def check_everywhere(da, name, x, keywords):
    """Check a call on an array, a masked one, dask's, and batches."""
    function, wanted = getattr(ca, name), serial(name, x, **keywords)
    assert_close(function(x, 0, **keywords), wanted)
    if name != "logcumsumexp":  # whose result for no values is not masked
        assert_close(function(np.ma.masked_invalid(x), 0, **keywords).filled(nan), wanted)
    lazy = da.from_array(x, ((1, 12, 1, 16), 2))
    assert_close(function(lazy, 0, **keywords).compute(), wanted)
    if not keywords["reverse"]:
        options = {k: v for k, v in keywords.items() if k not in part(keywords, slice(0))}
        method = {"logcumsumexp": "logsumexp"}.get(name, name.removeprefix("cum"))
        total = ca.Accumulator(method, **options)
        for rows in map(slice, CUTS, CUTS[1:]):
            assert_close(total.update(x[rows], **part(keywords, rows)), wanted[rows])
            total = pickle.loads(pickle.dumps(total))
