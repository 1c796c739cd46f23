"""`.cum.reduce` and rounding on Series and DataFrames, against pandas' own methods."""

import numpy as np
import pandas as pd
import pytest
from numpy import nan
from pandas.testing import assert_frame_equal, assert_series_equal

import cumaccess as ca

from ...support.reference import contest
from ...support.versions import OLD_PANDAS

METHODS = ["sum", "prod", "min", "max", "idxmin", "idxmax"]


def assert_as_pandas(obj, method, **keywords):
    result, right = (getattr(each, method)(**keywords) for each in (obj.cum.reduce, obj))
    if isinstance(right, pd.Series):
        assert_series_equal(result, right, check_exact=True)
        assert result.attrs == right.attrs
    else:
        assert np.array(result).dtype == np.array(right).dtype
        assert pd.isna(result) if pd.isna(right) else result == right


def frame_of(dtypes):
    columns = [contest("sum", (6,), each, seed=i) for i, each in enumerate(dtypes.split())]
    frame = pd.DataFrame(dict(enumerate(columns)), pd.date_range("2020", periods=6))
    frame.columns, frame.attrs = list("abab"[: len(columns)]), {"units": "mm"}
    return frame


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("axis", [0, "columns"])
@pytest.mark.parametrize("engine", ["cpu", "cuda"], indirect=True)
def test_frames(compiled_if_exhaustive, engine, method, axis):
    with ca.set_options(engine=engine.engine):
        for dtypes in ("f8 f8", "i8 f8 i8 f8", "i8 i8"):
            frame = frame_of(dtypes)
            assert_as_pandas(frame, method, axis=axis)
            assert_as_pandas(frame.iloc[:, 0], method)
            assert_as_pandas(frame.mask(np.eye(*frame.shape, dtype=bool)), method, axis=axis)


@pytest.mark.parametrize("method", ["sum", "max"])
@pytest.mark.parametrize("axis", [0, 1, None])
def test_nan_bool_and_empty(method, axis):
    if OLD_PANDAS and (method, axis) == ("sum", None):
        pytest.skip("pandas 2 takes None for 0 here")
    gappy = pd.DataFrame({"a": [1, nan], "b": [nan, nan], "c": [2.0, 3]})
    for skipna in (True, False):
        assert_as_pandas(gappy, method, axis=axis, skipna=skipna)
    if (method, axis) != ("sum", 1):  # which gives objects before pandas 3.1
        assert_as_pandas(frame_of("? i8"), method, axis=axis)
    assert pd.DataFrame({"a": [True], "b": [2]}).cum.reduce.sum(1).tolist() == [3]
    assert_as_pandas(gappy.assign(d="text"), method, axis=axis, numeric_only=True)
    assert_as_pandas(gappy[:0], method, axis=0)


def test_positions():
    frame = pd.DataFrame({"a": [1.0, 2, 2], "b": nan})
    assert_series_equal(frame.cum.reduce.argmax(), pd.Series({"a": 1, "b": -1}))
    assert frame["a"].cum.reduce.argmax(ties="last") == 2
    with pytest.raises(ValueError, match=r"column 'a'.*is empty"):
        frame[:0].cum.reduce.idxmax()


@pytest.mark.parametrize("decimals", [0, 2, -1])
def test_rounding_keeps_all_but_the_numbers(decimals):
    frame = pd.DataFrame(
        {
            "float": [1.234, nan, -17.5],
            "text": list("abc"),
            "integer": [15, 25, -36],
            "flag": [True, False, True],
            "nullable": pd.array([1.234, None, -17.5], "Float64"),
            "count": pd.array([15, None, -36], "Int64"),
            "date": pd.date_range("2020", periods=3, freq="7h"),
            "complex": [1.234j, 17.5, 0],
        },
        list("xyz"),
    )
    frame.attrs["units"], before = "mm", frame.copy()
    result = frame.cum.round(decimals)
    numbers = frame.drop(columns="date").round(decimals)
    assert_frame_equal(result, frame.assign(**numbers), check_exact=True)
    assert result.attrs == frame.attrs
    for name in frame:
        assert_series_equal(frame[name].cum.round(decimals), result[name])
    result.iloc[0] = result.iloc[2]
    assert_frame_equal(frame, before)


def test_rounding_arrow_columns():
    series = pd.Series([0.29, None, -0.291], dtype="float64[pyarrow]")
    assert_series_equal(series.cum.floor(2), pd.Series([0.29, None, -0.3], dtype=series.dtype))


def test_numbers_that_cannot_be_rounded_so_are_refused_by_name():
    with pytest.raises(TypeError, match=r"column 'wave'.* no floor"):
        pd.DataFrame({"wave": [1j]}).cum.floor()
    with pytest.raises(ValueError, match="decimals must be an integer"):
        pd.DataFrame({"text": ["a"]}).cum.round({"text": 1})
