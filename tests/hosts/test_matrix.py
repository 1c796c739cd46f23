"""Every dtype, operation and `skipna` against pandas' and xarray's own methods.

The functions named `*_is_wrong` list where they differ, as docs/moving.md does. There, labels are
compared with a plain loop, and the rest has its right value in a test at the end of this file.
"""

import itertools
import warnings
from functools import partial

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import cumaccess  # noqa: F401

from ..support.columns import COLUMNS, NUMPY, OTHERS, arrow
from ..support.tiers import exhaustive
from ..support.versions import OLD_PANDAS, PANDAS

pytestmark = pytest.mark.usefixtures("compiled_if_exhaustive")

SCANS = ["cumsum", "cumprod", "cummin", "cummax"]
REDUCTIONS = ["sum", "prod", "min", "max", "idxmin", "idxmax"]
engines = pytest.mark.parametrize("engine", ["cpu", "cuda"], indirect=True)


@pytest.fixture(autouse=True)
def _without_accelerators():
    """If these are installed, they change the types of pandas' and xarray's results."""
    with (
        pd.option_context("compute.use_bottleneck", False),
        xr.set_options(use_bottleneck=False, use_numbagg=False),
    ):
        yield


def dtypes(slow):
    usual = [each for each in COLUMNS if each not in slow]
    return pytest.mark.parametrize("dtype", [*usual, *exhaustive(*sorted(slow))])


def ours(obj, name):
    if name.startswith("cum"):
        return getattr(obj.cum, name.removeprefix("cum"))
    return getattr(obj.cum.reduce, name)


def outcome(call):
    """Return a result, or the kind of error."""
    kinds = NotImplementedError, AttributeError, KeyError, TypeError, ValueError
    try:
        with warnings.catch_warnings(action="ignore"):
            return call()
    except kinds as error:
        return next(kind for kind in kinds if isinstance(error, kind))


def assert_same_outcome(mine, theirs):
    mine, theirs = outcome(mine), outcome(theirs)
    if isinstance(theirs, np.datetime64 | np.timedelta64):  # which it gives for a whole frame only
        theirs = pd.Series([theirs])[0]
    assert type(mine) is type(theirs), f"{mine!r} is not {theirs!r}"
    if isinstance(theirs, pd.Series):
        pd.testing.assert_series_equal(mine, theirs, check_exact=True)
    elif isinstance(theirs, pd.DataFrame):
        pd.testing.assert_frame_equal(mine, theirs, check_exact=True)
    elif isinstance(theirs, xr.DataArray):
        xr.testing.assert_identical(mine, theirs)
        assert mine.dtype == theirs.dtype
    else:
        assert pd.isna(mine) if pd.isna(theirs) else mine == theirs


def pandas_is_wrong(dtype, name, skipna, obj, axis):
    if "idx" in name:  # it raises if a missing value wins, and its other dtypes are hit and miss
        stopped = not skipna and obj.isna().to_numpy().any()
        unusual = dtype in OTHERS or (axis == 1 and dtype in ("Arrow dates", "Arrow times"))
        return stopped or unusual or axis is None or (dtype, obj.ndim) == ("boolean", 2)
    # It narrows the totals of rows again, if they happen to fit.
    narrow = dtype in ("Int8", "Arrow int8", "Arrow float32", "Arrow bool")
    return narrow and axis == 1 and name in ("sum", "prod")


def old_pandas_is_wrong(dtype, name, skipna, obj, axis):
    """List what pandas has mended in 3.0 or 3.1."""
    if PANDAS < (3, 1) and not skipna:
        across = axis == 1 and ("idx" in name or dtype in ("Arrow dates", "Arrow times"))
        if (across and name not in SCANS) or (dtype, name) == ("durations", "sum"):
            return True
    if PANDAS >= (3, 0):
        return False
    if name in SCANS:
        return dtype == "ordered" or (dtype, name, obj.ndim) == ("durations", "cumsum", 2)
    if "idx" in name:
        return dtype in ("Int8", "UInt64") and obj.ndim == 2
    return (axis is None and name in ("sum", "prod")) or dtype in (
        "durations",
        "strings",
        "Arrow durations",
        "Arrow timestamps",
    )


def right_label(lane, name, skipna):
    if not skipna and lane.hasnans:
        return lane.isna().idxmax()
    known = lane.dropna()
    values = known.cat.codes if known.dtype == "category" else known
    if known.dtype.kind == "c":  # as NumPy orders them
        values = known.map(lambda each: (each.real, each.imag))
    return {"idxmin": min, "idxmax": max}[name](known.index, key=values.get)


def check_labels(mine, dtype, name, skipna, obj, axis):
    if dtype == "unordered":
        with pytest.raises(TypeError, match="needs an order"):
            mine()
    elif obj.empty:
        with pytest.raises(ValueError, match="the axis is empty"):
            mine()
    elif obj.ndim == 1:
        assert mine() == right_label(obj, name, skipna)
    else:
        lanes = {key: obj.loc[key] for key in obj.index} if axis == 1 else dict(obj.items())
        right = {key: right_label(lane, name, skipna) for key, lane in lanes.items()}
        assert mine().to_dict() == right


def by_one_group(obj, name, axis, skipna):
    obj = obj.T if axis else obj
    result = getattr(obj.groupby(np.zeros(len(obj))), name)(skipna=skipna)
    return result.T if axis else result


def check_pandas(engine, name, dtype, axes):
    column = pd.Series(COLUMNS[dtype], list("abcdefghi"), name="x")
    # pandas' own methods refuse engine="cuda", so that run shows that the kernels do the work.
    has_none = dtype in OTHERS or (dtype == "complex" and name.endswith(("min", "max")))
    compared = 0
    for part in (column, column[4:], column[:0])[: 3 if axes == [0] else 2]:
        turned = part.take(np.roll(np.arange(len(part)), 1)).set_axis(part.index)
        frame = pd.concat([part, turned, part], axis=1, keys=list("xyz"))
        objects = [(frame, axis) for axis in axes] + [(part, 0)] * (axes == [0])
        for (obj, axis), skipna in itertools.product(objects, [True, False]):
            case = dtype, name, skipna, obj, axis
            mine = partial(ours(obj, name), axis, skipna, engine=None if has_none else engine)
            if not (pandas_is_wrong(*case) or old_pandas_is_wrong(*case)):
                theirs = partial(getattr(obj.copy(), name), axis=axis, skipna=skipna)
                if dtype == "Arrow bool" and name in SCANS:  # which it scans only by groups
                    theirs = partial(by_one_group, obj, name, axis, skipna)
                assert_same_outcome(mine, theirs)
            elif "idx" in name:
                check_labels(mine, *case)
            else:
                continue
            compared += 1
    pd.testing.assert_series_equal(column, pd.Series(COLUMNS[dtype], column.index, name="x"))
    if OLD_PANDAS and not compared:
        pytest.skip("pandas 2 is wrong in each of these calls")
    assert compared


@engines
@dtypes(slow={"UInt64", "Float32", "Arrow float32"})
@pytest.mark.parametrize("name", SCANS + REDUCTIONS)
def test_pandas(engine, name, dtype):
    check_pandas(engine.engine, name, dtype, [0])


@engines
@dtypes(slow=set(COLUMNS) - {"float64", "time zone", "ordered", "Arrow int64", "objects"})
@pytest.mark.parametrize("name", ["cummax", "min", *exhaustive("cumsum", "prod", "idxmax")])
def test_pandas_across_columns(engine, name, dtype):
    check_pandas(engine.engine, name, dtype, [1, None])


# pandas leaves these as they are, or raises. They have tests of their own.
_UNROUNDED = {"Arrow float16", "Arrow decimals", "objects", "ordered", "unordered", "sparse"}


@pytest.mark.parametrize("dtype", [each for each in COLUMNS if each not in _UNROUNDED])
def test_pandas_rounding(dtype):
    frame = pd.DataFrame({"x": COLUMNS[dtype]})
    assert_same_outcome(partial(frame.cum.round, -1), partial(frame.round, -1))


def xarray_is_wrong(dtype, name, skipna):
    return skipna and dtype in ("dates", "durations") and name in ("cumsum", "argmin", "argmax")


@engines
@pytest.mark.parametrize("dtype", NUMPY)
@pytest.mark.parametrize("name", ["cumsum", "cumprod", *REDUCTIONS[:4], "argmin", "argmax"])
def test_xarray(engine, name, dtype):
    values = np.stack([NUMPY[dtype], NUMPY[dtype][::-1]])
    array = xr.DataArray(values, dims=["x", "time"], name="y", attrs={"source": "gauge"})
    choices = [skipna for skipna in (True, False) if not xarray_is_wrong(dtype, name, skipna)]
    assert choices
    for part, skipna in itertools.product([array, array[:1, 4:]], choices):
        mine = partial(ours(part, name), "time", skipna=skipna, engine=engine.engine)
        if dtype == "complex" and "arg" in name:  # which xarray orders by their real parts
            with pytest.raises(TypeError, match="complex"):
                mine()
        else:
            theirs = partial(getattr(part, name), skipna=skipna, keep_attrs="arg" not in name)
            assert_same_outcome(mine, partial(theirs, "time"))


def test_nat_is_skipped_in_xarray():
    array = xr.DataArray(np.array([3, "NaT", 4], "m8[s]"), dims="time")
    assert array.cum.sum("time").values.astype("m8[s]").astype(int).tolist() == [3, 3, 7]
    assert array.cum.reduce.argmax("time") == 2


def test_totals_of_rows_widen_as_those_of_columns_do():
    frame = pd.DataFrame({"a": [1, 100], "b": [None, 100]}, dtype="Int8")
    pd.testing.assert_series_equal(frame[:1].cum.reduce.sum(1), pd.Series([1], dtype="Int64"))
    assert frame.cum.reduce.sum(1).tolist() == [1, 200]


def test_the_label_of_a_nullable_flag():
    frame = pd.DataFrame({"late": pd.array([False, None, True], "boolean")})
    assert frame.cum.reduce.idxmax()["late"] == 2


def test_inf_is_a_value_among_nullable_floats():
    column = pd.Series([None, np.inf], dtype="Float64")
    assert column.cum.min()[1] == np.inf  # pandas starts from the largest finite float


def test_an_arrow_extreme_shows_no_starting_value():
    result = pd.Series(arrow([np.nan, -2, np.nan, -3])).cum.max()
    np.testing.assert_array_equal(result.array.__arrow_array__(), [np.nan, -2, -2, -2])


@pytest.mark.parametrize("dtype", ["m8[ns]", "duration[ns][pyarrow]"])
def test_durations_that_overflow_raise(dtype):
    frame = pd.DataFrame({"wait": np.full(3, 2**62).view("m8[ns]")}).astype(dtype)
    for call in (frame.cum.sum, frame.cum.reduce.sum):
        with pytest.raises(ValueError, match="column 'wait': overflow"):
            call()
